"""The world's blocks: what has been placed, over flat ground or over a saved chunk."""

import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence

import attrs

from toolkit.gamedata._states import BlockType as BlockType
from toolkit.gamedata._states import block_type as block_type
from toolkit.gamedata._states import block_types as block_types

from . import _block_entities
from ._block_entities import Nbt, same
from ._entities import DIMENSIONS, namespaced

AIR = "minecraft:air"
AIRS = (AIR, "minecraft:cave_air", "minecraft:void_air")
HEIGHTS = range(-64, 320)
_OTHER_HEIGHTS = range(256)  # in the Nether and the End
_RENAMED = {  # the new name, and since when
    "minecraft:grass_path": ("minecraft:dirt_path", "1.17"),
    "minecraft:grass": ("minecraft:short_grass", "1.20.3"),
    "minecraft:chain": ("minecraft:iron_chain", "1.21.9"),
}
_NEWER = {  # some of the blocks that came after our list, each with its version
    "26.3": r"""(stripped_)?poplar_(log|wood) (red|orange|yellow)_poplar_leaves straw_bed
        poplar_(planks|door|trapdoor|fence|fence_gate|stairs|slab|button|pressure_plate|sapling|shelf)
        poplar_(wall_)?(hanging_)?sign""",
    "26.4": r"""icicle ice_crystal brittle_ice polished_calcite (packed_ice|snow)_bricks
        ((polished_)?calcite|(packed_ice|snow)_brick)_(slab|stairs|wall)""",
}

Cell = tuple[int, int, int]
Chunk = tuple[str, int, int]


def split_state(state: str) -> tuple[str, dict[str, str]]:
    """A block's id, and the properties that the text gives."""
    block, _, listed = state.replace(" ", "").removesuffix("]").partition("[")
    pairs = (each.partition("=") for each in listed.split(",") if each)
    return block, {name: value for name, _, value in pairs}


def join_state(block: str, properties: Mapping[str, str]) -> str:
    listed = ",".join(f"{name}={value}" for name, value in sorted(properties.items()))
    return f"{block}[{listed}]" if listed else block


@functools.lru_cache(maxsize=4096)
def whole_state(state: str) -> str:
    """The state with every property, sorted. Those that it leaves out take their defaults."""
    block, given = split_state(state)
    known = block_type(block) if block.startswith("minecraft:") else None  # a mod has defaults of its own
    return join_state(block, known.defaults | given if known else given)


def chunk_at(dimension: str, x: float, z: float) -> Chunk:
    return dimension, math.floor(x) >> 4, math.floor(z) >> 4


def index_of(x: int, y: int, z: int) -> int:
    """A block's place in its section."""
    return (y & 15) << 8 | (z & 15) << 4 | x & 15


class Ground:
    """A chunk as it was before anything was placed in it. It is flat, unless it was read from the files."""

    heights = HEIGHTS

    def section(self, y: int) -> Sequence[str]:
        """The whole states of the 4,096 blocks from height 16y up."""
        return _flat_section(y)

    def block_entities(self) -> dict[Cell, Nbt]:
        return {}


@functools.lru_cache(maxsize=32)
def _flat_section(section: int) -> Sequence[str]:
    def layer(y: int) -> str:
        if not -64 <= y < 70:
            return AIR
        name = (
            "grass_block[snowy=false]" if y == 69 else "dirt" if y > 65 else "stone" if y > -64 else "bedrock"
        )
        return f"minecraft:{name}"

    return [state for y in range(16 * section, 16 * section + 16) for state in [layer(y)] * 256]


@attrs.define
class Column:
    """One chunk."""

    ground: Ground
    data: dict[Cell, Nbt]
    placed: dict[Cell, str] = attrs.Factory(dict)  # as each was written, so perhaps with properties left out

    def state(self, x: int, y: int, z: int) -> str:
        placed = self.placed.get((x, y, z))
        return whole_state(placed) if placed else self.ground.section(y >> 4)[index_of(x, y, z)]


class Blocks:
    def __init__(self, since: Callable[[str], bool]) -> None:
        self.since = since
        self.added_types: dict[str, BlockType] = {}
        self.ground_of: Callable[[Chunk], Ground] = lambda _: Ground()
        self.columns: dict[Chunk, Column] = {}
        self.unsaved: dict[Chunk, None] = {}  # in the order they changed

    def column(self, chunk: Chunk) -> Column:
        if chunk not in self.columns:
            ground = self.ground_of(chunk)
            self.columns[chunk] = Column(ground, ground.block_entities())
        return self.columns[chunk]

    def heights(self, chunk: Chunk) -> range:
        ground = self.column(chunk).ground
        return _OTHER_HEIGHTS if chunk[0] in DIMENSIONS[1:] and ground.heights == HEIGHTS else ground.heights

    def type_of(self, name: str) -> BlockType | None:
        """None unless this version of the game has a block of that name."""
        for old, (new, version) in _RENAMED.items():
            if name in (old, new):
                return block_types()[new] if self.since(version) == (name == new) else None
        if known := self.added_types.get(name) or block_types().get(name):
            return known
        newer = "|".join(each for version in filter(self.since, _NEWER) for each in _NEWER[version].split())
        is_newer = newer and re.fullmatch(f"minecraft:({newer})", name)
        return (block_type(name) or BlockType(True, {})) if is_newer else None

    def upgraded(self, state: str) -> str:
        """A saved state as the game loads it."""
        name, bracket, rest = state.partition("[")
        is_renamed = name in _RENAMED and self.since(_RENAMED[name][1])
        return whole_state(_RENAMED[name][0] + bracket + rest if is_renamed else state)

    def state(self, dimension: str, x: int, y: int, z: int) -> str:
        return self.column((dimension, x >> 4, z >> 4)).state(x, y, z)

    def as_placed(self, dimension: str, x: int, y: int, z: int) -> str:
        column = self.column((dimension, x >> 4, z >> 4))
        return column.placed.get((x, y, z)) or _without_defaults(column.state(x, y, z))

    def data(self, dimension: str, x: int, y: int, z: int) -> Nbt | None:
        data = self.column((dimension, x >> 4, z >> 4)).data.get((x, y, z))
        return None if data is None else data | {"x": x, "y": y, "z": z}

    def place(self, dimension: str, cell: Cell, block: str, data: Nbt | None) -> bool:
        """Whether anything changed. With no `data`, a block that stays the same kind keeps what it holds."""
        chunk = dimension, cell[0] >> 4, cell[2] >> 4
        column = self.column(chunk)
        state, held = column.state(*cell), column.data.pop(cell, None)
        column.placed[cell] = block
        name = block.partition("[")[0]
        kept = held if state.partition("[")[0] == name else None
        mods_own = name if data and not name.startswith("minecraft:") else None
        if kept and data is None:
            column.data[cell] = kept
        elif kind := kept["id"] if kept else _block_entities.kind_of(block) or mods_own:
            column.data[cell] = _block_entities.loaded(kind, data or {}, self.since)
        changed = state != whole_state(block) or not same(held, column.data.get(cell))
        if changed:
            self.unsaved[chunk] = None
        return changed

    def new_stack(self, item: str, count: int, components: Nbt) -> Nbt:
        amount = _block_entities.amount(count, self.since)
        return {"id": namespaced(item)} | amount | ({"components": components} if components else {})

    def stack(self, dimension: str, cell: Cell, slot: int) -> Nbt | None:
        for stack in _block_entities.items_of(self.data(dimension, *cell)):
            if stack["Slot"] == slot:
                return {key: value for key, value in stack.items() if key != "Slot"}
        return None

    def set_stack(self, dimension: str, cell: Cell, slot: int, stack: Nbt | None) -> None:
        """A chest with a loot table counts as opened, and its loot as taken."""
        data = self.data(dimension, *cell) or {}
        if slot not in range(_block_entities.slots_of(data)):
            raise ValueError(f"the {self.state(dimension, *cell)} at {cell} has no slot {slot}")
        items = [each for each in data.get("Items", ()) if each["Slot"] != slot]
        data = {key: value for key, value in data.items() if not key.startswith("LootTable")}
        data["Items"] = [*items, stack | {"Slot": slot}] if stack else items
        state = self.as_placed(dimension, *cell)
        if data["id"] == "minecraft:chiseled_bookshelf":
            block, has = split_state(state)
            state = join_state(block, has | {f"slot_{slot}_occupied": "true" if stack else "false"})
        self.place(dimension, cell, state, data)


@functools.lru_cache(maxsize=4096)
def _without_defaults(state: str) -> str:
    block, properties = split_state(state)
    known = block_types().get(block) if properties else None
    return join_state(block, dict(properties.items() - known.defaults.items())) if known else state
