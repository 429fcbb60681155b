"""What changed in one chunk between two saves, and how that is stored."""

import functools
import itertools
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from attrs import evolve, frozen

from toolkit._minecraft.blocks import is_still
from toolkit.gamedata import Position
from toolkit.worlds import nbt
from toolkit.worlds._difference import Block, Swap
from toolkit.worlds._past.nature import is_empty, natural_among, turns_into

if TYPE_CHECKING:
    from toolkit.worlds._chunk import Chunk

NATURE, SOMEBODY = 0, -1

Ours = Mapping[Position, tuple[str, int]]  # the state that the Toolkit set at each place, and in which edit


class Change(NamedTuple):
    old: Block
    new: Block
    cause: int = SOMEBODY  # or NATURE, or the id of one of the Toolkit's edits

    @property
    def edit(self) -> int | None:
        return self.cause if self.cause > 0 else None

    @property
    def is_visible(self) -> bool:
        """Whether the two differ by more than nature could have done."""
        return not turns_into(self.old.state, self.new.state) or self.old.differs_inside(self.new)

    @property
    def has_gone(self) -> bool:
        """Whether the old block was taken away, and was more than air or wild growth."""
        return not (is_empty(self.old.state) or turns_into(self.old.state, self.new.state))

    @property
    def has_come(self) -> bool:
        return not (is_empty(self.new.state) or turns_into(self.old.state, self.new.state))


@frozen
class Step:
    version: int  # the data version of the old blocks
    changes: Mapping[Position, Change]

    @property
    def is_made(self) -> bool:
        return any(change.cause for change in self.changes.values())

    def then(self, later: "Step") -> "Step":
        """Both as one."""
        changes = dict(self.changes)
        for at, change in later.changes.items():
            first = changes.get(at, change)
            changes[at] = Change(first.old, change.new, change.cause or first.cause)
        kept = {at: change for at, change in changes.items() if change.old != change.new}
        return Step(self.version if self.changes else later.version, kept)

    def packed(self) -> bytes | None:
        """In columns, and each place as its distance from the last, which is what compresses well."""
        if not self.changes:
            return None
        numbers: dict[tuple[str, bytes | None], int] = {}

        def number(block: Block) -> int:
            data = None if block.data is None else nbt.dumps(block.data)
            return numbers.setdefault((block.state, data), len(numbers))

        cells = sorted(
            (y * 256 + z % 16 * 16 + x % 16, number(old), number(new), cause)
            for (x, y, z), (old, new, cause) in self.changes.items()
        )
        places, *columns = zip(*cells, strict=True)
        gaps = [place - last for last, place in itertools.pairwise((0, *places))]
        return zlib.compress(msgspec.msgpack.encode([self.version, list(numbers), gaps, *columns]))

    @classmethod
    def unpacked(cls, packed: bytes | None, x: int, z: int) -> "Step":
        if packed is None:
            return cls(0, {})
        version, palette, gaps, *columns = msgspec.msgpack.decode(zlib.decompress(packed))
        blocks = list(itertools.starmap(_block, palette))
        changes = {
            (x * 16 + place % 16, place >> 8, z * 16 + place // 16 % 16): Change(
                blocks[old], blocks[new], cause
            )
            for place, old, new, cause in zip(itertools.accumulate(gaps), *columns, strict=True)
        }
        return cls(version, changes)


@functools.lru_cache(256)  # what one step ends with, the next begins with
def _block(state: str, data: bytes | None) -> Block:
    return Block(state, None if data is None else nbt.loads(data))


def step_between(old: "Chunk", new: "Chunk", ours: Callable[[], Ours]) -> Step:
    before, after = old.data_version or 0, new.data_version or 0
    places = set(old.differing(new))
    for at in old.block_entities.keys() | new.block_entities.keys():
        # Timers change at every save. After an upgrade, though, the old form must be kept.
        if (was := old.block(*at)) != (now := new.block(*at)) and (
            before != after or was.differs_inside(now)
        ):
            places.add(at)
    swaps = {at: Swap(old.block(*at), new.block(*at)) for at in places}
    if new.inhabited < old.inhabited or not swaps:  # it was generated anew, or restored from a backup
        return Step(before, {at: Change(*swap, NATURE) for at, swap in swaps.items()})
    hoppers = [at for at in new.block_entities if new.state(*at).startswith("minecraft:hopper")]
    alike = {at: Swap(was.for_version(before, after), now) for at, (was, now) in swaps.items()}
    natural = natural_among(alike, hoppers)
    if before != after:  # the game rewrites every container, in ways that cannot all be foreseen
        natural |= {at for at, (was, now) in swaps.items() if was.state == now.state}
    edited = ours() if len(natural) < len(swaps) else {}

    def cause(at: Position, block: Block) -> int:
        state, edit = edited.get(at, ("", 0))
        return edit if edit and is_still(block.state, state) else NATURE if at in natural else SOMEBODY

    return Step(before, {at: Change(*swap, cause(at, swap.new)) for at, swap in swaps.items()})


def undone(chunk: "Chunk", steps: Iterable[Step]) -> "Chunk":
    """The chunk before these steps, which are given oldest first."""
    blocks, version = dict[Position, Block](), 0
    for step in steps:
        version = version or step.version
        for at, change in step.changes.items():
            blocks.setdefault(at, change.old)
    return evolve(chunk.with_blocks(blocks), data_version=version) if blocks else chunk
