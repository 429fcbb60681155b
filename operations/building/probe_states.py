"""Asks the server whether it has blocks that we cannot vouch for, with a test that changes nothing."""

import re
from collections.abc import Iterable

from toolkit import Call, ToolkitError
from toolkit._base.errors import clipped
from toolkit._minecraft.blocks import is_plain
from toolkit.worlds import Difference

from .states import is_sure, unknown_block

_COMMAND_BYTES = 1300
_UNKNOWN = "Unknown block type '(?:minecraft:)?([^']*)'"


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
