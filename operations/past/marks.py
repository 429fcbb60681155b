"""A picture of a place as it is, with what went and what came marked in it."""

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from toolkit import Image
from toolkit.gamedata import AIR, Box, Position, traits
from toolkit.worlds import Change, Dimension

from ..pictures import views
from ..pictures.render import covered
from ..sight.hidden import disguised
from .episodes import Episode

WIDEST = 128
MARGIN = 5
_WENT, _CAME = "minecraft:red_concrete", "minecraft:lime_concrete"
_TOWARDS_EYE = {135: (1, 1), 45: (-1, 1), -45: (-1, -1), -135: (1, -1)}  # along z and x, by the yaw


def marked(land: Dimension, episodes: list[Episode], *, shows_ore: bool) -> Image:
    """The first episode, with those others that fit in the same picture."""
    box, changes = episodes[0].box, dict[Position, Change]()
    for episode in episodes:
        if max((wider := box.union(episode.box)).size) <= max(WIDEST // 4, *box.size):
            box, changes = wider, episode.changes | changes
    box = Box(*box[:3], *(min(high, low + WIDEST) for low, high in zip(box[:3], box[3:], strict=True)))
    box = box.grown(MARGIN)._replace(y1=box.y1 - 2)
    blocks = land.blocks(box)
    if not shows_ore:
        blocks = covered(evolve(blocks, palette=tuple(map(disguised, blocks.palette))), None, sides=True)
    ids, went = blocks.ids.copy(), len(blocks.palette)
    for (x, y, z), change in changes.items():
        if box.holds((x, y, z)):
            ids[y - box.y1, z - box.z1, x - box.x1] = went + (change.has_come and not change.has_gone)
    marks = ids >= went
    walls = blocks.map(traits.is_wall) & ~marks
    yaw = min(_TOWARDS_EYE, key=lambda each: _hidden(marks, walls, *_TOWARDS_EYE[each]))
    caption = "Red went or changed, and green came"
    if _hidden(marks, walls, *_TOWARDS_EYE[yaw]) > marks.sum() / 2:  # as in a room or a mine
        top = np.flatnonzero(marks.any(axis=(1, 2)))[-1]
        ids[top:][~marks[top:]] = blocks.palette.index(AIR)
        caption += f". Cut open at y {box.y1 + top}"
    blocks = evolve(blocks, ids=ids, palette=(*blocks.palette, _WENT, _CAME))
    return Image(views.png(views.corner(blocks, {}, yaw, caption=caption)))


def _hidden(marks: NDArray[np.bool_], walls: NDArray[np.bool_], south: int, east: int) -> int:
    """How many marks lie behind a wall, for an eye that looks down along the diagonal."""
    marks, walls = marks[:, ::south, ::east], walls[:, ::south, ::east]
    shadow = np.zeros_like(marks)
    for y in reversed(range(len(shadow) - 1)):
        shadow[y, :-1, :-1] = (shadow[y + 1] | walls[y + 1])[1:, 1:]
    return int((marks & shadow).sum())
