"""Standing answers that hold only for some players, for a time or at a rate."""

from typing import Any

from attrs import frozen

from toolkit._base.effect import Effect
from toolkit._base.values import Json
from toolkit._core.policy.agents import Agents
from toolkit._core.policy.origins import Origin
from toolkit._core.policy.people import EVERYONE, People, Whom
from toolkit._core.storage.journal import Journal


@frozen
class Terms:
    ends: float | None = None
    times: int | None = None  # in any `period` seconds, for each player
    period: float | None = None


@frozen
class PlayerAnswer:
    agent: str
    key: str
    effect: Effect
    whom: Whom
    is_yes: bool
    terms: Terms
    at: float
    is_paused: bool = False  # by the key's "ask every time" switch

    def describe(self) -> Json:
        terms = self.terms
        return {
            "agent": self.agent,
            "key": self.key,
            "effect": str(self.effect),
            "answer": "yes" if self.is_yes else "no",
            "for": self.whom.name,
            "forId": self.whom.id,
            "askEveryTime": self.is_paused,
            "endsAt": terms.ends and int(terms.ends * 1000),
            "rate": terms.times and {"times": terms.times, "seconds": terms.period},
            "at": int(self.at * 1000),
        }


@frozen
class Ruling:
    """What these answers make of one key of one call."""

    no: PlayerAnswer | None = None
    yes: PlayerAnswer | None = None
    may_be_barred: bool = False  # there is a no, and the call has not proved that it is for someone else
    is_spent: bool = False  # there is a yes, but its rate is used up


class PlayerAnswers:
    def __init__(self, journal: Journal, agents: Agents, people: People) -> None:
        self._journal = journal
        self._agents = agents
        self.people = people

    def ruling(self, agent: str, key: str, effect: Effect, origin: Origin | None, times: int = 0) -> Ruling:
        """As with everyone's answers, a yes holds at its own effect, and a no for anything worse too."""
        answers = self._select("agent=? AND key=? AND effect<=?", agent, key, effect)
        sure, may_be_barred = origin and origin.sure_uuid, False
        for no in (each for each in answers if not each.is_yes):
            if is_theirs := self._is_for(no, origin):
                return Ruling(no=no, may_be_barred=True)
            is_cleared = origin is not None and (not origin.is_chat or (bool(sure) and is_theirs is False))
            may_be_barred |= not is_cleared
        yeses = [
            each
            for each in answers
            if each.is_yes and each.effect is effect and not (each.is_paused or may_be_barred)
            if each.whom.id == EVERYONE or (sure and self._is_for(each, origin))
        ]
        for yes in sorted(yeses, key=lambda each: each.terms.times is not None):
            if not yes.terms.times or not times or self._used(yes, origin) + times <= yes.terms.times:
                return Ruling(yes=yes)
        return Ruling(may_be_barred=may_be_barred, is_spent=bool(yeses))

    def record(self, agent: str, key: str, effect: Effect, whom: Whom, terms: Terms, *, is_yes: bool) -> None:
        row = (agent, key, effect, whom.id, whom.name, is_yes, terms.ends, terms.times, terms.period)
        self._journal.write(
            "REPLACE INTO player_answers VALUES (?,?,?,?,?,?,?,?,?,?,0)", *row, self._journal.now()
        )
        self._agents.rights_changed()

    def switch(self, agent: str, key: str, effect: Effect, *, every_time: bool) -> None:
        update = "UPDATE player_answers SET is_paused=? WHERE agent=? AND key=? AND effect=? AND is_yes"
        self._journal.write(update, every_time, agent, key, effect)
        self._agents.rights_changed()

    def withdraw(self, agent: str, key: str, effect: Effect | None, whom: str) -> int:
        chosen = "agent=? AND key=? AND effect=coalesce(?, effect) AND whom=?"
        self._agents.rights_changed()
        return self._journal.write(
            f"DELETE FROM player_answers WHERE {chosen}", agent, key, effect, whom
        ).rowcount

    def charge(self, yes: PlayerAnswer, origin: Origin | None, times: int) -> int:
        """Counts towards its rate. Returns what `refund` takes."""
        row = (*_counter(yes, origin), times, self._journal.now(), yes.terms.period)
        return self._journal.write("INSERT INTO answer_uses VALUES (NULL,?,?,?,?,?,?,?)", *row).lastrowid or 0

    def refund(self, use: int) -> None:
        self._journal.write("DELETE FROM answer_uses WHERE id=?", use)

    def all(self, agent: str | None = None, key: str | None = None) -> list[PlayerAnswer]:
        return self._select("agent=coalesce(?, agent) AND key=coalesce(?, key)", agent, key)

    def prune(self) -> bool:
        self._journal.write("DELETE FROM player_answers WHERE ends<=?", self._journal.now())
        self._journal.write("DELETE FROM answer_uses WHERE at+period<?", self._journal.now())
        return False

    def _is_for(self, answer: PlayerAnswer, origin: Origin | None) -> bool | None:
        if not (origin and origin.uuid):
            return None
        return self.people.includes(answer.whom.id, origin.uuid, "" if origin.doubt else origin.name)

    def _used(self, yes: PlayerAnswer, origin: Origin | None) -> int:
        count = (
            "SELECT total(times) FROM answer_uses WHERE agent=? AND key=? AND effect=? AND whom=? AND at>?"
        )
        since = self._journal.now() - (yes.terms.period or 0)
        return int(self._journal.value(count, *_counter(yes, origin), since))

    def _select(self, condition: str, *values: object) -> list[PlayerAnswer]:
        select = f"SELECT * FROM player_answers WHERE {condition} AND coalesce(ends>?, 1) ORDER BY 1, 2, 3, 5"
        return [_from_row(row) for row in self._journal.read(select, *values, self._journal.now())]


def _counter(yes: PlayerAnswer, origin: Origin | None) -> tuple[object, ...]:
    """Each player has one count under a key, by whichever yes. A yes for everyone has one for all."""
    whose = EVERYONE if yes.whom.id == EVERYONE or not origin else origin.sure_uuid
    return yes.agent, yes.key, yes.effect, whose


def _from_row(row: Any) -> PlayerAnswer:
    agent, key, effect, whom, name, is_yes, ends, times, period, at, is_paused = row
    terms = Terms(ends, times, period)
    return PlayerAnswer(
        agent, key, Effect(effect), Whom(whom, name), bool(is_yes), terms, at, bool(is_paused)
    )
