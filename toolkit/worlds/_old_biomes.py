"""Before 1.18 a chunk holds biomes by number."""

_RUNS = {
    0: """ocean plains desert mountains forest taiga swamp river nether_wastes the_end frozen_ocean
        frozen_river snowy_tundra snowy_mountains mushroom_fields mushroom_field_shore beach desert_hills
        wooded_hills taiga_hills mountain_edge jungle jungle_hills jungle_edge deep_ocean stone_shore
        snowy_beach birch_forest birch_forest_hills dark_forest snowy_taiga snowy_taiga_hills giant_tree_taiga
        giant_tree_taiga_hills wooded_mountains savanna savanna_plateau badlands wooded_badlands_plateau
        badlands_plateau small_end_islands end_midlands end_highlands end_barrens warm_ocean lukewarm_ocean
        cold_ocean deep_warm_ocean deep_lukewarm_ocean deep_cold_ocean deep_frozen_ocean""",
    127: "the_void",
    129: "sunflower_plains desert_lakes gravelly_mountains flower_forest taiga_mountains swamp_hills",
    140: "ice_spikes",
    149: "modified_jungle",
    151: "modified_jungle_edge",
    155: "tall_birch_forest tall_birch_hills dark_forest_hills snowy_taiga_mountains",
    160: """giant_spruce_taiga giant_spruce_taiga_hills modified_gravelly_mountains shattered_savanna
        shattered_savanna_plateau eroded_badlands modified_wooded_badlands_plateau modified_badlands_plateau
        bamboo_jungle bamboo_jungle_hills soul_sand_valley crimson_forest warped_forest basalt_deltas
        dripstone_caves lush_caves""",
}
OLD_BIOMES = {
    number: f"minecraft:{name}"
    for first, run in _RUNS.items()
    for number, name in enumerate(run.split(), first)
}
