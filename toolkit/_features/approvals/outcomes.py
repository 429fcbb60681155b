"""What came of an ask: an event, which may wake its receiver again, and a word to the player."""

import contextlib
import logging

import trio
from attrs import frozen

from toolkit import Event
from toolkit._base.errors import ToolkitError, clipped, printable
from toolkit._base.values import Json, decode
from toolkit._core.dispatch.dispatcher import Dispatcher, owner_client
from toolkit._core.events.log import Events
from toolkit._core.policy.asks import Ask, Asks, AskState
from toolkit._features.conversation.reminders import Reminders
from toolkit._features.deliveries.backlog import Deliveries

log = logging.getLogger("toolkit.approvals")

_WORDS = {
    "allowed": "was allowed",
    "denied": "was denied",
    "dismissed": "was dismissed",
    "expired": "expired unanswered",
    "ran": "was approved, and ran",
    "failed": "was approved, but failed",
    "unknown": "was approved, but whether it ran is unknown",
}
_WAITS = "waits for approval. You will hear what comes of it."
_OUTCOMES = {
    "allowed": "was approved. Ask again to have it done.",
    "denied": "was refused.",
    "dismissed": "was not approved.",
    "expired": "got no answer in time.",
    "ran": "was approved and carried out.",
    "failed": "was approved, but it did not work.",
    "unknown": "was approved, but was cut short. Part of it may have been done.",
}
_WOKEN = "was approved, and the agent is taking it up again."


@frozen
class Outcomes:
    _asks: Asks
    _events: Events
    _deliveries: Deliveries

    def announce(self, ask: Ask, outcome: str, by: str | None = None) -> None:
        keys = ", ".join(need.key for need in ask.needs)
        event = {"type": "approval_answered", "category": "approval", "ask": ask.id, "agent": ask.agent}
        event |= {"operation": ask.operation, "outcome": outcome}
        text = f"The ask {ask.id} of {ask.agent}, for {keys}, {_WORDS[outcome]}."
        wake = self._wake(ask, keys) if outcome == "allowed" else {}
        self._events.publish([{**event, "by": by, "text": text, **wake}])
        self._asks.announced.fire()

    def prune(self) -> bool:
        for ask in self._asks.overdue():
            self._asks.set_state(ask, AskState.EXPIRED)
            self.announce(ask, "expired")
        return False

    def _wake(self, ask: Ask, keys: str) -> Json:
        """One request may have led to several asks. It is woken once, after the last."""
        if not (origin := ask.origin) or not self._deliveries.wakes_again(origin.receiver, ask.agent):
            return {}
        if any(other.origin == origin for other in self._asks.pending()):
            return {}
        request = self._deliveries.event_at(origin.serves.seq)
        if not request:
            return {}
        first = request["wakes"]["request"] if request.category == "approval" else request.seq
        return {"wakes": {"receiver": origin.receiver, "request": first, "approved": keys}}


@frozen
class Notices:
    """A player is told that their request waits, and then what came of it."""

    _asks: Asks
    _events: Events
    _dispatcher: Dispatcher
    _reminders: Reminders

    async def run(self, task_status: trio.TaskStatus[None]) -> None:
        seen = self._events.last_seq
        task_status.started()
        while True:
            try:
                while (page := self._events.after(seen, ("approval",), 1)).rows:
                    seen, event = page.next, Event(decode(page.rows[0][2]))
                    if "ask" in event:
                        await self._pass_on(event, self._asks.get(event["ask"]))
            except ToolkitError as error:
                log.warning("A player could not be told about an ask. %s", error)
            await self._asks.announced.wait()

    async def _pass_on(self, event: Event, ask: Ask) -> None:
        if not (speaker := ask.speaker) or not (who := speaker.uuid or speaker.serves.player):
            return
        request = f'request "{printable(clipped(speaker.words, 60))}"'
        if "outcome" not in event:
            if not any(other.origin == speaker and other.at < ask.at for other in self._asks.pending()):
                await self._tell(who, f"Your {request} {_WAITS}")
            return
        text = _outcome(request, event, self._asks.beside(ask))
        if not await self._tell(who, text):  # it waits until they are back
            self._reminders.add(None, speaker.name, speaker.uuid, text, event.received_at)

    async def _tell(self, who: str, text: str) -> bool:
        """In our own name, since the agent may have no right to speak."""
        owner = owner_client(self._dispatcher, "notice")
        with contextlib.suppress(ToolkitError):
            return bool((await owner.call("reply", player=who, text=text))["delivered"])
        return False


def _outcome(request: str, event: Event, others: list[Ask]) -> str:
    """One request may have led to several asks, and an answer settles only its own."""
    outcome = event["outcome"]
    if "wakes" in event:
        return f"Your {request} {_WOKEN}"
    if not others:
        return f"Your {request} {_OUTCOMES[outcome]}"
    if any(other.state is AskState.PENDING for other in others):
        # To ask again now could have it done twice, since the last yes may wake the agent.
        words = "was approved." if outcome == "allowed" else _OUTCOMES[outcome]
        return f"Part of your {request} {words} The rest still waits."
    is_owed = outcome != "allowed" and any(
        other.state in (AskState.ALLOWED, AskState.APPROVED) and other.run_at is None for other in others
    )
    rest = " Ask again for the part that was approved earlier." if is_owed else ""
    return f"Part of your {request} {_OUTCOMES[outcome]}{rest}"
