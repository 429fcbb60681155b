"""The items that a survival player needs, to place some blocks."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from toolkit.gamedata import BlockState, Kind, kind_of

# The blocks whose item has another name. Some have none, and some take two.
_ITEMS = {
    block: items.split("+") if items else []
    for blocks, _, items in (
        entry.partition(":")
        for entry in """
        redstone_wire:redstone tripwire:string wheat:wheat_seeds carrots:carrot potatoes:potato
        beetroots:beetroot_seeds melon_stem,attached_melon_stem:melon_seeds cocoa:cocoa_beans
        pumpkin_stem,attached_pumpkin_stem:pumpkin_seeds torchflower_crop:torchflower_seeds
        pitcher_crop:pitcher_pod sweet_berry_bush:sweet_berries cave_vines,cave_vines_plant:glow_berries
        kelp_plant:kelp weeping_vines_plant:weeping_vines twisting_vines_plant:twisting_vines
        bamboo_sapling:bamboo big_dripleaf_stem:big_dripleaf tall_seagrass:seagrass frosted_ice:ice
        water,bubble_column:water_bucket lava:lava_bucket powder_snow:powder_snow_bucket
        water_cauldron:cauldron+water_bucket lava_cauldron:cauldron+lava_bucket
        powder_snow_cauldron:cauldron+powder_snow_bucket farmland,dirt_path,grass_path:dirt
        azalea_bush:azalea flowering_azalea_bush:flowering_azalea
        piston_head,moving_piston,fire,soul_fire,nether_portal,end_portal,end_gateway:
        """.split()  # noqa: SIM905
    )
    for block in blocks.split(",")
}
MOST_ITEMS = 1500  # more than the game has
_AMOUNTS = ("candles", "pickles", "eggs", "layers", "flower_amount", "segment_amount")


def items_for(states: Mapping[str, int]) -> dict[str, int]:
    """The commonest first. A door, a bed or a tall plant counts once."""
    items = Counter[str]()
    for state, count in states.items():
        block = BlockState.parse(state)
        given = block.properties
        is_second_half = given.get("half") == "upper" or given.get("part") == "head"
        has_flowed = kind_of(state) is Kind.LIQUID and given.get("level", "0") != "0"
        if count and not (is_second_half or has_flowed or kind_of(state) is Kind.AIR):
            amount = next((int(given[key]) for key in _AMOUNTS if given.get(key, "").isdecimal()), 1)
            for item in _items_of(block.name):
                items[item] += count * (2 if given.get("type") == "double" else amount)
    return dict(items.most_common(MOST_ITEMS))


def _items_of(name: str) -> Iterator[str]:
    if name.startswith("potted_"):
        yield "flower_pot"
        name = name.removeprefix("potted_")
    elif name.endswith("candle_cake"):
        yield "cake"
        name = name.removesuffix("_cake")
    yield from _ITEMS.get(name, [re.sub(r"(^|(?<=_))wall_", "", name)])
