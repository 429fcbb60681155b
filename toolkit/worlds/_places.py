"""What each cell is in use for, and what a build would shut in. The land is surveyed as it is asked about."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from toolkit.gamedata import Box, Position, neighbours, traits
from toolkit.worlds._creatures import Creature, creatures_in
from toolkit.worlds._difference import Difference
from toolkit.worlds._dimension import Dimension
from toolkit.worlds._errors import WorldError
from toolkit.worlds._survey import MARGIN, ROOF, Area, Use

TILE = 64

_USES = tuple(Use)
MAX_POCKET = 4096  # more air than this is no tomb


class Places:
    """The use of each cell of a dimension. The players who are `absent` keep the room to come back to."""

    def __init__(self, dimension: Dimension, absent: Iterable[Creature] = ()) -> None:
        self._visited: dict[
            Position, str
        ] = {}  # what players must be able to get to, of all that was surveyed
        self._dimension = dimension
        self._absent = defaultdict[tuple[int, int], list[Creature]](list)
        for player in absent:
            self._absent[player.cell[0] >> 4, player.cell[2] >> 4].append(player)
        self._creatures: dict[tuple[int, int], list[Creature] | None] = {}
        self._surveys = defaultdict[Position, list[tuple[Box, NDArray[np.uint8]]]](list)

    def survey(self, box: Sequence[int]) -> NDArray[np.uint8]:
        wider = Box.of(box).grown(MARGIN)
        area = Area(self._dimension, wider._replace(y2=wider.y2 + ROOF), self._creatures_in, self._visited)
        return area.uses()[MARGIN : -MARGIN - ROOF, MARGIN:-MARGIN, MARGIN:-MARGIN].copy()

    def creatures_at(self, cells: Container[Position]) -> list[Creature]:
        """Of those that are kept and were surveyed, the ones that these cells hold or support."""
        found = itertools.chain.from_iterable(filter(None, self._creatures.values()))
        return [each for each in found if each.is_kept and any(at in cells for at in each.box.positions())]

    def shut_in(self, difference: Difference) -> Counter[str]:
        """The surveyed doors, beds, containers, workstations and creatures that it would put out of reach."""
        return _shut_in(self._dimension, self._visited, difference)

    def kept_in(self, x: int, z: int) -> list[Creature]:
        """The creatures of a chunk that somebody would miss."""
        return [each for each in self._creatures_in(x, z) or () if each.is_kept]

    def expect(self, cells: Iterable[Position]) -> None:
        """Surveys these in a few pieces, so that a long thin build does not cost its whole box."""
        tiles = defaultdict(list)
        for x, y, z in cells:
            tiles[x // TILE, y // TILE, z // TILE].append((x, y, z))
        for tile, inside in tiles.items():
            box = Box.around(inside).grown(2)
            self._surveys[tile].append((box, self.survey(box)))

    def use(self, at: Position) -> Use:
        x, y, z = at
        for (x1, y1, z1, x2, y2, z2), uses in self._surveys[x // TILE, y // TILE, z // TILE]:
            if x1 <= x <= x2 and y1 <= y <= y2 and z1 <= z <= z2:
                return _USES[uses.item(y - y1, z - z1, x - x1)]
        self.expect([(x & ~15, y & ~15, z & ~15), (x | 15, y | 15, z | 15)])
        return self.use(at)

    def _creatures_in(self, x: int, z: int) -> list[Creature] | None:
        if (x, z) not in self._creatures:
            try:
                self._creatures[x, z] = creatures_in(self._dimension, x, z) + self._absent[x, z]
            except WorldError:
                self._creatures[x, z] = None
        return self._creatures[x, z]


def _shut_in(dimension: Dimension, things: Mapping[Position, str], difference: Difference) -> Counter[str]:
    if not (swaps := difference.swaps):
        return Counter()
    chunk = functools.cache(dimension.chunk)

    def state(at: Position) -> str:
        return chunk(at[0] >> 4, at[2] >> 4).state(*at)

    shut: dict[Position, str] = {}
    # A tomb within a closed room, and then the room behind a walled-up door.
    for margin in (2, MARGIN):
        box = difference.box.grown(margin)
        near = {at: name for at, name in things.items() if box.holds(at) and at not in swaps}
        after = _sealed(near, lambda at: swaps[at].new.state if at in swaps else state(at), box)
        before = _sealed(after, state, box)
        shut |= {at: name for at, name in after.items() if at not in before}
    return Counter(name for at, name in shut.items() if not _is_second_half(state(at)))


def _sealed(
    things: Mapping[Position, str], state_at: Callable[[Position], str], box: Box
) -> dict[Position, str]:
    leads_out: dict[Position, bool] = {}

    def search(start: Position) -> bool:
        seen, ahead, is_out = {start}, [start], False
        while ahead and not is_out:
            here = ahead.pop()
            if here in leads_out:
                is_out = leads_out[here]
            elif not (is_out := len(seen) > MAX_POCKET or not box.holds(here)):
                ahead += (new := [at for at in _moves(here, state_at) if at not in seen])
                seen.update(new)
        leads_out.update(dict.fromkeys(seen, is_out))
        return is_out

    def is_reached(at: Position) -> bool:
        return any(search(side) for side in neighbours(at) if traits.is_passable(state_at(side)))

    return {at: name for at, name in things.items() if not is_reached(at)}


def _moves(here: Position, state_at: Callable[[Position], str]) -> list[Position]:
    """Upwards only by a jump or a climb, so that a shaft is no way out."""
    x, y, z = here
    can_rise = traits.is_wall(state_at((x, y - 1, z))) or traits.is_climbed(state_at(here))
    return [at for at in neighbours(here) if (can_rise or at[1] <= y) and traits.is_passable(state_at(at))]


def _is_second_half(state: str) -> bool:
    return "half=upper" in state or "part=head" in state
