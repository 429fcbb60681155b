"""An undo takes nothing from under what players have put on a build since, and fills nothing in on it."""

import itertools

import pytest
from support.building import NETHERITE, box, differences, name_at, snapshot, trusted
from support.rig import refused

AT = [0, 70, 0]
DECK = [box(0, 8, 0, 6, 8, 6), box(0, 0, 0, 0, 7, 0)]  # on one post
WOLF = "{Owner: [I; 1, 2, 3, 4]}"
IN_USE = "a player has put it to use"


async def built(rig, steps):
    bot = await trusted(rig, "build")
    return bot, (await bot.call("build", at=AT, steps=steps))["edit"]


def log_out_at(world, *position):
    world.add_player("Moss", position=position)
    world.remove_player("Moss")


@pytest.mark.parametrize(
    "move_in",
    [
        lambda world: world.set_block(3, 79, 3, "chest", nbt=NETHERITE),
        lambda world: world.place_block(3, 79, 3, "red_bed"),
        lambda world: world.summon("wolf", (3.5, 79, 3.5), WOLF),
        lambda world: log_out_at(world, 3.5, 79.0, 3.5),
    ],
    ids=["chest", "bed", "pet", "logged-out player"],
)
async def test_a_floor_that_is_lived_on_stays(live, move_in):
    async with live() as rig:
        bot, edit = await built(rig, DECK)
        move_in(rig.world)
        undone = await bot.call("undo", edit=edit)
        assert (undone["restored"], undone["kept"], undone["keptAt"][0]["why"]) == (8, 49, IN_USE)


async def test_the_floor_goes_once_it_is_cleared(live):
    async with live() as rig:
        before, (bot, edit) = snapshot(rig.world), await built(rig, DECK)
        rig.world.set_block(3, 79, 3, "chest", nbt=NETHERITE)
        await bot.call("undo", edit=edit)
        rig.world.break_block(3, 79, 3)
        assert (await bot.call("undo", edit=edit))["kept"] == 0
        assert not differences(before, snapshot(rig.world))


@pytest.mark.parametrize(
    ("at", "block", "kept"),
    [
        ((3, 79, 3), "rail", [3, 78, 3]),
        ((1, 73, 0), "wall_torch[facing=east]", [0, 73, 0]),
        ((0, 73, -1), "oak_wall_sign[facing=north]", [0, 73, 0]),
        ((3, 77, 3), "lantern[hanging=true]", [3, 78, 3]),
        ((1, 70, 0), "torch", None),  # it stands on the ground beside the post
        ((3, 79, 3), "snow", None),
        ((3, 79, 3), "bricks", None),
    ],
)
async def test_what_would_break_keeps_the_block_that_holds_it(live, at, block, kept):
    async with live(version="1.20.4") as rig:
        bot, edit = await built(rig, DECK)
        rig.world.set_block(*at, block)
        undone = await bot.call("undo", edit=edit)
        assert [each["at"] for each in undone.get("keptAt", ())] == [kept] * bool(kept)


async def test_a_frame_keeps_its_wall(live):
    async with live() as rig:
        bot, edit = await built(rig, DECK)
        frame = '{Facing: 3b, Item: {id: "minecraft:elytra", count: 1}}'
        rig.world.summon("item_frame", (0.5, 72.5, 1.03125), frame)
        assert (await bot.call("undo", edit=edit))["kept"] == 1
        rig.world.advance(100)
        assert [each.type for each in rig.world.entities[1:]] == ["minecraft:item_frame"]


async def test_a_pet_does_not_keep_a_floor_from_which_it_can_step_down(live):
    async with live() as rig:
        bot, edit = await built(rig, [box(0, 0, 0, 4, 1, 4)])
        rig.world.summon("wolf", (2.5, 72, 2.5), WOLF)
        assert (await bot.call("undo", edit=edit))["kept"] == 0


@pytest.mark.parametrize("who", ["villager", "logged-out player"])
async def test_a_pit_is_not_filled_in_on_anybody(live, who):
    async with live() as rig:
        bot, edit = await built(rig, [box(0, -3, 0, 2, -1, 2, block="air")])
        rig.world.summon(who, (1.5, 67, 1.5)) if who == "villager" else log_out_at(rig.world, 1.5, 67.0, 1.5)
        assert (await bot.call("undo", edit=edit))["kept"] == 27


async def test_an_agents_redo_goes_round_a_home_that_was_made_meanwhile(live):
    async with live() as rig:
        world, (bot, edit) = rig.world, await built(rig, [box(2, 0, 2, 3, 1, 3), box(30, 0, 2)])
        undone = await bot.call("undo", edit=edit)
        await rig.call("build", at=AT, steps=[box(0, -1, 0, 6, 3, 6, block="dirt", hollow=True)])
        world.place_block(5, 70, 4, "red_bed")
        redone = await bot.call("undo", edit=undone["edit"])
        assert (redone["restored"], redone["kept"], name_at(world, 2, 70, 2)) == (1, 8, "air")


CELLAR = [
    box(0, -5, 0, 6, -1, 6, block="bricks", hollow=True),
    box(1, -4, 1, 1, -1, 1, block="ladder[facing=south]"),
]


@pytest.mark.parametrize(
    "move_in",
    [
        lambda world: world.put_item(3, 66, 3, 0, "diamond", 64),
        lambda world: world.place_block(5, 66, 4, "red_bed"),
        lambda world: log_out_at(world, 1.5, 66.0, 1.5),
    ],
    ids=["its own chest", "bed", "on the ladder"],
)
async def test_a_cellar_that_is_lived_in_keeps_its_way_out(live, move_in):
    async with live() as rig:
        bot, edit = await built(rig, [*CELLAR, box(3, -4, 3, block="chest")])
        move_in(rig.world)
        await bot.call("undo", edit=edit)
        assert [name_at(rig.world, 1, y, 1) for y in range(66, 70)] == ["ladder"] * 4
        assert (name_at(rig.world, 3, 67, 3), name_at(rig.world, 0, 66, 3)) == ("air", "bricks")


async def test_a_pool_is_not_filled_in_on_a_pet(live):
    async with live() as rig:
        bot, edit = await built(rig, [box(0, -3, 0, 2, -1, 2, block="water")])
        rig.world.summon("axolotl", (1.5, 67, 1.5), "{FromBucket: 1b}")
        assert (await bot.call("undo", edit=edit))["kept"] == 27


@pytest.mark.parametrize("loose", ["water", "lava", "sand"])
async def test_a_room_that_is_kept_keeps_the_walls_that_hold_things_back(live, loose):
    async with live() as rig:
        for at in itertools.product(range(-1, 6), range(64, 70), range(-1, 6)):
            rig.world.set_block(*at, loose)
        bot, edit = await built(rig, [box(0, -6, 0, 4, -1, 4, block="glass", hollow=True)])
        log_out_at(rig.world, 1.5, 65.0, 1.5)
        assert (await bot.call("undo", edit=edit))["restored"]
        assert {name_at(rig.world, *at) for at in [(0, 65, 1), (1, 64, 1), (1, 69, 1)]} == {"glass"}


@pytest.mark.parametrize(
    ("height", "below", "is_refused"),
    [(9, "air", True), (7, "air", False), (9, "water", False), (2, "lava", True)],
)
async def test_no_edit_drops_a_player_far_or_into_lava(live, height, below, is_refused):
    async with live() as rig:
        bot, edit = await built(rig, [box(0, height - 1, 0, 2, height - 1, 2)])
        rig.world.set_block(1, 69, 1, "grass_block" if below == "air" else below)
        rig.world.add_player("Moss", position=(1.5, 70.0 + height, 1.5))
        if not is_refused:
            assert (await bot.call("undo", edit=edit))["restored"] == 9
            return
        with refused("busy", "take the ground from under Moss"):
            await bot.call("undo", edit=edit)
        with refused("busy", "take the ground from under Moss"):
            await bot.call("build", at=AT, steps=[box(1, height - 1, 1, block="air")])


async def test_a_player_who_flies_over_a_build_does_not_keep_it(live):
    async with live() as rig:
        bot, edit = await built(rig, DECK)
        rig.world.add_player("Moss", position=(3.5, 82.0, 3.5))
        assert (await bot.call("undo", edit=edit))["kept"] == 0


async def test_an_agents_redo_shuts_nothing_in(live):
    async with live() as rig:
        bot, edit = await built(rig, [box(0, 0, 0, 6, 4, 6, hollow=True)])
        undone = await bot.call("undo", edit=edit)
        rig.world.place_block(3, 71, 3, "red_bed")
        assert (await bot.call("undo", edit=undone["edit"]))["restored"] == 0


async def test_what_a_redo_has_spared_does_not_go_with_a_neighbours_undo(live):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        bot = await trusted(rig, "build")
        await rig.call("allow", agent="bot", key="build", effect="destructive")
        edit = (await bot.call("build", at=AT, steps=[box(0, 0, 0, 3, 0, 0)], replace="all"))["edit"]
        assert (await bot.call("undo", edit=(await bot.call("undo", edit=edit))["edit"]))["kept"] == 1
        beside = await rig.call("build", at=AT, steps=[box(4, 0, 0)])
        assert (await rig.call("undo", edit=beside["edit"]))["restored"] == 1
        assert name_at(rig.world, 0, 70, 0) == "chest"
