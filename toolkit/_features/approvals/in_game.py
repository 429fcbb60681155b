"""Approvers answer by a click, which sets their score to a code that only they were sent.

The score is read, since the log can be forged or turned off, and the mod has none. These commands pass no
gate and leave no audit step, so a code is only in memory and on their screen.
"""

import contextlib
import math
import re
import secrets
from collections.abc import Awaitable, Callable

import trio
from attrs import Factory, define

from toolkit._base.errors import ToolkitError, clipped
from toolkit._base.tasks import open_background
from toolkit._core.dispatch.dispatcher import Dispatcher, LocalClient
from toolkit._core.events.log import Events
from toolkit._core.game.connection import GameConnection
from toolkit._core.policy.agents import Agents
from toolkit._core.policy.asks import Ask, Asks
from toolkit._core.policy.people import Speakers
from toolkit._core.policy.permit import Connection
from toolkit._core.policy.verdicts import verdict_on
from toolkit._features.approvals import offers
from toolkit._features.approvals.approvers import OBJECTIVE, Approvers
from toolkit._interfaces.link import Op, Request
from toolkit._minecraft.players import listed_players
from toolkit._minecraft.text import selector, tellraw_commands

POLL_EVERY = 1.0
LOOK_EVERY = 15.0  # for a join that the link does not tell of
PATIENCE = 30.0
MAX_OPEN = 5  # asks in one approver's chat; the next comes as one is answered
_PLAIN_NAME = re.compile(r"[.\w]{1,16}", re.ASCII)
_SCORE = re.compile(rf" has (-?\d{{1,10}}) \[{OBJECTIVE}\]\s*$")


@define(eq=False)
class _Seat:
    """An approver who is online."""

    uuid: str
    name: str
    told: set[str] = Factory(set)  # asks
    buttons: dict[int, tuple[Ask, str]] = Factory(dict)  # by code

    @property
    def target(self) -> str:
        """A Bedrock player's name can have any prefix, and spaces."""
        return self.name if _PLAIN_NAME.fullmatch(self.name) else selector("@a", name=self.name, limit=1)


class Buttons:
    def __init__(
        self,
        dispatcher: Dispatcher,
        approvers: Approvers,
        speakers: Speakers,
        asks: Asks,
        agents: Agents,
        link: GameConnection,
        events: Events,
    ) -> None:
        self._dispatcher = dispatcher
        self._approvers = approvers
        self._speakers = speakers
        self._asks = asks
        self._owner = agents.owner_credential()
        self._events = events
        self._link = link
        self._phrases = link.config.phrases
        self._seats: dict[str, _Seat] = {}
        self._look_at = -math.inf
        self._seen = 0  # the last event before the latest look
        self._nudged = trio.Event()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._nudge_at_each, self._asks.announced.wait)
            nursery.start_soon(self._nudge_at_each, self._link.changed)  # or the approvers
            while True:
                self._nudged = trio.Event()
                with contextlib.suppress(ToolkitError), trio.move_on_after(PATIENCE):
                    if trio.current_time() >= self._look_at:
                        await self._look()
                    for seat in [seat for seat in self._seats.values() if seat.buttons]:
                        if clicked := await self._clicked(seat):
                            nursery.start_soon(self._answer, seat, *clicked)
                await self._rest()

    def _nudge(self) -> None:
        self._look_at = -math.inf
        self._nudged.set()

    async def _nudge_at_each(self, happening: Callable[[], Awaitable[None]]) -> None:
        while True:
            await happening()
            self._nudge()

    async def _nudge_once_someone_moves(self) -> None:
        with contextlib.suppress(ToolkitError):  # the journal has logged why
            await self._events.wait_for(self._seen, ("game",), lambda event: event.type in ("join", "leave"))
            self._nudge()

    async def _rest(self) -> None:
        """With nothing to offer, no event wakes it."""
        has_buttons = any(seat.buttons for seat in self._seats.values())
        with trio.move_on_at(trio.current_time() + POLL_EVERY if has_buttons else self._look_at):
            async with open_background() as nursery:
                if self._look_at < math.inf:
                    nursery.start_soon(self._nudge_once_someone_moves)
                await self._nudged.wait()

    async def _look(self) -> None:
        """Finds who is there, and shows them what they have not seen."""
        self._look_at, self._seen = trio.current_time() + LOOK_EVERY, self._events.last_seq
        if not (self._approvers.names and self._link.connected and (waiting := self._asks.pending())):
            self._seats, self._look_at = {}, math.inf
            return
        state = await self._link.submit(Request(Op.STATE, {}), is_owners=True).result()
        online = {str(each.uuid).lower(): str(each.name) for each in listed_players(state)}
        self._seats = {
            uuid: self._seats.get(uuid) or _Seat(uuid, name)
            for uuid, name in online.items()
            if uuid in self._approvers.names and not self._speakers.open_logins(uuid)
        }
        ids = {ask.id for ask in waiting}
        for seat in list(self._seats.values()):
            seat.told &= ids
            seat.buttons = {code: button for code, button in seat.buttons.items() if button[0].id in ids}
            for ask in waiting:
                if ask.id not in seat.told and len({each.id for each, _ in seat.buttons.values()}) < MAX_OPEN:
                    await self._offer(seat, ask)

    async def _offer(self, seat: _Seat, ask: Ask) -> None:
        choices = offers.choices(ask, may_destroy=self._link.config.policy.approvers_answer_destructive)
        codes = dict(
            zip(choices, secrets.SystemRandom().sample(range(10**8, 2**31), len(choices)), strict=True)
        )
        if is_first := bool(codes) and not seat.buttons:
            await self._arm(seat)
        await self._tell(seat, offers.description(self._phrases, ask, has_buttons=bool(codes)))
        if codes:
            seat.buttons |= {code: (ask, choice) for choice, code in codes.items()}
            if offers.is_floodgates(seat.uuid):
                await self._tell(seat, self._phrases.say("how_to_answer", command=offers.TRIGGER))
            else:
                buttons = offers.button_line(self._phrases, ask, codes)
                await self._link.own_command(f"tellraw {seat.target} {buttons}")
                if is_first:
                    await self._tell(seat, self._phrases.say("cannot_click", command=offers.TRIGGER))
        seat.told.add(ask.id)

    async def _show_form(self, seat: _Seat) -> None:
        """Each time for the next of their asks."""
        ask, _ = next(iter(seat.buttons.values()))
        shown = {code: button for code, button in seat.buttons.items() if button[0].id == ask.id}
        seat.buttons = {code: button for code, button in seat.buttons.items() if code not in shown} | shown
        codes = {offers.label(self._phrases, ask, choice): code for code, (_, choice) in shown.items()}
        text = offers.description(self._phrases, ask, has_buttons=True)
        await self._tell(seat, text)
        has_more = len(shown) < len(seat.buttons)
        await self._tell(seat, offers.commands_to_type(self._phrases, ask, codes, has_more=has_more))
        form = offers.form_command(seat.target, text, codes)
        if len(form.encode()) <= (self._link.max_command_bytes or math.inf):
            await self._link.own_command(form)

    async def _arm(self, seat: _Seat) -> None:
        await self._link.own_command(f"scoreboard objectives add {OBJECTIVE} trigger")
        score = _SCORE.search(
            await self._link.own_command(f"scoreboard players get {seat.target} {OBJECTIVE}")
        )
        if score and int(score[1]):  # operators are shown even a reset that changes nothing
            await self._link.own_command(f"scoreboard players reset {seat.target} {OBJECTIVE}")
        await self._link.own_command(f"scoreboard players enable {seat.target} {OBJECTIVE}")

    async def _clicked(self, seat: _Seat) -> tuple[Ask, str] | None:
        score = _SCORE.search(
            answer := await self._link.own_command(f"scoreboard players get {seat.target} {OBJECTIVE}")
        )
        if not score:
            if OBJECTIVE in answer:  # someone has removed the objective, or the score
                await self._arm(seat)
            return None
        if not (code := int(score[1])):
            return None
        button = seat.buttons.get(code) if seat.uuid in self._approvers.names else None
        others = {
            code: each for code, each in seat.buttons.items() if not button or each[0].id != button[0].id
        }
        if others:  # one use has switched the trigger off, and operators are shown when it goes on again
            await self._arm(seat)
        if code == offers.ASKS_FOR_FORM and seat.uuid in self._approvers.names:
            await self._show_form(seat)
            return None
        if not button:
            await self._tell(seat, self._phrases.say("old_button"))
            return None
        seat.buttons = others
        return button

    async def _answer(self, seat: _Seat, ask: Ask, choice: str) -> None:
        connection = Connection(f"game:{seat.name}", approver=seat.name)
        owner = LocalClient(self._dispatcher, connection, self._owner)
        players = [ask.speaker.uuid] if choice == offers.ALWAYS and ask.speaker else None
        try:
            if choice == offers.NO:
                await owner.call("dismiss", id=ask.id)
                outcome, why = "ask_dismissed", ""
            else:
                result = (await owner.call("approve", id=ask.id, run=True, players=players))["result"]
                verdict = verdict_on(result, None)
                outcome, why = "ask_done" if verdict.has_run else "ask_failed", verdict.message or ""
        except ToolkitError as error:
            outcome, why = "ask_error", error.message
            seat.told.discard(ask.id)  # if it still waits, it comes again with new buttons
        with contextlib.suppress(ToolkitError), trio.move_on_after(PATIENCE):
            await self._tell(seat, self._phrases.say(outcome, id=ask.id, why=clipped(why, offers.MAX_SHOWN)))
        self._nudge()

    async def _tell(self, seat: _Seat, text: str) -> None:
        limit = self._link.max_command_bytes
        for command in tellraw_commands(text, uuid=seat.uuid, name=seat.name, max_bytes=limit):
            await self._link.own_command(command)
