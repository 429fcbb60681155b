"""A saved place by its name, for any operation that takes `at`."""

import unicodedata
from collections.abc import Iterable
from typing import Annotated

import msgspec

from toolkit import Call, Param, ToolkitError
from toolkit._base.values import Record
from toolkit.gamedata import Position

PlaceName = Annotated[str | None, Param(max_length=64)]


class Note(Record, frozen=True):
    """It is a place if it has `at`, where its player's feet were."""

    name: str
    text: str | None = None
    dimension: str | None = None
    at: Position | None = None


class Notebook(Record, frozen=True):
    uuid: str
    notes: list[Note]

    def get(self, name: str) -> Note | None:
        return next((note for note in self.notes if _plain(note.name) == _plain(name)), None)

    def place(self, name: str) -> tuple[str, Position]:
        if (note := self.get(name)) and note.dimension and note.at:
            return note.dimension, note.at
        raise missing("place", name, (each for each in self.notes if each.at))


async def notebook_of(call: Call, context_id: str | None = None, player: str | None = None) -> Notebook:
    """The speaker's. A call that serves no speaker names the player, or else means its own user."""
    return msgspec.convert(await call.invoke("notes", context_id=context_id, player=player), Notebook)


async def find_place(
    call: Call, name: str, context_id: str | None = None, player: str | None = None
) -> tuple[str, list[float]]:
    """Its dimension and `[x, y, z]`. Whether the call may see that land is checked as for any `at`."""
    dimension, at = (await notebook_of(call, context_id, player)).place(name)
    return dimension, list(at)


def missing(kind: str, name: str, others: Iterable[Note]) -> ToolkitError:
    names = ", ".join(repr(note.name) for note in others) or "none"
    return ToolkitError("bad_request", f"This player has saved no {kind} {name!r}. They have: {names}.")


def _plain(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
