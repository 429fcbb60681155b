"""Who changed a block, by CoreProtect's own record."""

import contextlib
import sqlite3
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from toolkit.gamedata import Box, Position
from toolkit.worlds import SavedWorld

FILE = Path("plugins/CoreProtect/database.db")
_SECONDS = 2
_SLACK = 5  # seconds. The game copies a chunk a little before it writes it.
# Its other tables hold chat and commands, and with those players' passwords.
_TABLES = frozenset({"co_block", "co_container", "co_user", "co_world"})
_SELECT = """SELECT x, y, z, co_user.user FROM {0} JOIN co_user ON {0}.user=co_user.id
    WHERE wid=? AND x BETWEEN ? AND ? AND z BETWEEN ? AND ?
    AND {0}.time BETWEEN ? AND ? AND action IN (0, 1)"""


def authors(
    world: SavedWorld, dimension: str, cells: Collection[Position], since: float, until: float
) -> list[str]:
    """The busiest first. A cause that is no player begins with `#`. With no readable file there are none."""
    if not (path := world.server_folder / FILE).is_file():
        return []
    box, names, worlds = Box.around(cells), Counter[str](), world.bukkit_worlds()
    with contextlib.suppress(sqlite3.Error, OSError), contextlib.closing(_open(path)) as log:
        for number, name in log.execute("SELECT id, world FROM co_world").fetchall():
            if worlds.get(str(name).lower(), f"minecraft:{str(name).lower()}") == dimension:
                bounds = number, box.x1, box.x2, box.z1, box.z2, since - _SLACK, until
                for table in ("co_block", "co_container"):
                    rows = log.execute(_SELECT.format(table), bounds)
                    names.update(str(user) for x, y, z, user in rows if (x, y, z) in cells)
    return [name for name, _ in names.most_common()]


def _open(path: Path) -> sqlite3.Connection:
    """Unless it has a write-ahead log already, it is read with no lock, so nothing is made or held up."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    log, deadline = (
        sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, timeout=1),
        time.monotonic() + _SECONDS,
    )
    log.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    log.set_authorizer(_authorise)
    return log


def _authorise(action: int, table: str | None, *_: object) -> int:
    is_allowed = action == sqlite3.SQLITE_SELECT or (action == sqlite3.SQLITE_READ and table in _TABLES)
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY
