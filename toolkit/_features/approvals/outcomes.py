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
from toolkit._features.conversation.reminders import Reminder, Reminders
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._settings.model import Settings
from toolkit._settings.phrases import Phrases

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
    _settings: Settings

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
        phrases, words = self._settings.phrases, printable(clipped(speaker.words, 60))
        if "outcome" not in event:
            if not any(other.origin == speaker and other.at < ask.at for other in self._asks.pending()):
                await self._tell(who, phrases.say("waits", request=phrases.say("request", words=words)))
            return
        text = _outcome(phrases, words, event, self._asks.beside(ask))
        if not await self._tell(who, text):  # it waits until they are back
            due = int(event.received_at * 1000)
            self._reminders.add(Reminder(None, speaker.name, speaker.uuid, text, due, is_notice=True))

    async def _tell(self, who: str, text: str) -> bool:
        """In our own name, since the agent may have no right to speak."""
        owner = owner_client(self._dispatcher, "notice")
        with contextlib.suppress(ToolkitError):
            return bool((await owner.call("reply", player=who, text=text))["delivered"])
        return False


def _outcome(phrases: Phrases, words: str, event: Event, others: list[Ask]) -> str:
    """One request may have led to several asks, and an answer settles only its own."""
    outcome, say = event["outcome"], phrases.say
    if "wakes" in event or not others:
        return say("woken" if "wakes" in event else outcome, request=say("request", words=words))
    part = say("part", words=words)
    if any(other.state is AskState.PENDING for other in others):
        # To ask again now could have it done twice, since the last yes may wake the agent.
        return f"{say('approved' if outcome == 'allowed' else outcome, request=part)} {say('rest_waits')}"
    is_owed = outcome != "allowed" and any(
        other.state in (AskState.ALLOWED, AskState.APPROVED) and other.run_at is None for other in others
    )
    return say(outcome, request=part) + f" {say('ask_again')}" * is_owed
