"""`[phrases]`: the Toolkit's own lines to players. Each language is one file beside this one."""

import functools
import re
import tomllib
from pathlib import Path

from attrs import field, frozen

from toolkit._base.errors import did_you_mean
from toolkit._settings.home import normal_key

MAX_LENGTH = 200
_FOLDER = Path(__file__).parent
_SLOT = re.compile(r"\{(\w+)\}")


@functools.cache
def catalogue(language: str) -> dict[str, str]:
    return tomllib.loads((_FOLDER / f"{language}.toml").read_text("utf-8"))


def languages() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def _without_region(language: str) -> str:
    return re.split("[-_]", language.strip().lower())[0]


def _by_key(lines: dict[str, str]) -> dict[str, str]:
    return {normal_key(key): " ".join(line.split()) for key, line in lines.items()}


@frozen
class Phrases:
    language: str = field(default="en", converter=_without_region)
    reworded: dict[str, str] = field(factory=dict, converter=_by_key)

    def __attrs_post_init__(self) -> None:
        if self.language not in languages():
            raise ValueError(f"language must be one of: {', '.join(languages())}")
        for key, line in self.reworded.items():
            if key not in (usual := catalogue("en")):
                raise ValueError(f"there is no phrase {key[:40]!r}.{did_you_mean(key, usual)}")
            # One that lost a slot could hide what an approver says yes to.
            if not 0 < len(line) <= MAX_LENGTH or {*_SLOT.findall(line)} != {*_SLOT.findall(usual[key])}:
                raise ValueError(
                    f"{key} must have 1 to {MAX_LENGTH} characters, and the same slots as {usual[key]!r}"
                )

    def say(self, key: str, /, **values: object) -> str:
        """In one pass, so that braces in a player's words stay text."""
        line = self.reworded.get(key) or catalogue(self.language)[key]
        return _SLOT.sub(lambda slot: str(values[slot[1]]), line)
