"""Answers the game port's requests, in the mod's shapes, with what commands can tell."""

import contextlib
import functools

import trio

from toolkit import SetupError, ToolkitError
from toolkit._base.values import Json, to_json
from toolkit._minecraft.text import target_by_name
from toolkit.formats import parse_tick_query
from toolkit.links import Link, LinkHost, Op, Request
from toolkit.worlds import SavedWorld

from .._shared.links import Waits, own_frame
from .address import Address, find_address, log_path, server_folder
from .chat_contexts import ChatContexts
from .console import Console
from .entities import NEVER_KNOWN, EntityScan
from .follower import Follower
from .log_events import Account, LogEvents, OnlinePlayers, lag_event
from .queries import Queries

_CAPABILITIES = frozenset(
    {"state", "entities", "player", "command", "context", "wait", "mark", "events:game", "events:chat"}
)
LAG_SECONDS = 4.0  # between looks. The game reports on its last 100 ticks, which take 5 s or more.
_LAG_QUIET_SECONDS, _LAG_LEAST_MILLIS = 15.0, 2000  # the limits of the game's own warning
_TICK = 0.05
_STANDSTILL = 0.25  # game time that has not moved for so long is frozen or paused, not merely late
_PLAYER_PATHS = ("Pos", "Rotation", "Dimension", "Motion", "Health", "OnGround", "playerGameType")
_PLAYER_FIELDS = ("dimension", "yaw", "pitch", "health", "gameMode", "invulnerable", "eye", "view")


class RconLink(Link):
    name = "rcon"
    hears_own_speech = False

    _nursery: trio.Nursery

    def __init__(self, host: LinkHost) -> None:
        super().__init__(host)
        if self.host.config.vantage != "server":
            raise SetupError("The rcon link reaches a server, not a game client. Leave out --vantage client.")
        self._address: Address | None = None
        self._frame = functools.partial(own_frame, host)
        self._console = Console(self._frame, lambda: not (self._follower and self._follower.roster.known))
        self._log = log_path(self.host.config)
        self.queries = Queries(self._console)
        self.online = OnlinePlayers(self.queries)
        self.chat_contexts = ChatContexts(host, self.queries, self.online)
        self._follower = Follower(host, self._log, self.chat_contexts, self.advertise) if self._log else None
        self._waits = Waits()
        self.shares_files = False
        self.advertise()

    async def background(self, task_status: trio.TaskStatus[None]) -> None:
        if self._follower:
            await self._follower.run(task_status)
        else:
            task_status.started()

    async def converse(self) -> None:
        self._address = find_address(self.host.config)
        folder = server_folder(self.host.config)
        self.shares_files = self._address.level is not None
        self.world_folder = SavedWorld.of_server(folder).folder if folder and self.shares_files else None
        async with trio.open_nursery() as self._nursery:
            await self._nursery.start(self._console.serve, self._address)
            # A question fails only as the connection ends, and `serve` then says why.
            with contextlib.suppress(ToolkitError):
                await self.queries.learn_dialect()
                self.advertise()
                self.host.came_up(
                    self._frame("hello", instance="server", link=self.name), self.host.capabilities
                )
                if self._follower and self._console.has_plugins:
                    self._nursery.start_soon(self._watch_for_lag, self._follower.log_events)
                await self.online.count()

    def send(self, request: Request) -> None:
        if request.op == Op.COMMAND:
            self._console.put(request)
        elif request.op == Op.CONTEXT:
            if request.claim():
                request.resolve(self._frame("context", **self.chat_contexts.find(request.params["id"])))
        elif request.op == Op.MARK:
            if request.claim():
                self.host.publish([self._frame("mark", text=request.params["text"])])
                request.resolve(self._frame("mark_ack", detail=request.params["text"]))
        elif request.op == Op.WAIT:
            self._waits.start(self._nursery, self._wait, request)
        else:
            with contextlib.suppress(RuntimeError):  # the link is going down, and fails its requests
                self._nursery.start_soon(self._answer, request)

    def stalled_seconds(self) -> float:
        return self._console.silent_seconds

    def details(self) -> Json:
        address, follower = self._address, self._follower
        found = {"host": address and address.host, "port": address and address.port}
        found["plugins"] = self._console.has_plugins
        files = {"log": self._log and str(self._log), "logError": follower and follower.error}
        reading = {
            "version": follower and follower.log_events.version,
            "patternError": follower and follower.reader.pattern_error,
            "chatError": follower and follower.log_events.unread_chat.error,
        }
        return {"rcon": found | files | reading}

    def advertise(self) -> None:
        self.max_command_bytes = self._console.max_command_bytes
        withheld = {"snapshot": "Snapshots need the interface mod."}
        if not (self._follower and self._follower.is_found):
            why = "It has no log to read: give the server's folder as --server-dir."
            withheld |= dict.fromkeys(("events:chat", "events:game", "context"), why)
        if not self.queries.has_data:
            why = "This server lacks the `data` command of Minecraft 1.13 and later."
            withheld |= dict.fromkeys(("player", "entities", "context"), why)
        self.host.offer(_CAPABILITIES.difference(withheld), withheld)

    async def _answer(self, request: Request) -> None:
        answers = {"state": self._state, "player": self._player, "entities": self._entities}
        try:
            if request.claim():
                with self._console.asking_for(request):
                    request.resolve(await answers.get(request.op, self._probe)(request))
        except ToolkitError as error:
            request.fail(error)

    async def _server_frame(self, kind: str, unavailable: list[str], **fields: object) -> Json:
        """What is None is left out and named."""
        fields = {"instance": "server", "tick": await self.queries.game_time(), **fields}
        unknown = [name for name, value in fields.items() if value is None]
        known = {name: value for name, value in fields.items() if value is not None}
        return self._frame(kind, **known, unavailable=unknown + unavailable)

    async def _probe(self, _: Request) -> Json:
        return {"tick": await self.queries.game_time()}

    async def _count(self) -> tuple[int | None, list[Account]]:
        count, accounts = await self.online.count()
        if count is None and not accounts:
            await self.queries.check_commands_run()
        return count, accounts

    async def _state(self, request: Request) -> Json:
        count, accounts = await self._count()
        displays = {account.name: account.display for account in accounts}
        paths = ["Pos", "Dimension", *(["playerGameType"] if request.params.get("modes") else [])]
        places = await self.queries.fields_of_all(displays, paths) if accounts else []
        pairs = zip(accounts, places, strict=True)
        listed = [{"name": account.name, "uuid": account.uuid, **place} for account, place in pairs]
        return await self._server_frame(
            "state",
            ["levels", "playerList"] if listed and len(listed) != count else ["levels"],
            inWorld=True,
            levelName=self._address and self._address.level,
            worldDir=self.world_folder and str(self.world_folder),
            players=count,
            serverVersion=self._follower and self._follower.log_events.version,
            playerList=listed if listed or count == 0 else None,
        )

    async def _player(self, request: Request) -> Json:
        query = request.params["player"]
        paths = ("Pos", "Dimension") if request.params.get("brief") else _PLAYER_PATHS
        found = await self._find(query, self.online.recent, paths)
        if not (found := found or await self._find(query, (await self._count())[1], paths)):
            error = f"no online player matches {query}"
            return await self._server_frame("player", [], query=query, found=False, error=error)
        if request.params.get("brief"):
            return self._frame("player", query=query, found=True, **found)
        if request.params.get("login") and self._follower:
            found["login"] = await self._follower.login_of(found["player"]["name"])
        missing = [*NEVER_KNOWN, *(name for name in _PLAYER_FIELDS if name not in found["player"])]
        return await self._server_frame("player", missing, query=query, found=True, **found)

    async def _find(self, query: str, accounts: list[Account], paths: tuple[str, ...]) -> Json | None:
        """The query is only compared: a command has the account's own name, quoted if need be."""
        digits = query.lower().replace("-", "")
        matches = [("uuid", each) for each in accounts if str(each.uuid).replace("-", "") == digits]
        matches += [("name", each) for each in accounts if each.name.lower() == query.lower()]
        for matched_by, account in matches:
            if "x" in (fields := await self.queries.fields(target_by_name(account.name), paths)):
                record = {"uuid": account.uuid, "type": "minecraft:player", "name": account.name, **fields}
                return {"matchedBy": matched_by, "player": record}
        return None

    async def _entities(self, request: Request) -> Json:
        radius = request.params.get("radius")
        scan = EntityScan(self.queries, radius, request.params.get("around"))
        found = await scan.take((await self._count())[1])
        if request.params.get("census") and (found.get("truncated") or "type" in found["unavailable"]):
            found["census"] = to_json(await scan.census())
        return await self._server_frame("entities", radius=radius or 0.0, dimension=scan.dimension, **found)

    async def _wait(self, request: Request) -> None:
        """Counts game time, and by the clock while that stands still."""
        if not request.claim():
            return
        left: float = request.params["ticks"]
        last, moved_at = await self.queries.game_time(), trio.current_time()
        while left > 0:
            if request.abandoned:
                return
            await trio.sleep(min(max(left, 1) * _TICK, 1))
            tick, now = await self.queries.game_time(), trio.current_time()
            if tick is not None and last is not None and tick > last:
                left, moved_at = left - (tick - last), now
            elif now - moved_at >= _STANDSTILL:
                left, moved_at = left - (now - moved_at) / _TICK, now
            last = tick
        request.resolve(self._frame("wait_ack", detail="ticks=0"))

    async def _watch_for_lag(self, log_events: LogEvents) -> None:
        """From 1.21.9, Paper no longer logs "Can't keep up!"."""
        previous = None
        with self._console.asking_for(Request(Op.PROBE, {})):
            while True:
                await trio.sleep(LAG_SECONDS)
                if log_events.logs_lag:
                    continue
                with contextlib.suppress(ToolkitError):
                    report = parse_tick_query(await self._console.ask("tick query"))
                    allowed = 1000 / report.target_rate
                    slowest = (report.p99 or 0) - allowed  # of 100 ticks, that is the 99th percentile
                    behind = max((report.ms_per_tick - allowed) * (report.samples or 1), slowest)
                    is_new, previous = report != previous, report  # a paused server repeats its last figures
                    if is_new and behind >= _LAG_LEAST_MILLIS and not log_events.logs_lag:
                        event = lag_event(round(behind), round(behind / allowed))
                        self.host.publish([self._frame(event.type) | to_json(event)])
                        await trio.sleep(_LAG_QUIET_SECONDS - LAG_SECONDS)
