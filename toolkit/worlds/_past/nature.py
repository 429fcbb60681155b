"""Which changes nobody made. Between real saves, they are about nine in ten."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping

from toolkit._minecraft.blocks import count_of
from toolkit.gamedata import BlockState, Box, Kind, Position, kind_of, traits
from toolkit.worlds._difference import Swap


def _named(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()))


_COMES_AND_GOES = _named(
    r"""(cave_|void_)?air (soul_)?fire snow piston_head moving_piston frogspawn turtle_egg resin_clump
    ((short|tall)_)?(dry_)?grass (large_)?fern (dead_)?bush leaf_litter glow_lichen sculk_vein hanging_roots
    (\w+_)?vines?(_plant)? pale_hanging_moss (brown|red)_mushroom sugar_cane bamboo(_sapling)? melon pumpkin
    cactus(_flower)? chorus_\w+ \w+_amethyst_bud amethyst_cluster pointed_dripstone mangrove_propagule"""
)
_STANDS_IN_WATER = _named(r"water bubble_column kelp(_plant)? (tall_)?seagrass (frosted_)?ice")
_VEINS = "granite diorite andesite tuff"
# What a block turns into by itself, as by growth, weather or a neighbouring chunk that generates late.
_TURNS = [
    (_named(old), _named(new))
    for old, new in {
        "dirt grass_block mycelium": "dirt grass_block mycelium podzol sculk",
        r"netherrack \w+_nylium": r"\w+_nylium \w+_ore ancient_debris blackstone magma_block gravel",
        r"\w+_nylium": "netherrack",
        f"stone deepslate {_VEINS}": rf"\w+_ore {_VEINS} gravel sculk",
        r"\w+_sapling \w+_fungus (flowering_)?azalea": r"\w+_log \w+_stem",
        r"\w*_?cauldron": r"\w*_?cauldron",
        r"\w*anvil": r"\w+_anvil",
        r"\w+_eyeblossom": r"\w+_eyeblossom",
        r"\w+_concrete_powder": r"\w+_concrete",
        "lava": "obsidian cobblestone stone basalt",
    }.items()
]
_AGEING = re.compile(r"^(attached|dead|exposed|weathered|oxidized)_|(?<=copper)_block$")
_SET_BY_HAND = ("facing", "axis", "half", "rotation", "face", "hinge", "candles")
_MACHINE = _named(
    r"""hopper dropper dispenser crafter (blast_)?furnace smoker brewing_stand (soul_)?campfire vault
    (trial_)?spawner suspicious_\w+"""
)


def natural_among(swaps: Mapping[Position, Swap], hoppers: Collection[Position]) -> set[Position]:
    """Of the changes to one chunk between two saves."""
    natural = {at for at, swap in swaps.items() if _is_natural(swap) or _is_piped(at, swap, hoppers)}
    rest = {at: swap for at, swap in swaps.items() if at not in natural}
    return natural.union(_trunks(rest, swaps), _fallen(rest))


@functools.lru_cache(4096)
def is_empty(state: str) -> bool:
    """Whether it is air, or only what drifts or grows into air."""
    block = BlockState.parse(state)
    if block.name in ("water", "lava"):
        return block.properties.get("level", "0") != "0"
    is_wild_leaves = "persistent" in block.properties and kind_of(state) is Kind.TREE
    return is_wild_leaves or bool(_COMES_AND_GOES.fullmatch(block.name))


def _is_natural(swap: Swap) -> bool:
    old, new = swap
    if not turns_into(old.state, new.state):
        return False
    if old.data and new.data and old.differs_inside(new):
        return "LootTable" in old.data or bool(_MACHINE.fullmatch(BlockState.parse(new.state).name))
    return True


def _is_piped(at: Position, swap: Swap, hoppers: Collection[Position]) -> bool:
    """A chest fills from a hopper beside or above either half, and drains into one below."""
    if not (hoppers and swap.old.data and swap.old.state == swap.new.state):
        return False
    before, after = (Counter[str]() for _ in swap)
    for counts, block in zip((before, after), swap, strict=True):
        for stack in block.stacks:
            counts[stack["id"]] += count_of(stack)
    reach = 1 if re.search("type=(left|right)", swap.new.state) else 0
    column, y = Box(*at, *at).grown(reach + (not before - after)), at[1]
    ends = column._replace(y1=y - 1, y2=y - 1) if before - after else column._replace(y1=y, y2=y + 1)
    return before != after and any(map(ends.holds, hoppers))


@functools.lru_cache(16_384)
def turns_into(old_state: str, new_state: str) -> bool:
    old, new = BlockState.parse(old_state), BlockState.parse(new_state)
    if is_empty(old_state) and is_empty(new_state):
        return True
    if _AGEING.sub("", old.name) == _AGEING.sub("", new.name):
        keys = (*_SET_BY_HAND, "type") if old.name.endswith("_slab") else _SET_BY_HAND
        is_turned = any(old.properties.get(key) != new.properties.get(key) for key in keys)
        return not is_turned or old.name.endswith("_stem")
    if all(_STANDS_IN_WATER.fullmatch(each.name) or _is_wet_growth(each) for each in (old, new)):
        return True
    return any(before.fullmatch(old.name) and after.fullmatch(new.name) for before, after in _TURNS)


def _is_wet_growth(block: BlockState) -> bool:
    return is_empty(block.text) and traits.is_water(block.text)


def _trunks(rest: Mapping[Position, Swap], swaps: Mapping[Position, Swap]) -> Iterator[Position]:
    """Logs that came with wild leaves at or above them have grown."""
    leaves = [
        at
        for at, (old, new) in swaps.items()
        if "persistent=false" in new.state and "leaves" not in old.state
    ]
    if leaves:
        crown = Box.around(leaves)
        tree = crown._replace(y1=crown.y1 - 24)
        for at, (old, new) in rest.items():
            if is_empty(old.state) and kind_of(new.state) is Kind.TREE and tree.holds(at):
                yield at


def _fallen(rest: Mapping[Position, Swap]) -> Iterator[Position]:
    """Gravel that has left a place, and lies lower in the same column."""
    landed = defaultdict[tuple[int, int, str], list[Position]](list)
    for at, (old, new) in sorted(rest.items()):
        if traits.falls(new.state) and is_empty(old.state):
            landed[at[0], at[2], new.state].append(at)
        elif is_empty(new.state) and (below := landed.get((at[0], at[2], old.state))):
            yield from (at, below.pop())
