"""The properties that each of the game's blocks has, and their defaults."""

import functools
from collections.abc import Mapping
from importlib import resources

from attrs import frozen


@frozen
class BlockType:
    is_solid: bool
    properties: Mapping[str, tuple[str, ...]]
    """The values that each property takes, the default first."""

    @property
    def defaults(self) -> dict[str, str]:
        return {name: values[0] for name, values in self.properties.items()}


@functools.cache
def block_types() -> Mapping[str, BlockType]:
    """By id, with the namespace. A mod's blocks are missing, and so are any that are newer than 26.1."""
    types: dict[str, BlockType] = {}
    current = BlockType(True, {})
    for line in resources.files(__package__).joinpath("block_states.txt").read_text("utf-8").splitlines():
        if line.startswith(" "):
            types |= {f"minecraft:{name}": current for name in line.split()}
        elif not line.startswith("#"):
            body, *listed = line.split()
            pairs = (each.split("=") for each in listed)
            current = BlockType(body == "solid", {name: tuple(values.split("|")) for name, values in pairs})
    return types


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
    known = block_types().get(block)
    return join_state(block, known.defaults | given if known else given)
