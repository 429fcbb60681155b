"""Sampling what players carry, and following a death's items into other inventories.

The game does not say why an item went, so one that turns up near a death counts as picked up.
"""

import contextlib
import functools
import itertools
import math
from collections import deque

import attrs
import trio
from msgspec.structs import replace

from toolkit import Call, Game, Plugin, ToolkitError, selector
from toolkit._base.values import Json
from toolkit._minecraft.players import Player, listed_players
from toolkit.formats import ReplyError
from toolkit.gamedata import versions

from ..inventory import PlayerGoneError, read_uncut
from ..players import last_death_of
from .records import Death, Records, Spot, is_named
from .stacks import Tally, is_marked, stacks_of, tally

PERIOD = 10
NEAR = 32  # blocks. Nobody sprints through so wide a place between two samples.
WATCH_SECONDS = 360  # drops last for five minutes of someone's being near
MAX_AGE = 60  # of a sample that a refund may rest on
_LONGEST, _REST_SECONDS = 500_000, 600  # printing more characters than that is hard work for the game
_LOG_DELAY = 5  # the longest that a death may take to reach us
_UNKNOWN = ""  # stands for whoever was online before the daemon started


@attrs.frozen(slots=False)
class Sample:
    uuid: str
    name: str
    at: float
    spot: Spot
    data: Json  # `Inventory` and `equipment`

    @functools.cached_property
    def tally(self) -> Tally:
        return tally(stacks_of(self.data))

    def is_near(self, death: Death) -> bool:
        dimension, position = self.spot
        return any(where == dimension and math.dist(at, position) <= NEAR for where, at in death.spots)


def alive(name: str) -> str:
    """Unlike `@a` or a name, this passes over a player on the death screen."""
    return selector("@e", type="player", name=name, limit=1)


class Watch:
    """Samples are only in memory. One is stored when its player dies."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.online = {_UNKNOWN}  # names, as far as events and the last round tell
        self.samples: dict[str, deque[Sample]] = {}  # the last few, by UUID
        self._resting: dict[str, float] = {}  # until when, by UUID
        self.turn = trio.Lock()

    async def sample(self, call: Call) -> list[Sample]:
        """Of everyone who is online and alive."""
        expected = set(self.online)
        state = await call.unscoped_game.state() if expected else {}
        players = listed_players(state)
        if "playerList" in state.get("unavailable", ()):  # some are missing from it
            expected = set()
        self.online = self.online - expected | {str(player.name) for player in players}
        gone = [uuid for uuid, samples in self.samples.items() if samples[-1].name not in self.online]
        for uuid in gone:
            await self._part_with(call, self.samples.pop(uuid)[-1])
        taken = []
        for player in players:
            if sample := await self._take(call, player):
                samples = self.samples.setdefault(sample.uuid, deque(maxlen=3))
                self._follow(samples[-1] if samples else None, sample)
                samples.append(sample)
                taken.append(sample)
        return taken

    def count_time(self, samples: list[Sample]) -> None:
        for death in self._open():
            if any(sample.is_near(death) for sample in samples):
                self.records.update(replace(death, watched=death.watched + PERIOD))

    async def note_death(self, call: Call, name: str, uuid: str, at: float, cause: str) -> None:
        # With an instant respawn, a sample from just after the death can be here before the news of it.
        before = [
            each
            for each in self.samples.pop(uuid, ())
            if each.at <= at and (each.tally or each.at < at - _LOG_DELAY)
        ]
        death, seen = Death(uuid, name, at, cause), before[-1] if before else None
        if seen:
            carried = dict(seen.tally) if at - seen.at <= MAX_AGE else {}
            death = replace(death, spots=[seen.spot], seen_at=seen.at, carried=carried)
        with contextlib.suppress(ToolkitError, ValueError), trio.move_on_after(PERIOD):
            death = await _with_circumstances(call.unscoped_game, death)
        for samples in self.samples.values():
            for earlier, later in itertools.pairwise(samples):
                if seen and later.at > seen.at:
                    death = _followed(death, earlier, later)
        self.records.add(death, seen.data if seen else {})
        if death.spots:  # so that all which they have next counts, as when a plugin lets them keep it
            self.samples[uuid] = deque([Sample(uuid, name, at, death.spots[0], {})], maxlen=3)

    def forget(self, who: str) -> int:
        """Returns how many deaths were erased."""
        deaths = list(self.records.deaths.values())
        names = [(each[-1].uuid, each[-1].name) for each in self.samples.values()]
        names += [pair for each in deaths for pair in ((each.uuid, each.name), *each.takers.items())]
        theirs = {uuid for uuid, name in names if is_named(who, name, uuid)}
        self.samples = {uuid: each for uuid, each in self.samples.items() if uuid not in theirs}
        for death in deaths:
            if death.uuid in theirs:
                self.records.remove(death)
            else:
                takers = {uuid: name for uuid, name in death.takers.items() if uuid not in theirs}
                self.records.update(replace(death, takers=takers))
        return sum(death.uuid in theirs for death in deaths)

    async def _take(self, call: Call, player: Player) -> Sample | None:
        self._resting = {uuid: until for uuid, until in self._resting.items() if until > call.now()}
        name, uuid, dimension, position = player.name, player.uuid, player.dimension, player.position
        if not (name and uuid and dimension and position) or uuid in self._resting:
            return None
        read = functools.partial(read_uncut, call.unscoped_game, alive(name), limit=_LONGEST)
        try:
            held, worn = await read("Inventory") or [], await read("equipment") or {}
            # A stack that changes hands between the two questions would be seen twice.
            if any(stack in worn.values() for stack in stacks_of({"Inventory": held})):
                again = await read("Inventory") or []
                held = [stack for stack in held if stack in again]
        except (PlayerGoneError, ReplyError):
            return None
        except ToolkitError as error:
            if error.code != "too_large":
                raise
            self._resting[uuid] = call.now() + _REST_SECONDS
            return None
        return Sample(uuid, name, call.now(), (dimension, position), {"Inventory": held, "equipment": worn})

    def _open(self) -> list[Death]:
        deaths = self.records.deaths.values()
        return [d for d in deaths if d.carried and d.watched < WATCH_SECONDS and not (d.is_paid or d.is_kept)]

    def _follow(self, earlier: Sample | None, later: Sample) -> None:
        if not (earlier and earlier.data == later.data):
            for death in self._open():
                self.records.update(_followed(death, earlier, later))

    async def _part_with(self, call: Call, last: Sample) -> None:
        """The game has saved one who left, with whatever they took in their last seconds."""
        with contextlib.suppress(ToolkitError):
            file = await call.unscoped_game.read_world(
                lambda world: world.player(last.uuid), max_age=math.inf
            )
            if file.value:
                self._follow(last, attrs.evolve(last, data=file.value.nbt))


def is_watching(plugin: Plugin) -> bool:
    """Only a server's log tells of deaths, and the mod would show each sample to all of its clients."""
    past, link = plugin.config.past, plugin.link
    hears_deaths = link.name == "rcon" and {"events:game", "world_files"} <= link.capabilities
    return past.enabled and past.players and hears_deaths and not link.is_sandbox


def watch_of(call: Call) -> Watch:
    if not is_watching(call):
        needs = "the rcon link, the server's folder, and the settings past.enabled and past.players"
        raise ToolkitError("unsupported", f"Deaths are not recorded here. That needs {needs}.")
    watch: Watch = call.state
    return watch


def _followed(death: Death, earlier: Sample | None, later: Sample) -> Death:
    """With what a player has gained of its items between two samples."""
    is_victim = later.uuid == death.uuid
    is_near = later.is_near(death) or bool(earlier and earlier.is_near(death))
    if not (is_victim or (earlier and is_near)):
        return death
    gained = (later.tally - (earlier.tally if earlier else Tally())) & Tally(death.carried)
    if not is_victim:
        takers = death.takers | {later.uuid: later.name}
        return replace(death, taken=dict(Tally(death.taken) + gained), takers=takers) if gained else death
    if not earlier:  # we have not been looking, so all that they have may be from there
        return replace(death, regained=dict(Tally(death.regained) | gained))
    gained = Tally({kind: count for kind, count in gained.items() if is_near or is_marked(kind)})
    return replace(death, regained=dict(Tally(death.regained) + gained))


async def _with_circumstances(game: Game, death: Death) -> Death:
    if not (place := await last_death_of(game, Player(name=death.name))):
        return death
    version = (await game.read_world(lambda world: world.data_version(), max_age=math.inf)).value
    rule = "keep_inventory" if version >= versions.V1_21_11 else "keepInventory"  # on Paper, by dimension
    answer = await game.command(f"execute in {place.dimension} run gamerule {rule}")
    is_kept = "".join(answer).endswith("true")
    spot = place.dimension, (place.x + 0.5, float(place.y), place.z + 0.5)
    return replace(death, spots=[spot, *death.spots], is_kept=is_kept, data_version=version)
