"""The three views of any blocks, whether they were read from a world or only planned.

Each is a pure function that takes long enough to belong in a thread. `players` says where their feet are.
"""

import io
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from attrs import evolve
from PIL import Image

from toolkit.gamedata import UNKNOWN
from toolkit.worlds import Blocks

from .camera import Camera, Labels, Point, Vector, axes
from .materials import Materials, is_empty
from .mobs import Mobs
from .rays import Floats, Grid, Ints, Rays, trace

EYE_SIZE = (640, 360)
MODEL_SIZE = (800, 600)
MAP_SIZE = 640

_EYE_SCALE = EYE_SIZE[1] / 2 / math.tan(math.radians(70 / 2))  # the game's usual field of view
_MARGIN = 58
_STRIPE = 8  # pixels. Two divide a tile, so that stripes join up on the console's map.
_PAPER = (226, 234, 244)
_SKIES = {  # at the horizon, and overhead
    "minecraft:overworld": ((200, 220, 250), (122, 168, 246)),
    "minecraft:the_nether": ((72, 24, 20), (48, 14, 12)),
    "minecraft:the_end": ((38, 28, 50), (16, 12, 24)),
}


def eye(
    blocks: Blocks,
    players: Mapping[str, Point],
    at: Point,
    yaw: float,
    pitch: float,
    reach: float,
    dimension: str = "",
    mobs: Mobs | None = None,
) -> Image.Image:
    """What an eye sees, to `reach` blocks."""
    camera = Camera(np.array(at), axes(yaw, pitch), EYE_SIZE, _EYE_SCALE, has_perspective=True)
    horizon, zenith = np.array(_SKIES.get(dimension, _SKIES["minecraft:overworld"]), np.float32)[:, :, None]

    def rays(origin: Floats, direction: Floats) -> Rays:
        sky = horizon + (zenith - horizon) * (2 * direction[1]).clip(0, 1)
        return Rays(origin, direction, sky, reach, spread=1 / camera.scale)

    labels = _drawn(blocks, _grid_of(blocks, is_model=False)[0], camera, rays, mobs)
    labels.players({name: feet for name, feet in players.items() if 2 < math.dist(feet, at) <= reach})
    labels.crosshair()
    labels.compass(yaw)
    labels.caption("Eye at x {}, y {}, z {}".format(*map(math.floor, at)))
    return labels.image


def eye_bounds(at: Point, yaw: float, pitch: float, reach: float) -> tuple[int, ...]:
    """The box that `eye` can see into."""
    coarse = Camera(np.zeros(3), axes(yaw, pitch), (32, 18), _EYE_SCALE / 20, has_perspective=True)
    ends = np.hstack([np.zeros((3, 1)), *(direction * reach for *_, direction in coarse.rays((0, 0, 0)))])
    spare = 2 + reach / 24  # for the rays between these
    low, high = (ends.min(axis=1) - spare).clip(-reach), (ends.max(axis=1) + spare).clip(None, reach)
    return tuple(math.floor(each) for each in (*(at + low), *(at + high)))


def above(blocks: Blocks, players: Mapping[str, Point], mobs: Mobs | None = None) -> Image.Image:
    """A map with north at the top."""
    _, depth, width = blocks.ids.shape
    scale = max(1, MAP_SIZE // max(width, depth))
    labels = _from_above(blocks, scale, _MARGIN, mobs)
    x, y, z = blocks.origin
    labels.ruler("x", x, x + width, lambda each: (each, y, z), (0, -1))
    labels.ruler("z", z, z + depth, lambda each: (x, y, each), (-1, 0))
    labels.players(_over(blocks, players))
    labels.compass(180)
    return labels.image


def tile(blocks: Blocks, scale: int) -> Image.Image:
    """The same map with no labels or margin, at `scale` pixels to a block."""
    return _from_above(blocks, scale, 0).image


def _from_above(blocks: Blocks, scale: int, margin: int, mobs: Mobs | None = None) -> Labels:
    grid, heights = _grid_of(blocks, is_model=True)
    width, height, depth = grid.size[:, 0]
    size = int(width * scale + 2 * margin), int(depth * scale + 2 * margin)
    camera = Camera(np.add(blocks.origin, (width / 2, height + 1, depth / 2)), axes(180, 90), size, scale)
    # Straight down every face is equally bright, so slopes are lit as on a relief map.
    level = np.pad(heights, 1, "edge").astype(np.float32)
    slope = (level[1:-1, 1:-1] - level[1:-1, :-2]) + (level[1:-1, 1:-1] - level[2:, 1:-1])
    relief = (1 + 0.06 * slope.clip(-2, 2)).repeat(scale, 0).repeat(scale, 1)
    return _drawn(
        blocks, grid, camera, _on_paper(camera), mobs, gain=np.pad(relief, margin, constant_values=1)
    )


def corner(
    blocks: Blocks,
    players: Mapping[str, Point],
    yaw: float = 135,
    framing: Sequence[Blocks] = (),
    caption: str = "",
    mobs: Mobs | None = None,
) -> Image.Image:
    """A model, seen from above one corner, by default to the north-west. The frame also fits `framing`."""
    grid, heights = _grid_of(blocks, is_model=True)
    heights = np.max([heights, *(tops(each, _is_drawn) for each in framing)], axis=0)
    (width, _, depth), height = grid.size[:, 0], max(int(heights.max()), 0) + 1
    base = np.array([(x, 0, z) for x in (0, width) for z in (0, depth)]) + blocks.origin
    z, x = np.indices(heights.shape).reshape(2, -1)
    roofs = np.column_stack([x + 0.5, heights.ravel() + 1.5, z + 0.5]) + blocks.origin
    heads = [
        np.add(feet, (0, 2, 0))
        for feet in _over(blocks, players).values()
        if 0 <= feet[1] - blocks.origin[1] < height + 8
    ]
    camera = _framing(np.vstack([base, roofs, *heads]), axes(yaw, 32))
    labels = _drawn(blocks, grid, camera, _on_paper(camera), mobs, fineness=2)  # or slanted edges are jagged

    low, near = blocks.origin, base[np.argmin(base @ camera.axes[2])]
    left = base[np.argmin(base @ camera.axes[0])]
    out = np.sign(near - base.mean(axis=0))
    labels.ruler("x", low[0], low[0] + width, lambda x: (x, low[1], near[2]), camera.axes[:2, 2] * out[2])
    labels.ruler("z", low[2], low[2] + depth, lambda z: (near[0], low[1], z), camera.axes[:2, 0] * out[0])
    labels.ruler("y", low[1], low[1] + height, lambda y: (left[0], y, left[2]), (-1, 0))
    labels.players(_over(blocks, players))
    labels.compass(yaw, squash=math.sin(math.radians(32)))
    if caption:
        labels.caption(caption)
    return labels.image


def _grid_of(blocks: Blocks, *, is_model: bool) -> tuple[Grid, Ints]:
    """The blocks without their empty sky, and the top of each column.

    From inside, the unknown is a wall. In a model seen from outside a wall would hide what is known, so
    there it is a floor.
    """
    heights = tops(blocks, _is_drawn)
    has_wall = not is_model and (blocks.ids[-1] == blocks.palette.index(UNKNOWN)).any()
    ids = blocks.ids if has_wall else blocks.ids[: max(heights.max(), 0) + 1]
    return Grid(ids, Materials(blocks.palette), unknown_as_floor=is_model), heights


def tops(blocks: Blocks, is_wanted: Callable[[str], bool]) -> Ints:
    """For each column, by z and x, the index of its highest layer with a wanted state, or -1."""
    wanted = np.array([is_wanted(state) for state in blocks.palette])
    heights = np.full(blocks.ids.shape[1:], -1, np.int16)
    for y, layer in enumerate(blocks.ids):
        heights[wanted.take(layer)] = y
    return heights


def _is_drawn(state: str) -> bool:
    return state != UNKNOWN and not is_empty(state)


def _over(blocks: Blocks, players: Mapping[str, Point]) -> dict[str, Point]:
    (x, _, z), (_, depth, width) = blocks.origin, blocks.ids.shape
    return {name: at for name, at in players.items() if x <= at[0] < x + width and z <= at[2] < z + depth}


def _framing(points: Vector, view: Vector) -> Camera:
    """The camera that just takes in these points."""
    seen = points @ view.T
    low, high = seen.min(axis=0), seen.max(axis=0)
    scale = ((np.array(MODEL_SIZE) - 2 * _MARGIN) / (high - low)[:2]).min()
    width, height = ((high - low)[:2] * scale + 2 * _MARGIN).round().astype(int).tolist()
    return Camera(np.append((low + high)[:2] / 2, low[2] - 2) @ view, view, (width, height), scale)


def _on_paper(camera: Camera) -> Callable[[Floats, Floats], Rays]:
    paper = np.array(_PAPER, np.float32)[:, None]
    return lambda origin, direction: Rays(
        origin, direction, paper.repeat(origin.shape[1], axis=1), pixel=float(1 / camera.scale)
    )


def _drawn(
    blocks: Blocks,
    grid: Grid,
    camera: Camera,
    rays: Callable[[Floats, Floats], Rays],
    mobs: Mobs | None,
    *,
    gain: Vector | float = 1,
    fineness: int = 1,
) -> Labels:
    width, height = (length * fineness for length in camera.size)
    pixels, depths = np.empty((height * width, 3), np.uint8), np.empty(height * width, np.float32)
    gains = np.broadcast_to(np.ravel(gain), depths.shape)
    fine = evolve(camera, size=(width, height), scale=camera.scale * fineness)
    for some, origin, direction in fine.rays(blocks.origin):
        diagonal = np.add(*np.divmod(np.arange(some.start, some.stop), width)) // (_STRIPE * fineness)
        stripes = 1 + 0.2 * (diagonal % 2).astype(np.float32)
        colours, depths[some] = trace(grid, rays(origin, direction), stripes)
        pixels[some] = (colours * np.where(np.isinf(depths[some]), 1, gains[some])).clip(0, 255).T
    image = Image.fromarray(pixels.reshape(height, width, 3)).reduce(fineness)
    # The nearest of a pixel's rays, so that no mob shows through at the edge of a block.
    nearest = depths.reshape(-1, fineness, camera.size[0], fineness).min(axis=(1, 3))
    if mobs:
        mobs.draw(image, camera, nearest)
    return Labels(image, camera, nearest)


def png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()
