"""A plan in words, figures and pictures: briefly for the agent, and in full for the owner who is asked."""

import base64
import io
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import PIL.Image
from attrs import evolve
from numpy.typing import NDArray

from toolkit import Image
from toolkit._base.errors import clipped
from toolkit._minecraft.blocks import count_of
from toolkit.gamedata import AIR, BlockState, Box, Kind, Position, items_inside, kind_of, traits
from toolkit.worlds import Block, Blocks, Creature, Difference, Dimension, Use

from ..pictures import views
from ..sight.fairness import in_sight
from ..sight.hidden import disguised
from ..sight.viewpoint import Players
from . import keys
from .order import CELLAR
from .planner import Plan
from .results import Build

MOST_NAMES, MOST_IN_AN_ASK = 6, 20
_PLACES = {
    Use.HOME: "of a home",
    Use.FARM: "of a farm",
    Use.PEN: "of a pen or yard",
    Use.CREATURE: "by a pet, villager, frame, painting, stand or logged-out player",
    Use.VOID: "placed in a void world",
    Use.PLACED: "that a player placed",
}
_SPECIAL = {
    keys.TREASURE: "It places treasure",
    keys.HAZARDS: "It places what can do harm",
    keys.CREATIVE: "It places what survival cannot get",
}
MARGIN = 3
WIDEST = 192
THUMBNAIL = (480, 480)
_SIDES = {"left": 1, "back": 2, "right": 3}
_TOWARDS_EYE = ((-1, -1), (-1, 1), (1, 1), (1, -1))  # along z and x, for each quarter turn


def figures(plan: Plan, at: Position, notes: list[str], *, shows_ore: bool) -> Build:
    swaps = plan.difference.swaps
    return Build(
        at=list(at),
        changed=len(swaps),
        skipped=plan.skipped.total(),
        box=list(plan.difference.box) if swaps else None,
        replaced=_by_name(Counter(old.state for old, _ in swaps.values()), shows_ore=shows_ore) or None,
        in_the_way=_by_name(plan.skipped, shows_ore=shows_ore) or None,
        spared={use.name.lower(): count for use, count in plan.spared.items()} or None,
        holding_water_or_sand=plan.holding,
        player_made=len(plan.destroyed),
        shuts_in=_commonest(plan.shut_in, MOST_NAMES) or None,
        notes=notes or None,
    )


def in_words(plan: Plan, *, shows_ore: bool) -> str:
    difference, swaps = plan.difference, plan.difference.swaps
    box = difference.box
    size = "{} long, {} high and {} wide".format(*box.size)
    place = (
        "from {} {} {} to {} {} {}".format(*box) + f" in {difference.dimension.removeprefix('minecraft:')}"
    )
    lost = [swaps[at].old for at in plan.destroyed]
    planted = {id(block) for block in keys.new_blocks(difference) if keys.plants_command(block)}
    placed = Counter(new.state for _, new in swaps.values())
    special = {
        head: {
            state: count
            for state, count in placed.items()
            if key in keys.keys_of(state, difference.dimension)
        }
        for key, head in _SPECIAL.items()
    }
    replaced = Counter(old.state for old, _ in swaps.values())
    lists = {
        "It CHANGES blocks and air that are in use": _by_place(plan.harmed),
        "It may KILL or knock down, which no undo mends": _creatures(plan.displaced),
        "It SHUTS IN": _commonest(plan.shut_in, MOST_IN_AN_ASK),
        "It DESTROYS what looks player-made": _by_name(
            Counter(block.state for block in lost), MOST_IN_AN_ASK, shows_ore=shows_ore
        ),
        "It DESTROYS these items, until it is undone": _items(lost),
        "It plants commands, which can do anything, in": _by_name(
            Counter(new.state for _, new in swaps.values() if id(new) in planted)
        ),
        "It adds containers that hold": _items(new for _, new in swaps.values()),
        **{head: _by_name(states, MOST_IN_AN_ASK) for head, states in special.items()},
        "It places water that will flow out": {"blocks": plan.spills} if plan.spills else {},
        "It places": _by_name(placed, MOST_IN_AN_ASK),
        "It replaces": _by_name(replaced, MOST_IN_AN_ASK, shows_ore=shows_ore) or "only air",
        "It leaves out blocks where these are in the way": _by_name(plan.skipped, shows_ore=shows_ore),
        "It spares blocks and air that are in use": _by_place(plan.spared),
    }
    sentences = [f"{head}: {_listed(what)}." for head, what in lists.items() if what]
    if not shows_ore:
        sentences.append("Any ore is counted as rock here, and named in the console.")
    return " ".join([f"It changes {len(swaps):,} blocks in a space {size}, {place}.", *sentences])


def _by_name(states: Mapping[str, int], most: int = MOST_NAMES, *, shows_ore: bool = True) -> dict[str, int]:
    names: Counter[str] = Counter()
    for state, count in states.items():
        if kind_of(state) is not Kind.AIR:
            names[BlockState.parse(state if shows_ore else disguised(state)).name] += count
    return _commonest(names, most)


def _by_place(uses: Counter[Use]) -> dict[str, int]:
    return {words: uses[use] for use, words in _PLACES.items() if uses[use]}


def _creatures(creatures: Iterable[Creature]) -> dict[str, int]:
    def name(creature: Creature) -> str:
        held = creature.nbt.get("Item", {}).get("id", "").removeprefix("minecraft:")
        kind = "logged-out player" if creature.type == "player" else creature.type
        return clipped(kind + f" with {held}" * bool(held), 64)

    return _commonest(Counter(map(name, creatures)), MOST_IN_AN_ASK)


def _items(blocks: Iterable[Block]) -> dict[str, int]:
    names: Counter[str] = Counter()
    for block in (each for each in blocks if each.may_hold_items):
        for stack in (each for outer in block.stacks for each in (outer, *items_inside(outer))):
            names[clipped(stack["id"].removeprefix("minecraft:"), 48)] += count_of(stack)
        if block.data and "LootTable" in block.data:
            names["unopened loot"] += 1
        if block.hides_items:
            names["with contents that cannot be read"] += 1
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


def pictures(
    dimension: Dimension,
    difference: Difference,
    turns: int,
    *,
    asks: bool,
    shows_ore: bool,
    view: str | None = None,
    built: Collection[Position] = (),
    standpoints: Players | None = None,
) -> tuple[Image | None, dict[str, Image]]:
    """The outcome for the caller, and if it `asks` also the site before it for the owner.

    They have one scale, and are cut open to show the change. There is none of a very wide build.
    `built` is the rest of what a revision changes a part of. With `standpoints`, the caller sees only rock
    where nobody there could see.
    """
    x1, y1, z1, x2, y2, z2 = Box.around([*difference.swaps, *built])
    turns += _SIDES.get(view or "", 0)
    if max(x2 - x1, z2 - z1) > WIDEST:
        return None, {}
    before = dimension.blocks((x1 - MARGIN, y1 - 2, z1 - MARGIN, x2 + MARGIN, y2 + 1, z2 + MARGIN))
    ids, numbers, known = before.ids.copy(), dict[str, int](), len(before.palette)
    left, bottom, back = before.origin
    for (x, y, z), (_, new) in difference.swaps.items():
        ids[y - bottom, z - back, x - left] = numbers.setdefault(new.state, known + len(numbers))
    ours = ids >= known
    for x, y, z in built:
        ours[y - bottom, z - back, x - left] = True
    buried = np.zeros_like(ours) if standpoints is None else ~in_sight(dimension, before, standpoints, CELLAR)
    trees = before.map(lambda state: kind_of(state) is Kind.TREE)
    leaves = trees & before.map(lambda state: "_leaves" in state) & ~ours
    trees[:, MARGIN:-MARGIN, MARGIN:-MARGIN] = False  # round the site, they would hide it
    made = ours & np.array([kind_of(state) is Kind.BUILT for state in (*before.palette, *numbers)])[ids]
    is_overgrown = share_hidden(made, leaves & ~trees, turns) > 0.15
    cut = _in_the_way(before, ours, turns)
    gone = trees | cut | (leaves & is_overgrown)
    ids[gone] = before.ids[gone] = before.palette.index(AIR)
    caption = "Cut open to show the change" if cut.any() else "Leaves are not drawn" * is_overgrown
    after = evolve(
        before, ids=ids, palette=(*before.palette, *(BlockState.parse(state).whole.text for state in numbers))
    )
    if view == "inside":
        ids[_front_half(after, ours, turns)] = before.palette.index(AIR)

    def drawn(blocks: Blocks) -> Image:
        return Image(
            views.png(views.corner(blocks, {}, 90 * turns - 45, framing=(before, after), caption=caption))
        )

    owners = {"after": drawn(after), "before": drawn(before)} if asks else {}
    palette = (*map(disguised, before.palette), *after.palette[known:])
    buried &= ~(ours | gone)
    if not buried.any() and (
        shows_ore or all(palette[each] == after.palette[each] for each in np.unique(ids).tolist())
    ):
        return owners.get("after") or drawn(after), owners
    ids[buried] = len(palette)
    after = evolve(after, palette=(*palette, "minecraft:stone"))
    return drawn(after), owners


def thumbnail(image: Image) -> Image:
    """Small enough to be kept with every build."""
    picture, file = PIL.Image.open(io.BytesIO(base64.b64decode(image["data"]))), io.BytesIO()
    picture.thumbnail(THUMBNAIL)
    picture.save(file, "JPEG", quality=80)
    return Image(file.getvalue())


def _front_half(site: Blocks, ours: NDArray[np.bool_], turns: int) -> NDArray[np.bool_]:
    """What is nearer than the middle of the build, from the floor of its lowest room up. No land is cut."""
    is_wall = site.map(traits.is_wall)
    roofed = np.logical_or.accumulate((ours & is_wall)[::-1])[::-1]
    room = (roofed & ~is_wall).sum(axis=(1, 2))
    axis = 1 + turns % 2
    way = _TOWARDS_EYE[turns % 4][axis - 1]
    nearness = way * np.indices(ours.shape, sparse=True)[axis]
    middle = np.median(np.broadcast_to(nearness, ours.shape)[roofed & ~is_wall]) if room.any() else np.inf
    front: NDArray[np.bool_] = ours & (nearness > middle)
    front[: np.argmax(room > room.max() / 2) + 1] = False
    return front


def share_hidden(shown: NDArray[np.bool_], hiding: NDArray[np.bool_], turns: int) -> float:
    south, east = _TOWARDS_EYE[turns % 4]
    shown, hiding = shown[:, ::south, ::east], hiding[:, ::south, ::east]
    shadow = np.zeros_like(shown)
    for y in reversed(range(len(shadow) - 1)):  # the eye looks nearly along the diagonal
        shadow[y, :-1, :-1] = (shadow[y + 1] | hiding[y + 1])[1:, 1:]
    return float((shown & shadow).sum() / max(shown.sum(), 1))


def _in_the_way(site: Blocks, changed: NDArray[np.bool_], turns: int) -> NDArray[np.bool_]:
    """All that stays and is above and in front of the change, if it would hide a good part of that."""
    is_hidden = share_hidden(changed, site.map(traits.is_wall) & ~changed, turns) > 1 / 3
    south, east = _TOWARDS_EYE[turns % 4]
    changed = changed[:, ::south, ::east]
    front = np.roll(changed, 1, axis=0) & is_hidden
    for axis in range(3):
        front = np.logical_or.accumulate(front, axis)
    cut: NDArray[np.bool_] = (front & ~changed)[:, ::south, ::east]
    return cut
