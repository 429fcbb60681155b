"""From a difference to commands. Each replaces only the block that we saw, so it spares any later change."""

import enum
import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from attrs import frozen

from toolkit import ToolkitError
from toolkit._base.values import Json
from toolkit._features.edits.receipts import RECEIPT_BYTES, STORAGE
from toolkit._features.edits.records import Part
from toolkit._features.edits.saved_blocks import PLACEHOLDER, UNFILLED, is_running
from toolkit._minecraft import snbt
from toolkit._minecraft.blocks import OF_THE_PLACE, checked_state, steady
from toolkit._minecraft.places import spreads
from toolkit._minecraft.text import quoted
from toolkit.gamedata import AIR, BlockState, Box, Position, traits
from toolkit.worlds import Block, Difference, Swap

MOST_IN_A_BOX = 8192
_SHORT_DATA = 200  # characters. So much fits into any command, and is set for a whole box at once.

_SPARE_BYTES = 200  # for the placeholder, or for a mark and storing a command's success
_WATER, _LAVA = "minecraft:water", "minecraft:lava"
_NAME_MARK = ("CustomName",)
_DATA_MARK = ("components", "minecraft:custom_data", "toolkit")  # any block entity keeps it, from 1.20.5
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_AXES = ((0, 2, 1), (2, 0, 1), (1, 0, 2), (1, 2, 0))
_FEW = 2000  # up to so many, it is worth trying each order of the axes


@frozen
class Dialect:
    is_strict: bool  # from 1.21.5 a block can be set without disturbing its neighbours
    max_bytes: int
    most_in_a_box: int = MOST_IN_A_BOX


class Purpose(enum.Enum):
    SETS = enum.auto()  # the command brings the new block, or its data
    HALF_SETS = enum.auto()  # it takes the old block away, and a later one brings the new one's items
    HELPS = enum.auto()


@frozen
class Step:
    swaps: range  # of its part
    commands: Sequence[str]
    purposes: Sequence[Purpose]  # of each command
    may_pop: bool  # the block to replace may have dropped when its support went, or run off


def steps_of(difference: Difference, dialect: Dialect) -> tuple[Part, list[Step]]:
    groups: defaultdict[object, list[Position]] = defaultdict(list)
    for position, (old, new) in difference.swaps.items():
        data = repr(_own(new.data, dialect)) if new.data else ""
        is_alone = old.data is not None or new.may_hold_items or len(data) > _SHORT_DATA
        groups[position if is_alone else (steady(old.state), new.state, data)].append(position)
    boxes = (each for group in groups.values() for each in _merged(group, dialect.most_in_a_box))
    swaps: list[tuple[Position, Swap]] = []
    steps, left = [], set(difference.swaps)
    may_flood = any(is_running(old.state) for old, _ in difference.swaps.values())
    must_sand_wait = any(_bears_sand_late(difference, at) for at in difference.swaps)
    for box in sorted(boxes, key=lambda box: _turn(difference, box, must_sand_wait)):
        # Where boxes overlap, the game counts a block for the one that is sent first.
        if not (added := [position for position in box.positions() if position in left]):
            continue
        left.difference_update(added)
        start = len(swaps)
        swaps += ((position, difference.swaps[position]) for position in added)
        swap = difference.swaps[box[:3]]
        was = swap.old.state
        may_pop = traits.is_fragile(was) and (not dialect.is_strict or is_running(was))
        instead = _instead(swap, dialect, may_pop=may_pop, may_flood=may_flood)
        commands, purposes = zip(*_commands(difference.dimension, box, swap, dialect, instead), strict=True)
        steps.append(Step(range(start, len(swaps)), commands, purposes, may_pop))
    return Part(difference.dimension, swaps, bytearray(len(swaps))), steps


def can_carry(block: Block, dialect: Dialect) -> bool:
    """False if one text in its data is longer than a command may be."""
    try:
        list(_staged("d" * 12, _own(block.data, dialect), dialect))
    except (ToolkitError, snbt.SnbtError):
        return False
    return True


def _instead(swap: Swap, dialect: Dialect, *, may_pop: bool, may_flood: bool) -> str | None:
    """What may have taken the old block's place since we read it, by no player's doing, and must go too."""
    if may_pop:
        return None if swap.new.state == AIR else AIR
    if swap.old.state != AIR:
        return None
    if (name := BlockState.parse(swap.new.state).id) in (_WATER, _LAVA) and not dialect.is_strict:
        return name  # from a box that was sent before
    return _WATER if may_flood else None


def _bears_sand_late(difference: Difference, at: Position) -> bool:
    """Whether sand is to rest here on a block that comes after the solid ones, such as a sign."""
    above, state = difference.swaps.get((at[0], at[1] + 1, at[2])), difference.swaps[at].new.state
    if not (above and traits.falls(above.new.state)) or traits.falls(state):
        return False
    return traits.is_fragile(state) or spreads(state)


def _touches_loose(difference: Difference, at: Position) -> bool:
    """Whether sand or water comes or goes here or next to it."""
    around = Box(*at, *at).grown(1).positions()
    return any(spreads(block.state) for each in around for block in difference.swaps.get(each, ()))


def _turn(difference: Difference, box: Box, must_sand_wait: bool) -> tuple[int, int]:
    """Containers go first, while what we read is fresh. Nothing is left to hang or flow unsupported.

    A crash may stop it at any command, so water goes before its walls and comes after them.
    """
    old, new = difference.swaps[at := box[:3]]
    if old.data is not None and not _touches_loose(difference, at):
        return 0, -box.y1
    if (
        traits.falls(old.state) and traits.gives_way(new.state) and new.state != AIR
    ):  # before the same is put under it
        return 5, -box.y1
    if traits.is_fluid(new.state):
        return 6, 2 * box.y2 + 1
    if traits.is_fluid(old.state) and not traits.is_fragile(new.state):
        return (2, -box.y1) if new.state == AIR else (1, box.y1)
    if traits.falls(new.state) and not must_sand_wait:
        return 4, box.y1
    if traits.is_fragile(new.state) or spreads(new.state):
        return 6, 2 * box.y1
    if spreads(old.state) and new.state != AIR:
        return 1, box.y1
    return (3, -box.y1) if new.state == AIR or traits.is_fragile(old.state) else (4, box.y1)


def _commands(
    dimension: str, box: Box, swap: Swap, dialect: Dialect, instead: str | None
) -> Iterator[tuple[str, Purpose]]:
    (old, new), at = swap, "{} {} {}".format(*box)
    was, block, data = checked_state(steady(old.state)), checked_state(new.state), _own(new.data, dialect)
    guard = ""

    def fill(block: str, only: str, guard: str = "") -> str:
        corners = " ".join(map(str, box))
        return f"execute in {dimension} {guard}run fill {corners} {block} replace {only}" + (
            " strict" * dialect.is_strict
        )

    if old.data is not None:
        # The game matches a list by its members, so one more item than we saw is ruled out by its index.
        items = old.data.get("Items")
        guard = f"unless data block {at} Items[{len(items) if isinstance(items, list) else 0}] "
        patterns = (was + snbt.dumps(pattern, "quoted") for pattern in _patterns(old.data))
        spare = _SPARE_BYTES + RECEIPT_BYTES
        was = next((each for each in patterns if _fits(fill(block, each, guard), dialect, spare)), was)
        if BlockState.parse(old.state).id == BlockState.parse(new.state).id:  # the game would keep its data
            yield fill(checked_state(PLACEHOLDER), was, guard), Purpose.HALF_SETS
            was, guard = checked_state(PLACEHOLDER), ""
    with_data = block + (snbt.dumps(data, "quoted") if data else "")
    if _fits(whole := fill(with_data, was, guard), dialect, RECEIPT_BYTES):
        yield whole, Purpose.SETS
        if instead:
            yield fill(with_data, checked_state(instead)), Purpose.SETS
            if instead != AIR or is_running(old.state):  # it can come or go between two commands
                yield whole, Purpose.SETS
        return
    key = f"d{secrets.token_hex(5)}"
    marks: Json = {}  # the very command that fills the block replaces them
    filled, leftovers = data, []
    for path in (_NAME_MARK, _DATA_MARK) if "Items" in data else (_DATA_MARK,):
        marks, _ = _with_default(marks, path, f'"{UNFILLED}"')
        filled, added = _with_default(filled, path, '""')
        leftovers += [".".join(f'"{name}"' for name in added)] if added else []
    yield from ((each, Purpose.HELPS) for each in _staged(key, filled, dialect))
    mark = snbt.dumps(marks, "quoted")
    # Only its success tells that the block is ours: a hopper may feed it before the next command.
    yield (
        fill(block + mark, was, f"{guard}store success storage {STORAGE} {key}ok byte 1 "),
        Purpose.HALF_SETS,
    )
    if_ours = f"execute in {dimension} if data storage {STORAGE} {{{key}ok:1b}} run"
    yield f"{if_ours} data modify block {at} {{}} merge from storage {STORAGE} {key}", Purpose.SETS
    yield from ((f"{if_ours} data remove block {at} {each}", Purpose.HELPS) for each in leftovers)
    yield from ((f"data remove storage {STORAGE} {each}", Purpose.HELPS) for each in (key, f"{key}ok"))


def _with_default(data: Json, path: Sequence[str], value: str) -> tuple[Json, Sequence[str]]:
    """With a value at that path, and the path of what was added for it, if anything was."""
    name, *rest = path
    if not rest:
        return {name: value} | data, () if name in data else path
    inner = data.get(name)
    inner, added = _with_default(inner if isinstance(inner, dict) else {}, rest, value)
    return data | {name: inner}, (added and (name, *added)) if name in data else (name,)


def _patterns(data: Json) -> Iterator[Json]:
    """What a container must still hold, the most exact first."""
    if isinstance(loot := data.get("LootTable"), str):
        yield {"LootTable": loot}
    items = data.get("Items")
    if isinstance(items, list) and items and all(isinstance(item, dict) for item in items):
        for keys in (("Slot", "id", "count", "Count"), ("Slot", "count", "Count")):
            yield {"Items": [{key: item[key] for key in keys if key in item} for item in items]}


def _own(data: Json | None, dialect: Dialect) -> Json:
    kept = {key: value for key, value in (data or {}).items() if key not in OF_THE_PLACE}
    return kept if dialect.is_strict else _on_one_line(kept)


def _on_one_line(value: Any) -> Any:
    """Before 1.21.5 a command has no way to write a line break in a string."""
    if isinstance(value, dict):
        return {key: _on_one_line(part) for key, part in value.items()}
    if type(value) is list:
        return [_on_one_line(part) for part in value]
    return _CONTROL.sub(" ", value) if isinstance(value, str) else value


def _staged(path: str, value: Any, dialect: Dialect, how: str = "set") -> Iterator[str]:
    """Builds a value that is too long for one command in the game's storage."""
    head = f"data modify storage {STORAGE} {path} {how} value "
    if _fits(whole := head + snbt.dumps(value, "quoted"), dialect):
        yield whole
        return
    if not (isinstance(value, dict | list) and value):
        raise ToolkitError("too_large", f"A block holds a text of more than {dialect.max_bytes:,} bytes.")
    yield head + snbt.dumps(type(value)())
    path += "[-1]" * (how == "append")
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _staged(f"{path}.{quoted(key)}", part, dialect)
    else:
        for part in value:
            yield from _staged(path, part, dialect, "append")


def _fits(command: str, dialect: Dialect, spare: int = 0) -> bool:
    return len(command.encode(errors="replace")) + spare <= dialect.max_bytes


def _merged(positions: Collection[Position], most: int) -> list[Box]:
    """Boxes of at most `most` that hold nothing else. They may overlap."""
    orders = _AXES if 2 < len(positions) <= _FEW else _AXES[:1]
    return min((list(_grown(positions, axes, most)) for axes in orders), key=len)


def _grown(positions: Collection[Position], axes: Sequence[int], most: int) -> Iterator[Box]:
    everything, left = frozenset(positions), set(positions)
    for start in sorted(positions):
        if start not in left:
            continue
        box, volume = [*start, *start], 1
        for axis in axes:
            face, area = box.copy(), volume
            while volume + area <= most:
                face[axis] = face[axis + 3] = box[axis + 3] + 1
                if (*face[:3],) not in everything or not everything.issuperset(Box(*face).positions()):
                    break
                box[axis + 3] += 1
                volume += area
        left.difference_update(Box(*box).positions())
        yield Box(*box)
