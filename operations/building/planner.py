"""From what is wanted and what is there to a difference of blocks."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from attrs import frozen

from toolkit import ToolkitError
from toolkit._minecraft.blocks import contents
from toolkit.gamedata import AIR, BlockState, Box, Kind, Position, kind_of, neighbours, shape_of, traits
from toolkit.worlds import Block, Chunk, Creature, Difference, Dimension, Places, Swap, Use

from ..sight.hidden import disguised
from . import connections, states
from .design import Design
from .land import MAX_CHUNKS

DEEPEST_FOOTING = 16
_AIR, _DIRT = Block(AIR), Block("minecraft:dirt")
_FIRM = {"sand": "sandstone", "red_sand": "red_sandstone", "gravel": "andesite"}
_POWDER = re.compile(r"(?<=_concrete)_powder")
FOUNDATION = 8  # so much ground under a build is part of it
_MAX_TREE = 2000
_RELATIVE = "A step's box is relative to the origin."


class Own(NamedTuple):
    """A block of the build that is being revised, and the state that comes back if the build leaves."""

    block: Block
    was: str


class Site:
    """The world where something is to be built, and what in it looks like a player's work.

    The dimension lacks a revision's `own` blocks, so that those do not pass for a home.
    """

    def __init__(
        self,
        dimension: Dimension,
        version: int,
        absent: Iterable[Creature] = (),
        own: Mapping[Position, Own] | None = None,
    ) -> None:
        self._version = version
        self.own = own or {}
        self.dimension = dimension
        self.places = Places(dimension, absent)
        self._chunk = functools.cache(dimension.chunk)
        self._is_wild: dict[Position, bool] = {}

    def check_reach(self, positions: list[Position]) -> None:
        chunks = {(x >> 4, z >> 4) for x, _, z in positions}
        if len(chunks) > MAX_CHUNKS:
            raise ToolkitError(
                "too_large", f"This lies in {len(chunks):,} chunks. One build has at most {MAX_CHUNKS}."
            )
        heights = [y for _, y, _ in positions]
        low, high = min(heights, default=0), max(heights, default=0)
        for chunk in itertools.starmap(self._chunk, sorted(chunks)):
            if why := chunk.why_unknown_at(low):
                unknown = f"The chunk at x {chunk.x * 16}, z {chunk.z * 16} is not known. {why}"
                raise ToolkitError("bad_request", f"{unknown} {_RELATIVE}")
            if not chunk.min_y <= low <= high <= chunk.max_y:
                reach = (
                    f"This reaches from y {low} to {high}, and the world from {chunk.min_y} to {chunk.max_y}."
                )
                raise ToolkitError("bad_request", f"{reach} {_RELATIVE}")

    def state(self, at: Position) -> str:
        return self.own[at].block.state if at in self.own else self._other(at)

    def at_first(self, at: Position) -> str:
        return self.own[at].was if at in self.own else self._other(at)

    def block(self, at: Position) -> Block:
        if at in self.own:
            return self.own[at].block
        chunk = self._chunk_at(at)
        return chunk.block(*at).for_version(chunk.data_version or self._version, self._version)

    def has(self, at: Position) -> bool:
        return (chunk := self._chunk_at(at)).min_y <= at[1] <= chunk.max_y

    def looks_made(self, at: Position, *, is_removed: bool) -> bool:
        """Ground counts if it would be taken from under or beside a build. Bedrock always does."""
        kind = kind_of(state := self._other(at))
        if kind is Kind.TREE and BlockState.parse(state).name.endswith("_log"):
            return not self._is_of_a_tree(at)
        if kind is Kind.NATURAL:
            return state == "minecraft:bedrock" or (
                is_removed and (self._is_under_a_build(at) or self._touches_a_build(at))
            )
        return kind is Kind.BUILT

    def may_revise(self, at: Position, new: str) -> bool:
        """What others now rest on keeps its shape. What took the place of a player's block is theirs."""
        (now, _), was = self.own[at]
        if kind_of(was) is Kind.BUILT and new != was:
            return False
        x, y, z = at
        bears = self._is_built((x, y + 1, z)) or self._has_hanger(at)
        is_held = bears or self.places.use(at) not in (Use.WILD, Use.SUPPORT, Use.VOID, Use.PLACED)
        return not is_held or (traits.is_wall(new) == traits.is_wall(now) and shape_of(new) == shape_of(now))

    def is_stuck_to_a_wall(self, at: Position) -> bool:
        """Whether it is earth that bears nothing, and touches only the outside of what was built."""
        if kind_of(state := self._other(at)) is not Kind.NATURAL or state == "minecraft:bedrock":
            return False
        used = (
            self._other(each)
            for each in Box(*at, *at).grown(1).positions()
            if self.places.use(each) > Use.SUPPORT
        )
        is_outside = all(traits.is_wall(each) and kind_of(each) is not Kind.NATURAL for each in used)
        return is_outside and not (self._is_under_a_build(at) or self._has_hanger(at))

    def is_wild(self, at: Position) -> bool:
        """Whether nobody can mind what becomes of it."""
        if at in self.own:
            return self.places.use(at) in (Use.WILD, Use.PLACED)
        is_plain = self.has(at) and not self.block(at).data and self.places.use(at) is Use.WILD
        return is_plain and not (self.looks_made(at, is_removed=True) or self._touches_a_build(at))

    def is_in_a_build(self, at: Position) -> bool:
        """Whether it is part of one, or has one close above it."""
        x, y, z = at
        return any(self._is_built((x, y + up, z)) for up in range(FOUNDATION + 1))

    def _chunk_at(self, at: Position) -> Chunk:
        return self._chunk(at[0] >> 4, at[2] >> 4)

    def _other(self, at: Position) -> str:
        return self._chunk_at(at).state(*at)

    def _is_built(self, at: Position) -> bool:
        return kind_of(self._other(at)) is Kind.BUILT

    def _touches_a_build(self, at: Position) -> bool:
        return any(map(self._is_built, neighbours(at)))

    def _has_hanger(self, at: Position) -> bool:
        return any(self._is_built(each) and traits.is_fragile(self._other(each)) for each in neighbours(at))

    def _is_under_a_build(self, at: Position) -> bool:
        x, y, z = at
        above = (kind_of(self._other((x, y + height, z))) for height in range(1, FOUNDATION + 1))
        return next((kind for kind in above if kind is not Kind.NATURAL), None) is Kind.BUILT

    def _is_of_a_tree(self, start: Position) -> bool:
        """Logs that hang together are a tree if they bear wild leaves and touch nothing built."""
        if start not in self._is_wild:
            logs, ahead, leaves = {start}, [start], 0
            while ahead and len(logs) < _MAX_TREE:
                here = ahead.pop()
                for at in Box(*here, *here).grown(1).positions():
                    name = BlockState.parse(state := self._other(at)).name
                    leaves += name.endswith("_leaves") and kind_of(state) is Kind.TREE
                    if name.endswith("_log") and at not in logs:
                        logs.add(at)
                        ahead.append(at)
            is_wild = leaves >= len(logs) / 2 and not any(map(self._touches_a_build, logs))
            self._is_wild |= dict.fromkeys(logs, is_wild)
        return self._is_wild[start]


@frozen
class Plan:
    difference: Difference
    skipped: Counter[str]  # by the state that is in the way
    destroyed: list[Position]  # what looks player-made or holds items, and is replaced
    spared: Counter[Use]  # the skipped cells that are in use
    harmed: Counter[Use]  # and the changed ones
    holding: int  # the skipped cells that keep water or sand in place
    spills: int  # the new cells of water that nothing holds in
    shut_in: Counter[str]
    displaced: list[Creature]  # whose cells or support change

    @property
    def is_destructive(self) -> bool:
        return bool(self.destroyed or self.shut_in)


def plan(site: Site, design: Design, replace: str) -> Plan:
    connections.add_halves(design)
    site.check_reach(list(design.blocks))
    # Levelling must not pour ground into somebody's rooms or cellar.
    indoors = set() if replace == "all" else set(filter(site.is_in_a_build, design.footings))
    wanted = _footings(site, design.footings - indoors) | design.blocks
    landscaping = design.landscaping if replace != "air" else []
    site.places.expect(itertools.chain(wanted, site.own, *landscaping))
    extra = {at: each.was for at, each in site.own.items()}  # a revision clears away what it no longer wants
    for cells in landscaping:
        if all(at in wanted or site.is_wild(at) for at in cells):
            extra |= cells
    wanted = {at: Block(state) for at, state in extra.items()} | wanted
    swaps: dict[Position, Swap] = {}
    skipped: dict[Position, str] = {}
    made: dict[Position, Use] = {}

    def consider(at: Position, new: Block) -> None:
        old = site.block(at)
        is_own = at in site.own and old.state != AIR
        if (
            not new.data
            and _is_already(old.state, new.state)
            and not (is_own and connections.takes_joins(new.state))
        ):
            return
        use, is_removed = site.places.use(at), not traits.is_cube(new.state)
        if is_own:
            is_made = not (_is_already(old.state, new.state) or site.may_revise(at, new.state))
        else:
            is_used = use > Use.SUPPORT or (use is Use.SUPPORT and is_removed)
            is_made = is_used or old.may_hold_items or site.looks_made(at, is_removed=is_removed)
        if is_made and not (not is_own and at in design.cleared and site.is_stuck_to_a_wall(at)):
            made[at] = use
        is_open = at not in made and (replace == "natural" or is_own or kind_of(old.state) is Kind.AIR)
        if replace == "all" or (is_open and at not in indoors):
            swaps[at] = Swap(old, new)
        else:
            skipped[at] = old.state

    for at, new in wanted.items():
        consider(at, new)
    skipped |= (held := _steady(site, swaps))
    for at, (old, new) in list(swaps.items()):
        if connections.other_half(at, new.state) in skipped:
            skipped[at] = old.state
            del swaps[at]
    for at in _left_hanging(site, swaps):
        if at not in wanted:
            consider(at, _AIR)

    def state_after(at: Position) -> str:
        return swaps[at].new.state if at in swaps else site.state(at)

    finished = {}
    for at, (old, (state, data)) in swaps.items():
        state = connections.with_joins(at, state, state_after) if connections.takes_joins(state) else state
        state = connections.soaked(at, state, state_after) if old.state == connections.SOURCE else state
        new = _plain(state) if data is None else Block(states.brief(state), data)
        if at not in site.own or states.brief(old.state) != new.state or contents(old.data) != contents(data):
            finished[at] = Swap(old, new)
    difference = Difference(site.dimension.name, finished)
    whole = {at: Swap(_AIR, each.block) for at, each in site.own.items()} | finished
    return Plan(
        difference,
        skipped=Counter(skipped.values()),
        destroyed=sorted(made.keys() & swaps.keys()),
        spared=Counter(use for at, use in made.items() if use > Use.SUPPORT and at in skipped),
        harmed=Counter(use for at, use in made.items() if use > Use.SUPPORT and at in swaps),
        holding=len(held),
        spills=sum(spills(at, state_after) for at, (_, new) in swaps.items() if traits.is_water(new.state)),
        shut_in=site.places.shut_in(Difference(difference.dimension, whole)) if finished else Counter(),
        displaced=site.places.creatures_at(swaps),
    )


@functools.lru_cache(4096)
def _plain(state: str) -> Block:
    return Block(states.brief(state))


@functools.lru_cache(4096)
def _is_already(there: str, wanted: str) -> bool:
    """Ore passes for its rock, or the count of changes would tell where it is."""
    if wanted == AIR:
        return kind_of(there) is Kind.AIR
    old, new = BlockState.parse(disguised(there)), BlockState.parse(wanted)
    given = new.properties if connections.takes_joins(wanted) else new.whole.properties
    if given and not (old.properties or old.is_listed):  # from 26.3 a default state is saved as a bare id
        return False
    return old.id == new.id and all(old.properties.get(key, value) == value for key, value in given.items())


def _footings(site: Site, floor: set[Position]) -> dict[Position, Block]:
    filled = {}
    for x, top, z in floor:
        for y in range(top - 1, top - 1 - DEEPEST_FOOTING, -1):
            if not site.has((x, y, z)) or kind_of(site.at_first((x, y, z))) >= Kind.NATURAL:
                break
            filled[x, y, z] = _DIRT
    return filled


def _left_hanging(site: Site, swaps: dict[Position, Swap]) -> set[Position]:
    """Other halves of what is replaced, and plants whose ground it was. In water, air would be a bubble."""
    hanging = set()
    for (x, y, z), (old, _) in swaps.items():
        kind, above = kind_of(old.state), (x, y + 1, z)
        if kind is Kind.AIR:
            continue
        loose = [((x, y, z), old.state)]
        if (
            kind is Kind.NATURAL
            and kind_of(plant := site.state(above)) is Kind.PLANT
            and not traits.is_water(plant)
        ):
            hanging.add(above)
            loose.append((above, plant))
        for at, state in loose:
            other = connections.other_half(at, state)
            if (
                other
                and BlockState.parse(site.state(other)).id == BlockState.parse(state).id
                and not traits.is_water(state)
            ):
                hanging.add(other)
    return hanging


def spills(at: Position, state_at: connections.States) -> bool:
    beside = (state_at(other) for other in neighbours(at) if other[1] <= at[1])
    return not all(traits.is_wall(state) or traits.is_water(state) for state in beside)


def _steady(site: Site, swaps: dict[Position, Swap]) -> dict[Position, str]:
    """Puts a firm layer under what would fall, and takes out the swaps that would still set anything loose.

    Returns the states that are thus left. Without the layer, each block of sand would need the one below it.
    """
    firm = {}
    for (x, y, z), (old, new) in swaps.items():
        above, below = (x, y + 1, z), (x, y - 1, z)
        if traits.falls(new.state) and traits.gives_way(
            swaps[below].new.state if below in swaps else site.state(below)
        ):
            firm[x, y, z] = Swap(old, _firm(new) or new)
        elif (
            traits.falls(old.state)
            and traits.gives_way(new.state)
            and above not in swaps
            and traits.falls(site.state(above))
        ):
            firm[x, y, z] = Swap(old, _firm(old) or new)
    swaps |= firm
    left = traits.holding_back({at: new.state for at, (_, new) in swaps.items()}, site.state)
    left |= {at for at, (old, new) in firm.items() if old == new}
    return {at: swaps.pop(at).old.state for at in left}


def _firm(block: Block) -> Block | None:
    """A block that looks like it and stays up, if there is one."""
    name = block.state.removeprefix("minecraft:")
    twin = _FIRM.get(name) or _POWDER.sub("", name)
    return None if twin == name else Block(f"minecraft:{twin}")
