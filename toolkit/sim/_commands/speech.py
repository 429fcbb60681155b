"""`say`, `me`, `msg`, `tellraw` and `dialog show`."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from .._entities import plain
from .reader import UNKNOWN, Action, Reader, Source
from .selectors import Selector, counted, selector, target

_CONTENTS = ("text", "translate", "selector", "score", "keybind", "nbt")


def _message(reader: Reader) -> Callable[[Source], str]:
    """Free text, in which selectors turn into names."""
    length = len(reader.text[reader.at :].encode("utf-16-le", "surrogatepass")) // 2
    if length > 256:
        raise reader.error(f"Chat message was too long ({length} > maximum 256 characters)")
    parts: list[str | Selector] = []
    while reader.more or not parts:
        parts.append(selector(reader) if reader.sees("@[aeprsn]") else reader.need(".[^@]*", ""))
    return lambda source: "".join(
        part if isinstance(part, str) else ", ".join(entity._display for entity in part.find(source))
        for part in parts
    )


def _broadcast(kind: str, form: str, reader: Reader) -> Action:
    message = _message(reader)

    def run(source: Source) -> None:
        text = message(source)
        line = form.format(source.name, text)
        source.world._tell(kind, source.entity, text, line)
        for player in source.world.players:
            source.world._show(player, line)

    return run


def msg(reader: Reader) -> Action:
    selected, message = target(reader, players=True), _message(reader)

    def run(source: Source) -> None:
        text = message(source)
        for player in selected.players(source):
            source.world._show(player, f"{source.name} whispers to you: {text}")
            source.say(f"You whisper to {player._display}: {text}")

    return run


def _is_component(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(map(_is_component, value))
    if isinstance(value, dict):
        return (
            any(key in value for key in _CONTENTS)
            and isinstance(value.get("text", ""), str)
            and _is_component(value.get("extra", ""))
        )
    return isinstance(value, str)


def _json(reader: Reader) -> Any:
    try:
        value, reader.at = json.JSONDecoder().raw_decode(reader.text, reader.at)
    except ValueError as error:
        raise reader.error(f"Invalid chat component: {error}") from None
    return value


def _buttons(component: Any, *, is_new: bool) -> list[tuple[str, str]]:
    """Each version reads its own spelling, and passes over the other."""
    if isinstance(component, list):
        return [button for part in component for button in _buttons(part, is_new=is_new)]
    if not isinstance(component, dict):
        return []
    event, field = ("click_event", "command") if is_new else ("clickEvent", "value")
    if isinstance(click := component.get(event), dict) and click.get("action") == "run_command":
        return [(plain(component), str(click.get(field)))]
    return _buttons(component.get("extra"), is_new=is_new)


def tellraw(reader: Reader) -> Action:
    selected = target(reader, players=True)
    start, component = reader.at, reader.nbt() if reader.world._since("1.21.5") else _json(reader)
    if not _is_component(component):
        raise reader.error("Invalid chat component: No matching codec found", start)
    reader.gap()

    def run(source: Source) -> None:
        for player in selected.players(source):
            if not player.geyser:
                player.buttons += _buttons(component, is_new=source.world._since("1.21.5"))
            source.world._tell("tellraw", player, line=plain(component))
            source.world._show(player, plain(component))

    return run


def dialog(reader: Reader) -> Action:
    if not reader.world._since("1.21.6"):
        raise reader.error(UNKNOWN, 0)
    reader.choice("show")
    selected, start = target(reader, players=True), reader.at
    form = reader.compound()
    try:
        text = form["body"]["contents"]
        buttons = [(plain(each["label"]), each["action"]["command"]) for each in form["actions"]]
    except (KeyError, TypeError):
        raise reader.error("Failed to parse structure: the simulator has no such dialog", start) from None

    def run(source: Source) -> None:
        for player in (players := selected.players(source)):
            player.buttons += buttons
            source.world._show(player, plain(text))
        source.report(f"Displayed dialog to {counted(players, 'players')}")

    return run


COMMANDS = {
    "say": partial(_broadcast, "say", "[{}] {}"),
    "me": partial(_broadcast, "me", "* {} {}"),
    "tellraw": tellraw,
    **dict.fromkeys(("msg", "tell", "w"), msg),
    "dialog": dialog,
}
