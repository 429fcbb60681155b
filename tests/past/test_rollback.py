"""Putting a place back."""

import random

import pytest
from support.building import asked, differences, items_at, name_at, snapshot
from support.building import box as step
from support.past import CHEST, HOLE, WALL, open_home, recorded
from support.rig import refused

HOME = [0, 68, 0, 9, 75, 9]


def home(world):
    return snapshot(world, 0, 68, 0, 9, 75, 9)


@pytest.mark.parametrize("options", [{"paper": True}, {"version": "1.20.4"}])
async def test_put_it_back_takes_one_yes_and_can_be_undone(tmp_path, options):
    async with open_home(tmp_path, **options) as rig:
        await rig.agent()
        before = home(rig.world)
        for at in [*HOLE, (3, 69, 5)]:
            rig.world.set_block(*at, "air")
        rig.world.set_block(6, 72, 4, "cobblestone")
        broken = home(rig.world)
        run = rig.woken(chat := await rig.chat("put it back"))
        (episode,) = (await run.call("changes", context_id=chat["context_id"]))["episodes"]
        call = {"box": episode["box"], "to": episode["since"]}
        ask = await asked(rig, run, "rollback", **call)
        assert "puts a place back" in ask["summary"]
        assert ask["summary"].endswith("It is at the place of Wren.")
        assert sorted(ask["pictures"]) == ["after", "before"]
        assert home(rig.world) == broken
        await rig.call("approve", id=ask["id"])
        done = await run.call("rollback", **call)
        assert (done["changed"], differences(before, home(rig.world))) == (6, {})
        assert (await run.call("changes", box=HOME))["episodes"][0]["edit"] == done["edit"]
        assert (await rig.call("edit_picture", edit=done["edit"]))["image"]
        with refused("bad_request"):
            await run.call("build", revise=done["edit"], move=[1, 0, 0])
        await run.call("undo", edit=done["edit"])
        assert differences(broken, home(rig.world)) == {}
        await asked(rig, run, "rollback", **call)  # that yes was for once


async def test_it_keeps_what_was_built_since_and_what_nature_did(tmp_path):
    async with open_home(tmp_path) as rig:
        world, moment = rig.world, await recorded(rig)
        for at in HOLE:
            world.set_block(*at, "air")
        world.set_block(8, 70, 8, "lava")
        world.set_block(8, 70, 7, "lava[level=2]")
        await recorded(rig)
        world.set_block(*HOLE[0], "glass")  # a window, where the hole was
        world.set_block(1, 70, 1, "bricks")
        world.set_block(1, 70, 8, "vine[north=true]")
        await rig.call("build", steps=[step(0, 0, 0, block="air")], at=[0, 69, 9], replace="all")
        done = await rig.call("rollback", box=HOME, to=moment)
        assert (done["changed"], done["skipped"]) == (5, 3)
        assert "3 blocks built since are kept" in done["notes"][0]
        places = (HOLE[0], HOLE[1], (1, 70, 1), (1, 70, 8), (8, 70, 8), (8, 70, 7), (0, 69, 9))
        names = ["glass", "oak_planks", "bricks", "vine", "air", "air", "air"]
        assert [name_at(world, *at) for at in places] == names
        await rig.call("rollback", box=HOME, to=moment, replace="all")
        names = ["oak_planks", "oak_planks", "air", "vine", "air", "air", "grass_block"]
        assert [name_at(world, *at) for at in places] == names


async def test_items_and_treasure_are_copies_and_need_their_own_yes(tmp_path):
    async with open_home(tmp_path) as rig:
        world, bot = rig.world, await rig.agent()
        await rig.call("zone_add", name="home", kind="free", box=HOME)
        world.set_block(1, 70, 1, "diamond_block")
        world.set_block(1, 69, 2, "diamond_ore")
        world.set_block(7, 70, 2, "barrel")
        world.put_item(7, 70, 2, 4, "emerald", 9)
        moment = await recorded(rig)
        for at in ((1, 70, 1), (1, 69, 2), (7, 70, 2)):
            world.set_block(*at, "air")
        world.put_item(*CHEST, 0, "dirt", 3)  # in the diamonds' place
        world.put_item(*CHEST, 1, "bread", 2)
        world.put_item(*CHEST, 9, "emerald", 4)  # these have only moved

        done = await bot.call("rollback", box=HOME, to=moment)
        assert [name_at(world, *at) for at in ((1, 70, 1), (1, 69, 2), (7, 70, 2))] == [
            "air",
            "stone",
            "barrel",
        ]
        assert (items_at(world, 7, 70, 2), "`items`" in done["notes"][0]) == ({}, True)

        ask = await asked(rig, bot, "rollback", box=HOME, to=moment, items=True)
        assert [each["key"] for each in ask["needs"]] == ["rollback:items"]
        assert "MAKES COPIES of what someone may still hold: 12 diamond, 5 emerald, 3 bread" in ask["summary"]
        await rig.call("approve", id=ask["id"])
        await bot.call("rollback", box=HOME, to=moment, items=True)
        assert items_at(world, *CHEST) == {"dirt": 3, "bread": 5, "diamond": 12, "emerald": 4}
        assert (items_at(world, 7, 70, 2), name_at(world, 1, 70, 1)) == ({"emerald": 5}, "diamond_block")
        assert (await bot.call("rollback", box=HOME, to=moment, items=True))["changed"] == 0
        world.take_item(7, 70, 2, 4)
        await asked(rig, bot, "rollback", box=HOME, to=moment, items=True)


@pytest.mark.parametrize("liquid", ["lava", "water"])
async def test_what_was_poured_on_the_roof_goes_with_all_that_has_run_from_it(tmp_path, liquid):
    async with open_home(tmp_path) as rig:
        before = home(rig.world)
        rig.world.set_block(4, 73, 4, liquid)
        for y in range(70, 74):
            rig.world.set_block(4, y, 5, f"{liquid}[level={1 if y == 73 else 8}]")
        (episode,) = (await rig.call("changes", box=HOME))["episodes"]
        done = await rig.call("rollback", box=episode["box"], to=episode["since"])
        assert (done["changed"], differences(before, home(rig.world))) == (5, {})


async def test_a_standing_yes_refills_no_loot_floods_nothing_and_spares_a_neighbour(tmp_path):
    async with open_home(tmp_path) as rig:
        world, far = rig.world, [-28, 68, 20, -20, 75, 28]
        await rig.agent()
        await rig.call("allow", agent="bot", key="rollback")
        world.add_player("Moss", position=(-22.5, 70.0, 18.5))
        world.set_block(-22, 70, 22, "chest", nbt={"LootTable": "minecraft:chests/end_city_treasure"})
        world.set_block(-24, 70, 22, "furnace", nbt={"RecipesUsed": {"minecraft:glass": 50_000}})
        world.set_block(-26, 73, 26, "water")
        moment, run = await recorded(rig), rig.woken(await rig.chat("put it back", "Moss"))
        for at in ((-22, 70, 22), (-24, 70, 22), (-26, 73, 26), HOLE[0]):
            world.set_block(*at, "air")

        async def needs(box, **more):
            ask = await asked(rig, run, "rollback", box=box, to=moment, **more)
            return [(each["key"], each["effect"]) for each in ask["needs"]], ask["summary"]

        keys, summary = await needs(low := [*far[:4], 71, far[5]], items=True)
        assert (keys, "COPIES of what someone may still hold: 1 unopened loot" in summary) == (
            [("rollback:items", "write")],
            True,
        )
        assert (await needs(far))[0] == [("build:hazards", "write")]
        keys, summary = await needs(HOME)
        assert (keys, "ANOTHER PLAYER'S home" in summary) == ([("rollback", "destructive")], True)
        assert (await run.call("rollback", box=low, to=moment))["changed"] == 2
        held = world.block_data(-22, 70, 22) | world.block_data(-24, 70, 22)
        assert not any(map(held.get, ("LootTable", "RecipesUsed")))


async def test_what_a_broken_chest_has_spilled_is_not_copied_while_it_lies_there(tmp_path):
    async with open_home(tmp_path) as rig:
        moment = await recorded(rig)
        rig.world.take_item(*CHEST, 1)
        rig.world.break_block(*CHEST)
        await rig.call("rollback", box=HOME, to=moment, items=True)
        assert items_at(rig.world, *CHEST) == {"bread": 5}


async def test_zones_creatures_and_the_record_bound_it(tmp_path):
    async with open_home(tmp_path) as rig:
        bot, moment = await rig.agent(), await recorded(rig)
        for at in HOLE:
            rig.world.set_block(*at, "air")
        with refused("bad_request", "It begins at"):
            await bot.call("rollback", box=HOME, to="2d")
        await rig.call("zone_add", name="keep", kind="protect", box=HOME)
        with refused("forbidden", "protected zone"):
            await bot.call("rollback", box=HOME, to=moment)
        watcher = await rig.agent("watcher", role="observer")
        with refused("forbidden"):
            await watcher.call("rollback", box=HOME, to=moment)
        rig.world.summon("villager", (3.5, 70.0, 4.5))
        done = await rig.call("rollback", box=HOME, to=moment)
        assert (done["changed"], done["spared"]) == (2, {"creature": 2})


async def test_a_run_cannot_feel_for_digging_that_its_player_cannot_see(tmp_path):
    async with open_home(tmp_path) as rig:
        await rig.agent()
        moment = await recorded(rig)
        rig.world.set_block(-20, 30, -20, "air")
        run, deep = rig.woken(await rig.chat("hi")), [-24, 20, -24, -16, 40, -16]
        for preview in (True, False):
            assert (await run.call("rollback", box=deep, to=moment, preview=preview))["changed"] == 0
        assert (await rig.call("rollback", box=deep, to=moment, preview=True))["changed"] == 1


@pytest.mark.parametrize("seed", range(3))
async def test_any_moment_can_be_gone_back_to_and_a_rollback_with_its_undo_changes_nothing(tmp_path, seed):
    chance, moments = random.Random(seed), []
    blocks = (
        "air",
        "air",
        "cobblestone",
        "glass",
        "oak_stairs[facing=east]",
        "oak_stairs",
        "chest",
        "gold_block",
    )
    async with open_home(tmp_path) as rig:
        world = rig.world
        for _ in range(4):
            for at in chance.sample([*WALL, CHEST, (1, 70, 1), (1, 71, 1)], 6):
                world.set_block(*at, "air")
                world.set_block(*at, block := chance.choice(blocks))
                if block == "chest":
                    world.put_item(*at, chance.randrange(27), chance.choice(("apple", "coal")), 7)
            moments.append((await recorded(rig), home(world)))
        for moment, expected in chance.sample(moments[:-1], 2):
            for options in ({}, {"replace": "all", "items": True}):
                before = home(world)
                done = await rig.call("rollback", box=HOME, to=moment, **options)
                if options:
                    assert {at: state for at, (state, _) in home(world).items()} == {
                        at: state for at, (state, _) in expected.items()
                    }
                if "edit" in done:
                    await rig.call("undo", edit=done["edit"])
                assert differences(before, home(world)) == {}
