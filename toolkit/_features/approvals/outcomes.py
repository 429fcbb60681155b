"""What came of an ask, as an event. A yes may wake the ask's receiver again."""

from attrs import frozen

from toolkit._base.values import Json
from toolkit._core.events.log import Events
from toolkit._core.policy.asks import Ask, Asks, AskState
from toolkit._features.deliveries.backlog import Deliveries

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
