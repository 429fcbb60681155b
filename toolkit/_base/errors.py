"""Errors, and the words in them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

RETRYABLE = frozenset({"not_connected", "timeout", "busy"})


class ToolkitError(Exception):
    """A failed call: `code` is for programs, the message says what to do next."""

    def __init__(self, code: str, message: str, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.details = dict(details or {})

    def __str__(self) -> str:
        return self.message

    @property
    def retryable(self) -> bool:
        """Nothing was changed, and the same call may work later."""
        return self.code in RETRYABLE


class SetupError(ToolkitError):
    """Settings, state or a port keep the Toolkit from starting."""

    def __init__(self, message: str) -> None:
        super().__init__("bad_request", message)


def error_to_json(error: ToolkitError) -> dict[str, Any]:
    body = {"ok": False, "error": error.message, "code": error.code, "retryable": error.retryable}
    return body | {"details": error.details} if error.details else body


def error_from_json(body: Mapping[str, Any]) -> ToolkitError:
    return ToolkitError(body.get("code", "internal"), str(body.get("error")), body.get("details"))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word, with its leading space; or nothing."""
    import difflib

    nearest = difflib.get_close_matches(word := word[:80].lower(), list(known), cutoff=0.5)
    swapped = {word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)}
    nearest.sort(key=lambda each: each not in swapped)  # that is the likeliest slip
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def explained(error: BaseException) -> str:
    """Ours say it all in their message; any other needs its type beside it."""
    return str(error) if isinstance(error, ToolkitError) else f"{type(error).__name__}: {error}"


def first_cause(error: BaseException) -> BaseException:
    """The exception inside the groups that nurseries wrapped round it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


@contextmanager
def ungrouped() -> Iterator[None]:
    """Round a nursery: a lone exception leaves it as itself, not in a group."""
    try:
        yield
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        lone = group.exceptions[0]
    else:
        return
    raise lone


def printable(text: str) -> str:
    """Spell out line breaks, terminal escapes and direction overrides, so that text stays text.

    The escapes are JSON's, so a line of JSON keeps its meaning.
    """
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else _escaped(character) for character in text)


def _escaped(character: str) -> str:
    units = character.encode("utf-16-be", "surrogatepass").hex()
    return "".join(f"\\u{units[start : start + 4]}" for start in range(0, len(units), 4))


def clipped(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."
