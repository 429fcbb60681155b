"""Operations as MCP tools."""

import logging
from collections.abc import Callable, Collection

from mcp import types

from toolkit import Config, SetupError, ToolkitError
from toolkit._base.errors import did_you_mean
from toolkit.helpers import Json

log = logging.getLogger("toolkit.mcp")

_READS = types.ToolAnnotations(read_only_hint=True)
_ADDS = types.ToolAnnotations(destructive_hint=False)
_DESTROYS = types.ToolAnnotations(destructive_hint=True)
_ANNOTATIONS = {"read": _READS, "speak": _ADDS, "write": _ADDS, "destructive": _DESTROYS}
_GUARDS = {"maxLength": 256, "maximum": 2**53}  # a bound from here up


def is_selected(entry: Json, config: Config) -> bool:
    """By `include` and `exclude`, which take an operation's name or its tool's."""
    names = _names_of(entry)
    is_included = not config.mcp.include or not names.isdisjoint(map(str.lower, config.mcp.include))
    return bool(names) and is_included and names.isdisjoint(map(str.lower, config.mcp.exclude))


def check_selection(config: Config, installed: Callable[[], list[Json]], also: Collection[str] = ()) -> None:
    for option, names in (("include", config.mcp.include), ("exclude", config.mcp.exclude)):
        for name in names:
            known = set(also).union(*map(_names_of, installed()))
            if name.lower() not in known:
                problem = f"{option}: there is no MCP tool {name!r}.{did_you_mean(name, known)}"
                if "__" not in name:
                    raise SetupError(problem)
                log.warning(problem)  # a plugin that is broken today must not stop the rest


def _names_of(entry: Json) -> set[str]:
    tool = entry["tool"]
    return {name.lower() for name in (entry["name"], tool, tool.removeprefix("mc_"))} if tool else set()


def as_tool(entry: Json) -> types.Tool:
    return types.Tool(
        name=entry["tool"],
        description=" ".join(entry["description"].split()),
        input_schema=_with_ticket(_without_guards(_public_schema(entry)), entry),
        annotations=_ANNOTATIONS[entry["effect"]],
    )


def _with_ticket(schema: Json, entry: Json) -> Json:
    """An entry does not say whether a webhook wakes the agent if the daemon was not there to ask."""
    if entry.get("ticket", True):
        schema["properties"].setdefault("ticket", {"type": "string"})
    return schema


def split_ticket(entry: Json, arguments: Json) -> tuple[Json, Json]:
    """The operation's arguments, and the option that carries a ticket. A parameter of that name is kept."""
    if "ticket" not in arguments or "ticket" in entry["schema"]["properties"]:
        return arguments, {}
    return {name: value for name, value in arguments.items() if name != "ticket"}, {
        "ticket": arguments["ticket"]
    }


def _public_schema(entry: Json) -> Json:
    schema, hidden = dict(entry["schema"]), entry["ownerOnlyParams"]
    schema["properties"] = {name: rule for name, rule in schema["properties"].items() if name not in hidden}
    if required := [name for name in schema.pop("required", ()) if name not in hidden]:
        schema["required"] = required
    return schema


def _without_guards(schema: Json) -> Json:
    """Every turn of an agent pays for the list. Rules that only stop nonsense are checked, but not shown."""

    def shown(rule: Json) -> Json:
        return {key: value for key, value in rule.items() if key not in _GUARDS or value < _GUARDS[key]}

    schema = {key: value for key, value in schema.items() if (key, value) != ("additionalProperties", False)}
    return schema | {"properties": {name: shown(rule) for name, rule in schema["properties"].items()}}


def refuse_owner_params(entry: Json, arguments: Json) -> None:
    """Even from the owner's token. An alias could hide one, so such a tool takes only what it lists."""
    if not entry["ownerOnlyParams"]:
        return
    listed = _public_schema(entry)["properties"]
    for name in arguments:
        if name in entry["ownerOnlyParams"]:
            raise ToolkitError(
                "forbidden", f"Only the owner may give {name}, and not over MCP. Leave it out."
            )
        if name not in listed:
            hint = did_you_mean(name, listed)
            raise ToolkitError("bad_request", f"{entry['tool']} has no parameter {name[:80]!r}.{hint}")
