"""SNBT, the text form of the game's data, as written before and after 1.21.5."""

import math
import re
import struct
import unicodedata
import uuid
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Literal

# `toolkit.formats.snbt` promises these names.
__all__ = ["FOLD", "SnbtError", "dumps", "is_folded", "loads", "plain", "uuid_from_ints"]

MAX_DEPTH = 128  # the game prints 64 levels at most
FOLD = "<...>"  # stands where the game left data out


class SnbtError(ValueError):
    """Text that is not SNBT, or a value that SNBT cannot hold."""


class Byte(int):
    """`1b`"""


class Short(int):
    """`1s`"""


class Long(int):
    """`1L`"""


class Float(float):
    """`1.0f`; a plain float is a double."""


class _List(list[Any]):
    folded = False


class ByteArray(_List):
    """`[B; 1b]`"""


class IntArray(_List):
    """`[I; 1]`"""


class LongArray(_List):
    """`[L; 1L]`"""


class _FoldedCompound(dict[str, Any]):
    folded = True


_INTEGERS: dict[str, tuple[type[int], int]] = {
    "b": (Byte, 8),
    "s": (Short, 16),
    "": (int, 32),
    "L": (Long, 64),
}
_ARRAYS = {"B": (ByteArray, "b"), "I": (IntArray, ""), "L": (LongArray, "L")}
_UNESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "s": " ", "\\": "\\", '"': '"', "'": "'"}
_ESCAPED = {code: f"\\x{code:02X}" for code in range(32)} | {
    ord(_UNESCAPED[letter]): f"\\{letter}" for letter in "bfnrt\\"
}

_SPACE = re.compile(r"\s*")
_BARE = re.compile(r"[A-Za-z0-9._+-]+")
_ARRAY = re.compile(r"\[\s*+([BIL])\s*+;")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^{}\\]{1,128}\}|.)", re.S)
_INTEGER = re.compile(r"([-+]?)(0x[\da-f_]{1,40}+|0b[01_]{1,130}+|\d[\d_]{0,40}+)(?:([su]?)([bsil]))?", re.I)
_DECIMAL = re.compile(r"([-+]?(?:\d[\d_]*+\.?+[\d_]*+|\.\d[\d_]*+)(?:e[-+]?\d[\d_]*+)?)([fd]?)", re.I)
_NON_FINITE = re.compile(r"(NaN|-?Infinity)([fdFD])")
QUOTED = re.compile(r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'""", re.S)


def loads(text: str) -> Any:
    """The one value that `text` holds."""
    value, end = read(text)
    if text[end:].strip():
        raise _expected("the end of the text", text, end)
    return value


def read(text: str, start: int = 0) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends."""
    return _read(text, start, 0)


def dumps(value: Any, style: Literal["printed", "quoted"] = "printed") -> str:
    """One line: as `data get` prints it, or as the mod does, with quoted keys and no padding."""
    return _write(value, " " if style == "printed" else "", 0)


def plain(value: Any) -> Any:
    """The same data as plain JSON values. JSON has no NaN or infinity, so those become None."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return int(value) if isinstance(value, Byte | Short | Long) else value


def is_folded(value: Any) -> bool:
    """Whether the game left anything out of this value, at any depth."""
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return getattr(value, "folded", False) or any(map(is_folded, items))


def uuid_from_ints(ints: Iterable[int]) -> str:
    try:
        return str(uuid.UUID(bytes=struct.pack(">4i", *ints)))
    except (struct.error, TypeError):
        raise SnbtError("A UUID is four 32-bit integers.") from None


def uuid_to_ints(text: str | uuid.UUID) -> IntArray:
    try:
        return IntArray(struct.unpack(">4i", uuid.UUID(str(text)).bytes))
    except ValueError:
        raise SnbtError(f"{str(text)[:60]!r} is not a UUID.") from None


def unescape(text: str, *, strict: bool = True) -> str:
    """Decode one layer of backslash escapes. Unless strict, a bad escape loses its backslash."""

    def decode(match: re.Match[str]) -> str:
        code = match[1]
        try:
            if len(code) == 1:
                return _UNESCAPED[code]
            return unicodedata.lookup(code[2:-1].strip()) if code[0] == "N" else chr(int(code[1:], 16))
        except (KeyError, ValueError, OverflowError):
            if strict:
                raise SnbtError(f"{match[0]!r} is not an escape that SNBT knows.") from None
            return code

    return join_surrogates(_ESCAPE.sub(decode, text)) if "\\" in text else text


def join_surrogates(text: str) -> str:
    """Java spells a character past U+FFFF as two escapes; make each such pair one character."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def _expected(what: str, text: str, at: int) -> SnbtError:
    found = repr(text[at : at + 20]) if at < len(text) else "the end of the text"
    return SnbtError(f"Expected {what} at position {at} of the SNBT, but found {found}.")


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise SnbtError(f"The data is nested more than {MAX_DEPTH} levels deep.")


def _skip(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at


def _past(mark: str, text: str, at: int) -> int:
    at = _skip(text, at)
    if not text.startswith(mark, at):
        raise _expected(repr(mark), text, at)
    return at + 1


def _read(text: str, at: int, depth: int) -> tuple[Any, int]:
    _check_depth(depth)
    at = _skip(text, at)
    if text.startswith(FOLD, at):
        return _FoldedCompound(), at + len(FOLD)
    if text.startswith("{", at):
        pairs, end = _read_entries(text, at + 1, "}", depth)
        return (_FoldedCompound if pairs.folded else dict)(pairs), end
    if header := _ARRAY.match(text, at):
        items, end = _read_entries(text, header.end(), "]", depth)
        kind, suffix = _ARRAYS[header[1]]
        array = kind(_INTEGERS[suffix][0](_fitted(item, suffix)) for item in items)
        array.folded = items.folded
        return array, end
    if text.startswith("[", at):
        items, end = _read_entries(text, at + 1, "]", depth)
        return items if items.folded else list(items), end
    word, end = _read_string(text, at, "a value")
    if text[at] in "\"'":
        return word, end
    if word in ("bool", "uuid") and text.startswith("(", end):
        argument, end = _read(text, end + 1, depth + 1)
        if word == "bool" and not isinstance(argument, int | float):
            raise _expected("a number in bool()", text, at)
        return Byte(argument != 0) if word == "bool" else uuid_to_ints(argument), _past(")", text, end)
    return _scalar(word), end


def _read_entries(text: str, at: int, closer: str, depth: int) -> tuple[_List, int]:
    """A list's items, or a compound's (key, value) pairs."""
    entries = _List()
    while not text.startswith(closer, at := _skip(text, at)):
        if text.startswith(FOLD, at):
            entries.folded, at = True, at + len(FOLD)
        elif closer == "]":
            value, at = _read(text, at, depth + 1)
            entries.append(value)
        else:
            key, at = _read_string(text, at, "a key")
            value, at = _read(text, _past(":", text, at), depth + 1)
            entries.append((key, value))
        if not text.startswith((closer, FOLD), at := _skip(text, at)):
            at = _past(",", text, at)
    return entries, at + 1


def _read_string(text: str, at: int, what: str) -> tuple[str, int]:
    if match := _BARE.match(text, at):
        return match[0], match.end()
    if match := QUOTED.match(text, at):
        return unescape(match[0][1:-1]), match.end()
    raise _expected(what, text, at)


def _scalar(word: str) -> Any:
    """What a bare word means. As in the game before 1.21.5, one that is no number is a string."""
    if match := _INTEGER.fullmatch(word):
        sign, digits, signedness, suffix = (part.lower() for part in match.groups(""))
        kind, bits = _INTEGERS[{"i": "", "l": "L"}.get(suffix, suffix)]
        base = {"0x": 16, "0b": 2}.get(digits[:2], 10)
        number = int(sign + "0" + digits[0 if base == 10 else 2 :].replace("_", ""), base)
        half = 1 << bits - 1
        if signedness == "u" or (base != 10 and not signedness and sign != "-"):
            return kind((number + half) % (2 * half) - half) if 0 <= number < 2 * half else word
        return kind(number) if -half <= number < half else word
    if match := _DECIMAL.fullmatch(word) or _NON_FINITE.fullmatch(word):
        return (Float if match[2] in ("f", "F") else float)(match[1].replace("_", ""))
    return {"true": Byte(1), "false": Byte(0)}.get(word.lower(), word)


def _fitted(number: Any, suffix: str) -> int:
    bits = _INTEGERS[suffix][1]
    if not isinstance(number, int) or not -(1 << bits - 1) <= number < 1 << bits - 1:
        raise SnbtError(f"Expected a whole number that fits in {bits} bits.")
    return int(number)


def _write(value: Any, pad: str, depth: int) -> str:
    _check_depth(depth)
    if isinstance(value, str):
        return _quote(value)
    if isinstance(value, float):
        return _write_decimal(value) + ("f" if isinstance(value, Float) else "d")
    if isinstance(value, int):
        default = "" if -(2**31) <= value < 2**31 else "L"
        suffix = {bool: "b", Byte: "b", Short: "s", Long: "L"}.get(type(value), default)
        return f"{_fitted(value, suffix)}{suffix}"
    fold = [FOLD] if getattr(value, "folded", False) else []
    if isinstance(value, Mapping):
        pairs = [f"{_write_key(key, pad)}:{pad}{_write(item, pad, depth + 1)}" for key, item in value.items()]
        return "{" + f",{pad}".join(pairs + fold) + "}"
    for letter, (kind, suffix) in _ARRAYS.items():
        if isinstance(value, kind):
            numbers = [f"{pad}{_fitted(item, suffix)}{suffix}" for item in value]
            return f"[{letter};{','.join(numbers + fold)}]"
    if isinstance(value, list | tuple):
        return "[" + f",{pad}".join([_write(item, pad, depth + 1) for item in value] + fold) + "]"
    raise SnbtError(f"SNBT cannot hold {'None' if value is None else 'a ' + type(value).__name__}.")


def _write_key(key: object, pad: str) -> str:
    if not isinstance(key, str):
        raise SnbtError(f"A key must be a string, not {type(key).__name__}.")
    if not pad:
        return _quote(key, '"')
    return key if _BARE.fullmatch(key) else _quote(key)


def _quote(text: str, mark: str = "") -> str:
    mark = mark or ("'" if '"' in text.partition("'")[0] else '"')
    return mark + text.translate(_ESCAPED).replace(mark, "\\" + mark) + mark


def _write_decimal(value: float) -> str:
    """As Java prints it: the fewest digits that tell the number, and an exponent outside 1e-3 to 1e7."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    value = _shortest_single(value) if isinstance(value, Float) else float(value)
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    number = Decimal(repr(value))
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    return f"{'-' * (value < 0)}{digits[0]}.{digits[1:] or 0}E{number.adjusted()}"


def _shortest_single(value: float) -> float:
    if abs(value) > 3.4028235e38:
        raise SnbtError(f"{float(value)} does not fit in a 32-bit float.")
    single = struct.pack("f", value)
    (value,) = struct.unpack("f", single)
    shorter = (float(f"{value:.{places}e}") for places in range(9))
    return next(
        (n for n in shorter if abs(n) <= 3.4028235e38 and struct.pack("f", n) == single), float(value)
    )
