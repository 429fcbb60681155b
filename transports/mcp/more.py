"""`mc_more`, one tool in place of those that players' requests seldom need. Each turn pays for the list."""

import contextlib

import msgspec

from toolkit import Effect, ToolkitError
from toolkit._base.values import Json

from .tools import Tool

NAME = "mc_more"
_NOT_FOR_PLAYERS = frozenset(
    f"mc_{name}"
    for name in """status capabilities whoami events save mark wait export propose_tool
        fork snapshot snapshots restore order verify""".split()  # noqa: SIM905
)


def split(tools: list[Tool]) -> tuple[list[Tool], list[Tool]]:
    """Those to list, and those to fold."""
    folded = [tool for tool in tools if tool.woken and not tool.chosen and tool.name in _NOT_FOR_PLAYERS]
    return [tool for tool in tools if tool not in folded], folded


def tool_for(folded: list[Tool]) -> list[Tool]:
    if not folded:
        return []
    description = f"Call one of: {_names(folded)}. Give no tool to learn their arguments."
    effect = max(Effect[tool.effect.upper()] for tool in folded)
    schema = {"type": "object", "properties": {"tool": {"type": "string"}, "arguments": {"type": "object"}}}
    return [Tool(NAME, NAME, description, str(effect), schema, [], ticket=folded[0].ticket)]


def described(folded: list[Tool]) -> Json:
    shown = (tool.for_model() for tool in folded)
    return {
        tool.name.removeprefix("mc_"): {"description": tool.description, "arguments": tool.input_schema}
        for tool in shown
    }


def unfolded(given: Json, folded: list[Tool]) -> tuple[str, Json]:
    """The tool that is meant, and its arguments. It reaches no listed tool, which a harness may forbid."""
    name = "mc_" + str(given.pop("tool")).strip().lower().removeprefix("mc_")
    if all(tool.name != name for tool in folded):
        raise ToolkitError("bad_request", f"{NAME}: tool must be one of: {_names(folded)}.")
    arguments = given.pop("arguments", None) or {}
    if isinstance(arguments, str):
        with contextlib.suppress(ValueError, RecursionError):
            arguments = msgspec.json.decode(arguments) or {}
    if not isinstance(arguments, dict):
        raise ToolkitError("bad_request", f"{NAME}: arguments must be an object.")
    return name, given | arguments  # a ticket, and whatever else a model has put beside them


def _names(tools: list[Tool]) -> str:
    return ", ".join(tool.name.removeprefix("mc_") for tool in tools)
