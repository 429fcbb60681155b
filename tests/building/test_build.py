"""What `build` sets, what it leaves alone, and what the owner is asked."""

import base64
import itertools

import pytest
from support.building import (
    HUT,
    NETHERITE,
    asked,
    box,
    differences,
    fills,
    flushes,
    items_at,
    name_at,
    snapshot,
    trusted,
)
from support.rig import refused

AT = [0, 70, 0]


@pytest.mark.parametrize(
    ("link", "version"), [("rcon", "26.2"), ("mod", "1.21.5"), ("rcon", "1.21.4"), ("rcon", "1.20.1")]
)
async def test_a_hut_comes_out_whole_and_is_undone(live, link, version):
    async with live(link, version=version) as rig:
        world = rig.world
        world.set_block(1, 70, 0, "poppy")
        world.place_block(4, 70, 3, "tall_grass")
        before = snapshot(world)
        built = await rig.call("build", at=AT, steps=HUT)
        assert (built["changed"], built["skipped"]) == (len(differences(before, snapshot(world))), 0)
        assert built["replaced"] == {"grass_block": 25, "poppy": 1, "tall_grass": 2}
        assert [world.block_state(2, y, 0).split(",")[1] for y in (70, 71)] == ["half=lower", "half=upper"]
        assert ["part=foot" in world.block_state(1, 70, 2), "part=head" in world.block_state(1, 70, 3)] == [
            True
        ] * 2
        assert (
            world.block_state(0, 71, 2)
            == "minecraft:glass_pane[east=false,north=true,south=true,waterlogged=false,west=false]"
        )
        assert (name_at(world, 3, 71, -1), name_at(world, 4, 70, 3), name_at(world, 2, 77, 2)) == (
            "wall_torch",
            "oak_planks",
            "spruce_slab",
        )
        assert flushes(world) == 0
        undone = await rig.call("undo", edit=built["edit"])
        assert not differences(before, snapshot(world))
        assert (undone["restored"], undone["kept"]) == (built["changed"], 0)


async def test_a_preview_changes_nothing_and_needs_no_yes(live):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        rig.world.set_block(1, 69, 1, "diamond_ore")
        before = snapshot(rig.world)
        seen = await (await rig.agent(role="observer")).call("build", at=AT, steps=HUT, preview=True)
        assert (seen["skipped"], seen["inTheWay"], seen["replaced"]) == (
            3,  # with its floor, and the air that its lid needs
            {"chest": 1, "grass_block": 1},
            {"grass_block": 23, "stone": 1},
        )
        assert base64.b64decode(seen["image"]["data"]).startswith(b"\x89PNG")
        assert not differences(before, snapshot(rig.world))
        assert (await rig.call("edits"))["edits"] == []


async def test_flattening_spares_a_neighbours_cabin_and_the_ground_under_it(live):
    async with live() as rig:
        world = rig.world
        for y in (70, 71, 72):
            world.set_block(1, y, 1, "dirt")
            world.set_block(5, y, 5, "dirt")
            world.set_block(8, y, 1, "oak_log")  # a wall
            world.set_block(1, y, 8, "birch_log")  # a tree
        for x in (0, 1, 2):
            world.set_block(x, 73, 8, "birch_leaves")
        world.set_block(5, 73, 5, "oak_planks")
        world.set_block(3, 69, 3, "water")
        world.set_block(3, 68, 3, "air")
        bot = await trusted(rig, "build")
        built = await bot.call("build", at=AT, steps=[{"shape": "level", "box": [0, -1, 0, 9, 8, 9]}])
        assert built["inTheWay"] == {"dirt": 3, "oak_log": 3, "oak_planks": 1}
        assert [name_at(world, *at) for at in ((1, 70, 1), (1, 71, 8), (0, 73, 8))] == ["air"] * 3
        assert [name_at(world, 3, y, 3) for y in (68, 69)] == ["dirt", "grass_block"]


async def test_flattening_fills_no_room_or_cellar(live):
    async with live() as rig:
        for x, roof in ((1, 72), (2, 69)):
            rig.world.set_block(x, 69, 1, "air")
            rig.world.set_block(x, 68, 1, "air")
            rig.world.set_block(x, roof, 1, "oak_planks")
        before = snapshot(rig.world)
        await rig.call("build", at=AT, steps=[{"shape": "level", "box": [0, -1, 0, 4, 4, 4]}])
        assert not differences(before, snapshot(rig.world))


async def test_a_post_in_water_is_waterlogged_unless_it_would_leak(live):
    async with live() as rig:
        for x, z in itertools.product(range(-1, 5), range(-1, 2)):
            rig.world.set_block(x, 69, z, "water")
        rig.world.set_block(4, 69, 0, "air")
        steps = [box(0, -1, 0, block="oak_fence", repeat=[2, 3, 0, 0])]
        await rig.call("build", at=AT, steps=steps)
        assert ["waterlogged=true" in rig.world.block_state(x, 69, 0) for x in (0, 3)] == [True, False]


async def test_an_ask_names_a_harmful_block_among_many_others(live):
    async with live() as rig:
        names = ["red", "blue", "green", "lime", "pink", "gray", "cyan"]
        steps = [box(x, 0, 0, x, 2, 0, block=f"{name}_wool") for x, name in enumerate(names)]
        ask = await asked(rig, await rig.agent(), "build", at=AT, steps=[*steps, box(0, 0, 1, block="tnt")])
        assert "It places what can do harm: 1 tnt." in ask["summary"]
        assert "other" not in ask["summary"]


async def test_replace_air_takes_nothing_else_and_sets_no_half_of_a_door(live):
    async with live() as rig:
        rig.world.set_block(1, 71, 0, "stone")
        built = await rig.call("build", at=AT, replace="air", steps=[box(0, 0, 0, 1, 0, 0, block="oak_door")])
        assert (built["changed"], built["skipped"], name_at(rig.world, 1, 70, 0)) == (2, 2, "air")


async def test_one_ask_shows_the_build_and_its_yes_is_for_that_difference(live):
    async with live() as rig:
        bot = await rig.agent()
        ask = await asked(rig, bot, "build", at=AT, steps=HUT)
        assert ask["needs"] == [{"key": "build", "effect": "write", "once": True}]
        assert "7 long, 9 high and 7 wide, from -1 69 -1 to 5 77 5 in overworld" in ask["summary"]
        assert "It replaces: 25 grass_block." in ask["message"]
        assert ask["pictures"]["before"] != ask["pictures"]["after"]
        await rig.call("approve", id=ask["id"])
        rig.world.set_block(0, 70, 0, "dirt")
        again = await asked(rig, bot, "build", at=AT, steps=HUT)
        assert (again["id"] != ask["id"], fills(rig.world)) == (True, [])
        await rig.call("approve", id=again["id"])
        built = await bot.call("build", at=AT, steps=HUT)
        assert (await bot.call("undo", edit=built["edit"]))["restored"] == built["changed"]
        await asked(rig, bot, "build", at=AT, steps=HUT)


async def test_a_yes_to_building_does_not_cover_a_players_chest(live):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        bot = await trusted(rig, "build")
        call = {"at": AT, "steps": [box(0, 0, 0, 1, 0, 0)], "replace": "all"}
        ask = await asked(rig, bot, "build", **call)
        assert ask["needs"] == [{"key": "build", "effect": "destructive", "once": True}]
        assert "DESTROYS these items, until it is undone: 64 netherite_ingot." in ask["summary"]
        await rig.call("approve", id=ask["id"])
        rig.world.put_item(0, 70, 0, 4, "elytra", 1)
        ask = await asked(rig, bot, "build", **call)
        built = (await rig.call("approve", id=ask["id"], run=True))["result"]
        assert (name_at(rig.world, 0, 70, 0), flushes(rig.world), "flushMillis" in built) == (
            "stone",
            2,
            True,
        )
        await bot.call("undo", edit=built["edit"])
        assert items_at(rig.world, 0, 70, 0) == {"netherite_ingot": 64, "elytra": 1}


async def test_it_stands_where_the_speaker_looked_and_is_not_built_twice(live):
    async with live() as rig:
        wren = rig.world.player("Wren")
        wren.position, wren.yaw, wren.pitch = (8.5, 70.0, 0.5), 90, 20
        context_id = (await rig.chat("a wall here"))["context_id"]
        wren.position = (30.5, 70.0, 0.5)
        bot = await rig.agent()
        call = {
            "context_id": context_id,
            "facing": "ahead",
            "steps": [box(0, 0, 0, 0, 1, 2, block="oak_stairs[facing=south]")],
        }
        ask = await asked(rig, bot, "build", **call)
        built = (await rig.call("approve", id=ask["id"], run=True))["result"]
        assert (built["at"], built["box"]) == ([4, 70, 0], [2, 70, 0, 4, 71, 0])
        assert "facing=west" in rig.world.block_state(2, 70, 0)
        assert (await bot.call("edits"))["edits"][0]["what"] == "box for Wren"
        with refused("already_run"):  # although that gaze now ends at the new wall
            await bot.call("build", **call)


WRONG_STEPS = [
    (
        box(0, 0, 0, block="oak_plank"),
        "Step 1: This server has no block 'oak_plank'. Did you mean 'oak_planks'",
    ),
    (box(0, 0, 0, block="oak_stairs[facin=east]"), "no property 'facin'. Did you mean 'facing'"),
    (box(0, 0, 0, block="oak_stairs[facing=nort]"), "Did you mean 'north'"),
    (box(0, 0, 0, block="stone replace air\nop Wren"), "is not a block"),
    (box(0, 0, 0, block="chest{Items:[]}"), "takes no data"),
    (box(0, 0), "box must be"),
    (box(0, 0, 0, text=["a"]), "text is for a sign"),
    (box(0, 0, 0, repeat=[0, 1, 1, 1]), "repeat must be"),
    ({"shape": "box", "box": [0, 0, 0]}, "needs block"),
    ({"shape": "layers", "layers": [["ab"]], "palette": {"a": "stone"}}, "The palette has no 'b'"),
    ({"shape": "schematic", "name": "a", "block": "stone"}, "takes no block"),
]


async def test_a_wrong_step_is_refused_before_anything_is_sent(live):
    async with live("mod", version="26.1") as rig:
        for step, message in WRONG_STEPS:
            with refused("bad_request", message):
                await rig.call("build", at=AT, steps=[step])
        assert rig.world.commands == []


async def test_what_is_out_of_reach_is_refused(live):
    async with live() as rig:
        with refused("too_large", "These steps cover 68,769,820,673 blocks"):
            await rig.call("build", at=AT, steps=[box(0, 0, 0, 4096, 4096, 4096)])
        with refused("bad_request", "The chunk at x 8000, z 0 is not known"):
            await rig.call("build", at=[8000, 70, 0], steps=[box(0, 0, 0)])
        with refused("bad_request", "from -64 to 319"):
            await rig.call("build", at=[0, 319, 0], steps=[box(0, 0, 0, 0, 1, 0)])


async def test_a_block_that_we_cannot_vouch_for_is_tried_on_the_server(live):
    async with live(version="1.21.4") as rig:
        rig.world.add_block_type("create:shaft", axis=["y", "x", "z"])
        for wrong, message in (
            ("create:shoft", "no block 'create:shoft'"),
            ("create:shaft[axis=w]", "does not accept 'w'"),
        ):
            with refused("bad_request", message):
                await rig.call("build", at=AT, steps=[box(0, 0, 0), box(1, 0, 0, block=wrong)])
        assert not fills(rig.world)
        await rig.call("build", at=AT, facing="west", steps=[box(0, 0, 0, block="create:shaft[axis=x]")])
        assert rig.world.block_state(0, 70, 0) == "create:shaft[axis=z]"


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([box(0, 1, 0)], "bury Wren, who is at 8 70 -8"),
        ([box(0, 0, 0, block="lava")], "bury"),
        ([box(-2, -1, -2, 2, 3, 2, hollow=True)], "wall in Wren"),
        ([box(-2, 0, -2, 2, 0, 2, hollow=True, repeat=[2, 0, 1, 0])], "wall in"),  # with no roof
        ([box(-2, -1, -2, 2, 3, 2, hollow=True), box(0, 0, 2, block="iron_door")], "wall in"),
        ([box(-2, -1, -2, 2, 3, 2, hollow=True), box(0, 0, 2, block="oak_door")], None),
        ([box(-2, 0, -2, 2, 0, 2, hollow=True)], None),
        ([box(0, 0, 0, block="red_carpet")], None),
    ],
)
async def test_nobody_is_walled_in(live, steps, message):
    async with live() as rig:
        if not message:
            assert (await rig.call("build", at=[8, 70, -8], steps=steps))["changed"]
            return
        with refused("busy", message):
            await rig.call("build", at=[8, 70, -8], steps=steps)
        assert not fills(rig.world)


async def test_only_the_chunks_that_we_loaded_are_released(live):
    async with live() as rig:
        await rig.call("command", command="forceload add 0 0")
        rig.world.add_player("Opal", position=(80.5, 70.0, -7.5))
        await rig.call("command", command="save-all flush")
        rig.world.remove_player("Opal")
        built = await rig.call("build", at=[0, 70, 0], steps=[box(0, 0, 0, 100, 0, 0)])
        assert (built["changed"], len(fills(rig.world))) == (101, 1)
        assert (await rig.call("command", command="forceload query"))["output"][0].endswith("at: [0, 0]")


async def test_a_lowered_limit_splits_the_boxes_and_progress_is_shown(live):
    async with live() as rig:
        await rig.call("command", command="gamerule max_block_modifications 100")
        steps, seen = [box(0, 0, 0, 24, 24, 24)], []
        built = await rig.owner.request(
            "build", {"at": AT, "steps": steps}, on_progress=lambda *each: seen.append(each[:2])
        )
        assert (built["changed"], seen[-1], len(seen) > 1) == (25**3, (25**3, 25**3), True)


async def test_a_backup_with_saving_off_is_never_written_under(live):
    async with live() as rig:
        rig.world.set_block(0, 70, 0, "chest", nbt=NETHERITE)
        await rig.call("blocks", box=[0, 70, 0, 0, 70, 0])
        await rig.call("command", command="save-off")
        saves = sum(command.startswith("save-all") for command in rig.world.commands)
        rig.world.set_block(3, 70, 0, "gold_block")  # which the files do not show
        built = await rig.call("build", at=AT, steps=[box(1, 0, 0, 4, 0, 0)])
        assert (built["changed"], built["changedMeanwhile"], name_at(rig.world, 3, 70, 0)) == (
            3,
            1,
            "gold_block",
        )
        assert "Saving is off" in built["stale"]
        with refused("busy", "Saving is off, as during a backup"):
            await rig.call("build", at=AT, steps=[box(0, 0, 0)], replace="all")
        assert sum(command.startswith("save-all") for command in rig.world.commands) == saves


async def test_without_the_worlds_files_building_is_not_offered(live, tmp_path):
    async with live(settings={"world": str(tmp_path / "elsewhere")}) as rig:
        with refused("unsupported", "world_files"):
            await rig.call("build", at=AT, steps=HUT)
        bot = await trusted(rig, "command:setblock")
        assert not {"build", "undo", "edits", "export"} & {
            each["name"] for each in (await bot.call("operations"))["operations"]
        }
        ask = await asked(rig, bot, "command", command="setblock 0 70 0 stone")
        assert [need["key"] for need in ask["needs"]] == ["no-undo"]
        assert "edit" not in (await rig.call("approve", id=ask["id"], run=True))["result"]
