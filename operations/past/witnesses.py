"""Who may have been behind an episode, and whether a player may be told."""

import functools
from collections import Counter
from collections.abc import Mapping

from attrs import frozen
from msgspec.structs import replace

from toolkit._base.errors import clipped
from toolkit.worlds import Dimension, SavedWorld, Trails

from .block_log import authors
from .episodes import Episode
from .results import ToldEpisode

SHARED_SECONDS = 3600  # after so long, a place can be the own of several
MOST_NAMES = 5
MOST_FITS = 3  # counts that fit more players tell nothing


@frozen
class Witnesses:
    _world: SavedWorld
    _land: Dimension
    _uuid: str | None  # of the player whom the call serves
    _homes: (
        Mapping[Episode, str] | None
    )  # whose each place is to them. None if the call may know of everyone.

    @functools.cached_property
    def _trails(self) -> Trails:
        return self._world.trails()

    def may_be_told(self, episode: Episode) -> bool:
        """Anyone can lie down in a bed, and many a base has none. So the time spent there counts too."""
        if self._homes is None:
            return True
        # A player's own work is told alike everywhere, or each block that they placed would test for a base.
        if self._trails.near(self._land.name, episode.box, episode.began, episode.until).keys() == {
            self._uuid
        }:
            return True
        if (whose := self._homes[episode]) == "other":
            return False
        seconds = self._trails.near(self._land.name, episode.box, 0, episode.until)
        longest, mine = max(seconds.values(), default=0), seconds[self._uuid or ""]
        if longest >= SHARED_SECONDS:
            return mine >= longest / 2
        return whose == "own" or 0 < mine == longest

    def named(self, episode: Episode, told: ToldEpisode, *, may_be_told: bool) -> ToldEpisode:
        if episode.edit:
            return replace(told, by=["the Toolkit"])
        times = episode.began, episode.until
        by = authors(self._world, self._land.name, episode.changes.keys(), *times)
        by = [clipped(name, 32) for name in by if may_be_told or name.startswith("#")][:MOST_NAMES]
        if not may_be_told:
            return replace(told, by=by or None)
        trails = self._trails
        near, has_watched = trails.near(self._land.name, episode.box, *times), trails.has_watched(*times)
        fits = {
            self._name(uuid): words
            for uuid, rise in trails.rises(*times).items()
            if (uuid in near or not has_watched) and (words := _fit(episode, *rise))
        }
        return replace(
            told,
            by=by or None,
            near=[self._name(uuid) for uuid, _ in near.most_common(MOST_NAMES)]
            if near or has_watched
            else None,
            fits=fits if 0 < len(fits) <= MOST_FITS and not by else None,
        )

    def _name(self, uuid: str) -> str:
        return clipped(self._world.name_of(uuid) or uuid, 36)


def _fit(episode: Episode, mined: Counter[str], used: Counter[str]) -> str:
    """The counts name what is used as an item, so `torch` stands for `wall_torch`."""
    came: Counter[str] = Counter()
    for name, count in episode.came().items():
        came[name.replace("wall_", "")] += count
    said = []
    for verb, blocks, counts in (("mined", episode.went(), mined), ("placed", came, used)):
        rises = (counts[name if ":" in name else f"minecraft:{name}"] for name in blocks)
        if blocks and (covered := sum(map(min, blocks.values(), rises))) * 2 >= blocks.total():
            said.append(f"{verb} {covered} of {blocks.total()}")
    return ", ".join(said)
