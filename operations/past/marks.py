"""A picture of a place as it is, with what went and what came marked in it."""

import numpy as np
from attrs import evolve

from toolkit import Image
from toolkit.gamedata import AIR, Box, Position, traits
from toolkit.worlds import Change, Dimension

from ..building.summary import share_hidden
from ..pictures import views
from ..pictures.render import covered
from ..sight.hidden import disguised
from .episodes import Episode

WIDEST = 128
MARGIN = 5
_WENT, _CAME = "minecraft:red_concrete", "minecraft:lime_concrete"
_TURNS = {135: 2, 45: 1, -45: 0, -135: 3}  # by the yaw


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
    yaw = min(_TURNS, key=lambda each: share_hidden(marks, walls, _TURNS[each]))
    caption = "Red went or changed, and green came"
    if share_hidden(marks, walls, _TURNS[yaw]) > 1 / 2:  # as in a room or a mine
        top = np.flatnonzero(marks.any(axis=(1, 2)))[-1]
        ids[top:][~marks[top:]] = blocks.palette.index(AIR)
        caption += f". Cut open at y {box.y1 + top}"
    blocks = evolve(blocks, ids=ids, palette=(*blocks.palette, _WENT, _CAME))
    return Image(views.png(views.corner(blocks, {}, yaw, caption=caption)))
