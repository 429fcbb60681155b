"""Block states in commands."""

import re
from collections.abc import Iterable

from toolkit._base.errors import ToolkitError
from toolkit._base.printable import clipped
from toolkit.gamedata import Position

LONGEST_COMMAND = 30_000  # in bytes, where the link sets no limit

_PLAIN = re.compile(r"[a-z0-9_.-]+:[a-z0-9_./-]+(\[[a-z0-9_=,]{1,500}\])?")


def is_plain(state: str) -> bool:
    """Text from a file must never become more of a command."""
    return bool(_PLAIN.fullmatch(state))


def checked_state(state: str) -> str:
    if not is_plain(state):
        raise ToolkitError("bad_request", f"{clipped(state, 80)!r} is not a block state.")
    return state.removeprefix("minecraft:")


def block_tests(dimension: str, blocks: Iterable[tuple[Position, str]], most_bytes: int) -> list[str]:
    """Few commands, which all pass if the game has these blocks."""
    commands: list[str] = []
    for (x, y, z), state in blocks:
        test = f" if block {x} {y} {z} {checked_state(state)}"
        if not commands or len(commands[-1]) + len(test) > most_bytes:
            commands.append(f"execute in {dimension}")
        commands[-1] += test
    return commands
