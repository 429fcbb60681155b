"""The safe ways to put a name, a selector, text or data into a command."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._minecraft import snbt
from toolkit._minecraft.signature import signed, signed_lines

CHAT_LENGTH = 256  # what a player can type in one message
NAME_LENGTH = 16

_LINE_BREAKER = re.compile("[\r\n\0\ud800-\udfff]")
_COLOUR_CODE = re.compile("§.?")
_BARE = r"[A-Za-z0-9._+-]+"
_ID = r"(?:[a-z0-9._-]+:)?[a-z0-9._/-]+"
_NUMBER = r"-?[0-9]{1,20}(?:\.[0-9]{1,40})?"
_RANGE = rf"{_NUMBER}(?:\.\.(?:{_NUMBER})?)?|\.\.{_NUMBER}"
_UUID = re.compile(r"(?:\+?[0-9a-f]+-){4}\+?[0-9a-f]+|[0-9a-f]{32}", re.I)  # Java takes 1-2-3-4-5 for one
_SNAPSHOT_NAME = re.compile(
    r"(?!\.)(?!(?:con|prn|aux|nul|com[1-9]|lpt[1-9])(?:\.|$))[\w.-]{1,64}(?<!\.)", re.A | re.I
)

_BASES = ("@a", "@e", "@n", "@p", "@r", "@s")
_FILTERS = {  # the form of a value, and an example
    **dict.fromkeys(("x", "y", "z", "dx", "dy", "dz"), (_NUMBER, "10.5")),
    **dict.fromkeys(("distance", "level", "x_rotation", "y_rotation"), (_RANGE, "'1..5'")),
    **dict.fromkeys(("tag", "team"), (f"!?(?:{_BARE})?", "'red' or '!red'")),
    "limit": ("[1-9][0-9]{0,8}", "1"),
    "sort": ("nearest|furthest|random|arbitrary", "'nearest'"),
    "gamemode": ("!?(?:survival|creative|adventure|spectator)", "'survival'"),
    "type": (f"!?#?{_ID}", "'cow' or '!player'"),
    "predicate": (f"!?{_ID}", "'pack:is_sneaking'"),
}
_TABLE_FILTERS = {  # the form of a key and of a value, and an example
    "scores": (_BARE, _RANGE, "{'deaths': '1..'}"),
    "advancements": (_ID, "true|false", "{'story/root': True}"),
}
_SWITCHES = ("bold", "italic", "underlined", "strikethrough", "obfuscated")
_STYLES = {
    "color": (
        "(?:dark_)?(?:blue|green|aqua|red|gray)|(?:dark|light)_purple|black|gold|yellow|white|#[0-9a-fA-F]{6}",
        "'gold' or '#ffaa00'",
    ),
    "font": (_ID, "'minecraft:uniform'"),
}
# The game never draws a section sign: it takes it and the next character for a formatting code.
_UNDRAWABLE = {ord("§"): "\N{TOP HALF SECTION SIGN}"} | dict.fromkeys(range(0xD800, 0xE000), "\ufffd")
_LEFT_RAW_BY_JSON = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


def check_line(text: str, what: str = "command") -> str:
    """`text`, provided that it reaches the game whole and as one line."""
    if found := _LINE_BREAKER.search(text):
        kind = {"\r": "a line break", "\n": "a line break", "\0": "a NUL"}.get(found[0], "a lone surrogate")
        raise _refusal(f"The {what} has {kind} at position {found.start()}. Remove it: it must be one line.")
    return text


def player_target(name_or_uuid: str) -> str:
    """An argument that means this one player, even one called `@a`.

    A UUID is refused: the game does not take one where only players may stand.
    """
    name = name_or_uuid
    if _UUID.fullmatch(name):
        raise _refusal(f"{_shown(name)} is a UUID, which many commands refuse. Pass the player's name.")
    if not 0 < len(name) <= NAME_LENGTH or not name.isprintable() or " " in name:
        raise _refusal(f"{_shown(name)} is not a player name: 1 to {NAME_LENGTH} characters, with no spaces.")
    return name if re.fullmatch(_BARE, name) else quoted(name)


def target_by_name(name: str) -> str:
    """Also for a name that `player_target` refuses, such as a Bedrock player's with a space in it.

    A UUID would not find a player who is on the death screen.
    """
    try:
        return player_target(name)
    except ToolkitError:
        return selector("@a", name=name, limit=1)


def selector(base: str, /, **filters: Any) -> str:
    """A target selector, such as `selector("@e", type="cow", distance="..5")`.

    A list repeats its filter. A leading `!` negates, except in `name`, which is always taken as it is.
    `scores`, `advancements` and `nbt` take dicts.
    """
    if base not in _BASES:
        raise _refusal(f"{_shown(base)} is not a selector. Use one of {', '.join(_BASES)}.")
    options = [
        f"{name}={_filter_value(name, value)}"
        for name, given in filters.items()
        # An empty list is refused with the other wrong values: leaving it out would select more.
        for value in (given if isinstance(given, list | tuple) and given else [given])
    ]
    return f"{base}[{','.join(options)}]" if options else base


def resource_id(text: str) -> str:
    """`text`, provided that it is an id such as `stone` or `minecraft:oak_log`, and nothing more."""
    return _checked("A resource id", text, _ID, "'minecraft:oak_log'")


def check_snapshot_name(name: str) -> str:
    """Before 0.8.0 the mod takes the name for a path, so its later rule is applied here to every version."""
    if not _SNAPSHOT_NAME.fullmatch(name):
        raise ToolkitError(
            "bad_request",
            f"{name[:80]!r} cannot name a snapshot. Use 1 to 64 letters, digits, dots, dashes and "
            "underscores, with no dot at either end, and no device name such as con or nul.",
        )
    return name


def to_snbt(value: Any) -> str:
    """JSON-like values as one line of SNBT. The game reads a line break in a string from 1.21.5 on."""
    try:
        text = snbt.dumps(value)
    except snbt.SnbtError as error:
        raise _refusal(str(error)) from None
    if snbt.is_folded(value):
        raise _refusal("The game left part of this data out. Read it again by a narrower path.")
    if _has_non_finite(value):
        raise _refusal("The game cannot read NaN or infinity. Use a finite number.")
    return check_line(text, "data")


def text_component(text: str, **style: str | bool) -> str:
    """`text` for `tellraw`, `title` and the like, in a form that is both JSON and SNBT.

    Styles are `color`, `font`, `bold`, `italic`, `underlined`, `strikethrough` and `obfuscated`.
    """
    for name, value in style.items():
        if name in _STYLES:
            style[name] = _checked(f"The style {name}", value, *_STYLES[name])
        elif name not in _SWITCHES:
            raise _refusal(f"{_shown(name)} is not a text style.{did_you_mean(name, [*_STYLES, *_SWITCHES])}")
        elif not isinstance(value, bool):
            raise _refusal(f"The style {name} must be True or False, not {_shown(value)}.")
    return _json({"text": _drawable(text), **style})


def tellraw_commands(
    text: str,
    *,
    uuid: str | None,
    name: str | None = None,
    max_bytes: int | None = None,
    signature: str | None = None,
) -> list[str]:
    """Commands that show `text` to one player, or to everyone, in chat-sized messages.

    Prefer `name`: a `uuid` misses a player who is on the death screen, and the game does not say so.
    Each command leaves room for `signature`, the agent's name that the Toolkit puts before its lines.
    """
    try:
        # `tellraw` itself refuses a UUID.
        head = "tellraw @a " if uuid is None else f"execute as {UUID(uuid)} run tellraw @s "
    except ValueError:
        raise _refusal(f"{_shown(uuid)} is not a UUID.") from None
    if name is not None:
        try:
            head = f"tellraw {player_target(name)} "
        except ToolkitError:  # as for a Bedrock player's name with a space in it
            head = f"tellraw {selector('@a', name=name)} "
    empty = head + text_component("")
    room = None if max_bytes is None else max_bytes - len(signed(empty, signature) if signature else empty)
    if room is not None and room < len(r"\u0000"):
        raise _refusal(f"A limit of {max_bytes} bytes leaves no room for text.")
    return [head + text_component(each) for each in _messages(_drawable(text), room, signature)] or [empty]


def plain_decimal(number: float) -> str:
    """Commands take no exponent."""
    return format(Decimal(repr(number)), "f")


def strip_colours(text: str) -> str:
    """`text` without its `§` formatting codes."""
    return _COLOUR_CODE.sub("", text)


def _refusal(message: str) -> ToolkitError:
    return ToolkitError("bad_request", message)


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def _checked(what: str, value: object, form: str, example: str) -> str:
    if isinstance(value, bool):
        text = str(value).lower()
    elif isinstance(value, int | float):
        text = plain_decimal(value)
    else:
        text = value if isinstance(value, str) else "\0"
    if not re.fullmatch(form, text):
        raise _refusal(f"{what} must look like {example}, not {_shown(value)}.")
    return text


def quoted(text: str) -> str:
    """A command's own string form, which has fewer escapes than SNBT's."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _filter_value(name: str, value: object) -> str:
    what = f"The filter {name}"
    if name in _FILTERS:
        return _checked(what, value, *_FILTERS[name])
    if name == "name":
        return quoted(check_line(_checked(what, value, "[^\0]+", "'Bessie'"), "name"))
    if name != "nbt" and name not in _TABLE_FILTERS:
        known = [*_FILTERS, *_TABLE_FILTERS, "name", "nbt"]
        raise _refusal(f"{_shown(name)} is not a selector filter.{did_you_mean(name, known)}")
    if not isinstance(value, Mapping):
        raise _refusal(f"{what} must be a dict, not {_shown(value)}.")
    if name == "nbt":
        return to_snbt(value)
    key_form, value_form, example = _TABLE_FILTERS[name]
    pairs = (
        f"{_checked(what, key, key_form, example)}={_checked(what, item, value_form, example)}"
        for key, item in value.items()
    )
    return "{" + ",".join(pairs) + "}"


def _has_non_finite(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_has_non_finite, value.values() if isinstance(value, Mapping) else value))
    return snbt.plain(value) is None


def _drawable(text: str) -> str:
    return snbt.join_surrogates(text).translate(_UNDRAWABLE)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).translate(_LEFT_RAW_BY_JSON)


def _messages(text: str, room: int | None, signature: str | None) -> Iterator[str]:
    """Pieces that add up to `text`, each as long as fits, cut after a line or a word where there is one."""

    def size(piece: str) -> int:
        return len(_json(signed_lines(piece, signature) if signature else piece).encode()) - len('""')

    text = text.replace("\r\n", "\n")  # the game would draw the CR
    start = 0
    while start < len(text):
        piece = text[start : start + CHAT_LENGTH]
        while room is not None and len(piece) > 1 and size(piece) > room:
            piece = piece[: len(piece) * room // size(piece) or 1]
        if start + len(piece) < len(text):
            line, word = piece.rfind("\n") + 1, piece.rfind(" ") + 1
            piece = piece[: line if line > len(piece) // 2 else max(line, word) or len(piece)]
        yield piece
        start += len(piece)


def decimals(values: Iterable[float]) -> str:
    """With a point and no exponent: the game moves a whole number to the block's centre."""
    return " ".join(plain_decimal(float(value)) for value in values)
