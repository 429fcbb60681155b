"""From what changed at each save to a few episodes, each close in time and place."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from attrs import Factory, define

from toolkit._minecraft.blocks import count_of
from toolkit.gamedata import BlockState, Box, Item, Kind, Position, kind_of, neighbours
from toolkit.worlds import Block, Change, Passage

GAP = 600  # seconds. Paper saves a chunk every 300.
_CELL = 3  # changes in neighbouring cubes of 2 ** 3 blocks are one
_ROUND = tuple(Box(-1, -1, -1, 1, 1, 1).positions())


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
                net[at] = Change(net[at].old, change.new, change.cause) if at in net else change
        return {at: change for at, change in net.items() if change.is_visible}

    @property
    def box(self) -> Box:
        return Box.around(self.changes)

    @property
    def middle(self) -> Position:
        x1, y1, z1, x2, y2, z2 = self.box
        return (x1 + x2) // 2, (y1 + y2) // 2, (z1 + z2) // 2

    def went(self) -> Counter[str]:
        return _names(change.old for change in self.changes.values() if change.has_gone)

    def came(self) -> Counter[str]:
        return _names(change.new for change in self.changes.values() if change.has_come)


class _Gathering:
    """The episodes of one kind, as pieces are added in the order of time."""

    def __init__(self, edit: int | None, is_damage: bool) -> None:
        self.episodes: dict[Episode, None] = {}
        self._kind = edit, is_damage
        self._latest: dict[Position, tuple[float, Episode]] = {}  # by cube
        self._joined: dict[Episode, Episode] = {}  # each leads to the one that has taken it in

    def add(self, cube: Position, piece: Passage) -> None:
        # A cube that is still at work has been joined to all its neighbours already.
        near = self._recent([cube], piece.until) or self._recent(neighbours(cube, _ROUND), piece.until)
        episode, *others = sorted(near, key=lambda each: -len(each.passages)) or [Episode(*self._kind)]
        for other in others:
            self._joined[other] = episode
            episode.passages += other.passages
            del self.episodes[other]
        episode.passages.append(piece)
        self.episodes[episode], self._latest[cube] = None, (piece.until, episode)

    def _recent(self, cubes: Iterable[Position], now: float) -> list[Episode]:
        found = {}
        for until, episode in filter(None, map(self._latest.get, cubes)):
            while episode in self._joined:
                episode = self._joined[episode]
            if now - until <= GAP or episode.edit:
                found[episode] = until
        return list(found)


def episodes_in(passages: Iterable[Passage]) -> list[Episode]:
    """Newest first. Damage is kept apart from building, or a new wall and its loss would cancel out."""
    kinds: dict[tuple[int | None, bool], _Gathering] = {}
    for since, until, changes in passages:
        is_damage = _is_damage([change for change in changes.values() if not change.edit])
        pieces = defaultdict[tuple[int | None, bool, Position], dict[Position, Change]](dict)
        for (x, y, z), change in changes.items():
            cube = (
                (0, 0, 0) if change.edit else (x >> _CELL, y >> _CELL, z >> _CELL)
            )  # an edit is one episode
            harms = not change.edit and (is_damage or is_harmful(change.new))
            pieces[change.edit, harms, cube][x, y, z] = change
        for (edit, harms, cube), piece in pieces.items():
            if (kind := (edit, harms)) not in kinds:
                kinds[kind] = _Gathering(*kind)
            kinds[kind].add(cube, Passage(since, until, piece))
    told = (each for kind in kinds.values() for each in kind.episodes if each.changes)
    return sorted(told, key=lambda each: -each.until)


def by_weight(episodes: Sequence[Episode]) -> list[Episode]:
    """What a player would ask about first: the latest damage, the latest of all, and then the largest."""
    damage = [each for each in episodes if each.is_damage]
    largest = sorted(episodes, key=lambda each: -len(each.changes) * (4 if each.is_damage else 1))
    return list(dict.fromkeys([*damage[:2], *episodes[:1], *largest]))


def only(passages: Iterable[Passage], is_kept: Callable[[Position, Change], bool]) -> list[Passage]:
    narrowed = (
        each._replace(changes={at: change for at, change in each.changes.items() if is_kept(at, change)})
        for each in passages
    )
    return [each for each in narrowed if each.changes]


def is_harmful(block: Block) -> bool:
    return BlockState.parse(block.state).name in ("lava", "fire", "soul_fire", "tnt")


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
