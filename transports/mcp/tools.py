"""Operations as MCP tools."""

import logging
from collections.abc import Callable, Collection

import msgspec
from mcp import types

from toolkit import Config, SetupError, ToolkitError
from toolkit._base.errors import did_you_mean
from toolkit._base.values import Json, Record

log = logging.getLogger("toolkit.mcp")

_READS = types.ToolAnnotations(read_only_hint=True)
_ADDS = types.ToolAnnotations(destructive_hint=False)
_DESTROYS = types.ToolAnnotations(destructive_hint=True)
_ANNOTATIONS = {"read": _READS, "store": _ADDS, "speak": _ADDS, "write": _ADDS, "destructive": _DESTROYS}
_CLOSED = ("additionalProperties", False)
_GUARDS = {"maxLength": 256, "maximum": 2**53}  # a bound from here up


class Tool(Record, frozen=True):
    """An entry of `Client.operations`."""

    name: str = msgspec.field(name="tool")
    operation: str = msgspec.field(name="name")
    description: str
    effect: str
    schema: Json
    owner_only_params: list[str]
    tool_arguments: Json = {}
    ticket: bool = True  # whether a webhook wakes the agent, which only the daemon can say
    listed: bool = True
    likely: bool = True  # to be offered, as far as can be told without the daemon

    @property
    def names(self) -> set[str]:
        """Those by which `include` and `exclude` know it."""
        return {name.lower() for name in (self.operation, self.name, self.name.removeprefix("mc_"))}

    def is_selected(self, config: Config) -> bool:
        is_included = not config.mcp.include or not self.names.isdisjoint(map(str.lower, config.mcp.include))
        return is_included and self.names.isdisjoint(map(str.lower, config.mcp.exclude))

    def for_model(self) -> types.Tool:
        """Every turn of an agent pays for the list, so rules that only stop nonsense are not shown."""
        hidden = {*self.owner_only_params, *self.tool_arguments}
        schema = {key: value for key, value in self.schema.items() if (key, value) != _CLOSED}
        schema["properties"] = {
            name: {key: value for key, value in rule.items() if key not in _GUARDS or value < _GUARDS[key]}
            for name, rule in self.schema["properties"].items()
            if name not in hidden
        }
        if required := [name for name in schema.pop("required", ()) if name not in hidden]:
            schema["required"] = required
        if self.ticket:
            schema["properties"].setdefault("ticket", {"type": "string"})
        return types.Tool(
            name=self.name,
            description=" ".join(self.description.split()),
            input_schema=schema,
            annotations=_ANNOTATIONS[self.effect],
        )

    def refuse_owner_params(self, given: Collection[str]) -> None:
        """Even from the owner's token. An alias could hide one, so such a tool takes only what it lists."""
        if not self.owner_only_params:
            return
        listed = [name for name in self.schema["properties"] if name not in self.owner_only_params]
        for name in given:
            if name in self.owner_only_params:
                raise ToolkitError(
                    "forbidden", f"Only the owner may give {name}, and not over MCP. Leave it out."
                )
            if name not in listed:
                hint = did_you_mean(name, listed)
                raise ToolkitError("bad_request", f"{self.name} has no parameter {name[:80]!r}.{hint}")


def tools_of(entries: list[Json]) -> list[Tool]:
    return [msgspec.convert(entry, Tool) for entry in entries if entry["tool"]]


def check_selection(config: Config, installed: Callable[[], list[Json]], also: Collection[str] = ()) -> None:
    for option, names in (("include", config.mcp.include), ("exclude", config.mcp.exclude)):
        for name in names:
            known = set(also).union(*(tool.names for tool in tools_of(installed())))
            if name.lower() not in known:
                problem = f"{option}: there is no MCP tool {name!r}.{did_you_mean(name, known)}"
                if "__" not in name:
                    raise SetupError(problem)
                log.warning(problem)  # a plugin that is broken today must not stop the rest
