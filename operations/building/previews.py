"""Pictures of a site, before and after a difference: at one scale, and cut open to show the change."""

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from toolkit import Image
from toolkit.gamedata import (
    AIR,
    BlockState,
    Kind,
    kind_of,
    traits,
)
from toolkit.worlds import Blocks, Difference, Dimension

from ..pictures import views
from ..sight.hidden import disguised

MARGIN = 3
WIDEST = 192
_TOWARDS_EYE = ((-1, -1), (-1, 1), (1, 1), (1, -1))  # along z and x, for each quarter turn


def pictures(
    dimension: Dimension, difference: Difference, turns: int, *, asks: bool, shows_ore: bool
) -> tuple[Image | None, dict[str, Image]]:
    """The outcome for the caller, and if it `asks` both for the owner. None of a very wide build."""
    x1, y1, z1, x2, y2, z2 = difference.box
    if max(x2 - x1, z2 - z1) > WIDEST:
        return None, {}
    before = dimension.blocks((x1 - MARGIN, y1 - 2, z1 - MARGIN, x2 + MARGIN, y2 + 1, z2 + MARGIN))
    ids, numbers, known = before.ids.copy(), dict[str, int](), len(before.palette)
    left, bottom, back = before.origin
    for (x, y, z), (_, new) in difference.swaps.items():
        ids[y - bottom, z - back, x - left] = numbers.setdefault(new.state, known + len(numbers))
    trees = before.map(lambda state: kind_of(state) is Kind.TREE)  # round the site, they would hide it
    trees[:, MARGIN:-MARGIN, MARGIN:-MARGIN] = False
    ids[trees] = before.ids[trees] = before.palette.index(AIR)
    cut = _in_the_way(before, ids >= known, turns)
    ids[cut] = before.ids[cut] = before.palette.index(AIR)
    caption = "Cut open to show the change" if cut.any() else ""
    after = evolve(
        before, ids=ids, palette=(*before.palette, *(BlockState.parse(state).whole.text for state in numbers))
    )

    def drawn(blocks: Blocks) -> Image:
        return Image(
            views.png(views.corner(blocks, {}, 90 * turns - 45, framing=(before, after), caption=caption))
        )

    owners = {"after": drawn(after), "before": drawn(before)} if asks else {}
    palette = (*map(disguised, before.palette), *after.palette[known:])
    if shows_ore or all(palette[each] == after.palette[each] for each in np.unique(ids).tolist()):
        return owners.get("after") or drawn(after), owners
    return drawn(evolve(after, palette=palette)), owners


def _in_the_way(site: Blocks, changed: NDArray[np.bool_], turns: int) -> NDArray[np.bool_]:
    """All that stays and is above and in front of the change, if it would hide a good part of that."""
    south, east = _TOWARDS_EYE[turns % 4]
    changed, hiding = (each[:, ::south, ::east] for each in (changed, site.map(traits.is_wall) & ~changed))
    shadow = np.zeros_like(changed)
    for y in reversed(range(len(shadow) - 1)):  # the eye looks nearly along the diagonal
        shadow[y, :-1, :-1] = (shadow[y + 1] | hiding[y + 1])[1:, 1:]
    front = np.roll(changed, 1, axis=0) & ((changed & shadow).sum() > changed.sum() / 3)
    for axis in range(3):
        front = np.logical_or.accumulate(front, axis)
    cut: NDArray[np.bool_] = (front & ~changed)[:, ::south, ::east]
    return cut
