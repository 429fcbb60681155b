"""Block states as a model writes them: checked, turned, filled in, and tried on the server.

That try is for blocks that we cannot vouch for, and changes nothing.
"""

import functools
import re
from collections.abc import Iterable, Mapping

from toolkit import Call, ToolkitError
from toolkit._base.errors import clipped, did_you_mean
from toolkit._minecraft.blocks import is_plain
from toolkit.gamedata import SIDES, BlockState, block_types, versions
from toolkit.worlds import Difference

_STATE = re.compile(r"([a-z0-9_.-]+:)?[a-z0-9_./-]+(\[(\w+=\w+,?)*\])?", re.A)
_RENAMED = frozenset({"grass", "grass_path", "chain"})  # which an older game still has
_POINTS = frozenset({"facing", "axis", "rotation", "hinge", "orientation"})
_RAILS = {
    frozenset(shape.split("_")): shape
    for shape in ["north_south", "east_west", "north_east", "north_west", "south_east", "south_west"]
}
_HANDS = {"left": "right", "right": "left"}
_COMMAND_BYTES = 1300
_UNKNOWN = "Unknown block type '(?:minecraft:)?([^']*)'"


def parsed(text: str, version: int) -> str:
    """A state with its namespace. It may still leave out properties that its neighbours decide."""
    tidy = re.sub(r"\s*([][,=])\s*", r"\1", text.strip().lower()).replace('"', "").replace(" ", "_")
    if not _STATE.fullmatch(tidy):
        hint = " A block takes no data here, but a sign takes `text`." if "{" in text else ""
        raise ToolkitError(
            "bad_request", f"{clipped(text, 80)!r} is not a block such as oak_stairs[facing=east].{hint}"
        )
    block = BlockState.parse(tidy)
    name, choices = block.name, block.choices
    may_exist = ":" in name or version >= versions.LISTED.stop
    if not (block.is_listed or may_exist or (name in _RENAMED and version < versions.LISTED.start)):
        raise unknown_block(name)
    for key, value in block.properties.items() if block.is_listed else ():
        if key not in choices:
            if version >= versions.V26_4_SNAPSHOT and not did_you_mean(key, choices):
                continue
            known = f" It has {', '.join(choices)}." if choices else " It has none."
            raise ToolkitError(
                "bad_request", f"{name} has no property {key!r}.{did_you_mean(key, choices)}{known}"
            )
        if value not in choices[key]:
            listed = f"{did_you_mean(value, choices[key])} It takes {', '.join(choices[key])}."
            raise ToolkitError("bad_request", f"{key} of {name} cannot be {value!r}.{listed}")
    usual = {
        key: values[0]
        for key, values in choices.items()
        if key in _POINTS or (key == "shape" and "rail" in name)
    }
    usual |= {"persistent": "true"} if "persistent" in choices else {}  # or leaves decay
    return block.replace(**usual | block.properties).text


def unknown_block(name: str) -> ToolkitError:
    others = (each.removeprefix("minecraft:") for each in block_types())
    hint = did_you_mean(name, (each for each in others if each != name))
    return ToolkitError("bad_request", f"This server has no block {clipped(name, 80)!r}.{hint}")


@functools.lru_cache(4096)
def brief(state: str) -> str:
    """Without its defaults, among which may be a property that an older game lacks."""
    block = BlockState.parse(state)
    defaults = block.type.defaults if block.type and block.is_listed else {}
    return block.without(*(key for key, _ in defaults.items() & block.properties.items())).text


def is_sure(state: str, version: int) -> bool:
    """Whether that version of the game is known to take it."""
    block = BlockState.parse(state)
    return block.is_listed and not strange_properties(block) and version >= versions.LISTED.start


def strange_properties(block: BlockState) -> list[str]:
    """Those that the game itself does not give such a block, or not with that value."""
    return [key for key, value in block.properties.items() if value not in block.choices.get(key, ())]


def turned_side(side: str, turns: int) -> str:
    names = list(SIDES)
    return names[(names.index(side) + turns) % 4]


@functools.lru_cache(4096)
def turned(state: str, turns: int) -> str:
    """By quarters, clockwise as seen from above."""
    words = {side: turned_side(side, turns) for side in SIDES} | ({"x": "z", "z": "x"} if turns % 2 else {})
    return _reworded(state, words, 1, 4 * turns)


@functools.lru_cache(4096)
def mirrored(state: str, axis: str) -> str:
    one, other = ("east", "west") if axis == "x" else ("north", "south")
    return _reworded(state, {one: other, other: one} | _HANDS, -1, 0 if axis == "x" else 8)


def _reworded(state: str, words: Mapping[str, str], sign: int, sixteenths: int) -> str:
    block, properties = BlockState.parse(state), {}
    for key, value in block.properties.items():
        parts = [words.get(part, part) for part in value.split("_")]
        if key == "rotation" and value.isdigit():
            parts = [str((sign * int(value) + sixteenths) % 16)]
        is_rail = key == "shape" and frozenset(parts) in _RAILS
        properties[words.get(key, key) if key in SIDES else key] = (
            _RAILS[frozenset(parts)] if is_rail else "_".join(parts)
        )
    return BlockState(block.id, properties).text


async def try_states(call: Call, difference: Difference, version: int) -> None:
    for said in (await refusals(call, {new.state for _, new in difference.swaps.values()}, version)).values():
        if unknown := re.search(_UNKNOWN, said):
            raise unknown_block(unknown[1])
        raise ToolkitError(
            "bad_request", f"This server does not take one of the blocks: {clipped(said, 200)}"
        )


async def refusals(call: Call, states: Iterable[str], version: int) -> dict[str, str]:
    """The states that it does not take, each with its answer."""
    groups: list[list[str]] = []
    for state in sorted(set(states)):
        if is_plain(state) and not is_sure(state, version):  # the core refuses what is not plain
            if not groups or len(_test([*groups[-1], state])) > _COMMAND_BYTES:
                groups.append([])
            groups[-1].append(state)
    # The whole command is parsed before any test runs, and its answer names only the first fault.
    doubtful = [[state] for group, _ in await _refused(call, groups) for state in group]
    return {state: said for (state,), said in await _refused(call, doubtful)}


async def _refused(call: Call, groups: list[list[str]]) -> list[tuple[list[str], str]]:
    answers = (
        " ".join(each.output) for each in await call.unscoped_game.batch(list(map(_test, groups))).run()
    )
    return [
        each for each in zip(groups, answers, strict=True) if re.search(rf"{_UNKNOWN}|<--\[HERE]", each[1])
    ]


def _test(states: list[str]) -> str:
    return "execute" + "".join(f" if block 0 0 0 {state.removeprefix('minecraft:')}" for state in states)
