"""Keeps a link connected, and knows what it can do and what it still owes an answer to."""

import contextlib
import logging
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import trio

from toolkit._base.errors import SetupError, ToolkitError, clipped, explained, first_cause
from toolkit._base.tasks import Signal, backoff, contained
from toolkit._base.values import Json
from toolkit._core.events.contexts import GAME_KEEPS_SECONDS, Contexts
from toolkit._core.events.log import Events
from toolkit._core.game.echoes import Echoes
from toolkit._core.game.saves import Saves
from toolkit._core.game.world_files import CAPABILITY, SeenNames, WorldFiles
from toolkit._interfaces.link import Link, LinkError, Op, Request
from toolkit._interfaces.operation import Declaration
from toolkit._settings.loading import own_settings
from toolkit._settings.model import Settings

_USUAL = {
    "server": "state entities player command context wait mark snapshot events:game events:chat",
    "client": "state entities command chat record wait screen mark connect world lan",
}
log = logging.getLogger("toolkit.link")

CONNECT_WAIT = 10.0
MAX_PENDING = 4096
_OWNERS_RESERVE = 256
FROZEN_AFTER = 3.0
PROBE_EVERY = 3.0

_NO_DAEMON = "This needs the game, and no daemon is running. Start `toolkit serve`."


def usual_capabilities(vantage: str) -> frozenset[str]:
    """Those of the interface mod."""
    return frozenset(_USUAL[vantage].split())


def missing_for(declared: Declaration, capabilities: Collection[str], vantage: str) -> list[str]:
    missing = [name for name in declared.requires if name not in capabilities]
    return missing or ([] if declared.vantage in (None, vantage) else [f"{declared.vantage} vantage"])


class NoLink(Link):
    """For a core that only administers its state."""

    name = "none"

    async def converse(self) -> None:
        await trio.sleep_forever()

    def send(self, request: Request) -> None:
        raise ToolkitError("not_connected", _NO_DAEMON)


class GameConnection:
    """The `LinkHost` of one link, which is its `driver`."""

    saves_type = Saves
    is_sandbox = False  # where a plugin's test must see no commands but the plugin's

    def __init__(self, kind: type[Link], config: Settings, events: Events, changed: Signal) -> None:
        self.config = config
        self.name = kind.name
        self.settings = own_settings(config, "transports", kind.name, kind.Settings)
        self.store = events.link_store
        self.now = events.now
        self.connected = False
        self.hello: Json | None = None
        self.last_error: str | None = None
        self.capabilities = usual_capabilities(config.vantage)  # until the game has spoken
        self.withheld: Mapping[str, str] = {}
        self.secrets: list[Callable[[Json], bool]] = []  # each tells events that are never journalled
        self.is_closing = False
        self.game_start = 0  # it differs for each start of the game, and is 0 if that is not known
        self.listings: dict[object, bool | str] = {}  # what operations' hooks made of the link as it is now
        self.echoes = Echoes(
            events.publish, is_client=config.vantage == "client", hears_speech=kind.hears_own_speech
        )
        self._events = events
        self._changed = changed
        self._pending: dict[Request, None] = {}
        self._has_answered = False
        self._starts_until = -math.inf
        self._names = SeenNames(self.store)
        self.files = WorldFiles(config, self._names.by_uuid)
        self.saves = self.saves_type(self, self.echoes)
        self.driver = kind(self)
        self._find_world()

    @property
    def max_command_bytes(self) -> int | None:
        return self.driver.max_command_bytes

    @property
    def shares_files(self) -> bool:
        return self.driver.shares_files

    @property
    def commands_sent(self) -> int:
        return self.echoes.commands_sent

    async def changed(self) -> None:
        await self._changed.wait()

    def came_up(self, hello: Json, capabilities: Iterable[str]) -> None:
        self.hello, self.capabilities = hello, frozenset(capabilities)
        self.connected, self.last_error = True, None
        self._find_world()
        game = "the SIMULATOR" if self.driver.simulated else "the game"
        log.info("Connected to %s through the %s link.", game, self.name)
        self._events.publish([hello | {"type": "hello"}])
        self._has_changed()

    def offer(self, capabilities: Iterable[str], withheld: Mapping[str, str]) -> None:
        self.capabilities, self.withheld = frozenset(capabilities), withheld
        self._offer_world()
        self._has_changed()

    def publish(
        self, events: list[Json], place: Mapping[str, Any] | None = None, *, judged: bool = False
    ) -> None:
        events = [event for event in events if not any(is_secret(event) for is_secret in self.secrets)]
        self._names.note_events(events)
        self._events.publish(events if judged else self.echoes.mark(events), place)

    def judge_echo(self, event: Json, commands_sent: int) -> Json | None:
        return self.echoes.judge(event, commands_sent)

    def unsupported(self, what: str, missing: list[str]) -> ToolkitError:
        lack = f"{what} needs the capability {', '.join(missing)}, which this {self.name} link does not have."
        message = f"{lack} {self.withheld.get(missing[0], '')}"
        return ToolkitError("unsupported", message.strip(), {"missing": missing})

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        async with trio.open_nursery() as nursery:
            await nursery.start(self._keep_background_running)
            self._starts_until = trio.current_time() + CONNECT_WAIT
            task_status.started()
            while True:
                pause = await self.converse_once()
                await trio.sleep(max(self.config.reconnect_delay, pause, 0.01))

    async def converse_once(self) -> float:
        """One connection. Returns how long the link wants to wait before the next."""
        cause: BaseException = LinkError("The link was stopped.")
        try:
            with contained():
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._probe_when_idle)
                    await self.driver.converse()
                    raise LinkError("The game closed the connection.")
        except* (LinkError, OSError, trio.BrokenResourceError) as group:
            cause = first_cause(group)
        except* Exception as group:  # no frame from the game, however odd, may end the daemon
            cause = self._unforeseen(first_cause(group))
        finally:
            is_ours = isinstance(cause, LinkError)
            self._went_down(str(cause) if is_ours else f"The connection to the game broke ({cause}).")
        return cause.pause if isinstance(cause, LinkError) else 0

    async def _keep_background_running(self, task_status: trio.TaskStatus[None]) -> None:
        starts = 0
        while True:
            try:
                with contained():
                    async with trio.open_nursery() as nursery:
                        await nursery.start(self.driver.background)
                        if (starts := starts + 1) == 1:
                            task_status.started()
                return
            except Exception as raised:
                if not starts:
                    raise SetupError(
                        f"The {self.name} link did not start: {explained(first_cause(raised))}"
                    ) from None
                log.error("Part of the %s link crashed and will be restarted.", self.name, exc_info=raised)
            await trio.sleep(backoff(starts, 0.5, 30))

    async def own_command(self, command: str) -> str:
        """In the Toolkit's own name, so it passes no gate and outlasts a caller who is revoked."""
        request = Request(Op.COMMAND, {"command": command}, before_send=self.echoes.sending)
        return "".join((await self.submit(request, is_owners=True).result()).get("output", ()))

    def submit(self, request: Request, *, is_owners: bool = False) -> Request:
        if not self.connected:
            request.fail(self.not_connected())
        elif len(self._pending) >= MAX_PENDING + _OWNERS_RESERVE * is_owners:
            request.fail(
                ToolkitError("busy", f"{MAX_PENDING} requests already wait for the game. Try again shortly.")
            )
        else:
            self._pending[request] = None
            request.on_done.append(self._finished)
            try:
                self.driver.send(request)
            except ToolkitError as error:
                request.fail(error)
            except Exception:
                log.exception("The %s link failed to send a request.", self.name)
                why = f"The {self.name} link failed. The log has the traceback."
                request.fail(ToolkitError("internal", why)) if request.sent_at is None else request.lose(why)
        return request

    async def wait_connected(self) -> None:
        """No checkpoint while it is connected, so that requests reach the game in their order."""
        if self.connected:
            return
        if isinstance(self.driver, NoLink):
            raise ToolkitError("not_connected", _NO_DAEMON)
        with trio.move_on_after(CONNECT_WAIT):
            while not self.connected:
                await self.changed()
        if not self.connected:
            raise self.not_connected()

    async def wait_started(self) -> None:
        """Until the first try to connect has ended. Only then is it known where the world's files are."""
        with trio.move_on_at(self._starts_until):
            while not (self.connected or self.last_error or isinstance(self.driver, NoLink)):
                await self.changed()

    def stalled_seconds(self) -> float:
        """How long the game has left its oldest request unanswered. Waits are meant to take long."""
        if (seconds := self.driver.stalled_seconds()) is not None:
            return seconds
        sent = (request.sent_at for request in self._pending if request.op != Op.WAIT)
        oldest = next((moment for moment in sent if moment is not None), None)
        return 0.0 if oldest is None else trio.current_time() - oldest

    def _finished(self, request: Request) -> None:
        del self._pending[request]
        if request.op not in (Op.MARK, Op.WAIT):  # a mark is answered even while the game is frozen
            self._has_answered = True
        if request.op in (Op.COMMAND, Op.MARK, Op.CHAT, Op.SNAPSHOT):
            self.echoes.answered(request)
            self.saves.notice(request, self.files.world)
        elif request.op in (Op.STATE, Op.PROBE) and request.reply:
            self._names.note_players(request.reply.get("playerList"))
            if self.files.is_due():
                self._find_world(request.reply)

    def _find_world(self, state: Json | None = None) -> None:
        if self.files.find(self.driver, state):
            self._has_changed()
        # The game writes this file as it starts. So does a second one that then fails, hence only now.
        with contextlib.suppress(OSError):
            if self.connected and self.files.world:
                self.game_start = (self.files.world.folder / "session.lock").stat().st_mtime_ns
        self._offer_world()

    def _has_changed(self) -> None:
        self.listings = {}
        self._changed.fire()

    def _offer_world(self) -> None:
        self.capabilities = self.capabilities - {CAPABILITY} | ({CAPABILITY} if self.files.world else set())
        self.withheld = {**self.withheld, CAPABILITY: self.files.why_not}

    async def _probe_when_idle(self) -> None:
        """So that a frozen game shows in `status` even when nobody calls."""
        while True:
            self._has_answered = False
            await trio.sleep(PROBE_EVERY)
            if self.connected and not self._has_answered:
                with contextlib.suppress(ToolkitError):
                    await self.submit(Request(Op.PROBE, {})).result()

    def _unforeseen(self, error: BaseException) -> LinkError:
        what = clipped(f"{type(error).__name__}: {error}", 200)
        why = f"The {self.name} link could not make sense of the game ({what}). The log has the traceback."
        if why != self.last_error:
            log.error("The %s link failed, and will reconnect.", self.name, exc_info=error)
        return LinkError(why)

    def _went_down(self, why: str) -> None:
        was_connected, self.connected = self.connected, False
        for request in list(self._pending):
            if not self.driver.outlives_connection(request):
                request.lose(why)
        if self.is_closing:
            return
        if why != self.last_error:
            log.warning("%s", why)
        is_first, self.last_error = self.last_error is None, why
        if not self.files.world:  # the link may have learnt where it is, though the game is away
            self._find_world()
        if was_connected:
            self._events.publish([{"type": "bridge_disconnected", "text": why}])
        if is_first:
            self._changed.fire()

    def not_connected(self) -> ToolkitError:
        return ToolkitError("not_connected", f"The game is not connected. {self.last_error or ''}".strip())


async def fetch_contexts(contexts: Contexts, link: GameConnection) -> None:
    """Fetches each chat's context bundle before the game forgets it."""
    while True:
        wanted = await contexts.next_wanted(link.driver.window)
        while not link.connected:
            await link.changed()
        if "context" not in link.capabilities:
            continue
        requests = {context_id: link.submit(Request(Op.CONTEXT, {"id": context_id})) for context_id in wanted}
        with trio.move_on_after(GAME_KEEPS_SECONDS):
            for context_id, request in requests.items():
                try:
                    await request.result()
                except ToolkitError as error:
                    if error.retryable:
                        contexts.want_again(context_id, wanted[context_id])
        contexts.keep({context_id: request.reply or {} for context_id, request in requests.items()})
        if any(request.reply is None for request in requests.values()):
            await trio.sleep(0.1)
