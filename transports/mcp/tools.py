"""Operations as MCP tools, and their results: compact JSON, sent once, and never more than a model takes."""

import logging
import re
from collections.abc import Callable, Collection
from typing import Any

import msgspec
from mcp import types
from msgspec.json import encode

from toolkit import Config, SetupError, ToolkitError
from toolkit._base.errors import did_you_mean, error_to_json
from toolkit._base.values import Json, Record

log = logging.getLogger("toolkit.mcp")

_READS = types.ToolAnnotations(read_only_hint=True)
_ADDS = types.ToolAnnotations(destructive_hint=False)
_DESTROYS = types.ToolAnnotations(destructive_hint=True)
_ANNOTATIONS = {"read": _READS, "store": _ADDS, "speak": _ADDS, "write": _ADDS, "destructive": _DESTROYS}
_Needless = dict[str, Callable[[Any], bool]]
_NEEDLESS: _Needless = {
    "additionalProperties": lambda allowed: allowed is False,
    "maxLength": lambda most: most >= 256,
}
# In our own tools we know that these only stop nonsense, and that such a default means "none".
_NEEDLESS_IN_OURS = _NEEDLESS | {
    "default": lambda value: value in (False, "", "0", []),
    "maxItems": lambda most: most >= 256,
    "maxLength": lambda most: most >= 40,
    "maximum": lambda most: most >= 500,
    "minItems": lambda least: least <= 1,
    "minLength": lambda least: least <= 1,
    "minimum": lambda least: least in (0, 1) or least <= -1000,
}
# Hermes passes 60,000 characters whole, counted after it has escaped ours as a JSON string.
MAX_BYTES = 30_000
_NOTE_BYTES = 2_000
_SMALLEST_SHARE = 200
_MAX_PARTS_NAMED = 5
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}")

# Hermes shuts a server out after three errors in a row, so a refusal is an ordinary result.
_FAULTS = frozenset({"bad_request", "unknown_method", "too_large", "internal"})

_HOW_TO_NARROW = (
    "This result was too long to show whole. Do not repeat a change to see the rest. "
    "To read more, ask for less at a time: a lower limit, a smaller radius, a filter or a shorter batch."
)
_HOW_TO_GO_ON = "This page was too long to show whole. Pass `next` as `since` for the events that follow."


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
    woken: bool = False  # players give the agent orders
    chosen: bool = False  # the owner has named each of the agent's tools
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
        schema = _plain(self.schema, _NEEDLESS if "__" in self.name else _NEEDLESS_IN_OURS)
        schema["properties"] = {
            name: rule for name, rule in schema["properties"].items() if name not in hidden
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


def _plain(rule: Json, needless: _Needless) -> Json:
    kept = {key: value for key, value in rule.items() if not (key in needless and needless[key](value))}
    for key in ("items", "additionalProperties"):
        if isinstance(kept.get(key), dict):
            kept[key] = _plain(kept[key], needless)
    if "properties" in kept:
        kept["properties"] = {name: _plain(each, needless) for name, each in kept["properties"].items()}
    return kept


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


def success(value: object) -> types.CallToolResult:
    return _as_result(value, is_error=False)


def failure(error: ToolkitError) -> types.CallToolResult:
    # The question is for a person. A model that saw it might put it to the player instead.
    details = {name: value for name, value in error.details.items() if name != "question"}
    body = error_to_json(ToolkitError(error.code, error.message, details))
    return _as_result(body, is_error=error.code in _FAULTS)


def _as_result(value: object, *, is_error: bool) -> types.CallToolResult:
    text, images = encode(value), list[types.ImageContent]()
    if b'"mediaType":"image/' in text:
        text = encode(value := _without_images(value, images))
    if len(text) > MAX_BYTES:
        text = encode(cut(value))
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text.decode()), *images], is_error=is_error
    )


def _without_images(value: Any, images: list[types.ImageContent]) -> Any:
    """Moves each image to `images`, and leaves its number there in its place."""
    if isinstance(value, list | tuple):
        return [_without_images(item, images) for item in value]
    if not isinstance(value, dict):
        return value
    is_image = value.keys() == {"mediaType", "data"} and value["mediaType"] in _IMAGE_TYPES
    if not (is_image and _BASE64.fullmatch(str(value["data"]))):
        return {name: _without_images(item, images) for name, item in value.items()}
    images.append(types.ImageContent(type="image", mime_type=value["mediaType"], data=str(value["data"])))
    return {"mediaType": value["mediaType"], "attachment": len(images)}


def cut(value: Any) -> Json:
    """Small fields stay whole; long lists and texts lose their ends, and `resultCut` says which."""
    whole = value if isinstance(value, dict) else {"result": value}
    parts: dict[str, str] = {}
    kept: Json = _fit(whole, MAX_BYTES - _NOTE_BYTES, "", parts)
    note = _HOW_TO_NARROW
    if "events" in parts and isinstance(kept["events"], list) and isinstance(whole.get("next"), int):
        last_shown = whole["events"][len(kept["events"]) - 1]
        if isinstance(last_shown, dict) and "seq" in last_shown:
            kept["next"], note = last_shown["seq"], _HOW_TO_GO_ON
    named = {path[:40]: shown for path, shown in list(parts.items())[:_MAX_PARTS_NAMED]}
    return {"resultCut": {"shown": named, "note": note}} | kept


def _fit(value: Any, room: int, path: str, parts: dict[str, str]) -> Any:
    if _size(value) <= room:
        return value
    if room >= _SMALLEST_SHARE // 2:
        if isinstance(value, str):
            return _fit_text(value, room, path, parts)
        if isinstance(value, list | tuple):
            return _fit_list(list(value), room, path, parts)
        if isinstance(value, dict):
            return _fit_object(value, room, path, parts)
    parts[path] = "nothing"
    return None


def _fit_text(text: str, room: int, path: str, parts: dict[str, str]) -> str:
    kept = text[:room]
    while (size := _size(kept + "...")) > room:
        kept = kept[: len(kept) * room // size]
    parts[path] = f"{len(kept)} of {len(text)} characters"
    return kept + "..."


def _fit_list(items: list[Any], room: int, path: str, parts: dict[str, str]) -> list[Any]:
    count, used = 0, 1
    while (used := used + _size(items[count]) + 1) <= room:
        count += 1
    if (shown := max(count, 1)) < len(items):
        parts[path] = f"{shown} of {len(items)} items"
    return items[:count] or [_fit(items[0], room - 2, f"{path}[0]", parts)]


def _fit_object(fields: Json, room: int, path: str, parts: dict[str, str]) -> Json:
    """Each field gets an even share of what the smaller ones left."""
    sizes = {name: _size(value) for name, value in fields.items()}
    names: list[str] = []
    room, least = room - 2, 0
    for name in sorted(fields, key=lambda name: sizes[name] + _size(name)):
        label, share = _size(name) + 2, min(sizes[name], _SMALLEST_SHARE)
        if least + share + label > room:
            parts[path or "."] = f"{len(names)} of {len(fields)} fields"
            break
        names.append(name)
        room, least = room - label, least + share
    kept = {}
    for index, name in enumerate(sorted(names, key=sizes.__getitem__)):
        share = room // (len(names) - index)
        kept[name] = _fit(fields[name], share, f"{path}.{name}" if path else name, parts)
        room -= _size(kept[name])
    return {name: kept[name] for name in fields if name in kept}


def _size(value: object) -> int:
    return len(encode(value))
