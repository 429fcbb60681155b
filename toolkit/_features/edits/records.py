"""Edits in the journal. An edit, its undos and their undos are one family, which is kept or dropped whole."""

import enum
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from attrs import frozen

from toolkit._base.errors import ToolkitError, clipped
from toolkit._base.values import decode, encode
from toolkit._core.calls.call import RunningCall
from toolkit._core.game.connection import GameConnection
from toolkit._core.storage.journal import Journal
from toolkit._features.edits.allowance import served_by
from toolkit._features.edits.results import ListedEdit
from toolkit._interfaces.game import Blueprint
from toolkit._settings.model import Retention
from toolkit.gamedata import Box, Position
from toolkit.worlds import Block, Difference, Swap, nbt

Place = tuple[str, Position]

_COLUMNS = """id, family, is_undo, at, agent, operation, label, is_raw, has_clone, is_whole, changed,
    dimension, kept, player, served, words, box"""
_PARTS = "edit_parts JOIN edit_fates ON part=edit_parts.id"


class Fate(enum.IntEnum):
    """Of one swap. It is UNSURE from before its command is sent until the answer is stored."""

    NOT_SENT = 0
    UNSURE = 1
    DONE = 2
    MISSED = 3  # the block was no longer the one that we had read
    HALF = 4  # a crash came between its commands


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

    def follow(self, carrier: "Part") -> None:
        """Takes the fate of what was sent for each place. One that needed no command goes with the whole."""
        sent = {at: fate for (at, _), fate in zip(carrier.swaps, carrier.fates, strict=True)}
        rest = Fate.NOT_SENT if Fate.NOT_SENT in carrier.fates else Fate.DONE
        self.fates[:] = (sent.get(at, rest) for at, _ in self.swaps)


class Stored(NamedTuple):
    """A part, as the journal has it.

    An undo that uncovers others takes each place straight to its last block, since sand or water would not
    wait on the way. What it sends is then a carrier, and what each edit thereby does is a share of that.
    """

    number: int
    edit: int
    swaps: bytes
    fates: bytes
    at: float  # when its fates were last stored
    has_start: bool  # it is provisional, and we know when the game that got it had started
    carrier: int | None  # of a share. A carrier has its own number here.

    @property
    def is_carrier(self) -> bool:
        return self.carrier == self.number

    @property
    def is_share(self) -> bool:
        return self.carrier not in (None, self.number)

    @property
    def may_have_receipts(self) -> bool:
        return self.has_start and Fate.UNSURE in self.fates and not self.is_share

    def unpacked(self) -> Part:
        dimension, palette, cells = msgspec.msgpack.decode(zlib.decompress(self.swaps))
        blocks = [Block(state, data and nbt.loads(data)) for state, data in palette]
        rows = zip(*[iter(cells)] * 5, strict=True)
        listed = [((x, y, z), Swap(blocks[old], blocks[new])) for x, y, z, old, new in rows]
        return Part(dimension, listed, bytearray(self.fates))


def as_differences(swaps: Iterable[tuple[Place, Swap]]) -> list[Difference]:
    by_dimension: defaultdict[str, dict[Position, Swap]] = defaultdict(dict)
    for (dimension, position), swap in swaps:
        by_dimension[dimension][position] = swap
    return [Difference(*each) for each in by_dimension.items()]


def latest_swaps(parts: Iterable[Part], *fates: Fate) -> dict[Place, Swap]:
    """The last swap at each place, if it has one of these fates."""
    latest = {
        (part.dimension, position): (swap, fate)
        for part in parts
        for (position, swap), fate in zip(part.swaps, part.fates, strict=True)
    }
    return {place: swap for place, (swap, fate) in latest.items() if fate in fates}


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
    player: str | None  # whose request it served
    served: str | None  # see `served_by`
    words: str | None  # that request
    box: Box | None

    def is_of(self, call: RunningCall) -> bool:
        """Whether its agent made it for the same player. Leaving out its proof must not give a run more."""
        is_for_them = not call.scope.is_woken or (self.served is not None and served_by(call) == self.served)
        return is_for_them and self.agent == call.agent.name

    def is_near(self, other: "Edit") -> bool:
        """Whether their boxes overlap or touch."""
        if not (self.box and other.box and self.dimension == other.dimension):
            return False
        return self.box.grown(1).overlaps(other.box)


class Records:
    def __init__(self, journal: Journal, retention: Retention, link: GameConnection) -> None:
        self._journal = journal
        self._retention = retention
        self._link = link
        self.busy: set[int] = set()  # the families in which an edit is under way
        self._open: set[int] = set()  # the edits between `add` and `end`

    def begin(
        self, call: RunningCall, label: str, *, undoes: Edit | None = None, is_raw: bool = False
    ) -> int:
        """Call it in a transaction, with its first `add`."""
        serves = call.caller.serves
        row = {
            "at": self._journal.now(),
            "agent": call.agent.name,
            "operation": call.permit.operation.name,
            "label": clipped(label, 120),
            "is_raw": is_raw,
            "is_undo": bool(undoes and not undoes.is_undo),
            "player": serves and serves.player,
            "served": served_by(call),
            "words": clipped(call.origin.words, 256) if call.origin else None,
        }
        if undoes:  # it may find nothing to set, and still has a place
            row |= {"family": undoes.family, "dimension": undoes.dimension, "box": encode(undoes.box or ())}
        insert = f"INSERT INTO edits ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        number = self._journal.write(insert, *row.values()).lastrowid
        assert number
        self._journal.write("UPDATE edits SET family=id WHERE id=? AND family IS NULL", number)
        return number

    def add(self, edit: int, part: Part, packed: bytes, box: Box, *, has_clone: bool = False) -> int:
        """Returns the part's number. The edit is not whole until `end`."""
        write, known = self._journal.write, self.get(edit)
        if known.box:  # it is shown in the dimension of its first part
            box = known.box.union(box) if known.dimension == part.dimension else known.box
        write(
            "UPDATE edits SET dimension=?, box=?, bytes=bytes+?, has_clone=has_clone OR ?, is_whole=0 "
            "WHERE id=?",
            *(known.dimension or part.dimension, encode(box), len(packed) + 200, has_clone, edit),
        )
        number = write("INSERT INTO edit_parts (edit, swaps) VALUES (?,?)", edit, packed).lastrowid
        assert number
        row = number, zlib.compress(part.fates, 1), self._link.game_start, self._journal.now()
        write("INSERT INTO edit_fates VALUES (?,?,?,?,NULL)", *row)
        self._open.add(edit)
        self._journal.demand_sync()
        return number

    def keep(self, edit: int, blueprint: Blueprint) -> None:
        source, picture = encode(blueprint.source), blueprint.picture and encode(blueprint.picture)
        first = "coalesce((SELECT first FROM edit_blueprints WHERE edit=?2), ?1)"
        insert = f"INSERT INTO edit_blueprints VALUES (?1, {first}, ?3, ?4)"
        self._journal.write(insert, edit, blueprint.revises, source, picture)
        self._journal.write(
            "UPDATE edits SET bytes=bytes+? WHERE id=?", len(source) + len(picture or ""), edit
        )

    def source(self, edit: int) -> Any:
        return decode(self._journal.value("SELECT source FROM edit_blueprints WHERE edit=?", edit))

    def picture(self, edit: int) -> dict[str, str] | None:
        select = "SELECT picture FROM edit_blueprints WHERE edit=? AND picture IS NOT NULL"
        return next((decode(picture) for (picture,) in self._journal.read(select, edit)), None)

    def versions(self, edit: int) -> list[Edit]:
        """An edit that has a blueprint, with those that it revises and those that revise it."""
        first = "SELECT first FROM edit_blueprints WHERE edit=?"
        return self._select(
            f"id IN (SELECT edit FROM edit_blueprints WHERE first=({first})) ORDER BY id", edit
        )

    def set_fates(self, number: int, part: Part) -> None:
        row = zlib.compress(part.fates, 1), self._journal.now(), number
        self._journal.write("UPDATE edit_fates SET fates=?, at=? WHERE part=?", *row)
        if Fate.UNSURE in part.fates:
            self._journal.demand_sync()

    def set_carrier(self, share: int, carrier: int) -> None:
        self._journal.write("UPDATE edit_fates SET carrier=?2 WHERE part IN (?1, ?2)", share, carrier)

    def count(self, edit: int, changed: int) -> None:
        self._journal.write("UPDATE edits SET changed=changed+? WHERE id=?", changed, edit)

    def end(self, edit: int, changed: int = 0, *, is_whole: bool) -> None:
        self._open.discard(edit)
        self._journal.write(
            "UPDATE edits SET changed=changed+?, is_whole=? WHERE id=?", changed, is_whole, edit
        )

    def set_kept(self, undo: int, kept: int) -> None:
        self._journal.write("UPDATE edits SET kept=? WHERE id=? AND id!=family", kept, undo)

    def count_uncovered(self, undo: int, restored: int) -> None:
        """So many of the blocks that it had kept have gone with another undo. A crash can bring them back."""
        self._journal.write("UPDATE edits SET kept=max(kept-?, 0) WHERE id=?", restored, undo)

    def drop(self, edit: int) -> None:
        self._open.discard(edit)
        self._journal.write("DELETE FROM edits WHERE id=?", edit)

    def provisional(self, condition: str = "1", *values: object) -> list[int]:
        """The parts of edits that have ended, and that no save is known to have covered."""
        select = f"""SELECT part, edit FROM edit_fates CROSS JOIN edit_parts ON part=edit_parts.id
            JOIN edits ON edit=edits.id WHERE game_start IS NOT NULL AND {condition} ORDER BY part"""
        return [part for part, edit in self._journal.read(select, *values) if edit not in self._open]

    def from_before_restart(self) -> list[int]:
        start = self._link.game_start
        return self.provisional("game_start>0 AND game_start!=?", start) if start else []

    def has_unanswered(self) -> bool:
        return self.is_any_unsure(self.provisional("NOT is_whole"))

    def is_any_unsure(self, numbers: Iterable[int]) -> bool:
        """Format 2 did not count an edit that a crash cut short. Its parts have a start of -1."""
        select = "SELECT game_start, fates FROM edit_fates WHERE part=?"
        rows = (row for number in numbers for row in self._journal.read(select, number))
        return any(start == -1 or Fate.UNSURE in zlib.decompress(fates) for start, fates in rows)

    def cover(self, numbers: Iterable[int], fates: Mapping[int, bytes]) -> None:
        """These parts are final, and some have other `fates` than was thought."""
        update = "UPDATE edit_fates SET game_start=NULL, fates=coalesce(?, fates) WHERE part=?"
        rows = ((zlib.compress(fates[each], 1) if each in fates else None, each) for each in numbers)
        self._journal.write_many(update, rows)

    def cover_until(self, moment: float) -> None:
        with self.transaction():
            self.cover(
                self.provisional("edit_fates.at<? AND game_start=?", moment, self._link.game_start), {}
            )

    def recount(self, edit: int, changed: int, *, has_rest: bool, has_lost: bool) -> None:
        """A raw edit stores each batch as it comes to it, so one that was cut short stays so."""
        whole = "(is_whole AND NOT ?) OR NOT (is_raw OR ?)"
        self._journal.write(
            f"UPDATE edits SET changed=?, is_whole={whole} WHERE id=?", changed, has_lost, has_rest, edit
        )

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

    def last(self, edit: Edit) -> Edit:
        """The latest of its family that has had any effect, or else itself."""
        later = self._select("family=? AND id>? AND (is_whole OR changed) ORDER BY id", edit.family, edit.id)
        return later[-1] if later else self.get(edit.id)

    def near(self, edits: Sequence[Edit]) -> list[Edit]:
        """Those that may lie over one of these."""
        first = "SELECT min(id) FROM edit_parts WHERE edit>=?"  # an older edit may have been finished since
        since = f"id IN (SELECT edit FROM edit_parts WHERE id>=({first}))"
        later = self._select(since, min(edit.family for edit in edits))
        return [each for each in later if any(map(each.is_near, edits))]

    def waiting_near(self, edit: Edit) -> list[Edit]:
        """Edits of other families that are undone but for blocks which this one's undo may set free."""
        undos = self._select("family!=? AND id!=family AND kept ORDER BY id DESC", edit.family)
        reached = [edit]
        for each in reached:  # it grows, since what they uncover may in turn cover another
            near = [undo for undo in undos if undo.is_near(each)]
            undos = [undo for undo in undos if not undo.is_near(each)]
            reached += (
                next(member for member in self.family(undo) if member.is_undo != undo.is_undo)
                for undo in near
                if self.last(self.get(undo.family)).id == undo.id
            )
        return reached[1:]

    def parts(self, *edits: int) -> list[Stored]:
        return self._stored("edit", edits)

    def stored(self, numbers: Iterable[int]) -> list[Stored]:
        return self._stored("part", numbers)

    def newest(
        self, agent: str | None, served: str | None, player: str | None, before: int | None, limit: int
    ) -> list[Edit]:
        condition = (
            "agent=coalesce(?1, agent) AND (?2 IS NULL OR served=?2) "
            "AND (?3 IS NULL OR player=?3 COLLATE NOCASE) AND id<coalesce(?4, 1<<62)"
        )
        return self._select(f"{condition} ORDER BY id DESC LIMIT ?5", agent, served, player, before, limit)

    def describe(self, edit: Edit) -> ListedEdit:
        last = self.last(edit)
        state = "done" if edit.is_whole else "cut short"
        if last.is_undo != edit.is_undo:
            state = "undone" if last.is_whole else "partly undone"
        if edit.id in self._open:
            state = "running"
        what = edit.label
        if edit.id != edit.family:
            what = (
                f"{'undo' if edit.is_undo else 'redo'} of edit {edit.family}: {self.get(edit.family).label}"
            )
        return ListedEdit(
            edit.id,
            int(edit.at * 1000),
            edit.agent,
            edit.operation,
            what,
            state,
            edit.changed,
            edit.dimension,
            list(edit.box or ()),
            player=edit.player or None,
            words=edit.words or None,
            kept=last.kept if last.is_undo != edit.is_undo else 0,
            can_finish=state == "cut short" and last.id == edit.id and not edit.is_raw,
            undone_by=last.id if last.is_undo != edit.is_undo else None,
        )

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
        rows = self._journal.read(f"SELECT {_COLUMNS} FROM edits WHERE {condition}", *values)
        return [Edit(*row, Box(*ends) if (ends := decode(box)) else None) for *row, box in rows]  # type: ignore[call-arg]

    def _stored(self, column: str, values: Iterable[int]) -> list[Stored]:
        """In the order in which they were sent."""
        select = f"SELECT part, edit, swaps, fates, at, game_start>0, carrier FROM {_PARTS} WHERE {column}=?"
        rows = sorted(row for value in values for row in self._journal.read(select, value))
        return [
            Stored(number, edit, swaps, zlib.decompress(fates), at, bool(is_known), carrier)
            for number, edit, swaps, fates, at, is_known, carrier in rows
        ]
