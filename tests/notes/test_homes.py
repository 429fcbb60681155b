"""Walls decide whose a room is, and nothing gives away another's home."""

import itertools

import pytest
from support.hamlet import UUIDS

from toolkit._minecraft.snbt import uuid_to_ints

SELLS = '{Offers: {Recipes: [{buy: {id: "minecraft:emerald"}, sell: {id: "minecraft:nether_star"}}]}}'


def house(world, door="iron_door", inner=None, *, eaves=False):
    """From x 56 to 66. Its door is in the east wall, and an inner wall at x 61."""
    for x, y, z in itertools.product(range(56, 70 if eaves else 67), range(70, 74), range(7)):
        if y == 73 or (x <= 66 and (x in (56, 66, inner and 61) or z in (0, 6))):
            world.set_block(x, y, z, "stone_bricks")
    for x, block in ((66, door), (61, inner)):
        for y, half in ((70, "lower"), (71, "upper")) if block else ():
            world.set_block(x, y, 3, f"{block}[half={half}]")


@pytest.mark.parametrize(
    ("built", "bed", "place", "expected"),
    [
        ({}, (67, 70, 4), (64, 70, 4), ("other", "own")),
        ({"door": "oak_door", "eaves": True}, (67, 70, 3), (64, 70, 4), ("other", "own")),
        ({"inner": "iron_door", "eaves": True}, (67, 70, 3), (64, 70, 4), ("other", "own")),
        ({"inner": "oak_door"}, (65, 70, 5), (57, 70, 2), ("own", "own")),  # housemates
        ({"inner": "iron_door"}, (62, 70, 4), (60, 70, 4), ("other", "own")),  # a lodger
        ({"inner": "stone", "eaves": True}, (67, 70, 3), (64, 70, 4), ("other", "other")),  # a storehouse
        ({}, (67, 70, 4), (69, 70, 4), ("own", "other")),  # outdoors
    ],
)
async def test_a_room_is_theirs_who_sleep_in_the_building(hamlet, built, bed, place, expected):
    house(hamlet.world, **built)
    hamlet.sleep("Moss", (58, 70, 4))
    hamlet.sleep("Wren", bed)
    where = {"dimension": "minecraft:overworld", "at": place}
    assert (
        tuple([(await hamlet.call("home", uuid=each, **where))["whose"] for each in UUIDS.values()])
        == expected
    )


async def test_a_far_pet_gives_away_no_base(hamlet):
    hamlet.sleep("Moss", (3999, 70, 2))
    hamlet.sleep("Wren", (2001, 40, 2))
    places = {"donkey": (4001, 70), "cat": (3000, 40), "wolf": (2000, 40), "horse": (1000, 70)}
    for kind, (x, y) in places.items():
        hamlet.world.summon(kind, (x + 0.5, float(y), 2.5), {"Owner": uuid_to_ints(UUIDS["Wren"])})
    wren = await hamlet.run_for()
    for kind in ("donkey", "cat"):
        found = await wren.call("find", kind="entity", name=kind)
        assert (found["found"], found["results"]) == (True, [])
        assert f"(minecraft:{kind}) is alive" in found["note"]
    found = await wren.call("find", kind="entity", name="*", radius=5000)
    assert ([each["at"][0] for each in found["results"]], found["searchedRadius"]) == ([1000, 2000], 128)
    wren = await hamlet.run_for(at=(3950, 70, 2))
    assert (await wren.call("find", kind="entity", name="donkey"))["results"][0]["at"] == [4001, 70, 2]


async def test_sellers_are_found_as_far_as_the_land_is_seen_but_not_at_anothers_home(hamlet):
    hamlet.sleep("Moss", (100, 70, 2))
    for x, y in ((62, 70), (50, 40), (102, 70), (200, 70)):
        hamlet.world.summon("villager", (x + 0.5, float(y), 2.5), SELLS)
    wren = await hamlet.run_for()
    for origin in ({}, {"at": [120, 70, 2]}):
        found = await wren.call("find", kind="entity", name="nether_star", **origin)
        assert [each["at"][0] for each in found["results"]] == [62]
