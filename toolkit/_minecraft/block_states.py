"""The simulator's own reading of a state's text. It is the tests' oracle, so it uses no `BlockState`."""

import functools
from collections.abc import Mapping

from toolkit.gamedata._states import BlockType as BlockType
from toolkit.gamedata._states import block_type as block_type
from toolkit.gamedata._states import block_types as block_types


def split_state(state: str) -> tuple[str, dict[str, str]]:
    """A block's id, and the properties that the text gives."""
    block, _, listed = state.replace(" ", "").removesuffix("]").partition("[")
    pairs = (each.partition("=") for each in listed.split(",") if each)
    return block, {name: value for name, _, value in pairs}


def join_state(block: str, properties: Mapping[str, str]) -> str:
    listed = ",".join(f"{name}={value}" for name, value in sorted(properties.items()))
    return f"{block}[{listed}]" if listed else block


@functools.lru_cache(maxsize=4096)
def whole_state(state: str) -> str:
    """The state with every property, sorted. Those that it leaves out take their defaults."""
    block, given = split_state(state)
    known = block_type(block) if block.startswith("minecraft:") else None  # a mod has defaults of its own
    return join_state(block, known.defaults | given if known else given)
