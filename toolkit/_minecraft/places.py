"""Where a command changes blocks, as far as its text can tell."""

import math
import re
from collections.abc import Sequence

from attrs import evolve, frozen

from toolkit._minecraft.grammar import Clause, GrammarError, coordinates, unwrap
from toolkit._minecraft.harm import BLOCK_LIMIT
from toolkit._minecraft.verbs import USUAL
from toolkit.gamedata import Box

OVERWORLD = "minecraft:overworld"

Point = tuple[float, ...]

_ANYWHERE = frozenset({"script", "test"})
_OPAQUE = frozenset({"function", "place", "placefeature", "schedule"})
_ALTERS = frozenset({"data", "item", "loot"})
_FEATURE_BLOCKS = 4096  # a tree, a geode or a lake
_WRECKS = re.compile(
    r"tnt|fireball|command_block|\b(?:creeper|falling_block|end_crystal|ender_dragon|wither(?:_skull)?"
    r"|lightning_bolt)\b|\\[xuUN]"  # an escape can spell any of them
)
_SPREADS = re.compile(
    r"(?:\w*:)?(?:water|lava|(?:soul_)?fire|tnt|(?:red_|suspicious_)?sand|(?:suspicious_)?gravel|\w*anvil|\w+_powder"
    r"|dragon_egg|scaffolding|pointed_dripstone|(?:frosted_)?ice|bubble_column|kelp\w*|\w*seagrass)\b"
    r"|[^{]*waterlogged[\"']? *= *[\"']?true"
    r"|(?![^{ ]*waterlogged=false)(?:\w*:)?(?:conduit|sea_pickle|\w+_coral(?:_\w*fan)?)\b"  # wet by default
)
_EMPTY = re.compile(r"(?:minecraft:|:)?(?:(?:cave_|void_)?air|structure_void)\b")
_COMMAND_BLOCK = re.compile(r"[\w:]*command_block\b")


@frozen
class Area:
    """What cannot be known is None."""

    dimension: str | None
    box: Box | None
    volume: int = 0  # often known where the box is not
    verb: str = ""  # empty where blocks may change only as a side effect, as of TNT
    rest: str = ""  # the arguments after the coordinates
    source: "Area | None" = None  # what a clone copies

    @property
    def is_placed(self) -> bool:
        return all(each.box and each.dimension for each in (self, self.source or self))

    @property
    def is_opaque(self) -> bool:
        """Whether a data pack decides which blocks are set, if any."""
        return self.verb in _OPAQUE

    @property
    def alters(self) -> bool:
        """Whether it changes what a block holds, and not the block."""
        return self.verb in _ALTERS

    @property
    def spreads(self) -> bool:
        """Whether what is put here may flow, fall or burn its way out of the box."""
        is_placed = self.verb in ("setblock", "fill")
        return spreads(self.rest) if is_placed else self.verb == "clone"

    @property
    def empties(self) -> bool:
        return not self.alters and (empties(self.rest) or "hollow" in self.rest.split(" "))


_UNKNOWN = Area(None, None)
_FUNCTION = Area(None, None, BLOCK_LIMIT, "function")


def spreads(block: str) -> bool:
    return bool(_SPREADS.match(block))


def empties(block: str) -> bool:
    return bool(_EMPTY.match(block))


def runs_commands(block: str) -> bool:
    return bool(_COMMAND_BLOCK.match(block))


def namespaced(name: str) -> str:
    """The game reads `:stone` as it does `stone`."""
    return name if name.find(":") > 0 else f"minecraft:{name.removeprefix(':')}"


def changed_areas(command: str, dimension: str | None = OVERWORLD) -> list[Area]:
    """Empty for a command that changes no block. `dimension` is that of whoever runs it."""
    try:
        clauses, verb, arguments = unwrap(command)
    except GrammarError:
        return [_UNKNOWN]
    areas, origin = [], None
    for clause in clauses:
        if clause.name == "store" and clause.arguments[1] == "block":
            areas.append(evolve(_area(dimension, origin, clause.arguments[2:5]), verb="store"))
        elif clause.name in ("if", "unless") and clause.arguments[0] == "function":
            areas.append(_FUNCTION)
        elif clause.name == "summon" and _WRECKS.search(clause.arguments[0]):
            areas.append(_UNKNOWN)
        dimension, origin = moved(clause, dimension, origin)
    areas += _of_verb(verb, arguments.split(" "), dimension, origin) if verb else []
    sets_command = verb == "data" and not arguments.startswith(("get", "remove")) and "Command" in arguments
    return areas + [_UNKNOWN] * (
        sets_command or any(runs_commands(area.rest) for area in areas if not area.alters)
    )


def moved(clause: Clause, dimension: str | None, origin: Point | None) -> tuple[str | None, Point | None]:
    """Where the rest of a command runs after this clause."""
    match clause.name:
        case "in":  # the game scales a position between dimensions
            entered = namespaced(clause.arguments[0])
            return entered, origin if entered == dimension else None
        case "at":
            return None, None
        case "positioned":
            return dimension, point_of(clause.arguments, origin, centred=True)
        case "align":
            axes = zip("xyz", origin or (), strict=False)
            return dimension, tuple(
                math.floor(at) if axis in clause.arguments[0] else at for axis, at in axes
            ) or None
    return dimension, origin


def _of_verb(verb: str, words: list[str], dimension: str | None, origin: Point | None) -> list[Area]:
    if verb == "setblock":
        return [evolve(_area(dimension, origin, words[:3]), verb=verb, rest=" ".join(words[3:]))]
    if verb in ("fill", "fillbiome"):
        return [evolve(_area(dimension, origin, words[:3], words[3:6]), verb=verb, rest=" ".join(words[6:]))]
    if verb == "clone":
        return _cloned(words, dimension, origin)
    if verb in _ALTERS and words[0] != "get" and words[1:2] == ["block"]:
        return [evolve(_area(dimension, origin, words[2:5]), verb=verb, rest=" ".join(words[5:]))]
    if verb == "loot" and words[0] == "insert":
        return [evolve(_area(dimension, origin, words[1:4]), verb=verb, rest=" ".join(words[4:]))]
    if verb in _OPAQUE:
        is_feature = verb == "placefeature" or (verb, words[0]) == ("place", "feature")
        area = Area(None, None, _FEATURE_BLOCKS if is_feature else BLOCK_LIMIT, verb)
        return [] if (verb, words[0]) == ("schedule", "clear") else [area]
    if verb == "summon" and _WRECKS.search(" ".join(words)):  # it can walk, fly or be given any speed
        return [_UNKNOWN]
    if verb == "player" and words[1:2] in (["attack"], ["use"]):  # a body of Carpet's
        return [_UNKNOWN]
    return [_UNKNOWN] if verb in _ANYWHERE or verb not in USUAL else []


def _cloned(words: list[str], dimension: str | None, origin: Point | None) -> list[Area]:
    def in_dimension(keyword: str, words: list[str]) -> tuple[str | None, list[str]]:
        is_named = len(words) > 1 and words[0] == keyword
        return (namespaced(words[1]), words[2:]) if is_named else (dimension, words)

    source_dimension, words = in_dimension("from", words)
    source = _area(source_dimension, origin, words[:3], words[3:6])
    target_dimension, words = in_dimension("to", words[6:])
    corner, box = _area(target_dimension, origin, words[:3]).box, None
    if source.box and corner:
        box = Box(*corner[:3], *(corner[axis] + side - 1 for axis, side in enumerate(source.box.size)))
    target = Area(target_dimension, box, source.volume, "clone", " ".join(words[3:]), source)
    return [target, *[evolve(source, rest="air")] * ("move" in words[3:])]


def _area(dimension: str | None, origin: Point | None, *corners: Sequence[str]) -> Area:
    points = [point for corner in corners if (point := point_of(corner, origin))]
    if len(points) < len(corners):
        return Area(dimension, None, _volume(*corners) if len(corners) > 1 else 1)
    box = Box.around([*map(math.floor, point)] for point in points)
    return Area(dimension, box, box.volume)


def _volume(first: Sequence[str], second: Sequence[str]) -> int:
    """Of a box whose place is unknown. Where its size is unknown too, the most that the game allows."""
    ends = [point_of(corner, (0, 0, 0)) for corner in (first, second)]
    if not (ends[0] and ends[1]) or any(("~" in a) != ("~" in b) for a, b in zip(first, second, strict=True)):
        return BLOCK_LIMIT
    return math.prod(int(abs(a - b)) + 1 for a, b in zip(ends[0], ends[1], strict=True))


def point_of(words: Sequence[str], origin: Point | None, *, centred: bool = False) -> Point | None:
    """`centred` is for a position that is not a block's: the game adds a half to a whole x or z."""
    if len(words) != 3 or not (read := coordinates(words)):
        return None
    point = []
    for axis, (mark, number) in enumerate(read):
        if mark == "^" or (mark and origin is None):
            return None
        base = origin[axis] if mark and origin else 0.5 * (centred and axis != 1 and "." not in words[axis])
        point.append(base + number)
    return tuple(point)
