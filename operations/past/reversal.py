"""From a box's past to the difference that puts it back."""

from collections import Counter
from collections.abc import Iterable, Mapping

import msgspec
from attrs import frozen

from toolkit._base.values import Json
from toolkit._minecraft.blocks import count_of, without_stacks
from toolkit.formats import snbt
from toolkit.gamedata import AIR, BlockState, Box, Kind, Position, kind_of, neighbours, traits
from toolkit.worlds import Block, Change, Difference, Passage, Swap, Use, nbt

from ..building import connections, keys, states
from ..building.planner import Plan, Site
from ..sight.hidden import disguised

_HARMFUL = ("lava", "fire", "soul_fire", "tnt")
_SLOTS = 27
_MOST_NAMES = 30


@frozen
class Reversal:
    plan: Plan
    kept: int  # built since
    copies: Counter[str]  # the items and treasure that it brings back
    withheld: int  # the containers and treasure that it would with `items`

    def notes(self) -> list[str]:
        notes = {
            f"{self.kept:,} blocks built since are kept. `replace` `all` takes them away too.": self.kept,
            "Items and treasure are not brought back, since someone may still hold them. "
            "With `items`, the owner is asked for copies.": self.withheld,
        }
        return [note for note, count in notes.items() if count]

    def warning(self) -> str:
        listed = ", ".join(f"{count:,} {name[:48]}" for name, count in self.copies.most_common(_MOST_NAMES))
        more = ", and more" * (len(self.copies) > _MOST_NAMES)
        return f"It MAKES COPIES of what someone may still hold: {listed}{more}. " if listed else ""


def reverse(
    now: Site, then: Site, box: Box, passages: Iterable[Passage], *, everything: bool, items: bool
) -> Reversal:
    """Only what somebody changed is put back, and never what nature did."""
    lasts, by_hand = dict[Position, Change](), set[Position]()
    for passage in passages:
        lasts.update(passage.changes)
        by_hand.update(at for at, change in passage.changes.items() if not change.edit)
    now.check_reach(list(lasts))
    changed = {at: Swap(now.block(at), then.block(at)) for at in lasts}
    changed = {at: swap for at, swap in changed.items() if Change(swap.new, swap.old).is_visible}
    now.places.expect(changed)
    left = {
        at: old.state
        for at, (old, new) in changed.items()
        if not everything and (at not in by_hand or _is_built_since(old, new, lasts[at]))
    }
    kept = len(left)
    swaps = {at: swap for at, swap in changed.items() if at not in left}
    spared = [at for at, (_, new) in swaps.items() if traits.is_wall(new.state) and _is_occupied(now, at)]
    left |= {at: swaps.pop(at).old.state for at in spared}
    swaps, copies, withheld = _with_items(swaps, changed, items=items)
    swaps |= _aftermath(now, then, box, swaps)
    holding = traits.holding_back({at: new.state for at, (_, new) in swaps.items()}, now.state)
    left |= {at: swaps.pop(at).old.state for at in holding}
    for at, (_, new) in list(swaps.items()):
        if (other := connections.other_half(at, new.state)) and other in changed and other not in swaps:
            left[at] = swaps.pop(at).old.state
    brief = {at: Swap(old, Block(states.brief(new.state), new.data)) for at, (old, new) in swaps.items()}
    difference = Difference(now.dimension.name, brief)
    filled = (at for at, (_, new) in swaps.items() if kind_of(new.state) is Kind.NATURAL)
    plan = Plan(
        difference,
        skipped=Counter(left.values()),
        destroyed=sorted(at for at, (old, new) in swaps.items() if _is_work(old, new)),
        spared=Counter([Use.CREATURE] * len(spared)),
        harmed=Counter(use for at in filled if (use := now.places.use(at)) in (Use.HOME, Use.FARM, Use.PEN)),
        holding=len(holding),
        spills=0,
        shut_in=now.places.shut_in(difference),
        displaced=now.places.creatures_at({at for at, (old, new) in swaps.items() if _is_work(old, new)}),
    )
    return Reversal(plan, kept, copies, withheld)


def _is_work(old: Block, new: Block) -> bool:
    """Whether `old` is something that somebody has put in the place of `new`."""
    return Change(new, old).has_come and BlockState.parse(old.state).name not in _HARMFUL


def _is_built_since(old: Block, new: Block, last: Change) -> bool:
    """What has pushed out a built block belongs to the damage, and so does what has run into its gap."""
    is_intruder = kind_of(new.state) is Kind.BUILT and not last.edit and not old.may_hold_items
    has_pushed_out = last.has_gone and kind_of(last.old.state) is Kind.BUILT and last.old.state == new.state
    return _is_work(old, new) and not (is_intruder and (has_pushed_out or kind_of(old.state) is Kind.LIQUID))


def _is_occupied(now: Site, at: Position) -> bool:
    if now.places.use(at) is not Use.CREATURE:
        return False
    bodies = (each.cell for each in now.places.creatures_at({at}))
    return any((x, z) == (at[0], at[2]) and y <= at[1] <= y + 1 for x, y, z in bodies)


def _aftermath(now: Site, then: Site, box: Box, swaps: Mapping[Position, Swap]) -> dict[Position, Swap]:
    """The flows and flames of what is taken away, and the joins of neighbours, which no update would mend."""
    mended: dict[Position, Swap] = {}
    for at in {other for each in swaps for other in neighbours(each) if box.holds(other)} - swaps.keys():
        old, new = BlockState.parse(now.state(at)), BlockState.parse(then.state(at))
        if (
            old != new
            and old.name.endswith(connections.JOINING)
            and not Change(Block(old.text), Block(new.text)).is_visible
        ):
            mended[at] = Swap(now.block(at), then.block(at))
    ahead = [at for at, (old, _) in swaps.items() if kind_of(old.state) is Kind.LIQUID]
    while ahead:
        for at in neighbours(ahead.pop()):
            if (
                box.holds(at)
                and at not in swaps
                and at not in mended
                and _has_spread(now.state(at), then.state(at))
            ):
                mended[at] = Swap(now.block(at), Block(AIR))
                ahead.append(at)
    return mended


def _has_spread(now: str, then: str) -> bool:
    is_flowing = kind_of(now) is Kind.LIQUID and not now.endswith("[level=0]")
    return (is_flowing or BlockState.parse(now).name == "fire") and kind_of(then) in (Kind.AIR, Kind.PLANT)


def _with_items(
    swaps: Mapping[Position, Swap], changed: Mapping[Position, Swap], *, items: bool
) -> tuple[dict[Position, Swap], Counter[str], int]:
    """Without `items`, containers come back empty and treasure stays away. What has moved is not copied."""
    missing: Counter[bytes] = Counter()
    for at, (old, new) in changed.items():
        is_destroyed = at in swaps and Change(new, old).has_come
        missing.update(_tally(new))
        missing.subtract(Counter() if is_destroyed else _tally(old))
    made, copies, withheld = {}, Counter[str](), 0
    for at, (old, new) in sorted(swaps.items()):
        is_same = BlockState.parse(old.state).id == BlockState.parse(new.state).id
        is_treasure = not is_same and keys.TREASURE in keys.keys_of(new.state, "")
        if is_treasure and not items:
            withheld += 1
            if (rock := disguised(new.state)) != new.state:
                made[at] = Swap(old, Block(rock))
            continue
        copies.update([BlockState.parse(new.state).name] * is_treasure)
        if new.data and (new.may_hold_items or (is_same and old.may_hold_items)):
            base = old.data if is_same and old.data else without_stacks(new.data)
            data, added = _refilled(base, new, missing)
            withheld += bool(added) and not items
            for stack in added if items else ():
                copies[stack["id"].removeprefix("minecraft:")] += count_of(stack)
            new = Block(new.state, data if items else base)
        if not is_same or Change(old, new).is_visible:
            made[at] = Swap(old, new)
    return made, copies, withheld


def _refilled(base: Json, then: Block, missing: Counter[bytes]) -> tuple[Json, list[Json]]:
    """`base` with what it has lost of the `missing`, which is counted down. Also the stacks that it adds."""
    stacks = (then.data or {}).get("Items")
    if (
        not isinstance(stacks, list) or then.hides_items or stacks != then.stacks
    ):  # as a lectern or a mod's block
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
