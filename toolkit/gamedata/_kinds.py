"""What kind of thing a block is, judged by its state alone."""

import enum
import functools
import re

from toolkit.gamedata._states import UNKNOWN, BlockState


class Kind(enum.IntEnum):
    UNKNOWN = 0
    AIR = 1
    PLANT = 2  # small wild growth, which hides little and holds nobody up
    LIQUID = 3
    TREE = 4  # logs, wild leaves and other tall growth. A log in a wall looks the same.
    NATURAL = 5  # ground, rock, ore, snow and ice
    BUILT = 6  # all else, so also crops, villages and a mod's machines


_NAMES = {
    Kind.AIR: "air cave_air void_air",
    Kind.LIQUID: "water lava bubble_column",
    Kind.PLANT: """grass (short|tall)_(dry_)?grass (large_)?fern (dead_|firefly_|sweet_berry_)?bush
        (tall_)?seagrass kelp(_plant)? sea_pickle lily_pad sugar_cane vine
        (cave|weeping|twisting)_vines(_plant)?
        (golden_)?dandelion poppy blue_orchid allium azure_bluet (red|orange|white|pink)_tulip oxeye_daisy
        cornflower lily_of_the_valley sunflower lilac rose_bush peony pink_petals wildflowers leaf_litter
        (open|closed)_eyeblossom cactus_flower (brown|red)_mushroom (crimson|warped)_(fungus|roots)
        nether_sprouts glow_lichen sculk_vein hanging_roots spore_blossom small_dripleaf big_dripleaf(_stem)?
        (pale_)?moss_carpet pale_hanging_moss mangrove_propagule bamboo_sapling cocoa red_shrub
        [a-z_]+_coral(_fan|_wall_fan)? (soul_)?fire""",
    Kind.TREE: """(?!stripped_)[a-z_]+_log [a-z_]+_leaves (crimson|warped|mushroom)_stem
        (brown|red)_mushroom_block (nether|warped)_wart_block shroomlight mangrove_roots (flowering_)?azalea
        bamboo cactus chorus_(plant|flower) bee_nest creaking_heart pumpkin melon shelf_mushroom""",
    Kind.NATURAL: """stone granite diorite andesite deepslate tuff calcite bedrock gravel clay (red_)?sand
        (red_)?sandstone grass_block (coarse_|rooted_)?dirt podzol mycelium mud muddy_mangrove_roots
        (pale_)?moss_block snow(_block)? powder_snow (packed_|blue_)?ice [a-z_]+_ore ancient_debris
        raw_(iron|copper)_block ((white|orange|yellow|red|brown|light_gray)_)?terracotta dripstone_block
        pointed_dripstone (budding_amethyst|amethyst_block|amethyst_cluster) [a-z]+_amethyst_bud
        (smooth_)?basalt blackstone netherrack (crimson|warped)_nylium soul_(sand|soil) magma_block glowstone
        end_stone sculk [a-z_]+_coral_block infested_(stone|deepslate)
        (potent_)?sulfur sulfur_spike cinnabar icicle ice_crystal brittle_ice""",
}
# The last words of a mod's wild blocks, and of those that are newer than our list.
_FAMILIES = {
    Kind.PLANT: """grass fern bush shrub flowers? vines? vines_plant mushroom fungus roots sprouts? moss
        moss_carpet lichen reeds? cattails? clover lily lily_pad tulip orchid daisy rose petals lavender
        heather weeds? leaf_(litter|pile|carpet)""",
    Kind.TREE: "log leaves branch mushroom_(block|stem) cactus",
    Kind.NATURAL: """dirt soil grass_block podzol mycelium nylium moss_block mud peat silt loam permafrost
        clay sand sandstone gravel ice ore stone rock (lime|silt|holy)stone deepslate netherrack
        granite diorite andesite basalt tuff marble slate shale chalk dolomite gabbro scoria""",
}
_WORKED = re.compile(
    r"(^|[:_])(polished|smooth|cut|chiseled|carved|cobbled|stripped|potted|framed|compressed|reinforced|waxed"
    r"|bricks?|tiles?|tiled|pillar|crop|rich|fertili[sz]ed|tilled)(_|$)"
)


@functools.lru_cache(4096)
def kind_of(state: str) -> Kind:
    if state == UNKNOWN:
        return Kind.UNKNOWN
    block = BlockState.parse(state)
    name, properties = block.name, block.properties
    if properties.get("persistent") == "true":  # leaves that a player placed
        return Kind.BUILT
    if listed := _first_match(_NAMES, "", name):
        return listed
    if block.is_listed or _WORKED.search(name):
        return Kind.BUILT
    if "persistent" in properties:  # leaves, whatever they are called
        return Kind.TREE
    family = _first_match(_FAMILIES, "(.*[:_])?", name) or Kind.BUILT
    return Kind.BUILT if family is Kind.NATURAL and "facing" in properties else family  # ground has no front


def _first_match(table: dict[Kind, str], start: str, name: str) -> Kind | None:
    patterns = ((kind, "|".join(names.split())) for kind, names in table.items())
    return next((kind for kind, pattern in patterns if re.fullmatch(f"{start}({pattern})", name)), None)
