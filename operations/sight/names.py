"""What the `name` of `find` matches."""

import difflib
import fnmatch
import functools
import re
from collections.abc import Iterable

from toolkit import ToolkitError
from toolkit.gamedata import Item

from .results import EntityDetails

MAX_NAMES = 8
_WORD = re.compile(r"[^\W_]+")
_NUMERALS = dict(enumerate(("i", "ii", "iii", "iv", "v"), 1))


class Name:
    """An id, its last words or a pattern. For an item or an entity, also the words that describe it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._id = "_".join(text.casefold().split())
        self._words = _words(text) - {"of"}
        self._met: set[str] = set()
        self.is_id = functools.cache(self._is_id)

    @classmethod
    def listed(cls, text: str) -> list["Name"]:
        names = dict.fromkeys(filter(None, map(str.strip, text.split(","))))
        if not 0 < len(names) <= MAX_NAMES:
            raise ToolkitError("bad_request", f"Give name: 1 to {MAX_NAMES} names, with commas between them.")
        return list(map(cls, names))

    def _is_id(self, found: str) -> bool:
        self._met.add(found := found.partition("[")[0])
        if ":" in self._id:
            return fnmatch.fnmatchcase(found, self._id)
        bare = found.partition(":")[2]
        return fnmatch.fnmatchcase(bare, self._id) or bare.endswith(f"_{self._id}")

    def is_structure(self, found: str) -> bool:
        found = found if ":" in found else f"minecraft:{found.lower()}"  # as before 1.18.2
        return self.is_id(found) or found.partition(":")[2].startswith(f"{self._id}_")  # village_plains

    def is_item(self, item: Item) -> bool:
        levels = (item.enchantments or {}).items()
        enchantments = (f"{name} {level} {_NUMERALS.get(level, '')}" for name, level in levels)
        return self._describes(item.id, [item.name, item.potion, *enchantments])

    def is_creature(self, kind: str, details: EntityDetails) -> bool:
        return self._describes(kind, [details.name, details.profession, "baby" * details.baby])

    def suggestion(self, ids: Iterable[str] | None = None) -> str | None:
        """If none of these matches, the nearest. They are otherwise the ids that it was tried on."""
        ids = list(self._met if ids is None else ids)
        if any(map(self.is_id, ids)):
            return None
        known, typed = {each.removeprefix("minecraft:") for each in ids}, self._id.removeprefix("minecraft:")
        return next(iter(difflib.get_close_matches(typed, known, 1, 0.85)), None)

    def _describes(self, kind: str, labels: Iterable[str | None]) -> bool:
        """One word must be a label's, or `diamond` would find a diamond sword."""
        told = [label.casefold() for label in labels if label]
        words = _words(" ".join(told))
        is_worded = bool(self._words & words) and self._words <= words | _words(kind)
        is_spelt = any(fnmatch.fnmatchcase("_".join(label.split()), self._id) for label in told)
        return self.is_id(kind) or is_worded or is_spelt


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
