"""Whom a command acts on and where, as far as its text tells."""

import re
from collections.abc import Sequence

from attrs import evolve, frozen

from toolkit._minecraft.grammar import Clause, coordinates

ALL_PLAYERS = "@a"
SENDER = "@s"  # the console, or the player whose game sends the command
NEARBY = 16  # blocks

_ONE = re.compile(
    r"""(?:@[ap]\[(?:limit=1,)?name=)?("?)([.*]?\w{1,16}|[0-9a-f-]{36})\1(?:(?:,limit=1)?\])?""", re.A | re.I
)


@frozen
class Scene:
    """What the clauses of an `execute` make of `@s` and `~`. None is what cannot be told."""

    executor: str | None = SENDER
    near: str | None = SENDER  # whose place `~` is
    dimension: str | None = None  # only if a clause names it
    is_plain: bool = True  # it runs once, and no clause does more than name a player or a dimension

    def who(self, word: str) -> str | None:
        """A name, a UUID, or one of the two constants."""
        if word in (SENDER, ALL_PLAYERS):
            return self.executor if word == SENDER else word
        return named[2] if (named := _ONE.fullmatch(word)) else None

    def beside(self, position: Sequence[str]) -> str | None:
        """Whose place it is, if the position is close by. An empty one is `~ ~ ~`."""
        read = coordinates(position)
        is_close = read is not None and all(is_relative and abs(by) <= NEARBY for is_relative, by in read)
        return self.near if is_close else None


def scene_of(clauses: Sequence[Clause]) -> Scene:
    scene = Scene()
    for clause in clauses:
        match clause:
            case ("as", [entity]):
                scene = evolve(scene, executor=(who := scene.who(entity)))
            case ("at", [entity]) | ("positioned", ["as", entity]):
                scene = evolve(scene, near=(who := scene.who(entity)), dimension=None)
            case ("in", [dimension]):
                scene, who = evolve(scene, near=None, dimension=plain_id(dimension)), SENDER
            case ("on" | "summon", _):
                scene, who = evolve(scene, executor=None), None
            case ("positioned", _):
                scene, who = evolve(scene, near=None), None
            case _:
                who = None
        scene = evolve(scene, is_plain=scene.is_plain and who not in (None, ALL_PLAYERS))
    return scene


def plain_id(word: str) -> str:
    return word.lower().removeprefix("minecraft:").removeprefix(":")
