"""One run: the program, its token, and the word that its speaker gets."""

import contextlib
from collections.abc import Awaitable, Callable

from attrs import frozen

from toolkit import Event
from toolkit._base.errors import ToolkitError, clipped
from toolkit._base.values import encode
from toolkit._core.dispatch.dispatcher import Dispatcher, LocalClient
from toolkit._core.game.connection import GameConnection
from toolkit._core.hosting.transports import Transports
from toolkit._core.policy.agents import Agents, Credential, hash_token
from toolkit._core.policy.people import Speakers
from toolkit._core.policy.permit import Connection
from toolkit._features.deliveries.notices import Notices
from toolkit._features.runs import launch
from toolkit._features.runs.launch import Ending, Started, end_leftover, readable, run_program
from toolkit._features.runs.records import INTERRUPTED, Run, Runs
from toolkit._interfaces.plugin import Served
from toolkit._settings.model import Receiver, Settings

MAX_ANSWER = 2000  # characters; more would scroll out of the game's chat
_MAX_STDERR = 4000

WORKER_LOST = "Its worker stopped, or could no longer be reached."

# Runs the program on another machine, given its token. False if that was never heard to end.
Elsewhere = Callable[[str, Ending], Awaitable[bool]]


@frozen
class Runner:
    _settings: Settings
    _dispatcher: Dispatcher
    _runs: Runs
    _notices: Notices
    _speakers: Speakers
    _agents: Agents
    _link: GameConnection
    _transports: Transports

    def obstacle(self, receiver: Receiver) -> str | None:
        """Why no run could start just now."""
        try:
            self._agents.wakeable(receiver.agent or "")
            launch.command_line(receiver, self._settings.folder)
        except ToolkitError as error:
            return error.message
        return None

    def variables(self, receiver: Receiver) -> dict[str, str]:
        ours = launch.our_secrets(self._settings, self._agents.owner_token) if receiver.env else ()
        return launch.environment(receiver, ours)

    async def run(
        self, run: Run, receiver: Receiver, event: Event, elsewhere: Elsewhere | None = None
    ) -> str | None:
        """Returns what went wrong, if anything. The run's record is complete however this ends."""
        ending, variables = Ending(), self.variables(receiver)
        outcome, error = "interrupted", INTERRUPTED
        try:
            with contextlib.ExitStack() as stack:
                origin = self._speakers.origin_of(event, run.receiver)
                variables["MC_AGENT_TOKEN"] = token = self._agents.lend(receiver.agent or "", origin, run)
                stack.callback(self._agents.recall, hash_token(token))
                if not elsewhere:
                    await self._execute(run, receiver, event, variables, ending)
                elif not await self._hand_out(run, elsewhere, token, ending):
                    return (error := WORKER_LOST)
                if ending.code != 0 or run.has_answered:
                    outcome, error = _judged(ending, receiver.timeout)
                else:
                    answer = launch.without_secrets(readable(ending.stdout), variables)
                    outcome, error = await self._pass_on(run, Credential(hash_token(token)), answer)
        except ToolkitError as refusal:
            outcome, error = "not_started", refusal.message
        except OSError as failure:
            outcome, error = "not_started", f"The program could not be started: {failure.strerror}."
        finally:
            self._record(run, outcome, error, ending, variables)
        return error or None

    async def apologise(self, to: Served, *, has_acted: bool) -> None:
        await self._notices.tell(to, "sorry_partly" if has_acted else "sorry")

    async def tidy_up(self) -> None:
        """After a daemon that stopped in the middle of runs."""
        with contextlib.suppress(ToolkitError):  # the journal has logged why
            await self._tidy(self._runs.cut_short())

    async def _tidy(self, left: list[tuple[int, Served, bool, Started]]) -> None:
        for _, _, _, process in left:
            if process.folder:
                end_leftover(process)
                await launch.remove(process.folder)
        for run, speaker, is_owed, _ in left:
            while is_owed and not self._link.connected:
                await self._link.changed()
            self._runs.note(run, process=None)
            if is_owed:
                await self.apologise(speaker, has_acted=True)

    async def _execute(
        self, run: Run, receiver: Receiver, event: Event, variables: dict[str, str], ending: Ending
    ) -> None:
        words = launch.command_line(receiver, self._settings.folder)
        if address := self._transports.address_of("jsonl"):
            host, _, port = address.rpartition(":")
            variables |= {"MC_AGENT_API_HOST": host.strip("[]"), "MC_AGENT_API_PORT": port}
        given = launch.standard_input(receiver, event, self._settings.name)
        async with launch.empty_folder() as folder:

            def remember(process: Started) -> None:
                with contextlib.suppress(ToolkitError):  # the journal has logged why
                    self._runs.note(run.id, process=encode(process))

            await run_program(words, given, variables, folder, receiver.timeout, ending, remember)

    async def _hand_out(self, run: Run, elsewhere: Elsewhere, token: str, ending: Ending) -> bool:
        self._runs.note(
            run.id, process=encode(Started())
        )  # so that, if we stop now, its speaker is told later
        if not (has_ended := await elsewhere(token, ending)):
            self._runs.note(run.id, process=None)
        return has_ended

    async def _pass_on(self, run: Run, credential: Credential, answer: str) -> tuple[str, str]:
        """What it printed is its reply, so it needs the agent's right to speak."""
        if not run.serves.player:
            return "done", ""
        if answer in ("", "-"):  # a model finds it hard to print nothing at all
            return "answered" if run.has_spoken else "silent", ""
        client = LocalClient(self._dispatcher, Connection("run"), credential)
        try:
            sent = await client.call(
                "reply", player=run.serves.uuid or run.serves.player, text=clipped(answer, MAX_ANSWER)
            )
        except ToolkitError as error:
            return "undelivered", f"Its answer did not reach the player. {error.message}"
        if not sent["delivered"]:
            return "undelivered", f"Its answer did not reach the player. {sent['error']}"
        return "answered", ""

    def _record(self, run: Run, outcome: str, error: str, ending: Ending, variables: dict[str, str]) -> None:
        printed, stderr = (
            launch.without_secrets(readable(output), variables) for output in (ending.stdout, ending.stderr)
        )
        if outcome == "failed" and (last_line := (stderr or printed).rpartition("\n")[2].strip()):
            error += f" Its last words: {clipped(last_line, 200)}"
        with contextlib.suppress(ToolkitError):  # the journal has logged why
            self._runs.note(
                run.id,
                outcome=outcome,
                error=error or None,
                printed=clipped(printed, 4 * MAX_ANSWER) or None,
                stderr=("..." * (len(stderr) > _MAX_STDERR) + stderr[-_MAX_STDERR:]) or None,
                ended=self._link.now(),
            )


def _judged(ending: Ending, seconds: float) -> tuple[str, str]:
    if ending.code is None:
        return "timed_out", f"It was ended after {seconds:g} s, the receiver's timeout."
    if ending.code < 0:
        return "failed", f"The program was ended by signal {-ending.code}."
    return ("failed", f"The program exited with code {ending.code}.") if ending.code else ("answered", "")
