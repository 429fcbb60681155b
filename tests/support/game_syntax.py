"""The game's small languages: NBT, its paths and text. They share no code with the Toolkit, on purpose."""

import json
import re
from dataclasses import dataclass

NEW_NBT = (1, 21, 5)
WORD = r"[\w.+-]+"
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_NEW_ESCAPE = r"[bstnfr\\'\"]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[\w -]+\}"
_WHOLE = r"([-+]?(?:0|[1-9]\d*))([bsl]?)"
_DECIMAL = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?([fd]?)"
_CONTENTS = {"text", "translate", "score", "selector", "keybind", "nbt", "sprite", "player"}
COLOURS = (
    "black|dark_blue|dark_green|dark_aqua|dark_red|dark_purple|gold|gray|dark_gray|blue|green|aqua|red"
    "|light_purple|yellow|white"
)
_CLICK_FIELDS = {
    "run_command": "command",
    "suggest_command": "command",
    "open_url": "url",
    "change_page": "page",
    "copy_to_clipboard": "value",
    "show_dialog": "dialog",
    "custom": "id",
}


class RefusedError(Exception):
    pass


def require(holds, why):
    if not holds:
        raise RefusedError(why)


@dataclass
class Cursor:
    text: str
    version: tuple
    at: int = 0

    def sees(self, pattern):
        return re.compile(pattern, re.A | re.S).match(self.text, self.at)

    def take(self, pattern):
        found = self.sees(pattern)
        self.at = found.end() if found else self.at
        return found

    def expect(self, pattern, what=None):
        require(found := self.take(pattern), f"expected {what or repr(pattern)}")
        return found[0]

    def each(self, closer):
        """Stops at each entry of a list with commas, whose opening bracket has been read."""
        while not self.take(rf"\s*{closer}"):
            self.take(r"\s*")
            yield
            self.expect(rf"\s*(?:,|(?={closer}))", "a comma or a closing bracket")


def string(cursor, *, escapes=None):
    if not cursor.sees("[\"']"):
        return cursor.expect(WORD, "a word or a quoted string")
    quoted = cursor.expect(_QUOTED, "a closing quote")
    known = escapes or rf"\\|{quoted[0]}"
    require(re.fullmatch(rf"(?:[^\\]|\\(?:{known}))*", quoted[1:-1], re.S), "an escape that is not known")
    return re.sub(r"\\([\\'\"])", r"\1", quoted[1:-1])


def _nbt_string(cursor):
    return string(cursor, escapes=_NEW_ESCAPE if cursor.version >= NEW_NBT else None)


def nbt(cursor):
    """A dict, a list or a str. Any number is read as the name of its type, in bytes."""
    if cursor.sees(r"\{"):
        return compound(cursor)
    if opening := cursor.take(r"\[(?:([BIL]);)?"):
        items = [nbt(cursor) for _ in cursor.each(r"\]")]
        kinds = {item if isinstance(item, bytes) else type(item) for item in items}
        if opening[1]:
            wanted = {"B": b"b", "I": b"i", "L": b"l"}[opening[1]]
            require(kinds <= ({wanted, b"i"} if cursor.version >= NEW_NBT else {wanted}), "a mixed array")
        else:
            require(len(kinds) <= 1 or cursor.version >= NEW_NBT, "a list of mixed types")
        return items
    if cursor.sees("[\"']"):
        return _nbt_string(cursor)
    word = cursor.expect(WORD, "a value")
    if whole := re.fullmatch(_WHOLE, word.lower()):
        half = 1 << {"b": 7, "s": 15, "": 31, "l": 63}[whole[2]]
        if -half <= int(whole[1]) < half:
            return (whole[2] or "i").encode()
    elif decimal := re.fullmatch(_DECIMAL, word.lower()):
        return (decimal[1] or "d").encode()
    require(cursor.version < NEW_NBT or word[0] not in "0123456789.+-", "a number that is not valid")
    return b"b" if word.lower() in ("true", "false") else word


def compound(cursor):
    cursor.expect(r"\{", "a compound")
    entries = {}
    for _ in cursor.each(r"\}"):
        require(key := _nbt_string(cursor), "an empty key")
        cursor.expect(r"\s*:\s*", "a colon")
        entries[key] = nbt(cursor)
    return entries


def nbt_path(cursor):
    first = True
    while first or not cursor.sees(r" |\Z"):
        if cursor.sees(r"\{"):
            require(first, "a compound in the middle of a path")
            compound(cursor)
        elif cursor.take(r"\["):
            compound(cursor) if cursor.sees(r"\{") else cursor.take(r"-?\d+")
            cursor.expect(r"\]", "the end of an index")
        else:
            string(cursor) if cursor.sees("[\"']") else cursor.expect(r"""[^ "'\[\].{}]+""", "a path")
            if cursor.sees(r"\{"):
                compound(cursor)
        first = False
        cursor.expect(r"\.|(?=[ \[{]|\Z)", "a dot")


def json_or_nbt(cursor):
    if cursor.version >= NEW_NBT:
        return nbt(cursor)
    try:
        value, cursor.at = json.JSONDecoder().raw_decode(cursor.text, cursor.at)
    except ValueError as error:
        raise RefusedError(f"text that is not JSON ({error})") from None
    return value


def component(cursor):
    _check_text(json_or_nbt(cursor), cursor.version)


def _check_text(value, version):
    """The game ignores the other era's spelling of an event, so that is no refusal."""
    if isinstance(value, list):
        require(value, "an empty list of text")
        for item in value:
            _check_text(item, version)
    elif not isinstance(value, str):
        require(isinstance(value, dict) and _CONTENTS & set(value), "text with no content")
        require(isinstance(value.get("text", ""), str), "`text` that is no string")
        require(re.fullmatch(f"{COLOURS}|#[0-9a-fA-F]{{6}}", str(value.get("color", "red"))), "a bad colour")
        _check_text(value.get("extra", ""), version)
        if click := value.get("click_event" if version >= NEW_NBT else "clickEvent"):
            require(click.get("action") in _CLICK_FIELDS, "a click that is not known")
            field = _CLICK_FIELDS[click["action"]] if version >= NEW_NBT else "value"
            require(field in click, f"a click without `{field}`")
            if field == "command":
                require(not re.search(r"[§\x00-\x1f\x7f]", click[field]), "a character that chat refuses")
