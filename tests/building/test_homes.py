"""A build goes round the places that players use, and an ask says what it would do to them."""

import itertools

import pytest
from support.building import NETHERITE, asked, box, designed, differences, fill, name_at, snapshot, trusted
from support.worlds import chunk_nbt, filled, write_region
from toolkit._operations.building.planner import Site, plan

from toolkit.sim import World, run_command
from toolkit.worlds import Places, SavedWorld, Use

AT = [0, 70, 0]
LEVEL = {"shape": "level", "box": [-3, -1, -3, 11, 9, 11]}
SOLID = box(-3, 0, -3, 11, 8, 11, block="bricks")
WOLF = "{Owner: [I; 1, 2, 3, 4]}"
ELYTRA = '{Facing: 3b, Item: {id: "minecraft:elytra", count: 1}}'


def house(world, material="stone", things=("oak_door", "red_bed", "chest")):
    """From 0 69 0 to 8 74 8, with a doorway to the north."""
    fill(world, 0, 69, 0, 8, 74, 8, material)
    fill(world, 1, 70, 1, 7, 73, 7, "air")
    fill(world, 4, 70, 0, 4, 71, 0, "air")
    for thing in things:
        world.place_block(
            *((4, 70, 0) if "door" in thing else (7, 70, 7) if "bed" not in thing else (1, 70, 4)), thing
        )


def ring(world, state, height=1):
    for x, z in itertools.product(range(9), repeat=2):
        if {x, z} & {0, 8}:
            fill(world, x, 70, z, x, 69 + height, z, state)


@pytest.fixture
def world(tmp_path):
    return World(directory=tmp_path / "world", spawn_chunks=2)


def saved(world):
    run_command(world, "save-all flush")
    return SavedWorld(world.directory).dimension()


def planned(world, *steps, replace="natural"):
    dimension = saved(world)
    return plan(Site(dimension, 4671), designed(steps, dimension, (0, 70, 0), version=4671), replace)


def changed_in(world, *corners):
    """What levelling or a solid box would change there."""
    cells = filled(*corners, None).keys()
    plans = planned(world, LEVEL), planned(world, SOLID), planned(world, SOLID, replace="air")
    return {at for each in plans for at in each.difference.swaps.keys() & cells}


@pytest.mark.parametrize("material", ["stone", "dirt", "sandstone", "terracotta", "snow_block", "oak_planks"])
def test_a_house_and_the_air_in_it_stay(world, material):
    house(world, material)
    assert not changed_in(world, 0, 69, 0, 8, 74, 8)


@pytest.mark.parametrize("thing", ["oak_door", "red_bed", "barrel", "crafting_table", "torch", "lantern"])
def test_one_thing_makes_a_home(world, thing):
    house(world, things=[thing])
    assert not changed_in(world, 0, 69, 0, 8, 74, 8)


def test_a_cave_with_unopened_loot_is_wild(world):
    house(world, things=[])
    world.set_block(7, 70, 7, "chest", nbt={"LootTable": "minecraft:chests/simple_dungeon"})
    assert (4, 74, 4) in changed_in(world, 0, 69, 0, 8, 74, 8)


def test_a_dug_out_keeps_thick_walls_and_the_rest_of_the_hill_can_go(world):
    fill(world, -3, 70, -3, 11, 79, 11, "stone")
    house(world, things=["chest"])
    gone = planned(world, LEVEL).difference.swaps
    assert not gone.keys() & filled(-1, 69, -1, 9, 75, 9, None).keys()
    assert {(4, 76, 4), (-2, 71, 4), (10, 71, 4)} <= gone.keys()


def test_a_house_with_no_roof_stays(world):
    ring(world, "dirt", 3)
    world.place_block(2, 70, 2, "red_bed")
    assert not changed_in(world, 0, 69, 0, 8, 72, 8)


def test_a_torch_on_a_lawn_keeps_only_its_own_ground(world):
    world.set_block(4, 70, 4, "torch")
    made = planned(world, box(0, -1, 0, 8, 3, 8))
    assert (made.skipped.total(), made.is_destructive) == (2, False)


@pytest.mark.parametrize("crop", ["sugar_cane", "melon", "pumpkin", "bamboo", "cactus", "sweet_berry_bush"])
def test_a_plot_stays_with_its_soil_and_water(world, crop):
    fill(world, 1, 70, 1, 5, 70 + 2 * (crop in ("sugar_cane", "bamboo")), 1, crop)
    world.set_block(2, 70, 3, crop)
    fill(world, 1, 69, 2, 5, 69, 2, "water")
    assert not changed_in(world, 1, 69, 1, 5, 71, 2) | changed_in(world, 2, 69, 3, 2, 70, 3)


def test_a_wild_clump_of_cane_is_cleared(world):
    for x, z in (1, 1), (2, 1), (3, 2):
        fill(world, x, 70, z, x, 72, z, "sugar_cane")
    assert planned(world, LEVEL).skipped.total() == 0


def test_a_field_keeps_its_water_and_the_air_over_it(world):
    fill(world, 0, 69, 0, 4, 69, 4, "farmland")
    fill(world, 0, 70, 0, 2, 70, 4, "wheat")
    world.set_block(8, 69, 2, "water")
    assert not changed_in(world, 0, 69, 0, 4, 71, 4) | changed_in(world, 8, 69, 2, 8, 69, 2)


def test_a_field_gets_no_roof(world):
    fill(world, 0, 69, 0, 4, 69, 4, "farmland")
    roof = planned(world, box(-3, 6, -3, 7, 6, 7))
    assert (roof.spared, len(roof.difference.swaps)) == ({Use.FARM: 25}, 121 - 25)


@pytest.mark.parametrize(
    ("wall", "height", "mob", "nbt", "is_pen"),
    [
        ("oak_fence", 1, "wolf", '{CustomName: "Rex"}', True),
        ("dirt", 2, "wolf", WOLF, True),
        ("cobblestone", 2, "villager", None, True),
        ("oak_fence", 1, "cow", None, True),
        ("dirt", 2, "cow", None, False),  # a pit that it fell into
        ("oak_fence", 1, "zombie", None, False),
        ("dirt", 1, "wolf", WOLF, False),  # it can walk out
    ],
)
def test_a_pen_is_not_filled(world, wall, height, mob, nbt, is_pen):
    ring(world, wall, height)
    world.summon(mob, (1.5, 70, 1.5), nbt)
    assert len(changed_in(world, 4, 70, 4, 7, 71, 7)) == (0 if is_pen else 32)


@pytest.mark.parametrize(
    ("mob", "nbt"), [("villager", None), ("armor_stand", None), ("cat", WOLF), ("oak_chest_boat", NETHERITE)]
)
def test_what_stands_in_the_open_keeps_its_cells_and_its_floor(world, mob, nbt):
    world.set_block(4, 70, 4, "dirt")
    world.summon(mob, (4.5, 71, 4.5), nbt)
    assert not changed_in(world, 4, 70, 4, 4, 72, 4)


def test_where_entities_cannot_be_read_nothing_is_taken_for_wild(world):
    dimension = saved(world)
    write_region(dimension.folder / "entities", {(0, 0): b"damaged"})
    places = Places(dimension)
    assert (places.use((15, 70, 0)), places.use((18, 70, 0))) == (Use.CREATURE, Use.WILD)


@pytest.mark.parametrize(("name", "wild"), [("overworld", set()), ("the_end", {"end_stone"})])
def test_in_a_void_world_nothing_is_wild(tmp_path, name, wild):
    states = ["grass_block", "stone", "end_stone", "water", "poppy"]
    chunk = chunk_nbt(blocks={(x, 64, 0): state for x, state in enumerate(states)})
    for section in chunk["sections"]:
        section["biomes"] = {"palette": ["minecraft:the_end" if wild else "minecraft:plains"]}
    write_region(tmp_path / "region", {(0, 0): chunk})
    places = Places(SavedWorld(tmp_path).dimension())
    assert {state for x, state in enumerate(states) if places.use((x, 64, 0)) is Use.WILD} == wild
    assert places.use((0, 65, 0)) is Use.WILD  # an island can be built on


@pytest.mark.parametrize(
    ("replace", "left"), [("natural", ["item_frame", "painting"]), ("all", ["item"] * 3)]
)
async def test_a_wall_that_holds_a_frame_or_a_painting_goes_only_with_a_yes(live, replace, left):
    async with live() as rig:
        world = rig.world
        fill(world, 0, 70, 0, 8, 74, 0, "stone")
        world.summon("item_frame", (1.5, 71.5, 1.03125), ELYTRA)
        world.summon("painting", (6.0, 72.0, 1.03125), '{facing: 0b, variant: "minecraft:pointer"}')
        bot, call = await trusted(rig, "build"), {"at": AT, "steps": [LEVEL], "replace": replace}
        if replace == "all":
            ask = await asked(rig, bot, "build", **call)
            assert "no undo mends: 1 item_frame with elytra, 1 painting." in ask["summary"]
            await rig.call("approve", id=ask["id"])
        assert (await bot.call("build", **call))["changed"]
        world.advance(100)
        assert [each.type.removeprefix("minecraft:") for each in world.entities[1:]] == left


async def test_the_agent_is_told_of_a_home_and_the_owner_is_warned(live):
    async with live() as rig:
        house(rig.world)
        before, bot = snapshot(rig.world), await trusted(rig, "build")
        steps = [box(2, 0, 2, 4, 1, 4)]
        built = await bot.call("build", at=AT, steps=steps)
        assert (built["changed"], built["spared"]) == (0, {"home": 18})
        ask = await asked(rig, bot, "build", at=AT, steps=steps, replace="all")
        assert ask["needs"] == [{"key": "build", "effect": "destructive", "once": True}]
        assert "It CHANGES blocks and air that are in use: 18 of a home." in ask["summary"]
        assert not differences(before, snapshot(rig.world))


@pytest.mark.parametrize(("mode", "spared"), [("survival", {"creature": 2}), ("spectator", None)])
async def test_nobody_logs_in_inside_a_wall(live, mode, spared):
    async with live() as rig:
        rig.world.add_player("Moss", position=(2.5, 70.0, 2.5))
        run_command(rig.world, f"gamemode {mode} Moss")
        rig.world.remove_player("Moss")
        built = await rig.call("build", at=AT, steps=[box(0, 0, 0, 4, 3, 4)], preview=True)
        assert built.get("spared") == spared


async def test_a_player_who_is_online_keeps_no_room_where_they_were_last_saved(live):
    async with live() as rig:
        run_command(rig.world, "save-all flush")
        saved_at = rig.world.player("Wren").position
        rig.world.player("Wren").position = (20.5, 70.0, 0.5)
        rig.world._disk.save_all = lambda **_: None
        assert (await rig.call("build", at=list(saved_at), steps=[box(0, 0, 0, 0, 1, 0)]))["changed"] == 2


async def test_a_chest_may_get_a_hut_but_not_a_tomb(live):
    async with live() as rig:
        rig.world.set_block(2, 70, 2, "chest")
        bot = await trusted(rig, "build")
        ask = await asked(rig, bot, "build", at=AT, steps=[box(-2, 0, -2, 6, 6, 6)])
        assert (ask["needs"][0]["effect"], "It SHUTS IN: 1 chest." in ask["summary"]) == ("destructive", True)
        hut = [box(0, -1, 0, 4, 3, 4, hollow=True), box(2, 0, 0, block="oak_door")]
        assert "shutsIn" not in await bot.call("build", at=AT, steps=hut)
        assert name_at(rig.world, 2, 73, 2) == "stone"


def test_a_wall_before_a_door_shuts_the_house_in(world):
    house(world)
    assert planned(world, box(-3, 0, -3, 11, 2, 11)).shut_in == {"oak_door": 1, "red_bed": 1, "chest": 1}
    assert not planned(world, box(-3, 0, -3, 11, 0, 11)).shut_in
    assert planned(world, box(0, 0, -3, 8, 3, -1)).shut_in == {"oak_door": 1, "red_bed": 1, "chest": 1}
    assert not planned(world, box(0, 0, -5, 8, 3, -3)).shut_in


def test_a_thin_build_is_surveyed_along_its_length_and_not_in_its_whole_box(world, monkeypatch):
    volumes, survey = [], Places.survey
    monkeypatch.setattr(Places, "survey", lambda self, box: volumes.append(box) or survey(self, box))
    places = Places(saved(world))
    places.expect((n, 70, n) for n in range(1024))
    assert sum((x2 - x1) * (z2 - z1) for x1, _, z1, x2, _, z2 in volumes) < 1024**2 / 10


def test_a_closed_loft_belongs_to_the_house(world):
    house(world)
    fill(world, 0, 75, 0, 8, 78, 8, "stone")
    fill(world, 1, 75, 1, 7, 77, 7, "air")
    assert not changed_in(world, 0, 69, 0, 8, 78, 8)


def test_a_gable_and_a_chimney_of_plain_stone_belong_to_the_house(world):
    house(world)
    fill(world, 0, 75, 4, 8, 76, 4, "stone")
    fill(world, 1, 75, 1, 1, 78, 1, "stone")
    assert not {at for at in changed_in(world, 0, 75, 0, 8, 78, 8) if world.block(*at) == "minecraft:stone"}


async def test_terrain_offers_no_home_farm_or_pen_as_a_site(live):
    async with live() as rig:
        house(rig.world, "dirt")
        fill(rig.world, -8, 70, 3, -3, 70, 3, "sugar_cane")
        rig.world.summon("villager", (4.5, 70, -4.5))
        land = await rig.call("terrain", at=[4, 70, 4], radius=16, site=5)
        assert (land["built"][0]["mostly"][0], len(land["sites"])) == ("minecraft:dirt", 3)
        for site in land["sites"]:
            x1, y, z1, x2, _, z2 = site["box"]
            seen = await rig.call("build", at=[0, y, 0], steps=[box(x1, -1, z1, x2, 3, z2)], preview=True)
            assert (y, seen["skipped"]) == (70, 0)
