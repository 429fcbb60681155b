"""A place's story, as far as the caller may know it."""

import math
from collections import Counter, defaultdict

from toolkit._base.moments import span_in_words
from toolkit._base.values import encode
from toolkit.gamedata import Box, Position
from toolkit.worlds import Change, Dimension, History, Passage

from ..sight.contents import UNTRUSTED, describe
from ..sight.fairness import in_sight, is_near
from ..sight.then import written
from ..sight.viewpoint import Players
from .episodes import Episode, by_weight, episodes_in, items_in, only
from .marks import marked
from .results import Changes, Container, ToldEpisode
from .witnesses import Witnesses

MOST_BYTES = 1100  # of the episodes that an agent is told
MOST_EPISODES, MOST_NAMES, MOST_CONTAINERS = 8, 4, 3
_EVIDENCE = "near and fits are evidence, not proof: accuse nobody on them."
_PRIVATE = "Who was there is told only to the player whose place it is."
_UNWATCHED = "Where near is missing, nobody's whereabouts were recorded."


class Story:
    """With `players`, it leaves out what none of them could see."""

    def __init__(self, land: Dimension, history: History, players: Players | None, limit: int | None) -> None:
        self.land = land
        self._history = history
        self._players = players
        self._limit = limit
        self._episodes = episodes_in(visible(land, history.passages, players))
        self.foremost = by_weight(self._episodes)[: limit or MOST_EPISODES]

    def told(self, witnesses: Witnesses, since: float, until: float, now: float, *, draws: bool) -> Changes:
        passages, begins, stale = self._history
        recorded = None if begins is None else written(math.ceil(begins))
        if begins is None or not (passages or begins < min(until, now - 1)):
            return Changes([], recorded, note="There is no record of this place from that time.")
        episodes, chosen = list(self._episodes), dict[Episode, ToldEpisode]()
        notes = ["Nothing is known from before recordedSince."] if since < begins else []
        for episode in self.foremost:
            may_be_told = witnesses.may_be_told(episode)
            if not (may_be_told or self._shows(episode)):
                episodes.remove(episode)
                continue
            told = witnesses.named(episode, self._described(episode, now), may_be_told=may_be_told)
            if chosen and not self._limit and len(encode([told, *chosen.values()])) > MOST_BYTES:
                break
            chosen[episode] = told
            if told.near or told.fits:
                notes.append(_EVIDENCE)
            if told.near is None and not told.by:
                notes.append(_UNWATCHED if may_be_told else _PRIVATE)
        listed = [chosen[each] for each in episodes if each in chosen]
        has_words = any(each.sign for told in listed for each in told.containers or ())
        shows_ore = self._players is None
        return Changes(
            listed,
            recorded,
            blocks=len({at for each in episodes for at in each.changes}),
            more=len(episodes) - len(listed),
            note=" ".join(dict.fromkeys(notes)) or None,
            stale=stale,
            untrusted=UNTRUSTED.format("sign") if has_words else None,
            image=marked(self.land, list(chosen), shows_ore=shows_ore) if draws and chosen else None,
        )

    def _shows(self, episode: Episode) -> bool:
        """A hole that has been closed again may be the way into a hidden base."""
        return any(
            Change(change.old, self.land.chunk(at[0] >> 4, at[2] >> 4).block(*at)).is_visible
            for at, change in episode.changes.items()
        )

    def _described(self, episode: Episode, now: float) -> ToldEpisode:
        held = [
            container
            for at, change in sorted(episode.changes.items())
            if self._players is None or is_near(self._players, self.land.name, *at)
            if (container := _container(at, change)) != Container([*at])
        ]
        held.sort(key=lambda each: -sum((each.lost or {}).values()))
        return ToldEpisode(
            box=[*episode.box],
            since=written(episode.before),
            until=written(math.ceil(episode.until)),
            ago=span_in_words(now - episode.until),
            went=_commonest(episode.went()),
            came=_commonest(episode.came()),
            containers=held[:MOST_CONTAINERS] or None,
            more_containers=len(held[MOST_CONTAINERS:]),
            edit=episode.edit,
        )


def visible(land: Dimension, passages: list[Passage], players: Players | None) -> list[Passage]:
    """Digging under the ground would give a hidden base away, and a far chest's use its owner's hours."""
    if players is None:
        return passages
    by_chunk, seen = defaultdict[tuple[int, int], set[Position]](set), set[Position]()
    for at in (at for each in passages for at in each.changes):
        by_chunk[at[0] >> 4, at[2] >> 4].add(at)
    for cells in by_chunk.values():
        blocks = land.blocks(Box.around(cells))
        mask, (left, bottom, back) = in_sight(land, blocks, players), blocks.origin
        seen.update((x, y, z) for x, y, z in cells if mask.item(y - bottom, z - back, x - left))

    def is_seen(at: Position, change: Change) -> bool:
        is_inside = change.old.data is not None and not (change.has_gone or change.has_come)
        return at in seen and (not is_inside or bool(is_near(players, land.name, *at)))

    return only(passages, is_seen)


def _container(at: Position, change: Change) -> Container:
    before, after = items_in(change.old), items_in(change.new)
    sign = describe(change.old.data or {}, 0).sign
    words = " ".join(" ".join([*sign.front, *(sign.back or ())]).split()) if sign else ""
    return Container([*at], _commonest(before - after), _commonest(after - before), words or None)


def _commonest(counts: Counter[str]) -> dict[str, int] | None:
    shown = dict(counts.most_common(MOST_NAMES))
    return shown | ({"other": rest} if (rest := counts.total() - sum(shown.values())) else {}) or None
