"""Rewrites an `execute` so that it runs at one fixed place, whoever moves or joins afterwards."""

import math
import re
from collections.abc import Sequence

from attrs import evolve, frozen

from toolkit._minecraft.grammar import NUMBER, Clause, GrammarError, split_arguments, unwrap
from toolkit._minecraft.places import OVERWORLD, Point, changed_areas, moved

_NOBODY = "00000000-0000-0000-0000-000000000000"
_TESTS = ("if", "unless")
_LEAVES_ENTITIES = frozenset(
    """clone data effect fill fillbiome forceload give item loot me msg particle playsound say setblock
    tellraw time title weather""".split()  # noqa: SIM905
)


@frozen
class Entity:
    uuid: str
    dimension: str = OVERWORLD
    position: Point = (0, 0, 0)
    rotation: Point = (0, 0)  # yaw and pitch


@frozen
class Branch:
    """One way through a command's clauses so far, in which each selector has chosen one entity."""

    dimension: str | None
    position: Point | None = None
    rotation: Point | None = None
    clauses: tuple[Clause, ...] = ()

    def after(self, clause: Clause, entity: Entity) -> "Branch":
        """`entity` is for a clause with a selector. It raises GrammarError for what cannot be followed."""
        match clause.name, *clause.arguments:
            case "as", _:
                return evolve(self, clauses=(*self.clauses, Clause("as", [entity.uuid])))
            case "at", _:
                there = self._step(Clause("in", [entity.dimension]))._step(_positioned(entity.position))
                return evolve(there, rotation=entity.rotation)
            case "positioned", "as", _:
                return self._step(_positioned(entity.position))
            case "rotated", "as", _:
                return evolve(self, rotation=entity.rotation)
            case "rotated", *angles:
                return evolve(self, rotation=self._turned(angles))
            case "positioned", x, y, z if x.startswith("^"):
                return self._step(_positioned(self._local([x, y, z])))
            case ("positioned", _, _, _) | ("in" | "align" | "store", *_):
                return self._step(clause)
            case name, *arguments if name in _TESTS:
                return self._step(Clause(name, self._without_carets(arguments)))
        raise GrammarError

    def command(self, verb: str, arguments: str) -> str:
        words = self._without_carets(split_arguments(arguments)) if "^" in arguments else [arguments]
        return _execute(self.clauses, " ".join(["run", verb, *words]))

    def query(self, selector: str) -> str:
        """Prints the UUID of each entity that the selector chooses here."""
        return _execute(_modifiers(self.clauses), f"as {selector} run data get entity @s UUID")

    def _step(self, clause: Clause) -> "Branch":
        dimension, position = moved(clause, self.dimension, self.position)
        clause = _positioned(position) if position and clause.name == "align" else clause
        return evolve(self, dimension=dimension, position=position, clauses=(*self.clauses, clause))

    def _turned(self, angles: Sequence[str]) -> Point:
        if self.rotation is None and "~" in "".join(angles):
            raise GrammarError
        bases = self.rotation or (0, 0)
        return tuple(
            _number(word, "~") + base * word.startswith("~") for word, base in zip(angles, bases, strict=True)
        )

    def _without_carets(self, words: list[str]) -> list[str]:
        """We round otherwise than the game, so it is given the block that we have worked out."""
        words = words.copy()
        for start in range(len(words) - 2):
            if all(word.startswith("^") for word in words[start : start + 3]):
                words[start : start + 3] = (
                    str(math.floor(at)) for at in self._local(words[start : start + 3])
                )
        return words

    def _local(self, words: Sequence[str]) -> Point:
        if not (self.position and self.rotation and all(word.startswith("^") for word in words)):
            raise GrammarError
        left, up, ahead = (_number(word, "^") for word in words)
        yaw, pitch = map(math.radians, self.rotation)
        level = ahead * math.cos(pitch) + up * math.sin(pitch)
        offsets = (
            left * math.cos(yaw) - level * math.sin(yaw),
            up * math.cos(pitch) - ahead * math.sin(pitch),
            left * math.sin(yaw) + level * math.cos(yaw),
        )
        return tuple(at + round(offset, 6) for at, offset in zip(self.position, offsets, strict=True))


def selector_of(clause: Clause) -> str | None:
    """Of the entities for each of which the rest of the command runs."""
    return clause.arguments[-1] if clause.forks and clause.name not in (*_TESTS, "on", "facing") else None


def repeats(command: str) -> bool:
    """Whether it may run more than once."""
    try:
        forks = (clause for clause in _modifiers(unwrap(command)[0]) if clause.forks)
        return any(clause.name == "on" or "@" in "".join(clause.arguments) for clause in forks)
    except GrammarError:
        return False


def repeats_query(command: str) -> str:
    """Prints `Test passed` for each time that the command could run, and changes nothing."""
    return _execute(_modifiers(unwrap(command)[0]), f"unless entity {_NOBODY}")


def sample(command: str, dimension: str | None) -> str | None:
    """The command pinned to a made-up entity. None unless it needs pinning, and that would fix its place."""
    try:
        clauses, verb, arguments = unwrap(command)
        if not (clauses and verb and dimension) or (_is_placed(command, dimension) and not repeats(command)):
            return None
        branch = Branch(dimension)
        for clause in clauses:
            branch = branch.after(clause, Entity(_NOBODY))
        pinned = branch.command(verb, arguments)
    except GrammarError:
        return None
    return pinned if _is_placed(pinned, dimension) else None


def may_move_entities(command: str) -> bool:
    """Whether a selector may choose others after this change, or find them elsewhere."""
    try:
        clauses, verb, arguments = unwrap(command)
    except GrammarError:
        return True
    acts = any(clause.name in ("store", "summon") or clause.arguments[0] == "function" for clause in clauses)
    return acts or verb not in _LEAVES_ENTITIES or arguments.split(" ", 2)[1:2] == ["entity"]


def _is_placed(command: str, dimension: str) -> bool:
    """Whether it sets blocks, all at known places. What a `store` runs could be anything."""
    areas = [area for area in changed_areas(command, dimension) if area.verb]
    return bool(areas) and all(area.is_placed and area.verb != "store" for area in areas)


def _modifiers(clauses: Sequence[Clause]) -> list[Clause]:
    return [clause for clause in clauses if clause.name not in (*_TESTS, "store", "summon")]


def _execute(clauses: Sequence[Clause], end: str) -> str:
    return " ".join(["execute", *(word for name, arguments in clauses for word in (name, *arguments)), end])


def _positioned(position: Point) -> Clause:
    """With a decimal point, or the game would centre it."""
    return Clause("positioned", [re.sub(r"(?<=\d)0+$", "", f"{at:.9f}") for at in position])


def _number(word: str, mark: str) -> float:
    if not re.fullmatch(NUMBER, digits := word.removeprefix(mark) or "0", re.A):
        raise GrammarError
    return float(digits)
