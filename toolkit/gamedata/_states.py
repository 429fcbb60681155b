"""Block states, and the properties that each of the game's blocks has."""

import functools
from collections.abc import Mapping
from importlib import resources
from types import MappingProxyType

from attrs import field, frozen

AIR = "minecraft:air"
UNKNOWN = "unknown"  # stands for the state of a block whose chunk is missing, unfinished or unreadable

# A listed block of each family. The family is every block whose name ends in the same words.
_FAMILIES = """oak_wall_hanging_sign oak_hanging_sign oak_wall_sign oak_sign oak_door oak_trapdoor oak_fence
    oak_fence_gate oak_stairs oak_slab oak_button oak_pressure_plate oak_shelf oak_leaves oak_log oak_wood
    oak_planks oak_sapling warped_hyphae brick_wall glass_pane iron_bars iron_chain red_bed red_carpet
    red_candle red_wall_banner red_banner copper_chest copper_bulb copper_grate
    """.split()  # noqa: SIM905
# Mods keep to the game's properties in these. In the other families too many go their own way.
_MODS_FAMILIES = ("oak_door", "oak_fence", "oak_fence_gate", "oak_leaves", "oak_log", "oak_planks")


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


@functools.lru_cache(maxsize=4096)
def block_type(block: str) -> BlockType | None:
    """For an id with its namespace. One that is not listed goes by its family, as `poplar_door` does."""
    if listed := block_types().get(block):
        return listed
    if block.startswith("minecraft:potted_"):
        return block_types()["minecraft:flower_pot"]
    families = _FAMILIES if block.startswith("minecraft:") else () if ":potted_" in block else _MODS_FAMILIES
    kin = (each for each in families if block.endswith(each[each.index("_") :]))
    return next((block_types()[f"minecraft:{each}"] for each in kin), None)


def _with_namespace(name: str) -> str:
    return name if ":" in name or name == UNKNOWN else f"minecraft:{name}"


def _sorted(properties: Mapping[str, str]) -> MappingProxyType[str, str]:
    return MappingProxyType(dict(sorted(properties.items())))


@frozen(cache_hash=True)
class BlockState:
    """A block with some or all of its properties. Its `id` has a namespace, even if it was given none."""

    id: str = field(converter=_with_namespace)
    properties: MappingProxyType[str, str] = field(
        factory=dict[str, str], converter=_sorted, eq=lambda each: (*each.items(),)
    )

    @staticmethod
    @functools.lru_cache(4096)
    def parse(text: str) -> "BlockState":
        name, _, listed = text.replace(" ", "").removesuffix("]").partition("[")
        pairs = (each.partition("=") for each in listed.split(",") if each)
        return BlockState(name, {key: value for key, _, value in pairs})

    @functools.cached_property
    def text(self) -> str:
        """As worlds and commands have it."""
        listed = ",".join([key + "=" + value for key, value in self.properties.items()])
        return f"{self.id}[{listed}]" if listed else self.id

    @functools.cached_property
    def name(self) -> str:
        """The id without `minecraft:`. A mod's namespace stays."""
        return self.id.removeprefix("minecraft:")

    @property
    def type(self) -> BlockType | None:
        """None for a block of no family that we know."""
        return block_type(self.id)

    @property
    def choices(self) -> Mapping[str, tuple[str, ...]]:
        """The values that each property is known to take, the default first."""
        return self.type.properties if self.type else {}

    @property
    def is_listed(self) -> bool:
        """Any other block may be missing from a server, or unlike its family."""
        return self.id in block_types()

    @functools.cached_property
    def whole(self) -> "BlockState":
        """With the default of each property that is left out. A mod has defaults of its own."""
        known = self.type if self.id.startswith("minecraft:") else None
        return BlockState(self.id, known.defaults | self.properties) if known else self

    def replace(self, /, **properties: str) -> "BlockState":
        return _replaced(self, **properties)

    def without(self, *keys: str) -> "BlockState":
        return BlockState(self.id, {key: value for key, value in self.properties.items() if key not in keys})

    def __str__(self) -> str:
        return self.text


@functools.lru_cache(4096)  # a build sets the same few thousands of times
def _replaced(state: BlockState, /, **properties: str) -> BlockState:
    return BlockState(state.id, state.properties | properties)
