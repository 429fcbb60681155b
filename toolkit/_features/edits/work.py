"""What an edit needs of the game, on behalf of one call."""

import math
import re
from collections.abc import Iterable

from attrs import define

from toolkit._base.values import Json
from toolkit._core.game.connection import GameConnection
from toolkit._features.edits.author import Author
from toolkit._features.edits.commands import MOST_IN_A_BOX, Dialect
from toolkit._features.edits.records import Place as Place
from toolkit._features.edits.recovery import Recovery
from toolkit._features.edits.saved_blocks import blocks_at
from toolkit._interfaces.game import Game
from toolkit.worlds import Block, SavedWorld

_LONGEST_COMMAND = 30_000  # where the link sets no limit
_HAS_LIMIT, _HAS_STRICT, HAS_NEW_RULES = 3337, 4325, 4671  # 1.19.4, 1.21.5 and 1.21.11


@define
class Work:
    game: Game  # with no net under it: whoever uses it records its changes
    author: Author
    link: GameConnection
    recovery: Recovery
    flush_seconds: float | None = None

    @property
    def costs(self) -> Json:
        return {} if self.flush_seconds is None else {"flushMillis": round(self.flush_seconds * 1000)}

    async def read(self, places: Iterable[Place], *, max_age: float = math.inf) -> dict[Place, Block]:
        """As the files have them. A place that they do not have is left out."""
        return (await self.game.read_world(lambda world: blocks_at(world, places), max_age=max_age)).value

    async def read_exactly(self, places: Iterable[Place]) -> dict[Place, Block]:
        await self.flush()
        return await self.read(places)

    async def flush(self) -> None:
        self.author.check_caller()
        self.flush_seconds = (self.flush_seconds or 0) + await self.recovery.flush()

    async def dialect(self, *, asks_game: bool = True) -> Dialect:
        version = (await self.game.read_world(SavedWorld.data_version, max_age=math.inf)).value
        most = MOST_IN_A_BOX
        if asks_game and version >= _HAS_LIMIT:
            rule = "max_block_modifications" if version >= HAS_NEW_RULES else "commandModificationBlockLimit"
            if limit := re.search(r"(\d+)$", "".join(await self.game.command(f"gamerule {rule}"))):
                most = max(1, min(most, int(limit[1])))
        return Dialect(version >= _HAS_STRICT, self.link.max_command_bytes or _LONGEST_COMMAND, most)
