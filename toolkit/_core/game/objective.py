"""The scoreboard objective through which approvers answer. It is out of every agent's reach."""

import re

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._minecraft.hazards import mentions

OBJECTIVE = "toolkit_answer"
_RESETS_ALL = re.compile(r"scoreboard +players +reset +(?:@\w\[.*\]|\S+) *$", re.IGNORECASE)


def refuse_touching(command: str, *, is_in_use: bool) -> None:
    """A function can spell the name in pieces. What stops that is the code, which no agent has seen."""
    if mentions(command, OBJECTIVE):
        raise ToolkitError(
            "forbidden", f"Only approvers use the objective {OBJECTIVE}. No agent may name it."
        )
    if is_in_use and _RESETS_ALL.search(command):
        raise ToolkitError(
            "forbidden",
            "That would reset the objective through which approvers answer. Name the one to reset.",
        )


def tells_a_score(event: Json) -> bool:
    """The mod sends each command's output to all its clients."""
    return event.get("type") == "game" and OBJECTIVE in str(event.get("text"))
