"""Who may see through rock. It changes nothing, but on a survival server it is cheating."""

import functools
import re
from collections.abc import Iterable
from typing import Annotated

from toolkit import Assessment, Call, Effect, Param, ToolkitError
from toolkit.gamedata import Position
from toolkit.worlds import SavedWorld

from .viewpoint import online_positions

Hidden = Annotated[bool | None, Param(description="Through rock too. Needs a yes")]
_ORE = re.compile(r"[_:]ore(\b|_)|ancient_debris|raw_(iron|copper)_block")
_ROCKS = {"deepslate|raw_iron": "deepslate[axis=y]", "nether|debris": "netherrack", "": "stone"}


async def assess_hidden(call: Call, hidden: bool | None, kind: str = "block", **_: object) -> Assessment:
    """Only a write is put to the owner, so it counts as one."""
    if not hidden or kind in ("biome", "structure"):
        return Assessment(Effect.READ)
    if call.caller.role == "observer":
        raise ToolkitError("forbidden", "An observer may not see what is buried or far. Leave out hidden.")
    return Assessment(
        Effect.WRITE,
        binding="hidden" * call.scope.is_woken,  # one player's yes is not for all
        summary="It would see through rock, and so find ore and hidden bases.",
    )


async def check_unburied(call: Call, dimension: str, cells: Iterable[Position], shallow: int = 0) -> None:
    """An agent that players steer needs a yes to learn what is at places that none of them could see."""
    if not call.scope.is_woken:
        return
    players = await online_positions(call)

    def read(world: SavedWorld) -> bool:
        from .fairness import any_is_buried  # which imports numpy

        return any_is_buried(world.dimension(dimension), cells, players, shallow)

    if (await call.unscoped_game.read_world(read)).value:
        call.scope.require("see:buried", "It would tell what is buried there.")


def shows_hidden(call: Call, hidden: bool | None = None) -> bool:
    return call.caller.role == "owner" if hidden is None else hidden


@functools.lru_cache(4096)
def disguised(state: str) -> str:
    """Ore as the rock that it is found in, since stone among deepslate would give it away."""
    if not _ORE.search(state):
        return state
    return "minecraft:" + next(rock for words, rock in _ROCKS.items() if re.search(words, state))
