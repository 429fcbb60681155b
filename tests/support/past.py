"""What the tests of the world's past share."""

import contextlib
import itertools
import json
import os
import struct
import time

from toolkit._operations.sight.then import written

from support.rig import open_daemon, open_linked_game
from support.worlds import chunk_nbt, write_region
from toolkit._features.past.feature import PastRecord
from toolkit._features.past.keeper import Keeper
from toolkit._features.past.recorder import Recorder
from toolkit.sim import World
from toolkit.worlds import SavedWorld, nbt
from toolkit.worlds._past.past import Past

WALL = [(x, y, 4) for x in range(2, 7) for y in (70, 71, 72)]
HOLE = [(x, y, 4) for x in (3, 4) for y in (70, 71)]
CHEST = (5, 70, 2)


@contextlib.asynccontextmanager
async def open_home(folder, link="rcon", settings=None, *, daemon=None, **options):
    """Wren stands by her wall and her chest, and all of that is on record. The ground's top is at y 69."""
    world = World(
        directory=folder / "server" / "world", spawn_chunks=2, version=options.pop("version", "26.2")
    )
    world.add_player("Wren", position=(4.5, 70.0, -1.5))
    for at in WALL:
        world.set_block(*at, "oak_planks")
    world.set_block(*CHEST, "chest")
    world.place_block(-3, 70, -3, "red_bed")
    world.set_respawn("Wren", -3, 70, -3)
    world.put_item(*CHEST, 0, "diamond", 12)
    world.put_item(*CHEST, 1, "bread", 5)
    async with (
        open_linked_game(folder, link, world, tick_seconds=0.005, **options) as game,
        open_daemon(folder, (world, game.server), {"link": link} | (settings or {}), **daemon or {}) as rig,
    ):
        await recorded(rig)
        yield rig


async def recorded(rig):
    """The game saves, and the daemon takes that in as its timers would. Returns the time after it."""
    recording = rig.core.parts[PastRecord].recording
    rig.world._disk.save_all(flush=True)
    await rig.call("state")  # the mod tells where the files are
    for task in (recording.sample, recording.look):
        await task(rig.core.link.files.world)
    return written(round(rig.core.now() + 0.0005, 3))


def write_counts(world_folder, uuid, seconds=60, **kinds):
    stats = {f"minecraft:{kind}": {f"minecraft:{k}": n for k, n in of.items()} for kind, of in kinds.items()}
    stats["minecraft:custom"] = {"minecraft:play_time": seconds * 20}
    (folder := world_folder / "stats").mkdir(exist_ok=True)
    (folder / f"{uuid}.json").write_text(json.dumps({"stats": stats}))


class Files:
    """A world of two by two chunks with no game or daemon, saved at any times that a test likes."""

    def __init__(self, folder, most_bytes=1e9):
        self.folder, self.most_bytes = folder, most_bytes
        self.blocks, self.entities = {}, {}
        self.now = int(time.time()) - 400 * 86400
        self.world = SavedWorld(folder / "world")
        self.restart()

    def restart(self):
        self.world.past = self.past = Past(self.folder / "past.sqlite3", lambda: self.now)
        self.recorder = Recorder(self.past, self.most_bytes)
        self.keeper = Keeper(self.past, self.recorder, self.most_bytes)

    def save(self, after=60, into="world", **fields):
        self.now += after
        held = [data | dict(zip("xyz", at, strict=True)) for at, data in self.entities.items()]
        fields = {"InhabitedTime": nbt.Long(9000)} | fields
        chunks = {
            at: chunk_nbt(*at, self.blocks, entities=held, **fields)
            for at in itertools.product((0, 1), repeat=2)
        }
        path = write_region(self.folder / into / "region", chunks)
        with path.open("r+b") as file:
            file.seek(4096)
            file.write(struct.pack(">I", self.now) * 1024)
        os.utime(path, (self.now, self.now))
        level = {"Data": {"LastPlayed": nbt.Long(self.now * 1000), "DataVersion": 4671}}
        (self.folder / into / "level.dat").write_bytes(nbt.dumps(level))
        return self.now

    def look(self):
        done(self.recorder.survey(self.world), self.recorder.follow_changes(self.world), self.keeper.fit())

    def take(self, name):
        source = self.keeper.begin_import(backup := SavedWorld(self.folder / name))
        done(self.keeper.take(source, backup, {"minecraft:overworld": backup.folder / "region"}))
        return source

    def at(self, moment):
        """All that was there but air, or None where that is not known."""
        blocks = self.world.dimension().as_of(moment).blocks((0, 0, 0, 31, 95, 31))
        if blocks.unknown:
            return None
        cells = zip(*(blocks.ids > 1).nonzero(), strict=True)
        states = {(int(x), int(y), int(z)): blocks.palette[blocks.ids[y, z, x]] for y, z, x in cells}
        return states, {at: data.get("Items") for at, data in blocks.block_entities.items()}

    def as_it_is(self):
        return dict(self.blocks), {at: data.get("Items") for at, data in self.entities.items()}

    def made(self, since=0):
        passages = self.world.dimension().history((0, 0, 0, 31, 95, 31), since).passages
        return {at for each in passages for at in each.changes}


def done(*jobs):
    for _ in itertools.chain(*jobs):
        pass
