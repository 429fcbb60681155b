"""Random builds on real worlds, with a player at work and a daemon that is killed in mid-edit."""

import contextlib
import random

import pytest
import trio
from support.building import differences, snapshot
from support.processes import SHARED, Machine
from support.rig import until

from toolkit import ToolkitError
from toolkit.gamedata import Kind, kind_of
from toolkit.worlds import Places, SavedWorld, Use

SAMPLES = SHARED / "samples" / "worlds"
BLOCKS = "oak_planks glass air water sand oak_stairs oak_fence oak_door red_bed chest torch oak_log[axis=x]"
SIDE, ROUNDS = 14, 4


def surface_site(folder, chance):
    """The lowest corner of a place on the ground, with known chunks all round."""
    dimension = SavedWorld(folder).dimension()
    known = {each for each in dimension.saved_chunks() if dimension.chunk(*each).known}
    x, z = chance.choice(
        sorted((x, z) for x, z in known if {(x + a, z + b) for a in (-1, 0, 1) for b in (-1, 0, 1)} <= known)
    )
    chunk, x, z = dimension.chunk(x, z), x * 16 + 8, z * 16 + 8
    return x, max(y for y in range(chunk.min_y, 250) if kind_of(chunk.state(x, y, z)) is Kind.NATURAL) - 4, z


def random_steps(chance):
    def corners():
        return [chance.randrange(1, SIDE - 1) for _ in range(6)]

    shapes = chance.choices(["box", "line", "sphere", "cylinder"], k=5)
    steps = [{"shape": shape, "box": corners(), "block": chance.choice(BLOCKS.split())} for shape in shapes]
    letters = ["".join(chance.choices("abcd. ", k=SIDE)) for _ in range(SIDE * 3)]  # too mixed to merge
    layers = [letters[start : start + SIDE] for start in range(0, len(letters), SIDE)]
    palette = dict(zip("abcd", ("bricks", "barrel", "glass_pane", "stone_slab"), strict=True))
    return [
        *steps,
        {"shape": "layers", "box": [0, chance.randrange(8), 0], "layers": layers, "palette": palette},
    ]


def play(world, chance, cells, changes):
    """A player sets blocks that no build uses, and puts items into whatever can hold them."""
    for at in chance.sample(cells, 6):
        world.set_block(*at, "gold_block")
        changes[at] = world.block_state(*at), world.block_data(*at)
    holders = [at for at in cells if "Items" in (world.block_data(*at) or ())]
    for at in chance.sample(holders, min(3, len(holders))):
        world.put_item(*at, chance.randrange(27), "emerald", chance.randrange(1, 65))
        changes[at] = world.block_state(*at), world.block_data(*at)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample worlds are absent")
@pytest.mark.parametrize(("name", "seed"), [("1.21.11", 1), ("1.18.1", 2), ("1.16.0", 3)])
async def test_undo_leaves_exactly_the_players_changes(server, tmp_path, name, seed):
    chance = random.Random(seed)
    origin = surface_site(SAMPLES / name, chance)
    corner = (*(each - 1 for each in origin), *(each + SIDE + 1 for each in origin))
    async with server(copy_of=SAMPLES / name) as game:
        world, changes = game.world, {}
        for offset in range(2, 10, 2):
            stack = {"Slot": offset, "id": "minecraft:diamond", "count": offset}
            world.set_block(*(each + offset for each in origin), "chest", nbt={"Items": [stack]})
            world.put_item(*(each + offset for each in origin), 0, "elytra", 1)
        before = snapshot(world, *corner)
        with Machine(tmp_path) as machine:

            async def start():
                daemon = await trio.to_thread.run_sync(
                    machine.start_daemon, "--transport", "rcon", "--transport", "jsonl"
                )
                return daemon, machine.connect()

            daemon, owner = await start()
            for number in range(ROUNDS):
                params = {"at": origin, "steps": random_steps(chance), "replace": "all"}
                last = len(world.commands) + chance.randrange(40, 250) if number % 2 else None
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(kill_at, world, daemon, last)
                    with contextlib.suppress(ToolkitError if last else ()):
                        await trio.to_thread.run_sync(owner.request, "build", params)
                    nursery.cancel_scope.cancel()
                if last:
                    daemon, owner = await start()
                play(world, chance, list(before), changes)
            edits = (await trio.to_thread.run_sync(owner.request, "edits"))["edits"]
            assert [each["state"] for each in edits] == ["cut short", "done"] * (ROUNDS // 2)
            # A container's floor and room stay for as long as it does, so each is cleared once it is back.
            holders = {at for at, (_, data) in (before | changes).items() if "Items" in (data or ())}
            while True:
                for edit in edits:
                    await trio.to_thread.run_sync(owner.request, "undo", {"edit": edit["edit"]})
                if not holders:
                    break
                left = differences(before | changes, snapshot(world, *corner)).keys()
                assert holders - left
                assert not changes.keys() & left
                for at in holders - left:
                    world.set_block(*at, "gold_block")
                    changes[at] = world.block_state(*at), None
                holders &= set(left)
        assert not differences(before | changes, snapshot(world, *corner))
        assert (world._forced, [each for each in world.entities if each.type == "minecraft:item"]) == (
            set(),
            [],
        )


async def kill_at(world, daemon, commands):
    if commands:
        await until(lambda: len(world.commands) >= commands)
        daemon.kill()


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample worlds are absent")
def test_real_wild_land_is_free_and_a_real_bedroom_is_a_home():
    forest = Places(SavedWorld(SAMPLES / "1.18.1").dimension())
    assert not forest.survey((0, 55, 0, 127, 110, 127)).any()
    village = SavedWorld(SAMPLES / "1.16.5").dimension()
    chunk = village.chunk(*next(village.saved_chunks()))
    x, y, z = next(at for at in chunk.block_entities if "_bed" in chunk.state(*at))
    assert [Places(village).use((x, y + up, z)) for up in (-1, 1, 2)] == [Use.HOME] * 3
