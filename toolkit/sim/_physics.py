"""Changing one dimension's blocks as the game does, with all that follows from a change."""

import functools
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Callable

from toolkit.sim._blocks import join_state, split_state, whole_state

from ._block_entities import Nbt, items_of
from ._blocks import AIR, AIRS, Blocks, Cell
from ._entities import Entity
from ._shapes import CLOCKWISE, OPPOSITE, SIDES, is_solid, named, other_half, reshaped, rules_of

_FALLING = 8  # the level of a fluid that comes from above
_FLUIDS = {"minecraft:water": (5, 1), "minecraft:lava": (30, 2)}  # ticks and levels for each step

_falls = named(r"(red_|suspicious_)?sand (suspicious_)?gravel \w+_concrete_powder \w*anvil dragon_egg")
_gives_way = named(r"(cave_|void_)?air water lava (soul_)?fire grass (short|tall)_grass fern snow vine")
_is_dam = named(r"\w+_(sign|banner|pressure_plate|portal) sugar_cane structure_void water lava bubble_column")
_is_always_wet = named("(tall_)?seagrass kelp(_plant)? bubble_column")
CHECK_TICKS = 100
_FRAME_SIDES = ("down", "up", "north", "south", "west", "east")
_PAINTING_SIDES = ("south", "west", "north", "east")
# Of some paintings.
_SIZES = {"pool": (2, 1), "wanderer": (1, 2), "bust": (2, 2), "fighters": (4, 2), "pointer": (4, 4)}


class Physics:
    def __init__(
        self,
        blocks: Blocks,
        dimension: str,
        is_loaded: Callable[[int, int], bool],
        drop: Callable[[Cell, Nbt], object],
    ) -> None:
        self._blocks, self._dimension, self._is_loaded, self._drop = blocks, dimension, is_loaded, drop
        self._now = 0
        self._due: defaultdict[int, dict[Cell, None]] = defaultdict(dict)

    def state(self, cell: Cell) -> str:
        return self._blocks.state(self._dimension, *cell)

    def data(self, cell: Cell) -> Nbt | None:
        return self._blocks.data(self._dimension, *cell)

    def exists(self, cell: Cell) -> bool:
        return cell[1] in self._blocks.heights((self._dimension, cell[0] >> 4, cell[2] >> 4))

    def put(self, cell: Cell, block: str, data: Nbt | None = None, *, strict: bool = False) -> bool:
        """Whether anything changed. A container that is replaced takes its items with it."""
        if not self.exists(cell):
            return False
        before = self.state(cell)
        changed = self._blocks.place(self._dimension, cell, block, data)
        if not strict and whole_state(block) != before:
            self.update_around(cell)
        return changed

    def shaped(self, cell: Cell, block: str) -> str:
        """With the properties that it leaves out taken from the neighbours. Being placed never breaks it."""
        state = whole = whole_state(block)
        if not rules_of(state):
            return block
        for side in SIDES:
            if (state := reshaped(state, side, self._around(cell))) == AIR:
                return block
        name, given = split_state(block)
        return block if state == whole else join_state(name, split_state(state)[1] | given)

    def destroy(self, cell: Cell) -> bool:
        """Break a block, which spills its items and leaves its water."""
        if (state := self.state(cell)) in AIRS:
            return False
        for stack in items_of(self.data(cell)):
            self._drop(cell, {key: value for key, value in stack.items() if key != "Slot"})
        return self.put(cell, _remains(state))

    def build(self, cell: Cell, block: str, data: Nbt | None) -> None:
        """Place a block as a player does, with its other half."""
        block = self.shaped(cell, block)
        self.put(cell, block, data)
        if half := other_half(whole_state(block)):
            self.put(_beside(cell, half[0]), half[1])

    def update_around(self, start: Cell) -> None:
        changed, state_at, dimension = deque([start]), self._blocks.state, self._dimension
        while changed:
            x, y, z = cell = changed.popleft()
            if delay := _delay(self.state(cell)):
                self._due[self._now + delay][cell] = None
            for side, (east, up, south) in SIDES.items():
                there = x + east, y + up, z + south
                state = state_at(dimension, *there)
                if delay := _delay(state):
                    self._due[self._now + delay][there] = None
                if rules_of(state) and (new := reshaped(state, OPPOSITE[side], self._around(there))) != state:
                    self.put(there, _remains(state) if new == AIR else new, strict=True)
                    changed.append(there)

    def tick(self) -> None:
        self._now += 1
        for cell in self._due.pop(self._now, ()):
            if not self._is_loaded(cell[0], cell[2]):
                self._due[self._now + 20][cell] = None
            elif _falls(state := self.state(cell)):
                self._fall(cell, state)
            elif fluid := _fluid(state):
                self._flow(cell, *fluid)

    def _around(self, cell: Cell) -> Callable[[str], str]:
        return lambda side: self.state(_beside(cell, side))

    def _fall(self, cell: Cell, state: str) -> None:
        """It lands at once. On a torch or the like, it breaks."""
        if not _gives_way(self.state(landing := _beside(cell, "down"))):
            return
        while self.exists(below := _beside(landing, "down")) and not is_solid(self.state(below)):
            landing = below
        self.put(cell, AIR)
        if self.exists(below) and _gives_way(self.state(landing)):
            self.put(landing, state)

    def _flow(self, cell: Cell, fluid: str, level: int) -> None:
        """It spreads to all sides, where the game's would seek the nearest slope."""
        step, around = _FLUIDS[fluid][1], self._around(cell)

        def level_at(side: str) -> int | None:
            found = _fluid(around(side))
            return found[1] if found and found[0] == fluid else None

        if level:
            feeds = [found % _FALLING + step for side in CLOCKWISE if (found := level_at(side)) is not None]
            fed = min((each for each in feeds if each < _FALLING), default=None)
            if (fed := fed if level_at("up") is None else _FALLING) != level:
                self.put(cell, AIR if fed is None else f"{fluid}[level={fed}]")
                return
        if _washes_away(around("down")):
            self.put(_beside(cell, "down"), f"{fluid}[level={_FALLING}]")
        elif (not level or level_at("down") is None) and (weaker := level % _FALLING + step) < _FALLING:
            for side in CLOCKWISE:
                if _washes_away(around(side)):
                    self.put(_beside(cell, side), f"{fluid}[level={weaker}]")


def _beside(cell: Cell, side: str) -> Cell:
    east, up, south = SIDES[side]
    return cell[0] + east, cell[1] + up, cell[2] + south


@functools.lru_cache(maxsize=4096)
def _fluid(state: str) -> tuple[str, int] | None:
    name, has = split_state(state)
    if name in _FLUIDS:
        return name, min(int(has["level"]), _FALLING)
    return ("minecraft:water", 0) if has.get("waterlogged") == "true" or _is_always_wet(state) else None


@functools.lru_cache(maxsize=4096)
def _delay(state: str) -> int:
    """The ticks until a block that was disturbed moves, or 0 for one that stays."""
    return 2 if _falls(state) else _FLUIDS[fluid[0]][0] if (fluid := _fluid(state)) else 0


def _remains(state: str) -> str:
    return "{}[level={}]".format(*fluid) if (fluid := _fluid(state)) else AIR


def _washes_away(state: str) -> bool:
    return not (is_solid(state) or _is_dam(state) or _fluid(state))


def drops(entity: Entity, state_at: Callable[[Cell], str]) -> list[Nbt]:
    """What a frame or painting leaves if it falls now. Each checks its wall now and then."""
    nbt = entity.nbt
    if entity._kind == "painting":
        side = _PAINTING_SIDES[int(nbt.get("facing", 0)) % 4]
    elif entity._kind.endswith("item_frame") and not nbt.get("Fixed"):
        side = _FRAME_SIDES[int(nbt.get("Facing", 0)) % 6]
    else:
        return []
    (x, y, z), (east, up, south) = entity.position, SIDES[side]
    width, height = _SIZES.get(str(nbt.get("variant")).removeprefix("minecraft:"), (1, 1))
    for across, above in itertools.product(
        *([n - (size - 1) / 2 for n in range(size)] for size in (width, height))
    ):
        at = math.floor(x + across * south), math.floor(y + above), math.floor(z + across * east)
        if is_solid(state_at(at)) or not is_solid(state_at((at[0] - east, at[1] - up, at[2] - south))):
            return [{"id": entity.type, "count": 1}, *filter(None, [nbt.get("Item")])]
    return []
