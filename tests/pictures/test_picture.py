"""The operations, on the simulator's world files."""

import base64
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support.rig import refused

from toolkit.sim import World
from toolkit.testing import open_sandbox


@pytest.fixture
def world(tmp_path):
    made = World(directory=tmp_path / "world")
    made.add_player("Wren", position=(8.5, 70.0, 2.5))
    return made


def sandbox(world, **settings):
    return open_sandbox({"world": str(world.directory), **settings}, world=world)


def pixels(result):
    assert result["image"]["mediaType"] == "image/png"
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(result["image"]["data"])))).astype(int)


def redness(result):
    """How many pixels show red wool or redstone ore. The compass is left out."""
    red, green, blue = pixels(result)[:-46].transpose(2, 0, 1)
    return ((red > 1.6 * green) & (red > 1.8 * blue) & (abs(green - blue) < 16)).sum()


@pytest.mark.parametrize("link", ["mod", "rcon"])
async def test_the_eye_is_the_one_that_was_frozen_at_the_chat(world, link):
    world.set_block(8, 71, 8, "minecraft:red_wool")
    async with sandbox(world, link=link) as toolkit:
        chat = await toolkit.chat("Wren", "what is this?")
        await toolkit.call("context", context_id=chat["context_id"])
        world.player("Wren").yaw = 180
        helper = toolkit.as_role("observer")
        then = await helper.call("picture", context_id=chat["context_id"], radius=16)
        now = await helper.call("picture", player="Wren", radius=16)
    assert pixels(then).shape == (360, 640, 3)
    assert redness(then) > 1000
    assert redness(now) == 0
    assert (then["at"], then["yaw"], abs(now["yaw"])) == ([8, 70, 2], 0, 180)
    assert then["asOf"] > 0


async def test_a_cut_takes_the_roof_off_with_no_yes(world):
    async with sandbox(world) as toolkit:
        await toolkit.call("command", command="fill 6 73 0 10 73 4 white_wool")
        await toolkit.call("command", command="setblock 7 70 1 red_wool")
        helper, view = toolkit.as_role("assistant"), {"view": "above", "player": "Wren", "radius": 4}
        assert redness(await helper.call("picture", **view)) == 0
        opened = await helper.call("picture", **view, cut=72)
    assert redness(opened) > 1000
    assert [opened["box"][index] for index in (0, 2, 3, 4, 5)] == [4, -2, 12, 72, 6]


@pytest.mark.parametrize("view", [{"view": "above", "cut": 67}, {"view": "corner"}])
async def test_buried_ore_is_shown_only_with_the_owners_yes(world, view):
    view |= {"at": [8, 68, 2], "radius": 3}
    world.set_block(11, 67, 3, "minecraft:redstone_ore")  # in the east side of the box
    async with sandbox(world) as toolkit:
        helper = toolkit.as_role("assistant")
        covered = await helper.call("picture", **view)
        assert (redness(covered), "hidden=true" in covered["covered"]) == (0, True)
        with refused("forbidden"):
            await toolkit.as_role("observer").call("picture", **view, hidden=True)
        with refused("approval_required") as asked:
            await helper.call("picture", **view, hidden=True)
        await toolkit.call("approve", id=asked.value.details["ask"])
        assert redness(await helper.call("picture", **view, hidden=True)) > 500
        assert redness(await toolkit.call("picture", **view)) > 500


async def test_only_a_players_own_eye_may_be_underground_unasked(world):
    world.player("Wren").position = (8.5, 30.0, 2.5)
    async with sandbox(world) as toolkit:
        helper = toolkit.as_role("assistant")
        assert (await helper.call("picture", player="Wren", radius=4))["at"] == [8, 30, 2]
        with refused("bad_request", "underground"):
            await helper.call("picture", player="Wren", at=[8, 30, 2], radius=4)


async def test_players_of_that_dimension_are_marked(world):
    async with sandbox(world) as toolkit:

        async def marks():
            picture = await toolkit.call("picture", view="above", at=[40, 70, 40], radius=4)
            return (pixels(picture) == (0xE0, 0x21, 0x8A)).all(axis=2).sum()

        assert await marks() == 0
        ash = world.add_player("Ash", position=(41.5, 70.0, 39.5))
        assert await marks() > 300
        ash.dimension = "minecraft:the_nether"
        assert await marks() == 0


@pytest.mark.parametrize("view", ["eye", "above", "corner"])
async def test_a_place_that_was_never_saved_is_called_unknown(world, view):
    async with sandbox(world) as toolkit:
        result = await toolkit.call("picture", view=view, at=[-29_999_990, 70, 900_008], radius=3)
    assert result["unknown"]["chunks"] == 1
    assert "not generated" in result["unknown"]["why"][0]
    red, green, blue = pixels(result).transpose(2, 0, 1)
    assert ((blue > red) & (red > green)).mean() > 0.2


async def test_bad_requests_name_their_cause(world):
    async with sandbox(world) as toolkit:
        for params, cause in (
            ({"radius": 129}, "radius"),
            ({"view": "below"}, "eye, above, corner|above, corner, eye"),
            ({"at": [1, 2]}, r"\[x, y, z\]"),
            ({"at": [1e30, 2, 3]}, "beyond"),
            ({"cut": 60}, "above and corner"),
            ({"pitch": 91}, "-90"),
            ({"view": "above", "yaw": 90}, "north at the top"),
            ({"player": "Nobody"}, "Nobody"),
            ({"at": [0, 70, 0], "dimension": "moon"}, "no dimension"),
        ):
            with refused("bad_request", cause):
                await toolkit.call("picture", **{"player": "Wren"} | params)


@pytest.mark.parametrize(
    "params",
    [
        {"at": [0, 29_000_000, 0], "yaw": 1e300},
        {"view": "corner", "at": [0, -29_000_000, 0], "cut": -(10**30)},
        {"view": "above", "at": [0, 70, 0], "cut": 10**30},
    ],
)
async def test_the_far_ends_of_each_number_still_give_a_picture(world, params):
    async with sandbox(world) as toolkit:
        assert max(pixels(await toolkit.call("picture", radius=1, **params)).shape) <= 800


async def test_a_map_tile_is_the_owners_and_makes_the_game_save_only_after_our_own_changes(world):
    async with sandbox(world) as toolkit:
        with refused("forbidden"):
            await toolkit.as_role("assistant").call("map_tile", x=0, z=0)
        tile = await toolkit.call("map_tile", x=0, z=0, scale=1)
        assert pixels(tile).shape == (128, 128, 3)
        await toolkit.call("command", command="fill 1 200 1 4 200 4 magenta_wool")
        built = await toolkit.call("map_tile", x=0, z=0, scale=1)
        assert (pixels(built)[2, 2] != pixels(tile)[2, 2]).any()
        world.commands.clear()
        await toolkit.call("map_tile", x=0, z=0, scale=1)
    assert not [command for command in world.commands if "save" in command]


async def test_the_tool_is_small_and_plain(world):
    async with sandbox(world) as toolkit:
        [entry] = [each for each in await toolkit.operations() if each["name"] == "picture"]
    schema = json.dumps(entry["schema"], separators=(",", ":"))
    assert len(schema) < 750
    assert not any(word in schema for word in ("anyOf", "oneOf", "$ref"))


def test_the_libraries_are_not_imported_until_a_picture_is_drawn():
    code = "import sys, operations.pictures; sys.exit(bool({'numpy', 'PIL'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.usefixtures("_in_process")
def test_out_saves_the_picture_or_says_why_not(machine):
    machine.start_game()
    machine.start_daemon()
    printed = machine.json("call", "picture", "player=Wren", "radius=8", "--out", "my view.png")
    assert printed["image"] == {"mediaType": "image/png", "file": "my view.png"}
    with Image.open(machine.folder / "my view.png") as saved:
        assert saved.size == (640, 360)

    nowhere = machine.run("call", "command", "command=say hi", "--out", "missing/view.png")
    assert (nowhere.returncode, "no folder" in nowhere.stderr, machine.json("call", "audit")) == (2, True, [])
    no_picture = machine.run("call", "state", "--out", "view.png")
    assert (no_picture.returncode, "no picture" in no_picture.stderr) == (1, True)
    assert "playerList" in json.loads(no_picture.stdout)
    assert not (machine.folder / "view.png").exists()
