"""What an ask needs a yes for, and what a plain yes to it would store."""

from collections.abc import Collection

from attrs import frozen

from toolkit._base.effect import Effect
from toolkit._core.policy.bounds import WIDE, Bounds
from toolkit._core.policy.grants import Answer, Grant, Terms, Uses
from toolkit._core.policy.people import ANYONE, Whom
from toolkit._minecraft.classifier import PREFIX
from toolkit._minecraft.forms import GIFTS, Form

GIFTS_A_DAY = 10  # or three loaves, asked for all night, would be a fortune
MAX_FORMS = 5  # under one key; nobody takes in a sentence that has more
MAX_USES = 100  # that an ask keeps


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
        return (WIDE,)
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
