"""Where all players would respawn. Each file is read once for each time that it was written."""

import contextlib
import functools
from pathlib import Path

from toolkit._minecraft.respawn import Spot, spot_in
from toolkit.worlds._errors import WorldError
from toolkit.worlds._region import read_file
from toolkit.worlds._world import MAX_ABSENT, SavedWorld, _written_at
from toolkit.worlds.nbt import loads


def respawn_points(world: SavedWorld) -> dict[str, Spot]:
    """By UUID, for the players who were here last. The bed may be gone."""
    files = sorted(world._player_files(), key=_written_at)[-MAX_ABSENT:]
    return {file.stem: spot for file in files if (spot := _respawn_point(file, _written_at(file)))}


@functools.lru_cache(2 * MAX_ABSENT)
def _respawn_point(file: Path, _modified: float) -> Spot | None:
    with contextlib.suppress(WorldError):
        return spot_in(loads(read_file(file)), "respawn")
    return None
