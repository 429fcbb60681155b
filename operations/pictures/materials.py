"""A flat colour for each block, by its family, and the tables that rays look blocks up in.

The colours are our own.
"""

import colorsys
import functools
import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolkit.gamedata import FACES, UNKNOWN, BlockState, shape_of, traits

Colour = tuple[int, int, int]
AIR, SOLID, WATER, GLASS = range(4)  # what a ray can be in
HIDDEN = "hidden"  # stands for the state of a buried block that is not to be shown

_OUR_COLOURS = {UNKNOWN: (150, 130, 170), HIDDEN: (66, 66, 74)}
_DARK, _PALE = (36, 24, 16), (240, 220, 180)
_GLASSY = re.compile(r"(.*_)?glass(_pane)?|ice|frosted_ice|nether_portal|slime_block|honey_block")
_GLOWING = re.compile(r"lava|(soul_)?fire|glowstone|shroomlight|.*(lantern|torch|froglight)|end_rod")


class Paint(NamedTuple):
    top: Colour
    rim: Colour  # the upper quarter of a side, where turf hangs over
    side: Colour


def _table(text: str) -> dict[str, Colour]:
    """From entries such as `sand,sandstone:dbcf9c`."""
    entries = (entry.split(":") for entry in text.split())
    return {
        name: (int(code[:2], 16), int(code[2:4], 16), int(code[4:], 16))
        for names, code in entries
        for name in names.split(",")
    }


_DYES = _table("""
    white:e8ebeb light_gray:94948e gray:4a4f54 black:202026 brown:734a2a red:a82c26 orange:ec7a1c
    yellow:f4c530 lime:72b822 green:546e20 cyan:1a8a92 light_blue:44aad8 blue:363c9e purple:7a2cac
    magenta:bc48b2 pink:ec8eac
""")
_PLANKS = _table("""
    oak:b08c55 spruce:7a5a34 birch:d2c088 jungle:ac7a54 acacia:b05e34 dark_oak:4c331b pale_oak:e4d8d4
    mangrove:7a3832 cherry:e4b4ac bamboo:c6b252 crimson:6c3449 warped:2e6c66
""")
_BARK = _table("""
    oak:6e5634 spruce:45301a birch:dad8cf jungle:5a461e acacia:6a645a dark_oak:3e301c pale_oak:5c524e
    mangrove:56442a cherry:3c242e bamboo:7e9038 crimson:60202a warped:3a3e52
""")
_LEAVES = _table("""
    oak:36701f spruce:2a4e34 birch:567c34 jungle:2c7a18 acacia:56741e dark_oak:285a1a pale_oak:8a9484
    mangrove:3c6c20 cherry:eab0cc azalea:628434 flowering_azalea:84845c
""")
# Looked up by any run of a name's words, so `stone` serves `mossy_stone_brick_wall` unless a longer one does.
_MATERIALS = _table("""
    stone,smooth_stone,stone_brick,stone_bricks,rock,andesite:858586 cobblestone,cobble,gravel:7c7a79
    mossy_cobblestone,mossy_stone_brick,mossy_stone_bricks:6e7c60 granite:9a6c58 diorite,calcite:cfcfcc
    deepslate,deepslate_brick,deepslate_bricks,basalt,slate:4e4e54 tuff,tuff_brick,tuff_bricks:6c6e66
    blackstone,blackstone_brick,blackstone_bricks:322c34 bedrock:48484a obsidian,respawn_anchor:1e162e
    dripstone:886c5c marble,quartz,quartz_bricks:ece6de limestone,bone:dcd6bc brick,bricks:9a5a4a
    dirt,soil:8a6244 farmland:644426 podzol:664622 path:a08650 mycelium:746470 mud:423c3e clay:a0a6b4
    packed_mud,mud_brick,mud_bricks:8e6c50 terracotta,pot:9a6046 sand,sandstone:dcd0a0
    red_sand,red_sandstone:bc6628 soul_sand,soul_soil:524032 snow:f4f8fa ice:9cbcf4 blue_ice:78a8f4
    water,bubble_column:2a74d0 lava,fire,campfire:f07818 soul_fire,soul_torch,soul_lantern:58d0dc
    magma:984418 netherrack:702e2e nether_brick,nether_bricks:34181e red_nether_brick,red_nether_bricks:4c0c10
    nether_wart,crimson_nylium,crimson_fungus,crimson_roots,weeping_vines:8a1c1c
    warped_wart,warped_nylium,warped_fungus,warped_roots,twisting_vines,nether_sprouts:1c847c
    nether_portal:7c28d4 end_portal,end_gateway,dragon_egg:12101c end_portal_frame:5c7c68
    end_stone,end_stone_brick,end_stone_bricks:dce0a2 purpur,chorus,shulker_box:a47aa4 amethyst:8c68c4
    prismarine,prismarine_brick,prismarine_bricks,conduit:62a898 dark_prismarine:365e4e sculk:12303a
    coal:26262a iron,heavy_weighted:d6d6d6 gold,light_weighted,bell:f4d040 diamond,beacon:62e4dc
    emerald:30c860 lapis:2448a0 redstone,tnt:c02414 netherite,ancient_debris:4c3c3a raw_iron:a88a6e
    copper,lightning_rod:c06c50 exposed:a27e68 weathered:6c9a6e oxidized:54a486 resin,resin_bricks:d4601c
    glass:cfe6ee tinted_glass:342c3c slime:74c060 honey,honeycomb:eca030 cobweb,candle,cake,egg,skull:e4e0d4
    glowstone,torch,lantern,shroomlight,froglight,jack_o_lantern:ffcc66 sea_lantern,end_rod:d0e8e0
    lamp,redstone_lamp:96623a grass,fern,moss,turf:74a446 pale_moss,hanging_moss,lichen:7c8678
    leaves,leaf,vine,vines,bush,sapling,azalea,dripleaf,lily_pad,propagule,kelp,seagrass,pickle:4a842e
    cactus,sugar_cane,melon,carrots,potatoes,beetroots,stem,crop:6c9c34 dried_kelp:343e28
    wheat,hay,sponge,bee_nest,dry_grass:c8aa3c pumpkin,torchflower:d47c1c dead,leaf_litter,roots,cocoa:86683e
    mushroom,mushroom_stem:ccc4b4 red_mushroom,poppy,rose,tulip:c8302c brown_mushroom:98744f
    dandelion,sunflower,wildflowers:f4d838 cornflower,orchid,pitcher,tube_coral:4c78e0
    allium,lilac,peony,petals,blossom,flower,coral:dc94d0 daisy,bluet,lily_of_the_valley,eyeblossom:eeeee4
    fire_coral:b0303a horn_coral:d4c444 dead_tube_coral,dead_fire_coral,dead_horn_coral:847c78
    planks,wood,sign,ladder,scaffolding,bookshelf,lectern,loom,beehive,composter,table,banner:a88450
    log,barrel,jukebox,note_block,daylight_detector,creaking_heart:745636 chest:b47c2c
    ender_chest,enchanting_table,spawner,vault:2c3e48 wool,carpet,concrete,target,head:dcd8d0
    furnace,smoker,dispenser,dropper,observer,piston,piston_head,crafter,stonecutter,grindstone:6c6c6e
    lodestone,lever,tripwire_hook,brewing_stand,iron_bars,rail:8e8a84 repeater,comparator:a8928e
    anvil,cauldron,hopper,chain,heavy_core:46484e command_block:b48868 structure_block,jigsaw:5c4c5e
    dried_ghast:6c6464 frogspawn:6a5c54 icicle,ice_crystal:9cbcf4 sulfur:d0c450 cinnabar:a04034
    snow_brick,snow_bricks:f4f8fa ice_brick,ice_bricks:9cbcf4
""")
_DYED = re.compile(r"wool|carpet|concrete|terracotta|glass|bed$|banner|shulker|candle|tulip")
_WOODEN = re.compile(r"planks|stairs|slab|fence|door|sign|button|plate|shelf|mosaic|log|wood|stem|hyphae")
_TURF = {"grass_block", "podzol", "mycelium", "dirt_path", "grass_path"}


def paint_of(name: str) -> Paint:
    """`name` has no namespace. A mod's block goes by the words that it shares with the game's own."""
    colour = _colour_of(name)
    if name in _TURF:
        return Paint(colour, colour, _MATERIALS["dirt"])
    if name.endswith("_nylium"):
        return Paint(colour, colour, _MATERIALS["netherrack"])
    if re.search(r"_(log|wood|stem|hyphae)$|^bamboo(_block)?$", name) and (bark := _best(_BARK, name)):
        rings = _best(_PLANKS, name) or bark
        side = rings if name.startswith("stripped_") else bark
        return Paint(side if name.endswith(("_wood", "_hyphae")) else rings, side, side)
    return Paint(colour, colour, colour)


def _colour_of(name: str) -> Colour:
    if _DYED.search(name) and (dye := _best(_DYES, name)):
        return (
            _mixed(dye, (128, 84, 64), 0.55) if name.endswith("terracotta") and "glazed" not in name else dye
        )
    if name.endswith("_leaves") and (leaves := _best(_LEAVES, name) or _best(_DYES, name)):
        return leaves
    if _WOODEN.search(name) and (planks := _best(_PLANKS, name)):
        return planks
    if name.endswith("_ore"):
        mineral = name.removeprefix("deepslate_").removesuffix("_ore").replace("iron", "raw_iron")
        return _mixed(_best(_MATERIALS, mineral) or _made_up(mineral), _MATERIALS["stone"], 0.3)
    if aged := re.search("exposed|weathered|oxidized", name):
        return _MATERIALS[aged[0]]
    return _best(_MATERIALS, name) or _best(_DYES, name) or _best(_PLANKS, name) or _made_up(name)


def _best(table: dict[str, Colour], name: str) -> Colour | None:
    """The longest run of words that the table has; of equals the last, which in English is the noun."""
    words = name.split("_")
    for length in range(min(len(words), 4), 0, -1):
        for start in range(len(words) - length, -1, -1):
            if colour := table.get("_".join(words[start : start + length])):
                return colour
    return None


def _made_up(name: str) -> Colour:
    """Muted, and always the same, so that strange blocks can still be told apart."""
    red, green, blue = colorsys.hsv_to_rgb(zlib.crc32(name.encode()) % 360 / 360, 0.25, 160)
    return round(red), round(green), round(blue)


def _mixed(first: Colour, second: Colour, share: float) -> Colour:
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(first, second, strict=True))
    return red, green, blue


class Materials:
    """One row for each state."""

    def __init__(self, palette: Sequence[str]) -> None:
        cells, paints, opacities, glows = zip(*map(_described, palette), strict=True)
        self.cells = np.stack(cells)
        # By state, part and channel. Dark colours are lifted, or their shades would all look black.
        self.paints = 255 * (np.array(paints, np.float32) / 255) ** 0.85
        self.opacity = np.array(opacities, np.float32)
        self.glows = np.array(glows)
        self.marks = np.stack([_marks(state)[0] for state in palette])  # the cells that have another colour
        self.mark_paints = 255 * (np.array([_marks(state)[1] for state in palette], np.float32) / 255) ** 0.85
        self.is_empty = np.array([is_empty(state) for state in palette])
        self.is_cube = (self.cells >> 4 == SOLID).all(axis=1)
        self.is_unknown = np.array([state == UNKNOWN for state in palette])


def is_empty(state: str) -> bool:
    """Whether a picture leaves it out, as it does air and grass."""
    return bool((_described(state)[0] >> 4 == AIR).all())


@functools.lru_cache(4096)
def _described(state: str) -> tuple[NDArray[np.uint8], Paint, float, bool]:
    block = BlockState.parse(state)
    name, properties = block.name.rpartition(":")[2], block.properties
    alike = BlockState(name, properties).text  # a mod's block is drawn as the game's own of that name
    is_glassy = bool(_GLASSY.fullmatch(name))
    paint = Paint(plain, plain, plain) if (plain := _OUR_COLOURS.get(state)) else paint_of(name)
    if properties.get("axis") in ("x", "z"):  # a log that lies down shows its bark
        paint = paint._replace(top=paint.side)
    if name.endswith("door"):  # or it would vanish in a wall of the same wood
        paint = Paint(*(_mixed(each, _DARK if sum(each) > 300 else _PALE, 0.45) for each in paint))
    opacity = 1 if not is_glassy else 0.25 if name == "glass" else 0.6
    cells = _cells(shape_of(alike), GLASS if is_glassy else SOLID, WATER if traits.is_water(alike) else AIR)
    return cells, paint, opacity, bool(_GLOWING.fullmatch(name))


@functools.lru_cache(4096)
def _marks(state: str) -> tuple[NDArray[np.bool_], Colour]:
    """Which of its 512 cells show a door's window, or the way that a machine points, and in what colour."""
    block = BlockState.parse(state)
    name, facing = block.name, FACES.get(block.properties.get("facing", "north"), FACES["north"])
    y, z, x = np.indices((8, 8, 8)).reshape(3, -1) - 3.5
    ahead, aside = x * facing[0] + y * facing[1] + z * facing[2], abs(z if facing[0] else x)
    if name.endswith("_trapdoor"):
        axes = (aside, abs(y)) if block.properties.get("open") == "true" else (abs(x), abs(z))
        return (abs(axes[0] - 2) < 1) & (abs(axes[1] - 2) < 1), _DARK
    if name.endswith("_door") and block.properties.get("half") == "upper":
        return (np.minimum(abs(x), abs(z)) < 2) & (abs(y) < 2), _MATERIALS["glass"]
    if name in ("repeater", "comparator"):  # an arrow. Each faces its input.
        return (aside < (ahead + 4.5) / 2) & (ahead < 2), _MATERIALS["redstone"]
    if "piston" in name:
        return ahead > 2, _MATERIALS["slime" if "sticky" in state else "planks"]
    has_front = name in ("observer", "dispenser", "dropper", "furnace", "blast_furnace", "smoker", "crafter")
    return has_front & (ahead > 3) & (x * x + y * y + z * z < 18), _DARK


@functools.lru_cache(1024)
def _cells(shape: tuple[tuple[int, ...], ...], inside: int, outside: int) -> NDArray[np.uint8]:
    """A block's 512 cells, by y, z and x. Each holds `substance << 4 | level`.

    The aligned cube of `2 ** level` cells round it is all of that substance, so a ray crosses it in one step.
    """
    substance = np.full((8, 8, 8), outside, np.uint8)
    for x1, y1, z1, x2, y2, z2 in shape:
        substance[y1:y2, z1:z2, x1:x2] = inside
    cells = substance * np.uint8(16)
    for size in (2, 4, 8):
        cubes = (8 // size, size) * 3
        parts = substance.reshape(cubes)
        cells.reshape(cubes)[...] += (parts == parts[:, :1, :, :1, :, :1]).all(axis=(1, 3, 5), keepdims=True)
    return cells.ravel()
