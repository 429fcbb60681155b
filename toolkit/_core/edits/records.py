"""Edits in the journal. An edit, its undos and their undos are one family, which is kept or dropped whole."""

import enum
import zlib
from collections.abc import Iterable
from typing import Any

import msgspec
from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.printable import clipped
from toolkit._base.values import Json, decode, encode
from toolkit._core.edits.author import Author
from toolkit._core.storage.journal import Journal
from toolkit._settings.model import Retention
from toolkit.worlds import Block, Swap, nbt

Position = tuple[int, int, int]


class Fate(enum.IntEnum):
    """Of one swap. It is UNSURE from before its command is sent until the answer is stored."""

    NOT_SENT = 0
    UNSURE = 1
    DONE = 2
    MISSED = 3  # the block was no longer the one that we had read


@frozen
class Part:
    """Swaps in the order in which they are sent. Raw commands may swap one position many times."""

    dimension: str
    swaps: list[tuple[Position, Swap]]
    fates: bytearray

    def packed(self) -> bytes:
        numbers: dict[object, int] = {}
        palette: list[tuple[str, bytes | None]] = []
        cells: list[int] = []
        for position, swap in self.swaps:
            cells += position
            for block in swap:
                key = block.state if block.data is None else (block.state, id(block.data))
                if key not in numbers:
                    numbers[key] = len(palette)
                    palette.append((block.state, None if block.data is None else nbt.dumps(block.data)))
                cells.append(numbers[key])
        return zlib.compress(msgspec.msgpack.encode([self.dimension, palette, cells]), 3)

    @classmethod
    def unpacked(cls, swaps: bytes, fates: bytes) -> "Part":
        dimension, palette, cells = msgspec.msgpack.decode(zlib.decompress(swaps))
        blocks = [Block(state, data and nbt.loads(data)) for state, data in palette]
        rows = zip(*[iter(cells)] * 5, strict=True)
        listed = [((x, y, z), Swap(blocks[old], blocks[new])) for x, y, z, old, new in rows]
        return cls(dimension, listed, bytearray(zlib.decompress(fates)))


@frozen
class Edit:
    id: int
    family: int  # the id of its first edit
    is_undo: bool  # it leads back to before that one, where a redo leads away again
    at: float
    agent: str
    operation: str
    label: str
    is_raw: bool
    has_clone: bool
    is_whole: bool
    changed: int
    dimension: str
    kept: int  # of an undo: the blocks that it left
    box: list[int]


class Records:
    def __init__(self, journal: Journal, retention: Retention) -> None:
        self._journal = journal
        self._retention = retention
        self.busy: set[int] = set()  # the families in which an edit is under way

    def begin(self, author: Author, label: str, *, undoes: Edit | None = None, is_raw: bool = False) -> int:
        """Call it in a transaction, with its first `add`."""
        family, is_undo = (undoes.family, not undoes.is_undo) if undoes else (None, False)
        row = (
            family,
            is_undo,
            self._journal.now(),
            author.caller.name,
            author.name,
            clipped(label, 120),
            is_raw,
        )
        columns = "family, is_undo, at, agent, operation, label, is_raw"
        number = self._journal.write(f"INSERT INTO edits ({columns}) VALUES (?,?,?,?,?,?,?)", *row).lastrowid
        assert number
        self._journal.write("UPDATE edits SET family=id WHERE id=? AND family IS NULL", number)
        return number

    def add(
        self, edit: int, part: Part, packed: bytes, box: Iterable[int], *, has_clone: bool = False
    ) -> int:
        """Returns the part's number. The edit is not whole until `end`."""
        write, known = self._journal.write, self.get(edit)
        if known.box:  # it is shown in the dimension of its first part
            pairs = zip(known.box, box if known.dimension == part.dimension else known.box, strict=True)
            box = [(min if axis < 3 else max)(pair) for axis, pair in enumerate(pairs)]
        write(
            "UPDATE edits SET dimension=?, box=?, bytes=bytes+?, has_clone=has_clone OR ?, is_whole=0 "
            "WHERE id=?",
            *(known.dimension or part.dimension, encode(list(box)), len(packed) + 200, has_clone, edit),
        )
        number = write("INSERT INTO edit_parts (edit, swaps) VALUES (?,?)", edit, packed).lastrowid
        assert number
        self.set_fates(number, part)
        return number

    def set_fates(self, number: int, part: Part) -> None:
        self._journal.write("REPLACE INTO edit_fates VALUES (?,?)", number, zlib.compress(part.fates, 1))

    def end(self, edit: int, changed: int, *, is_whole: bool) -> None:
        self._journal.write(
            "UPDATE edits SET changed=changed+?, is_whole=? WHERE id=?", changed, is_whole, edit
        )

    def set_kept(self, edit: Edit, kept: int) -> None:
        """That many blocks were left by the latest try at undoing it."""
        if (last := self.family(edit)[-1]).is_undo != edit.is_undo:
            self._journal.write("UPDATE edits SET kept=? WHERE id=?", kept, last.id)

    def drop(self, edit: int) -> None:
        self._journal.write("DELETE FROM edits WHERE id=?", edit)

    def transaction(self) -> Any:
        return self._journal.transaction()

    def get(self, edit: int) -> Edit:
        for found in self._select("id=?", edit):
            return found
        days = self._retention.edit_days
        raise ToolkitError(
            "bad_request", f"There is no edit {edit}. `edits` lists them, and each is kept for {days:g} days."
        )

    def family(self, edit: Edit) -> list[Edit]:
        return self._select("family=? ORDER BY id", edit.family)

    def parts(self, edit: Edit) -> list[tuple[int, bytes, bytes]]:
        """Each one's number, and what `Part.unpacked` takes."""
        select = "SELECT id, swaps, fates FROM edit_parts JOIN edit_fates ON part=id WHERE edit=? ORDER BY id"
        return self._journal.read(select, edit.id)

    def newest(self, agent: str | None, before: int | None, limit: int) -> list[Edit]:
        condition = "agent=coalesce(?, agent) AND id<coalesce(?, 1<<62) ORDER BY id DESC LIMIT ?"
        return self._select(condition, agent, before, limit)

    def describe(self, edit: Edit) -> Json:
        last = self.family(edit)[-1]
        state = "done" if edit.is_whole else "cut short"
        if last.is_undo != edit.is_undo:
            state = "undone" if last.is_whole else "partly undone"
        if edit.family in self.busy and last.id == edit.id and not edit.is_whole:
            state = "running"
        described = {
            "edit": edit.id,
            "at": int(edit.at * 1000),
            "agent": edit.agent,
            "operation": edit.operation,
        }
        described |= {"what": edit.label, "state": state, "changed": edit.changed}
        if last.is_undo != edit.is_undo and last.kept:
            described["kept"] = last.kept
        if state == "cut short" and last.id == edit.id and not edit.is_raw:
            described["canFinish"] = True
        return described | {"dimension": edit.dimension, "box": edit.box}

    def prune(self) -> bool:
        """Drops the family that has rested longest, if it is too old or the edits take too much room."""
        select = "SELECT family, max(at) FROM edits GROUP BY family ORDER BY 2 LIMIT 50"
        excess = self._journal.value("SELECT total(bytes) FROM edits") - self._retention.edit_megabytes * 1e6
        oldest, has_dropped = self._journal.now() - self._retention.edit_days * 86400, False
        for family, at in self._journal.read(select):
            if family not in self.busy and (at < oldest or excess > 0):
                excess -= self._journal.value("SELECT total(bytes) FROM edits WHERE family=?", family)
                self._journal.write("DELETE FROM edits WHERE family=?", family)
                has_dropped = True
        return has_dropped

    def _select(self, condition: str, *values: object) -> list[Edit]:
        rows = self._journal.read(f"SELECT * FROM edits WHERE {condition}", *values)
        return [Edit(*row, decode(box)) for *row, box, _ in rows]  # type: ignore[call-arg]
