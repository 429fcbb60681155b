"""How far a yes reaches."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from attrs import frozen

from toolkit._minecraft.forms import Form

SPEAKER = "@speaker"  # no player can have this name
# What `food` stands for among subjects. None of it is golden, has an effect, or is bought by villagers.
_FOOD = re.compile(
    "apple|baked_potato|beetroot_soup|bread|cake|cookie|pumpkin_pie|(mushroom|rabbit)_stew"
    "|cooked_(beef|chicken|cod|mutton|porkchop|rabbit|salmon)"
)


@frozen
class Bounds:
    """What is None is not bounded."""

    only: tuple[str, ...] | None = None  # subjects, with `*` for any letters
    most: int | None = None
    level: int = 1  # of an effect, where `most` is set
    on: tuple[str, ...] | None = None
    place: str | None = None

    @classmethod
    def like(cls, form: Form, speaker: Collection[str]) -> "Bounds":
        """The same again. A place may be someone's home, so a yes that has one stays with its player."""
        target = SPEAKER if (form.target or "").lower() in speaker and not form.place else form.target
        return cls((form.subject,), form.amount, form.level or 1, (target,) if target else None, form.place)

    @property
    def is_wide(self) -> bool:
        return self == WIDE

    @property
    def follows_speaker(self) -> bool:
        return SPEAKER in (self.on or ())

    def covers(self, form: Form | None, speaker: Collection[str]) -> bool:
        """`speaker` holds the name and the UUID of a speaker who is sure."""
        if form is None:
            return self.is_wide
        targets = {*map(str.lower, self.on or ()), *(speaker if self.follows_speaker else ())}
        is_small = self.most is None or (
            form.amount is not None and form.amount <= self.most and (form.level or 1) <= self.level
        )
        return (
            is_small
            and (self.only is None or any(_is_named(form.subject, each) for each in self.only))
            and (self.on is None or (form.target or "").lower() in targets)
            and self.place in (None, form.place)
        )

    def includes(self, other: "Bounds") -> bool:
        is_as_much = self.most is None or (other.most is not None and other.most <= self.most)
        return self.is_wide or (self._kind == other._kind and is_as_much)

    def replaces(self, older: "Bounds") -> bool:
        """Narrow yeses stand side by side, unless they differ only in their amount."""
        return self.is_wide or older.is_wide or self._kind == older._kind

    @property
    def _kind(self) -> object:
        return self.only, self.level, self.on, self.place


def _is_named(subject: str, word: str) -> bool:
    return fnmatchcase(subject, word) or (word == "food" and bool(_FOOD.fullmatch(subject)))


WIDE = Bounds()
