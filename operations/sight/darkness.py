"""Where monsters can spawn round a place, by the saved light, and where torches would stop them."""

import contextlib
import functools
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolkit.gamedata import Box, Kind, Position, kind_of, shape_of, traits
from toolkit.worlds import Blocks, Dimension, WorldError

from .fairness import NEAR, in_sight
from .results import Dark, Find, Finds
from .viewpoint import Players

MAX_RADIUS = 32
_HEIGHT = 16  # up and down
_TORCH = 14
_DIM = 7  # monsters spawn in so much light from the sky, and in the Nether in so much from blocks
_TRIED = 32  # places for each torch
_FAR = 10_000
_NO_FLOOR = re.compile(
    r"glass|_leaves|bedrock|barrier|:(frosted_)?ice\b|magma"
    r"|trapdoor|hopper|cauldron|composter|scaffolding|_grate"
)
_NO_ROOM = re.compile(
    r"rail|button|lever|pressure_plate|redstone|tripwire_hook|wither_rose|berry_bush"
    r"|:(soul_)?fire\b|powder_snow|layers=[2-8]"
)
_PEACEFUL = ("minecraft:mushroom_fields", "minecraft:deep_dark")

Mask = NDArray[np.bool_]


def find_dark(land: Dimension, origin: Position, radius: int, limit: int, players: Players | None) -> Finds:
    """It counts only what is open to `origin`, through doors too: nothing comes out of a sealed cave."""
    (x, y, z), radius = origin, min(radius, MAX_RADIUS)
    blocks = land.blocks((x - radius, y - _HEIGHT, z - radius, x + radius, y + _HEIGHT, z + radius))
    seen = blocks.map(lambda state: kind_of(state) is not Kind.UNKNOWN)
    if players is not None:
        seen &= in_sight(land, blocks, players)
    block_light, sky_light, unknown = _light(land, blocks.box)
    is_open = blocks.map(traits.is_passable) & seen
    steps = _steps(is_open, [(_HEIGHT + up, radius, radius) for up in (0, 1)], 4 * radius + _HEIGHT)
    most = _DIM if land.is_nether else 0
    dark = spawnable(land, blocks) & (block_light <= most) & (steps < _FAR)
    roofs = np.cumsum(blocks.map(_is_roof)[::-1], axis=0, dtype=np.uint8)[::-1]
    sheltered = (roofs > 0) | (sky_light <= _DIM)

    before, torches = _count(dark, sheltered), list[Find]()
    is_clear, has_room = blocks.map(lets_light_through) & seen, blocks.map(traits.gives_way)
    turn = steps + _FAR * ~sheltered  # rooms come before the land round them
    while dark.any() and len(torches) < limit:
        first = np.unravel_index(np.where(dark, turn, 3 * _FAR).argmin(), dark.shape)
        worth = dark * np.where(sheltered, 100, 1)
        (up, south, east), lit = _best_torch(first, dark & has_room, worth, is_clear, _TORCH - most - 1)
        at = np.add(blocks.origin, (east, up, south)).tolist()
        torches.append(Find("minecraft:torch", at, round(math.dist(at, origin)), int((dark & lit).sum())))
        dark &= ~lit

    notes = [f"The game has saved no light for {unknown} chunks."] if unknown else []
    if not (steps == 0).any():
        notes.append("That place is not in an open space.")
    if players is not None:
        notes.append(f"Buried places more than {NEAR} blocks from a player were not searched.")
    note, after = " ".join(notes) or None, _count(dark, sheltered)
    return Finds(
        bool(torches), list(origin), torches, radius, unknown, note, before, after if torches else None
    )


def spawnable(land: Dimension, blocks: Blocks) -> Mask:
    """Where the feet of a monster could appear, were it dark."""
    room, spots = blocks.map(_is_room), np.zeros(blocks.ids.shape, bool)
    spots[1:-1] = blocks.map(_is_floor)[:-2] & room[1:-1] & room[2:]
    chunk_at = functools.cache(land.chunk)
    for up, south, east in np.argwhere(spots).tolist():
        x, y, z = blocks.origin[0] + east, blocks.origin[1] + up, blocks.origin[2] + south
        spots[up, south, east] = chunk_at(x >> 4, z >> 4).biome(x, y, z) not in _PEACEFUL
    return spots


def lets_light_through(state: str) -> bool:
    """It errs towards no, so that a torch lights at least what is promised."""
    return traits.is_passable(state) or ("glass" in state and "tinted" not in state)


def _count(dark: Mask, sheltered: Mask) -> Dark:
    return Dark(int((dark & sheltered).sum()), int((dark & ~sheltered).sum()))


def _light(land: Dimension, box: Box) -> tuple[NDArray[np.uint8], NDArray[np.uint8], int]:
    """That of blocks and of the sky, and how many chunks have none. Those count as lit."""
    xs, zs = (range(low >> 4, (high >> 4) + 1) for low, high in ((box.x1, box.x2), (box.z1, box.z2)))
    (width, height, depth), unknown = box.size, len(xs) * len(zs)
    levels = np.full((2, height, len(zs), 16, len(xs), 16), 15, np.uint8)
    for x, z in box.chunks():
        with contextlib.suppress(WorldError):
            if light := land.light(x, z, box.y1, box.y2):
                levels[:, :, z - zs[0], :, x - xs[0]] = light
                unknown -= 1
    whole = levels.reshape(2, height, len(zs) * 16, -1)
    block, sky = whole[:, :, box.z1 % 16 :, box.x1 % 16 :][:, :, :depth, :width]
    return block, sky, unknown


def _best_torch(spot: Any, places: Mask, worth: NDArray[Any], is_clear: Mask, reach: int) -> tuple[Any, Mask]:
    """Of the places from which a torch lights this spot, one that lights most, and all that it lights."""
    near = np.argwhere(places & (_steps(is_clear, [spot], reach) < _FAR))
    tried = [spot, *map(tuple, near[:: len(near) // _TRIED + 1])]
    lit = ((each, _steps(is_clear, [each], reach) < _FAR) for each in tried)
    return max(lit, key=lambda pair: (places[pair[0]], worth[pair[1]].sum()))


def _steps(is_open: Mask, starts: list[Any], most: int) -> NDArray[np.int16]:
    """How far each open cell is from the starts, which are side by side. Beyond `most` it is `_FAR`."""
    steps = np.full(is_open.shape, _FAR, np.int16)
    window = tuple(slice(max(part - most - 1, 0), part + most + 2) for part in starts[0])
    for start in starts:
        steps[start] = 0 if is_open[start] else _FAR
    front = steps[window] == 0
    ahead = is_open[window] & ~front
    for step in range(1, most + 1):
        wider = np.pad(front, 1)
        inner = (slice(1, -1),) * 3
        for axis in range(3):
            for shifted in (slice(None, -2), slice(2, None)):
                front |= wider[(*inner[:axis], shifted, *inner[axis + 1 :])]
        if not (front := front & ahead).any():
            break
        steps[window][front] = step
        ahead &= ~front
    return steps


def _is_floor(state: str) -> bool:
    """It has a full and sturdy top."""
    has_top = any((x1, z1, x2, y2, z2) == (0, 0, 8, 8, 8) for x1, _, z1, x2, y2, z2 in shape_of(state))
    return has_top and traits.is_wall(state) and not _NO_FLOOR.search(state)


def _is_room(state: str) -> bool:
    is_empty = kind_of(state) is Kind.AIR or traits.has_no_collision(state)
    return is_empty and not (traits.is_fluid(state) or _NO_ROOM.search(state))


def _is_roof(state: str) -> bool:
    return kind_of(state) >= Kind.NATURAL and traits.is_wall(state)
