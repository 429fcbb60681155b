"""The world as a whole, time in it, and how well the server keeps up."""

import contextlib
import math
import re
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

import trio
from msgspec.structs import fields, replace

from toolkit import Call, Effect, Param, Plugin, ToolkitError, operation
from toolkit._base.values import Json, Record
from toolkit._minecraft.replies import is_unknown_command
from toolkit.formats import ReplyError, parse_tick_query

KEEP_SECONDS = 5.0
PATIENCE_SECONDS = 1.0
DAY = 24_000

_TIME_QUERIES = ("time query minecraft:day", "time query daytime")  # from 26.1, and before it
_TIME = re.compile(r"(?:The time is|Timeline \S+ is at) (-?\d{1,19})")
# 26.3 renamed `condition` to `type`. Each version ignores the key that it does not know.
_IS = 'execute if predicate {condition:"weather_check",type:"weather_check",%s:true}'


class WorldSave(Record, frozen=True, tag="world_save"):
    instance: str | None
    level_name: str | None
    world_dir: str | None
    server_version: str | None
    tick: int | None
    players: int | None
    player_list: list[Json] | None
    levels: list[Json] | None
    world_dir_exists_on_bridge_host: bool
    unavailable: list[str] | None = None


_SAVE_FIELDS = fields(WorldSave)


class Sky:
    """The time of day and the weather. No link reports them, so they cost commands, and are kept a moment."""

    def __init__(self) -> None:
        self._known: dict[str, int | str] = {}
        self._read_at = -math.inf
        self._commands_sent = 0  # what the link's count should be, if nobody else has sent a command since
        self._time_query: str | None = None
        self._turn = trio.Lock()

    async def read(self, call: Call) -> dict[str, int | str]:
        """Those of `timeOfDay`, `clock` and `weather` that the game will tell."""
        # While one caller refreshes them, the others make do with what has only just expired.
        if not self._holds(call, KEEP_SECONDS + (PATIENCE_SECONDS if self._turn.locked() else 0)):
            with trio.move_on_after(2 * PATIENCE_SECONDS) as waiting:
                async with self._turn:
                    if not self._holds(call, KEEP_SECONDS):
                        await self._refresh(call)
            if waiting.cancelled_caught:
                return {}
        return self._known

    def _holds(self, call: Call, seconds: float) -> bool:
        """Any command may have changed them."""
        is_recent = trio.current_time() - self._read_at < seconds
        return is_recent and call.link.commands_sent <= self._commands_sent

    async def _refresh(self, call: Call) -> None:
        ticks = weather = saved_at = None
        if call.link.commands_sent > self._commands_sent:
            self._read_at = -math.inf
        self._commands_sent = call.link.commands_sent
        with trio.move_on_after(PATIENCE_SECONDS), contextlib.suppress(ToolkitError):
            if "command" in call.game.capabilities:
                ticks = await self._time(call)
                weather = await self._weather(call)
            if weather is None:  # there is no game, or it is older than 1.20.5
                reading = await call.game.read_world(lambda world: world.level(), max_age=math.inf)
                if "raining" in (level := reading.value.nbt if reading.value else {}):
                    storm = "thunder" if level.get("thundering") else "rain"
                    weather = storm if level["raining"] else "clear"
                    saved_at = reading.as_of
                    if "command" not in call.game.capabilities and isinstance(level.get("DayTime"), int):
                        ticks = int(level["DayTime"])
        told = {"weather": weather, "weatherAsOf": saved_at}
        if ticks is not None:
            hours, minutes = divmod((ticks + 6000) % DAY * 60 // 1000, 60)
            told |= {"timeOfDay": ticks % DAY, "clock": f"{hours:02}:{minutes:02}"}
        self._known = {name: value for name, value in told.items() if value is not None}
        self._read_at = trio.current_time()

    async def _ask(self, call: Call, command: str) -> str:
        self._commands_sent += 1
        return "".join(await call.game.command(command))

    async def _time(self, call: Call) -> int | None:
        for query in sorted(_TIME_QUERIES, key=lambda query: query != self._time_query):
            if found := _TIME.match(await self._ask(call, query)):
                self._time_query = query
                return int(found[1])
        return None

    async def _weather(self, call: Call) -> str | None:
        raining = await self._ask(call, _IS % "raining")
        if raining == "Test passed":
            return "thunder" if await self._ask(call, _IS % "thundering") == raining else "rain"
        return "clear" if raining == "Test failed" else None


def is_wanted(call: Call, asked: bool | None) -> bool:
    """Whether to add a fact that costs a command, which the mod would show to all of its clients."""
    return call.link.name in ("rcon", "files") if asked is None else asked


@contextlib.asynccontextmanager
async def lifespan(plugin: Plugin) -> AsyncIterator[Sky]:
    yield Sky()


async def _listing(call: Call) -> bool | str:
    return call.config.vantage != "client" or "The tick, the world, and where the client's player is."


@operation(effect=Effect.READ, requires=["state"], tool_arguments={"sky": True}, listing=_listing)
async def state(call: Call, sky: bool | None = None) -> Json:
    """The tick, time of day, weather, and who is online and where."""
    reply = await call.game.state()
    if is_wanted(call, sky) and call.config.vantage == "server":
        return {**reply, **await call.state.read(call)}
    return reply


@operation(effect=Effect.READ, requires=["state"])
async def save(call: Call) -> WorldSave:
    """Which world is open and where its files are. It saves nothing."""
    reply = await call.game.state()
    folder = reply.get("worldDir")
    try:
        is_here = bool(folder and call.link.shares_files and Path(folder).is_dir())
    except OSError:
        is_here = False
    told: Json = {field.name: reply.get(field.encode_name) for field in _SAVE_FIELDS}
    return replace(WorldSave(**told), world_dir_exists_on_bridge_host=is_here)


@operation(effect=Effect.SPEAK, requires=["mark"])
async def mark(call: Call, text: Annotated[str, Param(max_length=4096)]) -> Json:
    """Put a marker, which players do not see, among the events."""
    return await call.game.request("mark", text=text)


@operation(effect=Effect.READ, requires=["wait"], timeout=lambda arguments: arguments["ticks"] / 10 + 30)
async def wait(call: Call, ticks: Annotated[int, Param(ge=0, le=72_000)] = 1) -> Json:
    """Wait for game ticks; 20 are a second. They pass in a frozen world too."""
    return await call.game.request("wait", ticks=ticks)


class Health(Record, frozen=True, tag="health"):
    known: bool
    reason: str | None = None  # why it is not
    status: str | None = None
    tick_rate: float | None = None
    target_tick_rate: float | None = None
    ms_per_tick: float | None = None
    ms_percentiles: dict[str, float] | None = None


@operation(effect=Effect.READ, requires=["command"], vantage="server")
async def health(call: Call) -> Health:
    """The server's tick rate and time for each tick."""
    output = await call.game.command("tick query")
    try:
        report = parse_tick_query("".join(output))
    except ReplyError as error:
        too_old = "This server has no `tick query`, which came with Minecraft 1.20.3."
        return Health(known=False, reason=too_old if is_unknown_command(output) else error.message)
    # The game states its target and how long a tick takes; the rate follows from those.
    possible = 1000 / report.ms_per_tick if report.ms_per_tick else report.target_rate
    rates = {"frozen": 0.0, "sprinting": possible}
    percentiles = {"p50": report.p50, "p95": report.p95, "p99": report.p99}
    rate = round(rates.get(report.status, min(possible, report.target_rate)), 1)
    told = {name: value for name, value in percentiles.items() if value is not None}
    return Health(True, None, report.status, rate, report.target_rate, report.ms_per_tick, told)
