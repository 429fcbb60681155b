"""The owner's standing answers. Each is one record: agent, key, for whom, bounds, end and rate."""

import enum
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from attrs import Factory, frozen

from toolkit._base.effect import Effect
from toolkit._base.values import encode
from toolkit._core.policy.agents import Agents
from toolkit._core.policy.bounds import WIDE, Bounds
from toolkit._core.policy.keys import is_wary
from toolkit._core.policy.people import ANYONE, EVERYONE, Origin, People, Whom, speaker_names
from toolkit._core.storage.journal import Journal
from toolkit._minecraft.forms import Form

Uses = Mapping[Form | None, int]  # how often a call uses a key in each form; None is no narrow form
FORMLESS: Uses = {None: 1}


class Answer(enum.StrEnum):
    YES = "yes"
    NO = "no"


@frozen
class Terms:
    ends: float | None = None
    times: int | None = None  # in any `period` seconds
    period: float | None = None


@frozen(cache_hash=True)
class Grant:
    agent: str
    key: str
    effect: Effect
    answer: Answer | None  # None for the key's "ask every time" switch
    whom: Whom = ANYONE
    bounds: Bounds = WIDE
    terms: Terms = Terms()
    every_time: bool = False  # the switch is on, or has paused this yes
    at: float = 0
    id: int = 0

    @property
    def counts_each_player(self) -> bool:
        return self.whom.id != EVERYONE or self.bounds.follows_speaker

    def gives_way_to(self, newer: "Grant") -> bool:
        """A no ends the yeses under it, so that none comes back when the no is withdrawn."""
        is_same = (self.whom.id, self.effect) == (newer.whom.id, newer.effect)
        if self.answer is not Answer.YES:
            return is_same and (self.answer is Answer.NO or newer.answer is Answer.YES)
        if newer.answer is Answer.NO:
            return newer.whom.id in (EVERYONE, self.whom.id) and self.effect >= newer.effect
        return is_same and newer.bounds.replaces(self.bounds)


@frozen
class Ruling:
    """What the standing answers make of one key of one call."""

    no: Grant | None = None
    may_be_barred: bool = False  # there is a no, and the call has not proved that it is for someone else
    every_time: bool = False
    yeses: Mapping[Grant, int] = Factory(dict)  # that it rests on, with how many uses of each
    uncovered: Uses = Factory(dict)
    is_spent: bool = False  # a yes would cover more of it, but its rate is used up
    has_yes: bool = False  # whatever it covers

    @property
    def allows(self) -> bool:
        return bool(self.yeses) and not self.uncovered


class Grants:
    def __init__(self, journal: Journal, agents: Agents, people: People) -> None:
        self._journal = journal
        self._agents = agents
        self._people = people
        self._noes: tuple[int, frozenset[tuple[str, str]]] = -1, frozenset()  # as of a version of the rights

    def has_a_no(self, agent: str, key: str) -> bool:
        """For anyone, at any effect. Every read asks this, so it is answered from memory."""
        if self._noes[0] != self._agents.version:
            keys = frozenset((no.agent, no.key) for no in self._select("answer='no'"))
            self._noes = self._agents.version, keys
        return (agent, key) in self._noes[1]

    def ruling(
        self, agent: str, key: str, effect: Effect, origin: Origin | None, uses: Uses, *, counts: bool = True
    ) -> Ruling:
        """A yes holds at its own effect alone. A no also holds for anything worse under the same key."""
        rows = self._select("agent=? AND key=? AND effect<=?", agent, key, effect)
        switches = (each.every_time for each in rows if each.answer is None and each.effect is effect)
        every_time = next(switches, is_wary(key, effect))
        sure, may_be_barred = origin and origin.sure_uuid, False
        for no in (each for each in rows if each.answer is Answer.NO):
            if is_theirs := self._is_for(no, origin):
                return Ruling(no, may_be_barred=True, every_time=every_time, uncovered=uses)
            is_cleared = origin is not None and (not origin.is_chat or (bool(sure) and is_theirs is False))
            may_be_barred |= not is_cleared
        if may_be_barred:  # a proof can always be left out, and that must not get round a no for one player
            return Ruling(may_be_barred=True, every_time=every_time, uncovered=uses)
        yeses = self._yeses_among(rows, effect, origin)
        speaker = speaker_names(origin)
        used = Counter({_counter(yes, origin): self._used(yes, origin) for yes in yeses if yes.terms.times})
        taken, uncovered, is_spent = Counter[Grant](), {}, False
        for form, times in uses.items():
            covering = [yes for yes in yeses if yes.bounds.covers(form, speaker)]
            for yes in covering:
                if counts and yes.terms.times:
                    if used[counter := _counter(yes, origin)] + times > yes.terms.times:
                        continue
                    used[counter] += times
                taken[yes] += times
                break
            else:
                uncovered[form], is_spent = times, is_spent or bool(covering)
        return Ruling(None, False, every_time, taken, uncovered, is_spent, has_yes=bool(yeses))

    def yeses_for(self, agent: str, key: str, effect: Effect, origin: Origin | None) -> list[Grant]:
        """Whatever their bounds and rates."""
        return self._yeses_among(self.all(agent, key), effect, origin)

    def replaced_by(self, grant: Grant) -> list[Grant]:
        return [each for each in self.all(grant.agent, grant.key) if each.gives_way_to(grant)]

    def including(self, grant: Grant) -> list[Grant]:
        """The yeses for the same players that already cover all that this one would."""
        chosen = "agent=? AND key=? AND effect=? AND whom=? AND answer='yes' AND NOT every_time"
        yeses = self._select(chosen, grant.agent, grant.key, grant.effect, grant.whom.id)
        return [each for each in yeses if each.bounds.includes(grant.bounds)]

    def record(self, grant: Grant) -> Grant:
        self.remove(self.replaced_by(grant))
        return self._insert(grant)

    def switch(self, agent: str, key: str, effect: Effect, *, every_time: bool) -> None:
        chosen = "agent=? AND key=? AND effect=?"
        self.remove(self._select(f"{chosen} AND answer IS NULL", agent, key, effect))
        update = f"UPDATE grants SET every_time=? WHERE {chosen} AND answer='yes'"
        self._journal.write(update, every_time, agent, key, effect)
        if every_time or is_wary(key, effect):
            self._insert(Grant(agent, key, effect, None, every_time=every_time))

    def remove(self, grants: Iterable[Grant]) -> None:
        for grant in grants:
            self._journal.write("DELETE FROM grants WHERE id=?", grant.id)
        self._agents.rights_changed()

    def charge(self, yes: Grant, origin: Origin | None, times: int) -> int:
        """Counts towards its rate. Returns what `refund` takes."""
        columns = "agent, key, effect, whom, bounds, times, at, period"
        insert = f"INSERT INTO grant_uses ({columns}) VALUES (?,?,?,?,?,?,?,?)"
        row = (*_counter(yes, origin), times, self._journal.now(), yes.terms.period)
        return self._journal.write(insert, *row).lastrowid or 0

    def refund(self, use: int) -> None:
        self._journal.write("DELETE FROM grant_uses WHERE id=?", use)

    def all(self, agent: str | None = None, key: str | None = None) -> list[Grant]:
        return self._select("agent=coalesce(?, agent) AND key=coalesce(?, key)", agent, key)

    def prune(self) -> bool:
        self._journal.write("DELETE FROM grants WHERE ends<=?", self._journal.now())
        self._journal.write("DELETE FROM grant_uses WHERE at+period<?", self._journal.now())
        return False

    def _yeses_among(self, grants: list[Grant], effect: Effect, origin: Origin | None) -> list[Grant]:
        """Those with no rate come first."""
        return [
            each
            for each in sorted(grants, key=lambda each: each.terms.times is not None)
            if each.answer is Answer.YES and each.effect is effect and not each.every_time
            if each.whom.id == EVERYONE or (origin and origin.sure_uuid and self._is_for(each, origin))
        ]

    def _is_for(self, grant: Grant, origin: Origin | None) -> bool | None:
        if grant.whom.id == EVERYONE:
            return True
        if not (origin and origin.uuid):
            return None
        return self._people.includes(grant.whom.id, origin.uuid, "" if origin.doubt else origin.name)

    def _used(self, yes: Grant, origin: Origin | None) -> int:
        chosen = "agent=? AND key=? AND effect=? AND whom=? AND bounds IS ? AND at>?"
        values = *_counter(yes, origin), self._journal.now() - (yes.terms.period or 0)
        return int(self._journal.value(f"SELECT total(times) FROM grant_uses WHERE {chosen}", *values))

    def _insert(self, grant: Grant) -> Grant:
        whom, terms = grant.whom, grant.terms
        row = (grant.agent, grant.key, grant.effect, grant.answer, whom.id, whom.name, _stored(grant.bounds))
        rest = (terms.ends, terms.times, terms.period, grant.every_time, self._journal.now())
        added = self._journal.write("INSERT INTO grants VALUES (NULL,?,?,?,?,?,?,?,?,?,?,?,?)", *row, *rest)
        self._agents.rights_changed()
        return _from_row(self._journal.read("SELECT * FROM grants WHERE id=?", added.lastrowid)[0])

    def _select(self, condition: str, *values: object) -> list[Grant]:
        order = "agent, key, effect, name, id"
        select = f"SELECT * FROM grants WHERE {condition} AND coalesce(ends>?, 1) ORDER BY {order}"
        return [_from_row(row) for row in self._journal.read(select, *values, self._journal.now())]


def _counter(yes: Grant, origin: Origin | None) -> tuple[object, ...]:
    """A player has one count for the same bounds, by whichever yes."""
    whose = (origin and origin.sure_uuid) if yes.counts_each_player else None
    return yes.agent, yes.key, yes.effect, whose or EVERYONE, _stored(yes.bounds)


def _stored(bounds: Bounds) -> bytes | None:
    return None if bounds.is_wide else encode(bounds)


def _from_row(row: Any) -> Grant:
    number, agent, key, effect, answer, whom, name, bounds, ends, times, period, every_time, at = row
    return Grant(
        agent,
        key,
        Effect(effect),
        answer and Answer(answer),
        Whom(whom, name),
        msgspec.json.decode(bounds, type=Bounds) if bounds else WIDE,
        Terms(ends, times, period),
        bool(every_time),
        at,
        number,
    )
