"""What a block becomes when it looks at its neighbours: joined, turned a corner, or broken."""

import functools
import re
from collections.abc import Callable

from toolkit.sim._blocks import block_type, join_state, split_state

from ._blocks import AIR, AIRS

SIDES = {
    "west": (-1, 0, 0),
    "east": (1, 0, 0),
    "north": (0, 0, -1),
    "south": (0, 0, 1),
    "down": (0, -1, 0),
    "up": (0, 1, 0),
}
OPPOSITE = dict(zip(SIDES, ("east", "west", "south", "north", "up", "down"), strict=True))
CLOCKWISE = {"north": "east", "east": "south", "south": "west", "west": "north"}

Around = Callable[[str], str]  # the state on that side
Rule = Callable[[str, str, Around], str]  # given a state and the side that changed


def named(names: str) -> Callable[[str], bool]:
    """A test of a state's block, from patterns with spaces between them."""
    pattern = re.compile(rf"minecraft:(?:{'|'.join(names.split())})(?:\[.*)?")
    return functools.lru_cache(maxsize=4096)(lambda state: bool(pattern.fullmatch(state)))


_is_plant = named(r"""grass (short|tall)_grass (large_)?fern (firefly_|sweet_berry_)?bush \w+_sapling
    (?:golden_)?dandelion
    poppy blue_orchid allium azure_bluet (?!potted)\w+_tulip oxeye_daisy cornflower torchflower
    lily_of_the_valley wither_rose sunflower lilac rose_bush peony pitcher_plant pink_petals wildflowers""")
_is_soil = named(r"""grass_block (coarse_|rooted_)?dirt podzol mycelium mud muddy_mangrove_roots farmland
    (pale_)?moss_block""")
_is_potted = named(r"potted_\w+")
_is_crop = named("wheat carrots potatoes beetroots (melon|pumpkin)_stem")
_is_farmland = named("farmland")
_is_stalk = named("sugar_cane cactus bamboo")
_is_carpet = named(r"\w+_carpet")
_is_sign = named(r"\w+_(sign|banner)")
_is_on_wall = named(r"\w*wall_(torch|sign|banner|fan) ladder tripwire_hook")
_is_switch = named(r"lever \w+_button")
_is_lantern = named(r"(soul_|\w*copper_)?lantern")
_is_hung = named(r"(?!\w+_wall_)\w+_hanging_sign spore_blossom hanging_roots")
_is_standing = named(r"""\w*torch (?!\w+_hanging_)\w+_sign \w+_(banner|pressure_plate|door) \w*rail snow
    redstone_wire repeater comparator dead_bush (short|tall)_dry_grass (brown|red)_mushroom leaf_litter""")
_is_door = named(r"\w+_door")
_is_fence = named(r"\w+_fence")
_is_gate = named(r"\w+_fence_gate")
_is_pane = named(r"\w+_(pane|bars)")
_is_wall = named(r"\w+_wall")
_is_stairs = named(r"\w+_stairs")
_is_chest = named(r"(?!ender_)\w*chest")
_is_snow = named("snow snow_block powder_snow")
_joins_nothing = named(r"""\w+_(fence|gate|pane|bars|wall|door|trapdoor|bed|carpet|leaves|head|skull|rod)
    \w*(chest|chain|anvil|campfire|cauldron|candle|cake|shulker_box|pumpkin) (soul_|\w*copper_)?lantern ladder
    jack_o_lantern melon barrier farmland dirt_path hopper lectern bell flower_pot potted_\w+ cactus bamboo
    enchanting_table brewing_stand grindstone stonecutter repeater comparator daylight_detector""")


@functools.lru_cache(maxsize=4096)
def is_solid(state: str) -> bool:
    known = block_type(state.partition("[")[0])
    return known is None or known.is_solid


@functools.lru_cache(maxsize=4096)
def _read(state: str) -> dict[str, str]:
    return split_state(state)[1]


def _with(state: str, **changes: str) -> str:
    return join_state(state.partition("[")[0], _read(state) | changes)


def _is_same_block(one: str, other: str) -> bool:
    return one.partition("[")[0] == other.partition("[")[0]


def other_half(state: str) -> tuple[str, str] | None:
    """The side and the state of the rest of a door, a bed or a tall plant."""
    match _read(state):
        case {"half": "lower"} if "pitcher_crop" not in state:
            return "up", _with(state, half="upper")
        case {"half": "upper"}:
            return "down", _with(state, half="lower")
        case {"part": "foot", "facing": facing}:
            return facing, _with(state, part="head")
        case {"part": "head", "facing": facing}:
            return OPPOSITE[facing], _with(state, part="foot")
    return None


def _pairs(state: str, side: str, around: Around) -> str:
    if (half := other_half(state)) is None or side != half[0]:
        return state
    there, key = around(side), "half" if side in ("up", "down") else "part"
    if not _is_same_block(state, there) or _read(there)[key] == _read(state)[key]:
        return AIR
    return _with(there, half=_read(state)["half"]) if _is_door(state) else state


def _support(state: str) -> str | None:
    """The side that a block is fixed to."""
    has = _read(state)
    if _is_switch(state):
        return {"floor": "down", "ceiling": "up"}.get(has["face"]) or OPPOSITE[has["facing"]]
    if _is_on_wall(state):
        return OPPOSITE[has["facing"]]
    if _is_hung(state) or (_is_lantern(state) and has["hanging"] == "true"):
        return "up"
    return "down" if _is_standing(state) or _is_lantern(state) else None


def _holds_on(state: str, side: str, around: Around) -> str:
    if side != _support(state):
        return state
    there = around(side)
    return state if is_solid(there) or (_is_sign(state) and _is_sign(there)) else AIR


def _stays_rooted(state: str, side: str, around: Around) -> str:
    """These look down whichever neighbour changed."""
    below = around("down")
    if _is_carpet(state):
        return AIR if below in AIRS else state
    holds = _is_farmland if _is_crop(state) else is_solid if _is_stalk(state) else _is_soil
    is_stacked = _is_same_block(state, below) and (_is_stalk(state) or _read(state).get("half") == "upper")
    return state if holds(below) or is_stacked else AIR


def _has_full_side(state: str, side: str) -> bool:
    has = _read(state)
    if _is_stairs(state):
        return has["facing"] == side
    return is_solid(state) and not _joins_nothing(state) and has.get("type") not in ("top", "bottom")


def _joins(state: str, side: str, around: Around) -> str:
    if side in CLOCKWISE:
        there = around(side)
        if _is_gate(there):
            is_joined = not _is_pane(state) and _read(there)["facing"] not in (side, OPPOSITE[side])
        elif _is_fence(state) and _is_fence(there):
            is_joined = ("nether_brick" in state) == ("nether_brick" in there)
        else:
            is_kin = not _is_fence(state) and (_is_pane(there) or _is_wall(there))
            is_joined = is_kin or _has_full_side(there, OPPOSITE[side])
        no, yes = ("none", "low") if _is_wall(state) else ("false", "true")
        state = _with(state, **{side: yes if is_joined else no})
    return _raised(state, around("up")) if _is_wall(state) and side != "down" else state


def _raised(wall: str, above: str) -> str:
    """A wall's sides reach up to what covers them, and it has a post unless it runs straight."""
    arms = {side for side in CLOCKWISE if _read(wall)[side] != "none"}
    over = _read(above) if _is_wall(above) else {}
    covered = {side for side in arms if _has_full_side(above, "down") or over.get(side, "none") != "none"}
    has_post = not arms or arms != {OPPOSITE[side] for side in arms} or over.get("up") == "true"
    heights = {side: "tall" if side in covered else "low" for side in arms}
    return _with(wall, up=str(has_post).lower(), **heights)


def _turns_corner(state: str, side: str, around: Around) -> str:
    if side not in CLOCKWISE:
        return state
    facing = _read(state)["facing"]

    def stairs(where: str) -> str | None:
        there = around(where)
        is_level = _is_stairs(there) and _read(there)["half"] == _read(state)["half"]
        return _read(there)["facing"] if is_level else None

    for corner, where in (("outer", facing), ("inner", OPPOSITE[facing])):
        turn = stairs(where)
        is_across = turn not in (facing, OPPOSITE[facing])
        if turn and is_across and stairs(OPPOSITE[turn] if corner == "outer" else turn) != facing:
            return _with(state, shape=f"{corner}_{'right' if turn == CLOCKWISE[facing] else 'left'}")
    return _with(state, shape="straight")


def _partner_side(chest: str) -> str | None:
    right = CLOCKWISE[_read(chest)["facing"]]
    return {"left": right, "right": OPPOSITE[right]}.get(_read(chest)["type"])


def _doubles(state: str, side: str, around: Around) -> str:
    if not _is_same_block(state, there := around(side)):
        return _with(state, type="single") if side == _partner_side(state) else state
    is_wanted = _partner_side(there) == OPPOSITE[side] and _read(there)["facing"] == _read(state)["facing"]
    if is_wanted and not _partner_side(state):
        return _with(state, type="left" if _read(there)["type"] == "right" else "right")
    return state


def _gets_snowy(state: str, side: str, around: Around) -> str:
    return _with(state, snowy=str(_is_snow(around("up"))).lower()) if side == "up" else state


@functools.lru_cache(maxsize=4096)
def rules_of(state: str) -> list[Rule]:
    known = block_type(state.partition("[")[0])
    if not known or _is_potted(state) or not _read(state).keys() >= known.properties.keys():
        return []
    applies: dict[Rule, object] = {
        _pairs: other_half(state),
        _holds_on: _support(state),
        _stays_rooted: _is_plant(state) or _is_crop(state) or _is_stalk(state) or _is_carpet(state),
        _joins: _is_fence(state) or _is_pane(state) or _is_wall(state),
        _turns_corner: _is_stairs(state),
        _doubles: _is_chest(state),
        _gets_snowy: "snowy" in _read(state),
    }
    return [rule for rule, wanted in applies.items() if wanted]


def reshaped(state: str, side: str, around: Around) -> str:
    """Air if the block breaks."""
    for rule in rules_of(state):
        if (state := rule(state, side, around)) == AIR:
            break
    return state
