"""A player is told that their request waits, and then what came of it."""

import contextlib
import logging

import trio
from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.event import Event
from toolkit._base.printable import clipped, printable
from toolkit._base.values import decode
from toolkit._core.dispatch.client import owner_client
from toolkit._core.dispatch.dispatcher import Dispatcher
from toolkit._core.events.log import Events
from toolkit._core.policy.asks import Ask, Asks, AskState
from toolkit._features.conversation.reminders import Reminders

log = logging.getLogger("toolkit.approvals")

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
class Notices:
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
