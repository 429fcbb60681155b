"""Counting stacks, and taking some away from others. A stack is its saved data, in any version's form."""

import copy
from collections import Counter
from collections.abc import Iterable
from typing import Any

from toolkit._base.loose import as_list, dig
from toolkit._base.values import Json, digest
from toolkit.formats import snbt
from toolkit.gamedata import Item, items_inside

Tally = Counter[str]  # how many items there are of each kind

# What can change without making it another item: its wear, and what it holds.
_PASSING = frozenset(
    """minecraft:damage minecraft:container minecraft:bundle_contents minecraft:charged_projectiles
    Damage BlockEntityTag Items Charged ChargedProjectiles""".split()  # noqa: SIM905
)


def stacks_of(player: Json) -> list[Json]:
    held = [*(player.get("Inventory") or ()), *(player.get("equipment") or {}).values()]
    return [{key: value for key, value in stack.items() if key != "Slot"} for stack in held]


def details_of(stack: Json) -> Json:
    details = stack.get("components", stack.get("tag"))
    return details if isinstance(details, dict) else {}


def kind_of(stack: Json) -> str:
    """Its id and a digest of what else makes it that item, and then a star if it is named or enchanted."""
    lasting = {key: value for key, value in details_of(stack).items() if key not in _PASSING}
    if not lasting:
        return str(stack.get("id"))
    item = Item.read(stack)
    return f"{item.id} {_digest(lasting)}" + "*" * bool(item.name or item.enchantments)


def is_marked(kind: str) -> bool:
    return kind.endswith("*")


def twins(stacks: list[Json], others: Iterable[Json]) -> list[Json]:
    """Those of the others that can hardly be anything but one of these: marked or filled, and worn alike."""
    wanted = [each for each in stacks if is_marked(kind_of(each)) or items_inside(each)]
    ids, digests = {each["id"] for each in wanted}, {_digest(details_of(each)) for each in wanted}
    held = (each for other in others for each in (other, *items_inside(other)))
    return [each for each in held if each.get("id") in ids and _digest(details_of(each)) in digests]


def _digest(details: Json) -> str:
    """A file's floats have more digits than a command's, until they are printed."""
    return digest(snbt.plain(snbt.loads(snbt.dumps(details))))[:12]


def tally(stacks: Iterable[Json]) -> Tally:
    """With what boxes and bundles hold, since that spills when they burn."""
    counts = Tally()
    for stack in stacks:
        counts[kind_of(stack)] += Item.read(stack).count
        counts.update(tally(items_inside(stack)))
    return counts


def subtract(stacks: list[Json], found: Tally) -> tuple[list[Json], list[Json]]:
    """What remains of these once the items that were `found` are taken away, and what was taken."""
    stacks, found, taken = copy.deepcopy(stacks), found.copy(), list[Json]()

    def remains(stack: Json) -> bool:
        count = Item.read(stack).count
        if (share := min(count, found[kind_of(stack)])) > 0:
            taken.append(stack | _amount(stack, share))
            found.subtract(tally(taken[-1:]))
            stack |= _amount(stack, count - share)
        for entries in _compartments(stack) if share < count else ():
            held = [(entry, dig(entry, "item") or entry) for entry in entries]
            entries[:] = [
                entry for entry, each in held if not isinstance(dig(each, "id"), str) or remains(each)
            ]
        return share < count

    # Of two boxes that look alike, the one that was found is the one whose contents were.
    gone = [stack for stack in stacks if tally([stack]) <= found and not remains(stack)]
    return [stack for stack in stacks if not any(stack is each for each in gone) and remains(stack)], taken


def _amount(stack: Json, count: int) -> Json:
    return {"Count": type(stack["Count"])(count)} if "Count" in stack else {"count": count}


def _compartments(stack: Json) -> list[list[Any]]:
    paths = ("minecraft:container",), ("minecraft:bundle_contents",), ("Items",), ("BlockEntityTag", "Items")
    return [as_list(dig(details_of(stack), *path)) for path in paths]
