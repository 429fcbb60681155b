"""A palette of block states as the tables that rays and shading look things up in."""

import functools
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from toolkit.gamedata import UNKNOWN, BlockState, shape_of, traits

from .colours import Paint, paint_of

AIR, SOLID, WATER, GLASS = range(4)  # what a ray can be in
HIDDEN = "hidden"  # stands for the state of a buried block that is not to be shown

_OUR_COLOURS = {UNKNOWN: (150, 130, 170), HIDDEN: (66, 66, 74)}
_GLASSY = re.compile(r"(.*_)?glass(_pane)?|ice|frosted_ice|nether_portal|slime_block|honey_block")
_GLOWING = re.compile(r"lava|(soul_)?fire|glowstone|shroomlight|.*(lantern|torch|froglight)|end_rod")


class Materials:
    """One row for each state."""

    def __init__(self, palette: Sequence[str]) -> None:
        cells, paints, opacities, glows = zip(*map(_described, palette), strict=True)
        self.cells = np.stack(cells)
        # By state, part and channel. Dark colours are lifted, or their shades would all look black.
        self.paints = 255 * (np.array(paints, np.float32) / 255) ** 0.85
        self.opacity = np.array(opacities, np.float32)
        self.glows = np.array(glows)
        self.is_empty = np.array([is_empty(state) for state in palette])
        self.is_cube = (self.cells >> 4 == SOLID).all(axis=1)
        self.is_unknown = np.array([state == UNKNOWN for state in palette])


def is_empty(state: str) -> bool:
    """Whether a picture leaves it out, as it does air and grass."""
    return bool((_described(state)[0] >> 4 == AIR).all())


@functools.lru_cache(4096)
def _described(state: str) -> tuple[NDArray[np.uint8], Paint, float, bool]:
    block = BlockState.parse(state)
    name, properties = block.name.rpartition(":")[2], block.properties
    alike = BlockState(name, properties).text  # a mod's block is drawn as the game's own of that name
    is_glassy = bool(_GLASSY.fullmatch(name))
    paint = Paint(plain, plain, plain) if (plain := _OUR_COLOURS.get(state)) else paint_of(name)
    if properties.get("axis") in ("x", "z"):  # a log that lies down shows its bark
        paint = paint._replace(top=paint.side)
    opacity = 1 if not is_glassy else 0.25 if name in ("glass", "glass_pane") else 0.6
    cells = _cells(shape_of(alike), GLASS if is_glassy else SOLID, WATER if traits.is_water(alike) else AIR)
    return cells, paint, opacity, bool(_GLOWING.fullmatch(name))


@functools.lru_cache(1024)
def _cells(shape: tuple[tuple[int, ...], ...], inside: int, outside: int) -> NDArray[np.uint8]:
    """A block's 512 cells, by y, z and x. Each holds `substance << 4 | level`.

    The aligned cube of `2 ** level` cells round it is all of that substance, so a ray crosses it in one step.
    """
    substance = np.full((8, 8, 8), outside, np.uint8)
    for x1, y1, z1, x2, y2, z2 in shape:
        substance[y1:y2, z1:z2, x1:x2] = inside
    cells = substance * np.uint8(16)
    for size in (2, 4, 8):
        cubes = (8 // size, size) * 3
        parts = substance.reshape(cubes)
        cells.reshape(cubes)[...] += (parts == parts[:, :1, :, :1, :, :1]).all(axis=(1, 3, 5), keepdims=True)
    return cells.ravel()
