"""What a rollback does about items and treasure, of which it can only make copies."""

import contextlib
from collections import Counter
from collections.abc import Mapping

import msgspec

from toolkit._base.values import Json
from toolkit._minecraft.blocks import count_of, without_stacks
from toolkit.formats import snbt
from toolkit.gamedata import BlockState, Box, Position
from toolkit.worlds import Block, Change, Dimension, Swap, WorldError, nbt

from ..building import keys
from ..sight.hidden import disguised
from .episodes import items_in

_SLOTS = 27
_THROWN = 16  # so far a blast may throw what a chest held
_LET_OUT = ("RecipesUsed", "Bees", "bees")  # a furnace's experience, and a nest's bees


def with_copies(
    land: Dimension, swaps: Mapping[Position, Swap], changed: Mapping[Position, Swap], *, items: bool
) -> tuple[dict[Position, Swap], Counter[str]]:
    """The swaps, and what they copy or would with `items`. What has moved or lies about is not copied."""
    missing: Counter[bytes] = Counter()
    for at, (old, new) in changed.items():
        is_destroyed = at in swaps and Change(new, old).has_come
        missing.update(_tally(new))
        missing.subtract(Counter() if is_destroyed else _tally(old))
    if holders := [at for at, swap in changed.items() if swap.new.may_hold_items]:
        missing.subtract(_on_the_ground(land, Box.around(holders).grown(_THROWN)))
    made, copies = dict[Position, Swap](), Counter[str]()
    for at, (old, new) in sorted(swaps.items()):
        name = BlockState.parse(new.state).name
        is_same = BlockState.parse(old.state).name == name
        if not is_same and keys.TREASURE in keys.keys_of(new.state, ""):
            copies[name] += 1
            if not items:
                made |= {at: Swap(old, Block(rock))} if (rock := disguised(new.state)) != new.state else {}
                continue
        if new.data and (new.may_hold_items or (is_same and old.may_hold_items)):
            base = old.data if is_same and old.data else without_stacks(new.data)
            data, added = _refilled(base, new, missing)
            copies += items_in(Block("", {"Items": added}))
            if data != base and (not added or new.hides_items):
                copies["unopened loot" if "LootTable" in data else "unreadable contents"] += 1
            new = Block(new.state, data if items else base)
        if new.data and not is_same:
            new = Block(new.state, {key: part for key, part in new.data.items() if key not in _LET_OUT})
        if not is_same or Change(old, new).is_visible:
            made[at] = Swap(old, new)
    return made, copies


def _on_the_ground(land: Dimension, box: Box) -> Counter[bytes]:
    lying: Counter[bytes] = Counter()
    for at in land.saved_chunks("entities", box):
        with contextlib.suppress(WorldError):
            for each in land.creatures(*at):
                if each.type == "item" and box.holds(each.cell):
                    lying += _tally(Block("", {"item": each.nbt.get("Item")}))
    return lying


def _refilled(base: Json, then: Block, missing: Counter[bytes]) -> tuple[Json, list[Json]]:
    """`base` with what it has lost of the `missing`, which is counted down. Also the stacks that it adds."""
    stacks = (then.data or {}).get("Items")
    is_plain = isinstance(stacks, list) and stacks == then.stacks and "LootTable" not in (then.data or {})
    if not (stacks is not None and is_plain) or then.hides_items:  # as a lectern, or a mod's block
        if Block("", base).may_hold_items or not _tally(then) <= +missing:
            return base, []
        missing.subtract(_tally(then))
        return then.data or {}, then.stacks
    slots, added = {int(each.get("Slot", 0)): each for each in base.get("Items", ())}, []
    lost = _tally(then) - _tally(Block("", base))
    used = [int(each.get("Slot", 0)) for each in stacks]
    room = range(_SLOTS) if then.state.partition("[")[0].endswith(("chest", "barrel", "box")) else ()
    for slot, stack in sorted(zip(used, stacks, strict=True), key=lambda each: each[0] in slots):
        kind, there = _kind(stack), slots.get(slot)
        has = count_of(there) if there and _kind(there) == kind else 0
        if (count := min(count_of(stack) - has, lost[kind], missing[kind])) <= 0:
            continue
        free = (
            slot if has or not there else next((each for each in (*room, *used) if each not in slots), None)
        )
        if free is not None:
            key = "Count" if "Count" in stack else "count"
            slots[free] = stack | {"Slot": nbt.Byte(free), key: type(stack.get(key, 1))(has + count)}
            added.append(stack | {key: count})
            lost[kind] -= count
            missing[kind] -= count
    return base | {"Items": [slots[each] for each in sorted(slots)]}, added


def _tally(block: Block) -> Counter[bytes]:
    tally: Counter[bytes] = Counter()
    for stack in block.stacks:
        tally[_kind(stack)] += count_of(stack)
    return tally


def _kind(stack: Json) -> bytes:
    """Equal for stacks that differ only in their count and slot."""
    details = snbt.plain(stack.get("components") or stack.get("tag"))
    return msgspec.msgpack.encode([stack["id"], details], order="sorted")
