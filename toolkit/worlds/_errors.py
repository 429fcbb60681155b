from collections.abc import Iterator
from contextlib import contextmanager

from toolkit._base.errors import ToolkitError, clipped

MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, OverflowError)


class WorldError(ToolkitError):
    """A world's file is missing, damaged, oversized, or in a format that is not understood."""

    def __init__(self, message: str) -> None:
        super().__init__("game_error", message)


@contextmanager
def expecting(what: str) -> Iterator[None]:
    """Round code that picks values out of a file, where any of them may be absent or of another type."""
    try:
        yield
    except MISSHAPEN as error:
        cause = clipped(f"{type(error).__name__}: {error}", 100)
        raise WorldError(f"It is not laid out as {what} should be ({cause}).") from None
