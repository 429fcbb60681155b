"""MCEdit's blocks. Each is a number and four bits, and the rest lay in its data or its neighbours."""

import functools
import math
import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from toolkit.gamedata import AIR, FACES, SIDES, BlockState, Position, traits

from ..states import turned_side
from . import old_data
from .model import VOID, Grid, Nbt, is_inside, refusal, tally, upright
from .old_data import FIRST_ITEM, by_number

_NUMBERS = 4096 << 4
_MOST_TO_FINISH = 250_000
_UNFINISHED = re.compile(
    r"half=(lower|upper)|redstone_wire|:(trapped_)?chest|tripwire\[|chorus_plant|note_block"
)
_FEEDS_WIRE = re.compile(
    r"redstone_(wire|block|(wall_)?torch)|lever|button|_plate|comparator|detector|tripwire_hook|trapped_chest"
)
_INSTRUMENTS = {  # by the block below. The first that matches counts.
    "bell": "gold_block",
    "flute": ":clay",
    "chime": "packed_ice",
    "guitar": "_wool",
    "xylophone": "bone_block",
    "hat": "glass|glowstone|sea_lantern|beacon",
    "snare": "sand$|gravel|_powder",
    "bass": "oak|spruce|birch|jungle|acacia|bookshelf|chest|crafting|jukebox|note_block"
    "|mushroom_(block|stem)",
    "basedrum": r"stone\b|brick|_ore|terracotta|concrete|netherrack|obsidian|quartz|purpur|prismarine|bedrock"
    "|granite|diorite|andesite|furnace|dispenser|dropper|observer|coal_block|magma",
}

Near = Callable[..., str]  # from sides, taken one after the other, to the state that is there


def converted(
    root: Nbt, size: Position, held: dict[Position, Nbt], losses: Counter[str]
) -> tuple[dict[int, str], Grid, dict[Position, Nbt]]:
    """The palette, the blocks and their data, in the forms of 1.14."""
    if (edition := root.get("Materials", "Alpha")) != "Alpha":
        raise refusal(f"The file is an MCEdit schematic for {str(edition)[:20]}, and not for Java Edition.")
    given = upright(_numbers(root, math.prod(size)), size)
    counts, palette, added = tally(given, _NUMBERS), dict[int, str](), dict[str, int]()
    for number in np.flatnonzero(counts).tolist():
        block = by_number().get(number >> 4) if number >> 4 < FIRST_ITEM else None
        palette[number] = block.state(number & 15) if block else VOID
        if not block:
            losses["Blocks that a mod added, or that a piston was moving, are left out"] += int(
                counts[number]
            )

    def numbered(state: str) -> int:
        palette[number := added.setdefault(state, _NUMBERS + len(added))] = state
        return number

    def near(cell: Position, *sides: str) -> str:
        at = tuple(map(sum, zip(cell, *map(FACES.__getitem__, sides), strict=True)))
        return palette[given.item(at)] if is_inside(at, given) else AIR

    def where(pattern: str | re.Pattern[str]) -> Grid:
        matches = np.zeros(_NUMBERS, bool)
        matches[
            [number for number in palette if number < _NUMBERS and re.search(pattern, palette[number])]
        ] = True
        return matches[given]

    if (is_unfinished := where(_UNFINISHED)).sum() > _MOST_TO_FINISH:
        raise refusal(f"The schematic has more than {_MOST_TO_FINISH:,} wires, doors, plants and the like.")
    blocks, kept = given.copy("K"), dict[Position, Nbt]()
    for x, y, z in np.argwhere(is_unfinished).tolist():
        blocks[x, y, z] = numbered(_finished(functools.partial(near, (x, y, z))))
    under_snow = where(r":snow(_block|\[)")[:, 1:]
    for ground in ("grass_block", "mycelium"):
        blocks[:, :-1][where(ground)[:, :-1] & under_snow] = numbered(f"minecraft:{ground}[snowy=true]")
    for cell, data in held.items():
        try:
            if is_inside(cell, blocks) and (state := palette[blocks.item(cell)]) != VOID:
                state, data = old_data.block(state, data, losses)
                blocks[cell] = numbered(state)
            kept |= {cell: data} if data else {}
        except (LookupError, TypeError, ValueError, AttributeError):
            losses["Data in a form that the game never wrote is left out"] += 1
    return palette, blocks, kept


def _numbers(root: Nbt, count: int) -> Grid:
    """Each block's number, followed by the four bits of its data value."""
    low, data = (np.asarray(root[key], np.int8).view(np.uint8) for key in ("Blocks", "Data"))
    if not len(low) == len(data) == count:
        raise ValueError(f"it lists {min(len(low), len(data)):,} blocks where its size calls for {count:,}")
    numbers = low.astype(np.int32) << 4
    numbers |= data & 15
    if "AddBlocks" in root:  # two in a byte, and WorldEdit has them the other way round
        pairs = np.asarray(root["AddBlocks"], np.int8).view(np.uint8)
        halves = (pairs & 15, pairs >> 4) if "WEOffsetX" in root else (pairs >> 4, pairs & 15)
        high = np.stack(halves, axis=1).ravel()[:count]
        numbers[: len(high)] |= high.astype(np.int32) << 12
    return numbers


def _finished(near: Near) -> str:
    block = BlockState.parse(near())
    name, has = block.name, dict(block.properties)
    if "half" in has:
        lower, upper = (near("down"), near()) if has["half"] == "upper" else (near(), near("up"))
        if "half=lower" in lower and "half=upper" in upper:
            below, above = BlockState.parse(lower), BlockState.parse(upper).properties
            name, has = below.name, below.properties | {"half": has["half"]}
            if name.endswith("_door"):  # the upper half has these in the bits that the lower has for its side
                bits = ["east", "south", "west", "north"].index(above.get("facing", "east"))
                has |= {"hinge": "right" if bits & 1 else "left", "powered": str(bits > 1).lower()}
    elif name == "redstone_wire":
        has |= {side: _wire(near, side) for side in SIDES}
    elif name == "note_block":
        sounds = (sound for sound, below in _INSTRUMENTS.items() if re.search(below, near("down")))
        has["instrument"] = next(sounds, "harp")
    elif name.endswith("chest"):
        halves = (
            half
            for half, turn in (("left", 1), ("right", -1))
            if near(turned_side(has["facing"], turn)) == near()
        )
        has["type"] = next(halves, "single")
    else:
        sides, joins = (SIDES, "tripwire") if name == "tripwire" else (FACES, "chorus|end_stone$")
        has |= {side: str(bool(re.search(joins, near(side)))).lower() for side in sides}
    return BlockState(name, has).text


def _wire(near: Near, side: str) -> str:
    block = BlockState.parse(beside := near(side))
    if traits.is_cube(beside) and "redstone_wire" in near(side, "up") and not _covers(near("up")):
        return "up"
    ways = {"repeater": (side, turned_side(side, 2)), "observer": (side,)}.get(block.name, ())
    goes_down = not _covers(beside) and "redstone_wire" in near(side, "down")
    is_fed = _FEEDS_WIRE.search(block.name) or block.properties.get("facing") in ways
    return "side" if is_fed or goes_down else "none"


def _covers(state: str) -> bool:
    return traits.is_cube(state) and not re.search(
        "glass|glowstone|sea_lantern|leaves|piston|observer|:ice|tnt", state
    )
