"""Reminders that wait for something at the player's own place: a furnace that is done, or a visitor.

A watch tells one thing, and names nobody. However many there are, one look asks once where players are.
"""

import contextlib
import math
import re

import trio
from attrs import frozen

from toolkit import ToolkitError
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.dispatch.dispatcher import Dispatcher, owner_client
from toolkit._core.game.connection import GameConnection
from toolkit._core.scope.view import Viewer
from toolkit._features.conversation.reminders import Reminder, Reminders, Watch
from toolkit._interfaces.plugin import Scope
from toolkit._minecraft.players import Player, listed_players
from toolkit._minecraft.respawn import Spot, spot_in
from toolkit._minecraft.text import resource_id, selector
from toolkit.gamedata import BlockState, Box, Position
from toolkit.worlds import SavedWorld

LOOK_EVERY = 10.0
VISITOR_RADIUS = 16
_LASTS = {"furnace": 86400, "visitor": 30 * 86400}
_MAY_WATCH = {"furnace": ("own", "nobody"), "visitor": ("own",)}  # when it is set, and when it would ring
_LIT_FURNACE = re.compile(r"minecraft:(furnace|blast_furnace|smoker)\[.*lit=true")


async def furnace_watch(call: RunningCall, uuid: str) -> Watch:
    """On the burning furnace that they look at, or else the nearest."""
    game = call.unscoped_game
    record = (await game.player(uuid)).get("player") if "player" in game.capabilities else None
    if not (viewer := Viewer.of(record or await game.online(uuid))):
        raise ToolkitError("bad_request", "That player is not online, so their furnace cannot be found.")
    if not (found := (await game.read_world(lambda world: _lit_furnace(world, viewer), max_age=0)).value):
        raise ToolkitError("game_error", f"No furnace burns within {Scope.NEAR} blocks of that player.")
    at, block = found
    if (await _home(call, uuid, (viewer.dimension, at)))["whose"] not in _MAY_WATCH["furnace"]:
        raise ToolkitError("forbidden", "That furnace is in a protected place, or in another's home.")
    return Watch("furnace", viewer.dimension, at, call.now() + _LASTS["furnace"], block)


async def visitor_watch(call: RunningCall, uuid: str, place: str | None) -> Watch:
    """On that saved place, or else their bed."""
    spot: Spot | None
    if place:
        (note,) = (await call.invoke("notes", player=uuid, place=place))["notes"]
        spot = note["dimension"], tuple(note["at"])
    else:
        saved = (await call.unscoped_game.read_world(lambda world: world.player(uuid), max_age=0)).value
        spot = spot_in(saved.nbt, "respawn") if saved else None
    if not spot or (home := await _home(call, uuid, spot))["whose"] not in _MAY_WATCH["visitor"]:
        raise ToolkitError(
            "forbidden",
            "A player may watch only their own home, and a saved place is not enough. They need a claim"
            " there, or a bed there that is their respawn point. In a building, the bed must be inside.",
        )
    return Watch("visitor", *spot, call.now() + _LASTS["visitor"], residents=home["residents"])


async def _home(call: RunningCall, uuid: str, spot: Spot) -> Json:
    return dict(await call.invoke("home", uuid=uuid, dimension=spot[0], at=spot[1]))


def _lit_furnace(world: SavedWorld, viewer: Viewer) -> tuple[Position, str] | None:
    land, feet = world.dimension(viewer.dimension), [*map(math.floor, viewer.position)]
    chunks = (land.chunk(x, z) for x, z in Box.of(feet * 2).grown(Scope.NEAR).chunks())
    lit = {
        at: BlockState.parse(state).id
        for chunk in chunks
        for at in chunk.block_entities
        if math.dist(at, feet) <= Scope.NEAR and _LIT_FURNACE.match(state := chunk.state(*at))
    }
    looked_at = viewer.looked_at(land)
    return min(lit.items(), key=lambda each: (each[0] != looked_at, math.dist(each[0], feet)), default=None)


@frozen
class Watches:
    _reminders: Reminders
    _dispatcher: Dispatcher
    _link: GameConnection

    async def run(self) -> None:
        while True:
            with contextlib.suppress(ToolkitError):  # the game is away, or the journal has logged why
                while not any(each.watch for each in self._reminders.all()):
                    await self._reminders.added.wait()
                await self.look()
            await trio.sleep(LOOK_EVERY)

    async def look(self) -> None:
        now, watching = self._link.now(), []
        for each in self._reminders.all():
            if each.watch and each.is_watching and each.due_at <= now * 1000:
                if now > each.watch.until:
                    self._reminders.cancel(each.id)
                else:
                    watching.append((each, each.watch))
        if not watching:
            return
        owner = owner_client(self._dispatcher, "reminder")
        players = listed_players(await owner.call("state", sky=False))
        for reminder, watch in watching:
            test = self._is_done if watch.kind == "furnace" else self._has_visitor
            if await test(reminder, watch, [each for each in players if each.dimension == watch.dimension]):
                with contextlib.suppress(ToolkitError):  # it cannot be told now, so the next look asks again
                    home = await owner.call(
                        "home", uuid=reminder.uuid or "nobody", dimension=watch.dimension, at=watch.at
                    )
                    if home["whose"] not in _MAY_WATCH[watch.kind]:
                        self._reminders.cancel(reminder.id)
                    elif reminder in self._reminders.all():  # it may have been cancelled meanwhile
                        self._reminders.ring(reminder)

    async def _is_done(self, reminder: Reminder, watch: Watch, players: list[Player]) -> bool:
        """Only while its player is near. Otherwise it would tell them that somebody else keeps it loaded."""
        own = (each for each in players if reminder.is_for(str(each.name), each.uuid))
        if not any(each.distance_to(watch.at) <= Scope.REACH for each in own):
            return False
        head, at = f"execute in {resource_id(watch.dimension)} if", " ".join(map(str, watch.at))
        for test in (f"block {at} {watch.block}[lit=true]", f"data block {at} Items[{{Slot:0b}}]"):
            if (await self._link.own_command(f"{head} {test}")).startswith("Test failed"):
                return True  # the fire is out, or it burns on with nothing to cook
        return False

    async def _has_visitor(self, _: Reminder, watch: Watch, players: list[Player]) -> bool:
        """A spectator is none: that would give away the staff."""
        for each in players:
            is_resident = {str(each.name).lower(), str(each.uuid).lower()}.intersection(watch.residents)
            if not is_resident and each.distance_to(watch.at) <= VISITOR_RADIUS:
                present = selector("@a", name=str(each.name), gamemode="!spectator")
                if (await self._link.own_command(f"execute if entity {present}")).startswith("Test passed"):
                    return True
        return False
