"""How often `build` takes wild land for a home, and a home for wild land. It needs the sample worlds.

Run it as `python benchmarks/homes.py`. The figures are counts, so they are the same on every machine.
"""

import itertools
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from toolkit._operations.building import schematics
from toolkit._operations.building.design import Designer
from toolkit._operations.building.land import Land
from toolkit._operations.building.planner import Site, plan
from toolkit._operations.building.steps import StoredStep

from toolkit.gamedata import Kind, kind_of, traits
from toolkit.sim import World, run_command
from toolkit.worlds import Dimension, Places, SavedWorld, Use
from toolkit.worlds._creatures import creatures_in

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "samples"
WILD = (
    *(f"worlds/{name}" for name in ("1.16.0", "1.18.1", "1.20.6", "1.21.1", "1.21.11")),
    *(f"saves/{name}/world" for name in ("spigot-1.21.7/3", "vanilla-1.19/3", "vanilla-1.21.3/5")),
)
VOID = ("worlds/1.21.3", "worlds/1.21.5", "worlds/26.1.2")
HOUSES = (
    "worlds/schematics/smallhouse1.schem",
    "worlds/schematics/run_down_house_left_side.nbt",
    "schematics/green-cottage.schem",
    "schematics/viking-house1.schematic",
)
VERSION, SIDE = 4671, 9
FURNITURE = re.compile(r"door|bed|chest|barrel|table|furnace|anvil|torch|lantern|campfire|cauldron|sign")


def chunks_of(name: str) -> Iterator[tuple[Dimension, tuple[int, ...]]]:
    """The box of each finished chunk of the overworld that holds a block."""
    dimension = SavedWorld(SAMPLES / name).dimension()
    for x, z in dimension.saved_chunks():
        if (chunk := dimension.chunk(x, z)).known and chunk.ids.any():
            yield (
                dimension,
                (16 * x, chunk.min_y, 16 * z, 16 * x + 15, chunk.min_y + len(chunk.ids), 16 * z + 15),
            )


def false_alarms() -> Counter[str]:
    """A site is 9 by 9 blocks in each chunk, from 1 under its lowest surface to 6 above its highest."""
    counts = Counter[str]()
    for dimension, box in itertools.chain.from_iterable(map(chunks_of, WILD)):
        is_used = Places(dimension).survey(box) > Use.WILD
        kinds = dimension.blocks(box).map(kind_of)
        is_ground = dimension.blocks(box).map(lambda state: kind_of(state) in (Kind.NATURAL, Kind.LIQUID))
        tops = (len(kinds) - is_ground[::-1].argmax(axis=0))[:SIDE, :SIDE]
        is_alarm = bool(is_used[tops.min() - 2 : tops.max() + 6, :SIDE, :SIDE].any())
        counts.update({"sites": 1, "sites with something spared": is_alarm})
        counts.update({"ground": int(is_ground.sum()), "ground spared": int((is_used & is_ground).sum())})
        if is_alarm:
            print("  spared at the surface:", dimension.folder, box[0], box[2])
    return counts


def void_maps() -> Counter[str]:
    counts = Counter[str]()
    for dimension, box in itertools.chain.from_iterable(map(chunks_of, VOID)):
        looks_wild = dimension.blocks(box).map(lambda state: Kind.AIR < kind_of(state) < Kind.BUILT)
        missed = looks_wild & (Places(dimension).survey(box) <= Use.SUPPORT)
        counts.update({"blocks of wild kinds": int(looks_wild.sum()), "missed": int(missed.sum())})
    return counts


def house(name: str, *, of_stone: bool) -> Counter[str]:
    """On flat ground, under `level` and a solid box. Indoor air has the house's blocks on all six sides."""
    file = schematics.read((SAMPLES / name).read_bytes())
    blocks = {
        tuple(np.add(piece.origin, cell).tolist()): file.palette[number]
        for piece in file.pieces
        for cell, number in np.ndenumerate(piece.blocks)
        if file.is_placed[number]
    }
    blocks = {(x, y + 70, z): state for (x, y, z), state in blocks.items() if kind_of(state) > Kind.LIQUID}
    size = [max(axis) + 1 for axis in zip(*blocks, strict=True)]
    walls = np.zeros(size, bool)
    with tempfile.TemporaryDirectory() as folder:
        world = World(directory=Path(folder, "world"), spawn_chunks=4)
        for at, state in blocks.items():
            walls[at] = traits.is_wall(state)
            world.set_block(*at, "stone" if of_stone and walls[at] and not FURNITURE.search(state) else state)
        run_command(world, "save-all flush")
        box, site = (
            [0, 0, 0, size[0], size[1] - 70, size[2]],
            Site(SavedWorld(world.directory).dimension(), VERSION),
        )
        steps, at = [StoredStep("level", [0, -1, *box[2:]]), StoredStep("box", box, "bricks")], (0, 70, 0)
        land = Land(site.dimension, at, VERSION)
        plans = [
            plan(site, Designer(land, VERSION, None, None).design([step], at, 0), "natural") for step in steps
        ]
    changed = plans[0].difference.swaps.keys() | plans[1].difference.swaps.keys()
    indoors = ~walls
    for axis in range(3):
        indoors &= np.logical_or.accumulate(walls, axis)
        indoors &= np.flip(np.logical_or.accumulate(np.flip(walls, axis), axis), axis)
    air = set(map(tuple, np.argwhere(indoors).tolist())) - blocks.keys()
    lost = {"blocks": len(blocks), "blocks lost": len(changed & blocks.keys())}
    return Counter(lost | {"indoor air": len(air), "air filled": len(changed & air)})


def creatures() -> Counter[str]:
    """What hangs also has its block in the files, which the judgement does not read."""
    counts = Counter[str]()
    for folder in sorted((SAMPLES / "saves").glob("*/**/entities")):
        dimension = Dimension("", folder.parent, None)
        for each in (
            one for at in dimension.saved_chunks("entities") for one in creatures_in(dimension, *at)
        ):
            if each.faces:
                at = each.nbt.get("block_pos") or [each.nbt[f"Tile{axis}"] for axis in "XYZ"]
                cells, box = [at, np.subtract(at, each.faces)], each.box
                is_held = all(box[a] <= cell[a] <= box[a + 3] for cell in cells for a in range(3))
                counts.update({"hanging": 1, "hanging missed": not is_held})
            elif each.type == "villager" or ("Owner" in each.nbt and "Sitting" in each.nbt):
                counts.update({"villagers and pets": 1, "villagers and pets missed": not each.is_kept})
    return counts


if __name__ == "__main__":
    print("Wild land:", dict(false_alarms()))
    print("Void maps:", dict(void_maps()))
    for each, of_stone in itertools.product(HOUSES, (False, True)):
        print(Path(each).stem + " in stone" * of_stone + ":", dict(house(each, of_stone=of_stone)))
    print("Entities:", dict(creatures()))
