"""From a box's past to the difference that puts it back."""

from collections import Counter
from collections.abc import Iterable, Mapping

from attrs import frozen

from toolkit.gamedata import AIR, BlockState, Box, Kind, Position, kind_of, neighbours, traits
from toolkit.worlds import Block, Change, Difference, Passage, Swap, Use

from ..building import connections, states
from ..building.planner import Plan, Site, spills
from .copies import with_copies
from .episodes import is_harmful

_FLOW = 32  # so far from its source a flow is followed
_MOST_NAMES = 30


@frozen
class Reversal:
    plan: Plan
    kept: int  # built since
    copies: Counter[str]  # the items and treasure that it brings back
    withheld: bool  # there are some that it would with `items`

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
        swaps = self.plan.difference.swaps.values()
        signs = sum(
            bool(old.data and new.data and "sign" in old.state and "sign" in new.state) for old, new in swaps
        )
        said = [f"It MAKES COPIES of what someone may still hold: {listed}{more}. "] * bool(listed)
        return "".join([*said, f"It changes the words on {signs:,} of the signs. " * bool(signs)])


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
        if not everything
        and (at not in by_hand or (_is_built_since(old, new, lasts[at]) and not _floods(now, then, at)))
    }
    kept = len(left)
    swaps = {at: swap for at, swap in changed.items() if at not in left}
    spared = [at for at, (_, new) in swaps.items() if traits.is_wall(new.state) and _is_occupied(now, at)]
    left |= {at: swaps.pop(at).old.state for at in spared}
    swaps, copies = with_copies(now.dimension, swaps, changed, items=items)
    swaps |= _joins(now, then, box, swaps) | _flows(now, then, swaps)
    holding = traits.holding_back({at: new.state for at, (_, new) in swaps.items()}, now.state)
    left |= {at: swaps.pop(at).old.state for at in holding}
    for at, (_, new) in list(swaps.items()):
        if (other := connections.other_half(at, new.state)) and other in changed and other not in swaps:
            left[at] = swaps.pop(at).old.state
    brief = {at: Swap(old, Block(states.brief(new.state), new.data)) for at, (old, new) in swaps.items()}
    difference = Difference(now.dimension.name, brief)
    filled = (at for at, (_, new) in swaps.items() if kind_of(new.state) is Kind.NATURAL)
    taken = {at for at, (old, new) in swaps.items() if _is_work(old, new) and not _floods(now, then, at)}

    def state_after(at: Position) -> str:
        return swaps[at].new.state if at in swaps else now.state(at)

    plan = Plan(
        difference,
        skipped=Counter(left.values()),
        destroyed=sorted(taken),
        spared=Counter([Use.CREATURE] * len(spared)),
        harmed=Counter(use for at in filled if (use := now.places.use(at)) in (Use.HOME, Use.FARM, Use.PEN)),
        holding=len(holding),
        spills=sum(spills(at, state_after) for at, (_, new) in swaps.items() if traits.is_water(new.state)),
        shut_in=now.places.shut_in(difference),
        displaced=now.places.creatures_at(taken),
    )
    return Reversal(plan, kept, copies if items else Counter(), withheld=bool(copies) and not items)


def _is_work(old: Block, new: Block) -> bool:
    """Whether `old` is something that somebody has put in the place of `new`."""
    return Change(new, old).has_come and not is_harmful(old)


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


def _joins(now: Site, then: Site, box: Box, swaps: Mapping[Position, Swap]) -> dict[Position, Swap]:
    """The fences and panes beside what comes back, which no update would join to it."""
    beside = {other for each in swaps for other in neighbours(each) if box.holds(other)} - swaps.keys()
    joining = (at for at in beside if BlockState.parse(now.state(at)).name.endswith(connections.JOINING))
    pairs = {at: Swap(now.block(at), then.block(at)) for at in joining}
    return {at: swap for at, swap in pairs.items() if swap.old != swap.new and not Change(*swap).is_visible}


def _flows(now: Site, then: Site, swaps: Mapping[Position, Swap]) -> dict[Position, Swap]:
    """What has run or caught fire from the liquids that go, also beyond the box. No update would end it."""
    ahead = [at for at, (old, _) in swaps.items() if kind_of(old.state) is Kind.LIQUID]
    flows: dict[Position, Swap] = {}
    reach = Box.around(ahead or [(0, 0, 0)]).grown(_FLOW)._replace(y1=-4096)
    while ahead:
        for at in neighbours(ahead.pop()):
            is_new = reach.holds(at) and at not in swaps and at not in flows
            if is_new and _has_spread(now.state(at), then.state(at)):
                flows[at] = Swap(now.block(at), Block(AIR))
                ahead.append(at)
    return flows


def _floods(now: Site, then: Site, at: Position) -> bool:
    """Whether a liquid there has run out, as that of a pool or a farm does not."""
    is_liquid = kind_of(now.state(at)) is Kind.LIQUID
    return is_liquid and any(_has_spread(now.state(each), then.state(each)) for each in neighbours(at))


def _has_spread(now: str, then: str) -> bool:
    is_flowing = kind_of(now) is Kind.LIQUID and not now.endswith("[level=0]")
    return (is_flowing or BlockState.parse(now).name == "fire") and kind_of(then) in (Kind.AIR, Kind.PLANT)
