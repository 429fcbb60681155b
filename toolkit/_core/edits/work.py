"""What an edit needs of the game, on behalf of one call."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterable

from attrs import define

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.edits.author import Author
from toolkit._core.edits.commands import MOST_IN_A_BOX, Dialect
from toolkit._core.edits.records import Position
from toolkit._core.game.connection import GameConnection
from toolkit._interfaces.game import Game
from toolkit.worlds import Block, SavedWorld

Place = tuple[str, Position]

_LONGEST_COMMAND = 30_000  # where the link sets no limit
_HAS_LIMIT, _HAS_STRICT, _HAS_NEW_RULES = 3337, 4325, 4671  # 1.19.4, 1.21.5 and 1.21.11
_TOO_OLD = (
    "What the block at {} {} {} holds was saved by an older game, and could not be put back whole. "
    "Once a player has changed anything in its chunk, the game saves it anew."
)


@define
class Work:
    game: Game  # with no net under it: whoever uses it records its changes
    author: Author
    link: GameConnection
    flush_seconds: float | None = None

    @property
    def costs(self) -> Json:
        return {} if self.flush_seconds is None else {"flushMillis": round(self.flush_seconds * 1000)}

    async def read(self, places: Iterable[Place], *, max_age: float = math.inf) -> dict[Place, Block]:
        """As the files have them. A place that they do not have is left out."""
        return (await self.game.read_world(lambda world: _blocks_at(world, places), max_age=max_age)).value

    async def read_exactly(self, places: Iterable[Place]) -> dict[Place, Block]:
        assert self.link.files.world
        self.author.check_caller()
        self.flush_seconds = (self.flush_seconds or 0) + await self.link.saves.flush(self.link.files.world)
        return await self.read(places)

    async def dialect(self, *, asks_game: bool = True) -> Dialect:
        version = (await self.game.read_world(SavedWorld.data_version, max_age=math.inf)).value
        most = MOST_IN_A_BOX
        if asks_game and version >= _HAS_LIMIT:
            rule = "max_block_modifications" if version >= _HAS_NEW_RULES else "commandModificationBlockLimit"
            if limit := re.search(r"(\d+)$", "".join(await self.game.command(f"gamerule {rule}"))):
                most = max(1, min(most, int(limit[1])))
        return Dialect(version >= _HAS_STRICT, self.link.max_command_bytes or _LONGEST_COMMAND, most)


def _blocks_at(world: SavedWorld, places: Iterable[Place]) -> dict[Place, Block]:
    def chunk_of(place: Place) -> tuple[str, int, int]:
        return place[0], place[1][0] >> 4, place[1][2] >> 4

    blocks, version, losses = {}, world.data_version(), Counter[str]()
    for (dimension, x, z), here in itertools.groupby(sorted(places, key=chunk_of), chunk_of):
        try:
            chunk = world.dimension(dimension).chunk(x, z)
        except ToolkitError:  # a dimension that has never been saved
            continue
        for place in here:
            if chunk.min_y <= place[1][1] <= chunk.max_y:
                blocks[place] = chunk.block(*place[1]).for_version(
                    chunk.data_version or version, version, losses
                )
                if losses:
                    raise ToolkitError("unsupported", _TOO_OLD.format(*place[1]))
    return blocks
