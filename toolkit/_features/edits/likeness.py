"""Whether a block in the world is one that an edit placed."""

import re

from toolkit._minecraft.blocks import contents, is_still
from toolkit.gamedata import traits
from toolkit.worlds import Block

# Each stands between two commands of one swap, and no player can make it. So after a crash it is surely ours.
PLACEHOLDER = "minecraft:structure_void"
UNFILLED = "\N{SECTION SIGN}7Not yet filled"  # as a name, an anvil drops that sign
_SHOWS_AN_ITEM = re.compile(r"(has_book|has_record|_occupied)=true")

_FLOOD = re.compile(r"minecraft:(water\b|lava\[level=[1-9])")
_RUNNING = re.compile(r"minecraft:(water|lava)\[level=[1-9]")
_FALLEN = re.compile(r"minecraft:((red_)?sand|gravel)$")


def is_like(block: Block | None, placed: Block) -> bool:
    """Whether nobody has changed it since it was `placed`."""
    if not (block and is_still(block.state, placed.state)):
        return False
    return not (block.data or placed.data) or (
        contents(block.data) == contents(placed.data) and is_half_swapped(block) == is_half_swapped(placed)
    )


def is_half_swapped(block: Block | None) -> bool:
    """Whether the old block has gone, and the new one has not wholly come."""
    if not block:
        return False
    # A lectern, a bookshelf or a jukebox that a player empties no longer shows its item.
    is_unfilled = bool(is_marked(block) or _SHOWS_AN_ITEM.search(block.state)) and not contents(block.data)
    return is_unfilled or block.state == PLACEHOLDER


def is_marked(block: Block | None) -> bool:
    """Whether it never got its own items, whatever a player or a hopper has put into it."""
    data = block and block.data
    return bool(data and UNFILLED[2:] in str([data.get("CustomName"), data.get("components")]))


def may_be_looted(block: Block | None, container: Block) -> bool:
    """Whether a player who broke or emptied that container would have left this."""
    if not (block and container.may_hold_items) or is_like(block, container) or is_half_swapped(block):
        return False
    return traits.gives_way(block.state) or is_still(block.state, container.state)


def is_running(state: str) -> bool:
    return bool(_RUNNING.match(state))


def has_flowed_in(block: Block, placed: Block) -> bool:
    return traits.washes_away(placed.state) and bool(_FLOOD.match(block.state))


def has_fallen_in(block: Block, placed: Block) -> bool:
    return traits.gives_way(placed.state) and bool(_FALLEN.match(block.state))


def has_dropped(block: Block, placed: Block) -> bool:
    """As a torch does when its wall goes."""
    return block.state.endswith(":air") and traits.is_fragile(placed.state) and not placed.may_hold_items


def likeness(block: Block | None, placed: Block) -> int:
    """2 if it is just as it was placed, 1 if it may well have come of that, and else 0."""
    if not block or (
        is_running(block.state) and traits.is_fluid(placed.state) and not is_running(placed.state)
    ):
        return 0
    if is_like(block, placed):
        return 2
    return is_still(block.state, placed.state) or has_flowed_in(block, placed)
