"""What a command would reveal, as far as its text can tell. What cannot be judged reveals anything."""

import contextlib
import enum
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve, frozen

from toolkit._minecraft import snbt
from toolkit._minecraft.grammar import (
    NUMBER,
    Clause,
    GrammarError,
    after_entity,
    coordinates,
    split_arguments,
    unwrap,
)
from toolkit._minecraft.harm import MAX_COMPONENT
from toolkit._minecraft.places import OVERWORLD, Point, namespaced
from toolkit._minecraft.verbs import MESSAGES


class Subject(enum.Enum):
    LAND = enum.auto()  # the blocks and creatures at a place
    BLOCK = enum.auto()  # the very block at one, which may be buried
    CONTENTS = enum.auto()  # what the containers, signs and creatures at one hold
    CREATURE = enum.auto()  # the data of the entity that has a UUID
    ANYTHING = enum.auto()
    BURIED = enum.auto()
    SEED = enum.auto()
    ADDRESSES = enum.auto()


@frozen
class Place:
    """All that lies between `points`, and up to `slack` blocks beyond them."""

    dimension: str
    points: tuple[Point, ...]
    slack: float = 0


@frozen
class Glance:
    subject: Subject
    place: Place | None = None
    uuid: str = ""


_RADIUS = re.compile(rf"(?:(?:{NUMBER})?\.\.)?({NUMBER})", re.A)
_UUID = re.compile(r"[0-9a-f]{1,16}(?:-[0-9a-f]{1,16}){4}", re.I)
_SELECTOR = re.compile(r"@([aenprs])(?:\[(.*)\])?", re.S)
# Nested options, such as `nbt` and `scores`, do not match, and so are not understood.
_OPTION = re.compile(rf""" *(\w+) *= *(!?) *({snbt.QUOTED.pattern}|[\w.:#/+-]*) *(?:,|\Z)""", re.S)
_MENTION = re.compile(r"@[aenprs](?:\[[^]]*]?)?")
_PUBLIC_OPTIONS = frozenset({"type", "name", "tag", "team", "gamemode", "limit", "sort"})
# A key of a text component that the game fills in, or an escape that could spell one.
_RESOLVED = re.compile(r"""\b(?:nbt|score|selector)[\\"' ]*+[:=/#]|\\[xuUN]""")
_WEATHER = re.compile(r"""\{(?:(?:(?:condition|type):"weather_check"|(?:raining|thundering):true),?)+}""")
# Any tag may hold ore, but for a few everyday ones.
_ORE = re.compile(
    r"#(?!(?:minecraft:)?(?:air|crops|flowers|leaves|logs|planks|saplings|wool)$)|_ore|debris|raw_|spawner"
)

_PUBLIC_VERBS = """
    about bossbar datapack difficulty gamerule help list mspt pl plugins random return stopwatch team tellraw
    tick time tps ver version waypoint whitelist worldborder bukkit:plugins paper:mspt spigot:tps
"""
_PUBLIC = MESSAGES.union(_PUBLIC_VERBS.split())
_ASKING_OF = {"attribute": 0, "clear": 0, "tag": 0, "experience": 1, "posteffect": 1}  # the entity's argument


def glances(command: str, is_own: Callable[[str], bool], home: Place | None, *, changes: bool) -> set[Glance]:
    """For a command that the console runs for the player who `is_own`, and who stands at `home`.

    `changes` says that it needs a yes of its own, so that a verb is trusted unless it is known to read.
    """
    reader = _Reader(is_own, home)
    try:
        clauses, verb, arguments = unwrap(command)
        for clause in clauses:
            reader.clause(clause)
        if verb:
            reader.verb(verb, arguments, changes=changes)
    except (ValueError, LookupError, TypeError, RecursionError):
        reader.found.add(Glance(Subject.ANYTHING))
    return reader.found


@frozen
class _Entities:
    """What an argument selects. With no field set, they may be anyone and anywhere."""

    is_own: bool = False
    place: Place | None = None  # which holds them all, and none of them is a player
    uuid: str = ""


_ANYONE = _Entities()


class _Reader:
    """Follows who runs the command, and where. Its methods raise ValueError for what they cannot judge."""

    def __init__(self, is_own: Callable[[str], bool], home: Place | None) -> None:
        self.found: set[Glance] = set()
        self._is_own = is_own
        self._home = home
        self._executor: _Entities | None = None  # the console
        self._dimension: str | None = OVERWORLD
        self._origin: Place | None = None
        self._is_at_spawn = True

    def clause(self, clause: Clause) -> None:
        match [clause.name, *clause.arguments]:
            case ["as", who]:
                self._executor = self._select(who)
            case ["on", _]:
                self._locate("@s")
                self._executor = _ANYONE
            case ["summon", _]:
                self._executor = _Entities(place=self._origin)
            case ["at", who]:
                self._move(self._locate(who))
                self._dimension = self._origin.dimension if self._origin else None
            case ["positioned", "as", who]:
                place = self._locate(who)
                self._move(place if place and place.dimension == self._dimension else None)
            case ["rotated", "as", who] | ["facing", "entity", who, _]:
                self._locate(who)
            case ["positioned", "over", _]:
                if not self._is_at_spawn:
                    self._see(Subject.LAND, self._origin)
                    self._blur(0.5)
            case ["positioned", *words]:
                self._move(self._place(words))
            case ["align", _] | ["anchored", _]:
                self._blur(2)
            case ["in", name]:
                name = namespaced(name)
                self._origin = self._origin if name == self._dimension else None  # the game scales it
                self._dimension = name
            case ["if" | "unless", *condition]:
                self._condition(condition)
            case ["store", _, "score", holder, _]:
                self._select(holder)
            case ["store", _, "block" | "entity", *_]:
                self._holders(clause.arguments)

    def verb(self, verb: str, arguments: str, *, changes: bool) -> None:
        if verb in MESSAGES:
            for mention in _MENTION.findall(arguments):
                self._select(mention)
        elif verb == "tellraw":
            text = after_entity(arguments)
            self._select(arguments.removesuffix(text).rstrip(" "))
            if _RESOLVED.search(text):
                self._component(snbt.loads(text[:MAX_COMPONENT]))
        elif _RESOLVED.search(arguments):  # in a title, a sign, a book or a name
            raise ValueError
        else:
            words = _words(arguments)
            for word in words:
                if word.startswith("@"):
                    self._select(word)
            if not self._arguments(verb, words, changes=changes) and not (changes or verb in _PUBLIC):
                raise ValueError

    def _arguments(self, verb: str, words: list[str], *, changes: bool) -> bool:
        """False for a form that is not known here."""
        match [verb, *words]:
            case ["seed", *_]:
                self.found.add(Glance(Subject.SEED))
            case ["banlist", "players"] | ["scoreboard", "objectives", *_] | ["scoreboard", _, "list"]:
                pass
            case ["banlist" | "ban-ip", *_]:
                self.found.add(Glance(Subject.ADDRESSES))
            case ["locate", "poi", *_] | ["compute", *_]:  # a bed or a portal is somebody's
                raise ValueError
            case ["locate" | "locatebiome", *_]:
                if not self._is_at_spawn:
                    self._see(Subject.LAND, self._origin)
            case ["scoreboard", "players", "operation", target, _, _, source, _]:
                self._score(target)
                self._score(source)
            case ["scoreboard", "players", "get" | "list" | "add" | "remove", holder, *_]:
                self._score(holder)
            case ["data" | "item" | "loot", *_]:
                if verb != "data" and self._executor:  # a loot function can copy from whoever runs it
                    self._inspect("@s")
                self._holders(words)
            case ["tp", who] | ["tp", _, who] | ["spectate", who, *_] | ["ride", _, "mount", who]:
                self._locate(who)
            case ["tp" | "rotate", *_] if "entity" in words[1:-1]:
                self._locate(words[words.index("entity", 1) + 1])
            case ["setblock", *_]:
                self._see(Subject.LAND, self._place(words[:3]))
            case ["fill" | "fillbiome", *_]:
                self._see(Subject.LAND, self._place(words[:3], words[3:6]))
                self._filter(words[7:])
            case ["clone", *_]:
                self._clone(words)
            case _ if verb in _ASKING_OF and not changes:
                self._inspect(words[_ASKING_OF[verb]])
            case _:
                return False
        return True

    def _condition(self, words: list[str]) -> None:
        match words:
            case ["entity", who]:
                if self._select(who).uuid:  # whether its chunk is loaded
                    self._inspect(who)
            case ["block", x, y, z, block]:
                self._see(Subject.CONTENTS if "{" in block else Subject.BLOCK, self._place([x, y, z]))
            case ["blocks", *_]:
                self.found.add(Glance(Subject.BURIED))
                self._see(Subject.LAND, self._place(words[1:4], words[4:7]))
                self._see(Subject.LAND, self._copy(self._place(words[1:4], words[4:7]), words[7:10]))
            case ["biome" | "loaded", x, y, z, *_]:
                self._see(Subject.LAND, self._place([x, y, z]))
            case ["data" | "items" | "slots", *_]:
                self._holders(words)
            case ["score", holder, _, *rest]:
                for each in (holder, *rest[1:-1]):
                    self._score(each)
            case ["predicate", predicate] if _WEATHER.fullmatch(predicate):
                pass
            case ["dimension" | "stopwatch", *_]:
                pass
            case _:
                raise ValueError

    def _holders(self, words: list[str]) -> None:
        """Each entity, block and storage that `data`, `item`, `loot` or a test of them names."""
        for at, word in enumerate(words[:-1]):
            rest = words[at + 1 :]
            if word in ("entity", "kill"):
                self._inspect(rest[0])
            elif word == "block" or (word == "insert" and not at):
                self._see(Subject.CONTENTS, self._place(rest[:3]))
            elif word == "mine":
                self._see(Subject.BLOCK, self._place(rest[:3]))
                self._see(Subject.CONTENTS, self._place(rest[:3]))
            elif word == "storage":  # where data packs keep players' homes
                raise ValueError

    def _component(self, component: Any) -> None:
        if isinstance(component, list):
            for part in component:
                self._component(part)
        elif isinstance(component, dict):
            if "selector" in component:
                self._select(str(component["selector"]))
            if "score" in component:
                self._score(str(dict(component["score"])["name"]))
            if "nbt" in component:
                for source in component.keys() & {"entity", "block", "storage"}:
                    self._holders([source, *_words(str(component[source]))])
            self._component(list(component.values()))

    def _clone(self, words: list[str]) -> None:
        here = self._dimension
        if words[0] == "from":
            self._dimension, words = namespaced(words[1]), words[2:]
        self._see(Subject.LAND, source := self._place(words[:3], words[3:6]))
        self._dimension, words = (namespaced(words[7]), words[8:]) if words[6] == "to" else (here, words[6:])
        self._see(Subject.LAND, self._copy(source, words[:3]))
        self._filter(words[3:])

    def _copy(self, source: Place | None, corner: list[str]) -> Place | None:
        """The box of the same size that begins at `corner`."""
        if not (source and (start := self._place(corner))):
            return None
        far = tuple(at + abs(a - b) for at, a, b in zip(*start.points, *source.points, strict=True))
        return Place(start.dimension, (*start.points, far), start.slack + 2 * source.slack)

    def _filter(self, words: list[str]) -> None:
        """The game says how many blocks a filter matched."""
        if any(map(_ORE.search, words)):
            self.found.add(Glance(Subject.BURIED))
        if any("{" in word for word in words):
            raise ValueError

    def _score(self, holder: str) -> None:
        """A holder that begins with # or $ is no player. Any other may be, and scores can be coordinates."""
        if not holder.startswith(("#", "$")) and not self._select(holder).is_own:
            raise ValueError

    def _inspect(self, who: str) -> None:
        entities = self._select(who)
        if entities.uuid:
            self.found.add(Glance(Subject.CREATURE, uuid=entities.uuid))
        elif not entities.is_own:
            self._see(Subject.CONTENTS, entities.place)

    def _locate(self, who: str) -> Place | None:
        entities = self._select(who)
        if entities.is_own:
            return self._home
        if entities.uuid:
            self._inspect(who)
        else:
            self._see(Subject.LAND, entities.place)
        return entities.place

    def _select(self, who: str) -> _Entities:
        """Whether an argument matches anyone shows in the answer, so its options must be public or local."""
        if not who.startswith("@"):
            name = _unquoted(who)
            if self._is_own(name):
                return _Entities(is_own=True)
            return _Entities(uuid=name if _UUID.fullmatch(name) else "")
        if not (selector := _SELECTOR.fullmatch(who)):
            raise ValueError
        kind, options = selector[1], _options(selector[2] or "")
        if kind == "s" and (not self._executor or self._executor.is_own):
            return _Entities(is_own=True)  # the console is no entity, so it selects nothing
        if options is None:
            raise ValueError
        given = {key: value for key, is_negated, value in options if not is_negated}
        keys = {key for key, _, _ in options}
        if kind in "apr" and "name" in given and self._is_own(given["name"]):
            return _Entities(is_own=True)
        if kind == "p" and not options and self._origin and self._origin == self._home:
            return _Entities(is_own=True)
        if kind == "s" and self._executor and (self._executor.place or keys <= _PUBLIC_OPTIONS):
            return self._executor
        if kind in "en" and "distance" in given and _excludes_players(options):
            self._see(Subject.LAND, place := self._sphere(given))
            return _Entities(place=place)
        is_by_distance = given.get("sort") in ("nearest", "furthest") or (
            kind in "pn" and not self._is_at_spawn
        )
        if is_by_distance or not keys <= _PUBLIC_OPTIONS:
            raise ValueError
        return _ANYONE

    def _sphere(self, options: dict[str, str]) -> Place | None:
        centre = self._place([options.get(axis, "~") for axis in "xyz"])
        radius = _RADIUS.fullmatch(options["distance"])
        return evolve(centre, slack=centre.slack + abs(float(radius[1]))) if centre and radius else None

    def _place(self, *corners: Sequence[str]) -> Place | None:
        """None if it is not known. An offset along a line of sight may point anywhere."""
        points, slack, origin = [], 0.0, self._origin
        for corner in corners:
            parts = coordinates(corner) or []
            marks, numbers = [mark for mark, _ in parts], [number for _, number in parts]
            if len(parts) != 3 or not self._dimension:
                return None
            base: Point = (0, 0, 0)
            if any(marks):
                if not (origin and origin.dimension == self._dimension):
                    return None
                base = origin.points[0]
                slack = max(slack, origin.slack + ("^" in marks) * math.hypot(*numbers))
            axes = zip(base, marks, numbers, strict=True)
            points.append(tuple(bool(mark) * at + (mark != "^") * number for at, mark, number in axes))
        return Place(self._dimension or "", tuple(points), slack)

    def _move(self, place: Place | None) -> None:
        self._origin, self._is_at_spawn = place, False

    def _blur(self, blocks: float) -> None:
        self._origin = self._origin and evolve(self._origin, slack=self._origin.slack + blocks)

    def _see(self, subject: Subject, place: Place | None) -> None:
        if not place:
            raise ValueError
        self.found.add(Glance(subject, place))


def _words(arguments: str) -> list[str]:
    """A free text, as of `kick`, may have an odd quote in it. Only a selector there could read anything."""
    with contextlib.suppress(GrammarError):
        if all(words := split_arguments(arguments)):
            return words
    if "@" in arguments:
        raise ValueError
    return arguments.split(" ")


def _options(text: str) -> list[tuple[str, bool, str]] | None:
    """Each key, whether it is negated, and its value. None if they are not all plain."""
    options, at = [], 0
    while at < len(text):
        if not (option := _OPTION.match(text, at)):
            return None
        options.append((option[1], bool(option[2]), _unquoted(option[3])))
        at = option.end()
    return options


def _excludes_players(options: list[tuple[str, bool, str]]) -> bool:
    types = ((is_negated, namespaced(value)) for key, is_negated, value in options if key == "type")
    return any(is_negated == (kind == "minecraft:player") and "#" not in kind for is_negated, kind in types)


def _unquoted(text: str) -> str:
    return str(snbt.loads(text)) if snbt.QUOTED.fullmatch(text) else text
