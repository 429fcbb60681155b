"""Reading the game through commands, in pieces small enough that Paper leaves them whole."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

from toolkit import ToolkitError
from toolkit._minecraft.players import GAME_MODES, VECTORS
from toolkit._minecraft.replies import is_unknown_command
from toolkit._minecraft.text import target_by_name
from toolkit.formats import PlayerList, ReplyError, is_failure, parse_data, parse_list, snbt
from toolkit.helpers import Json

from .console import Console

_DATA = " has the following entity data: "
_UUID = re.compile(rf"{_DATA}\[I; (-?\d{{1,10}}), (-?\d{{1,10}}), (-?\d{{1,10}}), (-?\d{{1,10}})\]")
_NOBODY = "00000000-0000-0000-0000-000000000000"
_ABSENT = ("No entity was found", "No player was found")
_TIME = re.compile(r"The (?:game )?time is (\d{1,19})")


class Queries:
    def __init__(self, console: Console) -> None:
        self.console = console
        self.has_data = True  # whether the server has `data`, which came with 1.13

    async def learn_dialect(self) -> None:
        await self.console.look_for_plugins()
        self.has_data = not is_unknown_command([await self.console.ask(f"data get entity {_NOBODY} Pos")])

    async def game_time(self) -> int | None:
        found = _TIME.search(await self.console.ask("time query gametime"))
        return int(found[1]) if found else None

    async def listing(self) -> PlayerList | None:
        """None where the server's answer is in a dialect of its own."""
        for command in ("list uuids", "list") if self.has_data else ("list",):
            with contextlib.suppress(ReplyError):
                return await self.console.read(command, parse_list)
        return None

    async def displays(self, execute: str) -> dict[str, str]:
        """The display name, by UUID, of each entity that an `execute ... as` selects."""
        return parse_uuids(await self.console.ask(f"{execute} run data get entity @s UUID"))

    async def identify(self, name: str) -> dict[str, str]:
        """As `displays`, for the player of that name. Empty if there is none."""
        return parse_uuids(await self.console.ask(f"data get entity {target_by_name(name)} UUID"))

    async def check_commands_run(self) -> None:
        """Where nobody could be found, this tells an empty server from one on which every command fails."""
        output = await self.console.ask(f"data get entity {_NOBODY} Pos")
        if not (output.startswith(_ABSENT) or is_unknown_command([output])):
            raise ToolkitError(
                "game_error",
                f"The server does not run commands from RCON: it answers {output[:200]!r}. "
                "A plugin or a mod may be in the way; see the server's log.",
            )

    async def fields(self, target: str, paths: Sequence[str]) -> Json:
        """Those parts of an entity's record that it has; nothing once it is gone."""
        return to_record({path: await self.value(target, path) for path in paths})

    async def value(self, target: str, path: str) -> Any:
        with contextlib.suppress(ReplyError):
            return await self.console.read(f"data get entity {target} {path}", _parse_value)
        return None

    async def value_of_all(self, path: str) -> list[tuple[str, Any]]:
        """Each player's display name and value, in the server's order. Empty if they cannot be read."""
        with contextlib.suppress(ReplyError):
            output = await self.console.ask(f"execute as @a run data get entity @s {path}")
            return [(reply.name, reply.value) for reply in parse_data(output)]
        return []

    async def fields_of_all(self, displays: dict[str, str | None], paths: Sequence[str]) -> list[Json]:
        """`fields` for every player, given by name in the server's order, with one command for each path."""
        columns = [await self.value_of_all(path) for path in paths]
        if all([name for name, _ in column] == list(displays.values()) for column in columns):
            rows = zip(*([value for _, value in column] for column in columns), strict=True)
            return [to_record(dict(zip(paths, row, strict=True))) for row in rows]
        return [
            await self.fields(target_by_name(name), paths) for name in displays
        ]  # someone came or went meanwhile


def to_record(data: Json) -> Json:
    """An entity's saved data, under the mod's names."""
    record: Json = {}
    for path, names in VECTORS.items():
        if isinstance(vector := data.get(path), list) and len(vector) == len(names):
            record |= zip(names, snbt.plain(vector), strict=True)
    if isinstance(health := data.get("Health"), float):
        record |= {"health": snbt.plain(health), "alive": health > 0}
    for path, name in (("OnGround", "onGround"), ("Invulnerable", "invulnerable")):
        if isinstance(data.get(path), int):
            record[name] = bool(data[path])
    if isinstance(mode := data.get("playerGameType"), int) and mode in GAME_MODES:
        record["gameMode"] = GAME_MODES[mode]
    if isinstance(data.get("Dimension"), str):
        record["dimension"] = data["Dimension"]
    return record


def parse_uuids(output: str) -> dict[str, str]:
    """Unlike `parse_data`, this is not thrown by a mob that is named after the game's own words."""
    found, at = {}, 0
    for match in _UUID.finditer(output):
        with contextlib.suppress(snbt.SnbtError):
            found[snbt.uuid_from_ints(map(int, match.groups()))] = output[at : match.start()].strip()
        at = match.end()
    return found


def _parse_value(output: str) -> Any:
    _, is_data, printed = output.rpartition(_DATA)
    with contextlib.suppress(snbt.SnbtError):
        if is_data:
            return snbt.loads(printed)
    if is_failure([output]):
        return None
    raise ReplyError("The server's answer is not the data asked for", output)
