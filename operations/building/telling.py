"""A plan in words and figures: briefly for the agent, and in full for the owner who is asked."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from toolkit import Effect
from toolkit.formats import classify, snbt
from toolkit.helpers import Json, clipped
from toolkit.worlds import Block, Kind, kind_of, split_state

from ..sight.contents import count_of, inside
from .planning import Plan

MOST_NAMES, MOST_IN_AN_ASK = 6, 20
_HARMFUL = re.compile(r":(lava|(soul_)?fire|tnt|respawn_anchor|(trial_)?spawner|wither_rose|\w+_portal)\b")
ORE = re.compile(r"_ore\b|ancient_debris|raw_\w+_block")  # a preview must not be a way to see through rock


def figures(plan: Plan) -> Json:
    swaps = plan.difference.swaps
    replaced = Counter(old.state for old, _ in swaps.values())
    told: Json = {"changed": len(swaps), "skipped": plan.skipped.total()}
    told |= {"box": list(plan.difference.box)} if swaps else {}
    told |= {"replaced": names} if (names := _by_name(replaced)) else {}
    told |= {"inTheWay": _by_name(plan.skipped)} if plan.skipped else {}
    return told | ({"playerMade": len(plan.destroyed)} if plan.destroyed else {})


def extra_keys(plan: Plan) -> dict[str, Effect]:
    """A yes to building is no yes to handing out items, or to planting commands."""
    blocks = _new_blocks(plan)
    keys = {"command:item": Effect.WRITE} if any(_is_filled(block) for block in blocks) else {}
    return keys | ({"command:setblock": Effect.DESTRUCTIVE} if any(map(_plants_command, blocks)) else {})


def summary(plan: Plan) -> str:
    difference, swaps = plan.difference, plan.difference.swaps
    box = difference.box
    size = "{} long, {} high and {} wide".format(*(box[axis + 3] - box[axis] + 1 for axis in range(3)))
    place = (
        "from {} {} {} to {} {} {}".format(*box) + f" in {difference.dimension.removeprefix('minecraft:')}"
    )
    lost = [swaps[at].old for at in plan.destroyed]
    planted = {id(block) for block in _new_blocks(plan) if _plants_command(block)}
    placed = Counter(new.state for _, new in swaps.values())
    harmful = {state: count for state, count in placed.items() if _HARMFUL.search(state)}
    lists = {
        "It DESTROYS what looks player-made": _by_name(
            Counter(block.state for block in lost), MOST_IN_AN_ASK
        ),
        "It DESTROYS these items, until it is undone": _items(lost),
        "It plants commands, which can do anything, in": _by_name(
            Counter(new.state for _, new in swaps.values() if id(new) in planted)
        ),
        "It adds containers that hold": _items(new for _, new in swaps.values()),
        "It places what can do harm": _by_name(harmful, MOST_IN_AN_ASK),
        "It places": _by_name(placed, MOST_IN_AN_ASK, hides_ore=False),
        "It replaces": _by_name(Counter(old.state for old, _ in swaps.values())) or "only air",
        "It leaves out blocks where these are in the way": _by_name(plan.skipped),
    }
    sentences = [f"{head}: {_listed(what)}." for head, what in lists.items() if what]
    return " ".join([f"It changes {len(swaps):,} blocks in a space {size}, {place}.", *sentences])


def _new_blocks(plan: Plan) -> list[Block]:
    return list({id(new): new for _, new in plan.difference.swaps.values()}.values())


def _is_filled(block: Block) -> bool:
    return bool(block.data and (block.stacks or "LootTable" in block.data))


def _plants_command(block: Block) -> bool:
    command = f"setblock 0 0 0 {block.state}{snbt.dumps(block.data) if block.data else ''}"
    return Effect.DESTRUCTIVE in classify(command).values()


def _by_name(states: Mapping[str, int], most: int = MOST_NAMES, *, hides_ore: bool = True) -> dict[str, int]:
    names: Counter[str] = Counter()
    for state, count in states.items():
        if kind_of(state) is not Kind.AIR:
            names["stone" if hides_ore and ORE.search(state) else split_state(state)[0]] += count
    return _commonest(names, most)


def _items(blocks: Iterable[Block]) -> dict[str, int]:
    names: Counter[str] = Counter()
    for block in filter(_is_filled, blocks):
        for stack in (each for outer in block.stacks for each in (outer, *inside(outer))):
            names[clipped(stack["id"].removeprefix("minecraft:"), 48)] += count_of(stack)
        if block.data and "LootTable" in block.data:
            names["unopened loot"] += 1
    return _commonest(names, 30)


def _commonest(names: Counter[str], most: int) -> dict[str, int]:
    shown = dict(names.most_common(most))
    return shown | ({"other": rest} if (rest := names.total() - sum(shown.values())) else {})


def _listed(counts: Mapping[str, int] | str) -> str:
    return (
        counts
        if isinstance(counts, str)
        else ", ".join(f"{count:,} {name}" for name, count in counts.items())
    )
