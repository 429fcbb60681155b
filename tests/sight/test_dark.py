"""Where monsters can spawn, and the torches that would stop them."""

import numpy as np
import pytest
from support.worlds import chunk_nbt, filled, write_region

from toolkit.worlds import SavedWorld, nbt

GROUND = filled(0, 0, 0, 31, 39, 31, "stone")
HALL = filled(2, 40, 2, 29, 43, 6, "oak_planks") | filled(3, 40, 3, 28, 42, 5, "air")
HERE = {"kind": "dark", "at": [4, 40, 4], "radius": 28}


def packed(levels):
    pairs = np.asarray(levels, np.uint8).reshape(-1, 2)
    return nbt.ByteArray((pairs[:, 0] | pairs[:, 1] << 4).view(np.int8).tolist())


def write(tmp_path, blocks, torches=(), mark=("isLightOn", 1)):
    """The light of a torch here passes through everything, and the sky's reaches y 32."""
    chunks = {(x, z): chunk_nbt(x, z, GROUND | blocks) | dict([mark]) for x in (0, 1) for z in (0, 1)}
    for (x, z), chunk in chunks.items():
        ys, zs, xs = np.mgrid[32:48, z * 16 : z * 16 + 16, x * 16 : x * 16 + 16]
        levels = [14 - abs(xs - tx) - abs(ys - ty) - abs(zs - tz) for tx, ty, tz in torches]
        chunk["sections"][2] |= {
            "BlockLight": packed(np.max([0 * xs, *levels], axis=0)),
            "SkyLight": packed([15] * 4096),
        }
    write_region(tmp_path / "world" / "region", chunks)


async def test_the_torches_that_it_gives_leave_no_dark_spot(saved, tmp_path):
    write(tmp_path, HALL)
    async with saved() as rig:
        found = await rig.call("find", **HERE)
        assert (found["dark"], found["stillDark"]) == (
            {"sheltered": 78, "outdoors": 0},
            {"sheltered": 0, "outdoors": 0},
        )
        torches = [each["at"] for each in found["results"]]
        assert len(torches) == 2
        write(tmp_path, HALL, torches[:1])
        assert (await rig.call("find", **HERE))["dark"]["sheltered"] == found["results"][1]["count"]
        write(tmp_path, HALL, torches)
        assert not (await rig.call("find", **HERE))["found"]


async def test_only_floors_that_can_be_reached_count_and_rooms_come_first(saved, tmp_path):
    safe = {(5, 39, 3): "glass", (6, 39, 3): "oak_slab[type=bottom]", (7, 40, 3): "red_carpet"}
    safe |= {(8, 40, 3): "rail", (9, 40, 3): "water[level=0]", (10, 41, 3): "stone", (11, 39, 3): "bedrock"}
    still = {(12, 39, 3): "oak_slab[type=top]", (13, 40, 3): "short_grass"}
    door = {(2, 40, 4): "oak_door[half=lower]", (2, 41, 4): "oak_door[half=upper]"}
    write(tmp_path, HALL | safe | still | door | filled(3, 33, 3, 9, 35, 9, "air"))
    async with saved() as rig:
        found = await rig.call("find", **HERE, limit=3)
    assert found["dark"]["sheltered"] == 78 - len(safe)
    assert found["stillDark"]["sheltered"] == 0 < found["stillDark"]["outdoors"]


async def test_a_buried_room_is_as_rock_to_an_assistant(saved, tmp_path):
    write(tmp_path, filled(3, 20, 3, 9, 22, 9, "air"))
    async with saved() as rig:
        assert (await rig.call("find", kind="dark", at=[4, 20, 4]))["dark"]["sheltered"] == 49
        agent = await rig.agent()
        room, rock = [await agent.call("find", kind="dark", at=[x, 20, 4]) for x in (4, 14)]
    assert room | {"from": None} == rock | {"from": None}


@pytest.mark.parametrize(
    ("mark", "is_lit"), [(("starlight.light_version", 9), True), (("isLightOn", 0), False)]
)
async def test_light_counts_only_if_the_game_vouches_for_it(saved, tmp_path, mark, is_lit):
    write(tmp_path, HALL, mark=mark)
    async with saved() as rig:
        found = await rig.call("find", kind="dark", at=[8, 40, 4], radius=4)
    assert (found["found"], "no light" in found.get("note", "")) == (is_lit, not is_lit)


def test_missing_sky_light_is_full_above_what_is_stored_and_none_below(tmp_path):
    write(tmp_path, {})
    sky = SavedWorld(tmp_path / "world").dimension().light(0, 0, 30, 50).sky
    assert sky[:, 0, 0].tolist() == [0, 0, *[15] * 19]
