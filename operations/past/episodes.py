"""From what changed at each save to a few episodes, each close in time and place."""

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from attrs import Factory, define

from toolkit._minecraft.blocks import count_of
from toolkit.gamedata import BlockState, Box, Item, Kind, Position, kind_of
from toolkit.worlds import Block, Change, Passage

GAP = 600  # seconds. Paper saves a chunk every 300.
_CELL = 3  # changes in neighbouring cubes of 2 ** 3 blocks are one
_ROUND = tuple(itertools.product((-1, 0, 1), repeat=3))


@define(eq=False)
class Episode:
    edit: int | None
    is_damage: bool
    passages: list[Passage] = Factory(list)

    @property
    def began(self) -> float:
        """It cannot have begun earlier."""
        return min(each.since for each in self.passages)

    @property
    def until(self) -> float:
        return max(each.until for each in self.passages)

    @property
    def before(self) -> float:
        """A time at which none of it had been saved, and as little else lies between as can be."""
        first = min(each.until for each in self.passages)
        latest = max((each.since for each in self.passages if each.since < first), default=first - 0.001)
        return (
            math.ceil(latest)
            if math.ceil(latest) < first
            else min(math.ceil(latest * 1000) / 1000, first - 0.001)
        )

    @functools.cached_property
    def changes(self) -> dict[Position, Change]:
        """From the first block to the last, without what came back."""
        net: dict[Position, Change] = {}
        for passage in sorted(self.passages, key=lambda each: each.until):
            for at, change in passage.changes.items():
                net[at] = change._replace(old=net[at].old) if at in net else change
        return {at: change for at, change in net.items() if change.is_visible}

    @property
    def box(self) -> Box:
        return Box.around(self.changes)

    def went(self) -> Counter[str]:
        return _names(change.old for change in self.changes.values() if change.has_gone)

    def came(self) -> Counter[str]:
        return _names(change.new for change in self.changes.values() if change.has_come)


def episodes_in(passages: Iterable[Passage]) -> list[Episode]:
    """Newest first. Damage is kept apart from building, or a new wall and its loss would cancel out."""
    joined: dict[Episode, Episode] = {}  # each leads to the one that has taken it in
    latest: dict[tuple[object, ...], tuple[float, Episode]] = {}  # by kind and cube
    episodes: list[Episode] = []

    def whole(episode: Episode) -> Episode:
        while episode in joined:
            episode = joined[episode]
        return episode

    for since, until, changes in passages:
        pieces = defaultdict[tuple[int | None, int, int, int], dict[Position, Change]](dict)
        for (x, y, z), change in changes.items():
            pieces[change.edit, x >> _CELL, y >> _CELL, z >> _CELL][x, y, z] = change
        is_damage = _is_damage([change for change in changes.values() if not change.edit])
        for (edit, x, y, z), piece in pieces.items():
            kind = edit, is_damage and not edit
            keys = [kind] if edit else [(*kind, x + dx, y + dy, z + dz) for dx, dy, dz in _ROUND]
            recent = (each for key in keys if (each := latest.get(key)) and (edit or until - each[0] <= GAP))
            if not (near := list(dict.fromkeys(whole(each) for _, each in recent))):
                episodes.append(Episode(*kind))
            episode, *others = sorted(near, key=lambda each: -len(each.passages)) or episodes[-1:]
            for other in others:
                joined[other] = episode
                episode.passages += other.passages
            episode.passages.append(Passage(since, until, piece))
            latest[kind if edit else (*kind, x, y, z)] = until, episode
    told = (each for each in episodes if each not in joined and each.changes)
    return sorted(told, key=lambda each: -each.until)


def by_weight(episodes: Sequence[Episode]) -> list[Episode]:
    """What a player would ask about first: the latest damage, the latest of all, and then the largest."""
    damage = [each for each in episodes if each.is_damage]
    largest = sorted(episodes, key=lambda each: -len(each.changes) * (4 if each.is_damage else 1))
    return list(dict.fromkeys([*damage[:2], *episodes[:1], *largest]))


def only(passages: Iterable[Passage], is_kept: Callable[[Position], bool]) -> list[Passage]:
    narrowed = (
        each._replace(changes={at: change for at, change in each.changes.items() if is_kept(at)})
        for each in passages
    )
    return [each for each in narrowed if each.changes]


def items_in(block: Block) -> Counter[str]:
    """With what shulker boxes hold."""
    counts: Counter[str] = Counter()
    for item in map(Item.read, block.stacks):
        counts.update({item.id: item.count, **(item.holds or {})})
    return Counter({name.removeprefix("minecraft:"): count for name, count in counts.items()})


def _is_damage(changes: Sequence[Change]) -> bool:
    """More has been taken than added."""
    balance = 0
    for change in changes:
        old, new, _ = change
        balance += change.has_gone and kind_of(old.state) is Kind.BUILT
        balance -= change.has_come and not change.has_gone and kind_of(new.state) is Kind.BUILT
        if old.data:
            balance += sum(map(count_of, old.stacks)) > sum(map(count_of, new.stacks))
    return balance > 0


def _names(blocks: Iterable[Block]) -> Counter[str]:
    return Counter(BlockState.parse(block.state).name for block in blocks)
