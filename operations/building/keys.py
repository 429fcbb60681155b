"""What a yes to building does not cover."""

import re
from collections.abc import Iterable

from toolkit import Effect, Key
from toolkit.formats import classify, snbt
from toolkit.gamedata import BlockState
from toolkit.worlds import Block, Difference

TREASURE = Key("build:treasure", Effect.WRITE, "build with treasure, such as ore, beacons and diamond blocks")
HAZARDS = Key("build:hazards", Effect.WRITE, "build with what does harm, such as lava, fire and TNT")
CREATIVE = Key("build:creative", Effect.WRITE, "build with what survival cannot get, such as bedrock")
COPIES = Key(
    "rollback:items", Effect.WRITE, "bring back items and treasure that someone may still hold, as copies"
)

# A command block is missing here, since it needs the stronger yes to `setblock`.
_METALS = "netherite|diamond|emerald|gold|iron|lapis|redstone|coal"
_NAMES = {
    TREASURE: rf"""(\w+_)?ore(_\w+)? ancient_debris raw_\w+_block ({_METALS})_block gilded_blackstone beacon
        conduit dragon_egg heavy_core sniffer_egg dried_ghast (\w+_)?shulker_box ender_chest enchanting_table
        (\w+_)?anvil lodestone (wet_)?sponge (?!piston)\w+_(head|skull)
        (tin|lead|silver|nickel|zinc|osmium|uranium|platinum|steel|bronze|brass|ruby|sapphire)_block""",
    HAZARDS: r"""lava(_cauldron)? (soul_)?fire tnt respawn_anchor wither_rose powder_snow magma_block
        sculk_shrieker creaking_heart infested_\w+ (trial_)?spawner \w+_portal end_gateway""",
    CREATIVE: r"""bedrock barrier light (trial_)?spawner vault reinforced_deepslate budding_amethyst
        end_portal(_frame)? end_gateway structure_void test_\w*block
        petrified_oak_slab suspicious_\w+ infested_\w+ moving_piston player_(wall_)?head creative_\w+""",
}
_PATTERNS = {key: re.compile("|".join(names.split())) for key, names in _NAMES.items()}
KEYS = tuple(_NAMES)


def keys_of(state: str, dimension: str) -> list[Key]:
    name = BlockState.parse(state).name.rpartition(":")[2]
    explodes = name.endswith("_bed") and dimension.endswith(("nether", "the_end"))
    return [key for key, names in _PATTERNS.items() if names.fullmatch(name) or (explodes and key is HAZARDS)]


def needed(difference: Difference, *, spills: bool) -> dict[str, Effect]:
    blocks = new_blocks(difference)
    states = {block.state for block in blocks}
    keys = {key.name: key.effect for state in states for key in keys_of(state, difference.dimension)}
    keys |= {HAZARDS.name: HAZARDS.effect} if spills else {}
    keys |= {"command:item": Effect.WRITE} if any(block.may_hold_items for block in blocks) else {}
    return keys | ({"command:setblock": Effect.DESTRUCTIVE} if any(map(plants_command, blocks)) else {})


def gifts(keys: Iterable[str]) -> list[str]:
    """What a player can mine or take out is as good as given, so a no to `give` holds for it."""
    return ["give @p diamond"] if {TREASURE.name, "command:item"} & set(keys) else []


def new_blocks(difference: Difference) -> list[Block]:
    return list({id(new): new for _, new in difference.swaps.values()}.values())


def plants_command(block: Block) -> bool:
    command = f"setblock 0 0 0 {block.state}{snbt.dumps(block.data) if block.data else ''}"
    return Effect.DESTRUCTIVE in classify(command, minds_harm=False).values()
