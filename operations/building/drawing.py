"""Pictures of a site, before and after a difference."""

from collections.abc import Iterable

from attrs import evolve

from toolkit import Image
from toolkit.worlds import AIR, Difference, Dimension, Kind, kind_of, whole_state

from ..pictures import views
from .telling import ORE

MARGIN = 3
WIDEST = 192


def pictures(
    dimension: Dimension, difference: Difference, turns: int, which: Iterable[str]
) -> dict[str, Image]:
    """`which` of "after" and "before", from the side of whoever faces the build. None of a very wide one."""
    x1, y1, z1, x2, y2, z2 = difference.box
    if max(x2 - x1, z2 - z1) > WIDEST:
        return {}
    before = dimension.blocks((x1 - MARGIN, y1 - 2, z1 - MARGIN, x2 + MARGIN, y2 + 1, z2 + MARGIN))
    before = evolve(
        before, palette=tuple("minecraft:stone" if ORE.search(each) else each for each in before.palette)
    )
    in_front = before.map(lambda state: kind_of(state) is Kind.TREE)  # trees round the site would hide it
    in_front[:, MARGIN:-MARGIN, MARGIN:-MARGIN] = False
    before.ids[in_front] = before.palette.index(AIR)
    ids, numbers = before.ids.copy(), dict[str, int]()
    left, bottom, back = before.origin
    for (x, y, z), (_, new) in difference.swaps.items():
        ids[y - bottom, z - back, x - left] = numbers.setdefault(
            new.state, len(before.palette) + len(numbers)
        )
    sites = {
        "before": before,
        "after": evolve(before, ids=ids, palette=(*before.palette, *map(whole_state, numbers))),
    }
    return {name: Image(views.png(views.corner(sites[name], {}, 90 * turns - 45))) for name in which}
