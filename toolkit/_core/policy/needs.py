"""What an ask needs a yes for, what a plain yes would store, and what a grant covers in words."""

from collections.abc import Collection, Sequence

from attrs import frozen

from toolkit._base.effect import Effect
from toolkit._core.policy.bounds import SPEAKER, Bounds
from toolkit._core.policy.grants import Answer, Grant, Terms, Uses
from toolkit._core.policy.people import ANYONE, EVERYONE, UUID, Whom
from toolkit._minecraft.classifier import PREFIX
from toolkit._minecraft.forms import ENDLESS, GIFTS, Form
from toolkit._minecraft.harm import ALL_PLAYERS, SENDER

GIFTS_A_DAY = 10  # or three loaves, asked for all night, would be a fortune
MAX_FORMS = 5  # under one key; nobody takes in a sentence that has more
MAX_USES = 100  # that an ask keeps
_TARGETS = {SPEAKER: "the player who asks", ALL_PLAYERS: "all players"}
_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


@frozen
class Need:
    key: str
    effect: Effect
    once: bool  # no yes to it can last, not even a wide one
    bounds: tuple[Bounds, ...] = ()  # of the grants that a yes stores
    uses: tuple[tuple[Form | None, int], ...] = ()  # to tell whether a later yes covers it

    @property
    def lasts(self) -> bool:
        return bool(self.bounds) and not self.once

    def grants(self, agent: str, whom: Whom = ANYONE) -> list[Grant]:
        """What a yes stores."""
        rate = Terms(times=GIFTS_A_DAY, period=86400) if _is_gift(self.key) else Terms()
        return [
            Grant(agent, self.key, self.effect, Answer.YES, whom, bounds, Terms() if bounds.is_wide else rate)
            for bounds in self.bounds
            if not self.once
        ]

    def __str__(self) -> str:
        return f"{self.key} ({self.effect})"


def same_again(key: str, effect: Effect, uses: Uses, speaker: Collection[str]) -> tuple[Bounds, ...]:
    """The bounds of a plain yes to these uses, or none if it is for one call."""
    if not key.startswith(PREFIX):
        subjects = tuple(form.subject for form in uses if form and form.subject)
        return (Bounds(subjects or None),)
    if effect is not Effect.WRITE or (_is_gift(key) and sum(uses.values()) > GIFTS_A_DAY):
        return ()
    found: list[Bounds] = []
    for form in uses:
        if not (form and form.is_repeatable):
            return ()
        bounds = Bounds.like(form, speaker)
        if not any(each.includes(bounds) for each in found):
            found = [*(each for each in found if not bounds.includes(each)), bounds]
        if len(found) > MAX_FORMS:
            return ()
    return tuple(found)


def _is_gift(key: str) -> bool:
    return key.startswith(PREFIX) and key.removeprefix(PREFIX) in GIFTS


def reach_of(grant: Grant) -> str:
    """Such as "only bread, at most 3, on the player who asks, 10 times a day for each player"."""
    if not grant.bounds.is_wide:
        words = _limits(grant.key.removeprefix(PREFIX), grant.bounds)
    elif grant.key.startswith(PREFIX) and grant.effect is Effect.WRITE:
        words = ["with any arguments but the destructive forms"]
    else:
        words = ["with any arguments"]
    if grant.terms.times:
        is_for_many = grant.counts_each_player and not UUID.fullmatch(grant.whom.id)
        words.append(_rate(grant.terms) + " for each player" * is_for_many)
    return ", ".join(words)


def title_of(grant: Grant) -> str:
    """Such as "command:give (write) for Opal"."""
    return f"{grant.key} ({grant.effect})" + f" for {grant.whom.name}" * (grant.whom.id != EVERYONE)


def yeses_in_words(grants: Sequence[Grant]) -> str:
    return "; ".join(f"{title_of(grant)}, {reach_of(grant)}" for grant in grants)


def _limits(verb: str, bounds: Bounds) -> list[str]:
    only = "only to" if verb in ("tp", "spawnpoint") else "only"
    words = [f"{only} {subjects}"] if (subjects := " or ".join(bounds.only or ())) else []
    if bounds.only == ("",):
        words.append("with no arguments")
    if bounds.most is not None and verb == "effect":
        length = "for any time" if bounds.most >= ENDLESS else f"for at most {bounds.most:,} s"
        words.append(f"up to level {bounds.level} and {length}")
    elif bounds.most is not None:
        words.append(f"at most {bounds.most:,}" + (" ticks" if verb == "weather" else " at a time"))
    if targets := [_TARGETS.get(each, each) for each in bounds.on or () if each != SENDER]:
        words.append(f"{'beside' if verb in ('locate', 'summon') else 'on'} {' or '.join(targets)}")
    if bounds.place and bounds.only != (bounds.place,):
        words.append(f"at {bounds.place}")
    return words


def _rate(terms: Terms) -> str:
    seconds = terms.period or 0
    size, unit = next(each for each in _UNITS if seconds % each[0] == 0 or each[0] == 1)
    span = {86400: "a day", 3600: "an hour"}.get(int(seconds), f"in {seconds / size:g} {unit}")
    return f"{'once' if terms.times == 1 else f'{terms.times} times'} {span}"
