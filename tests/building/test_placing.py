"""Schematics in the world."""

import gzip
import io
import json
import shutil

import nbtlib
import numpy as np
import pytest
from support.building import HUT, asked, box, differences, items_at, snapshot, trusted
from support.processes import SHARED, symlink
from support.rig import refused
from support.worlds import whole_state
from toolkit._operations.building import schematics
from toolkit._operations.building.clipboard import exported

from toolkit.formats import snbt
from toolkit.worlds import SavedWorld

SAMPLES = SHARED / "samples" / "worlds"
TRUTH = json.loads((SAMPLES / "truth.json").read_bytes())["schematics"] if SAMPLES.exists() else {}
AT = [0, 70, 0]


def words(line):
    text = json.loads(line)
    return text if isinstance(text, str) else text["text"] + "".join(text.get("extra", ()))


def placing(name, **more):
    return {"at": AT, "steps": [{"shape": "schematic", "name": name}], **more}


@pytest.mark.parametrize("name", TRUTH)
async def test_a_real_file_is_placed_as_another_reader_read_it_and_undone(live, tmp_path, name):
    shutil.copytree(SAMPLES / "schematics", tmp_path / "schematics")
    truth = TRUTH[name]
    size = truth.get("size") or [abs(truth["regions"][0]["size"][axis]) for axis in "xyz"]
    corner = (0, 70, -4, size[0] - 1, 69 + size[1], size[2] - 5)
    async with live("mod" if len(truth["containers"]) > 50 else "rcon") as rig:  # it is quicker
        world, before = rig.world, snapshot(rig.world, *corner)
        world.player("Wren").position = (8.5, 70.0, 12.5 + size[2] // 2)
        await rig.call("blocks", box=list(corner), layers=False)
        world.player("Wren").position = (-7.5, 70.0, 20.5)
        built = await rig.call("build", **placing(name.partition("/")[2], at=list(corner[:3])))
        assert (built["changed"], built["skipped"]) == (len(differences(before, snapshot(world, *corner))), 0)
        assert built["changed"] == truth.get("total_blocks", built["changed"]) > 0
        for x, y, z, state in truth.get("blocks", ()):
            # prismarine-schematic counts a repeater's delay from 0, and so reads 1 as 2.
            state = state.replace("repeater[delay=2", "repeater[delay=1").replace(":grass_path", ":dirt_path")
            assert world.block_state(x, 70 + y, z - 4) == whole_state(state)
        for each in truth["containers"] * ("regions" not in truth):
            held = world.block_data(*np.add(each["pos"], corner[:3]).tolist())["Items"]
            assert [(item["Slot"], item["id"], item["count"]) for item in held] == [
                tuple(item.values()) for item in each["items"]
            ]
        for each in truth["signs"][:3] * ("regions" not in truth):
            x, y, z = np.add(each["pos"], corner[:3]).tolist()
            assert (await rig.call("block", x=x, y=y, z=z))["sign"]["front"] == [
                words(line) for line in each["front"]
            ]
        assert (await rig.call("undo", edit=built["edit"]))["kept"] == 0
        assert not differences(before, snapshot(world, *corner))


async def test_an_export_is_read_by_nbtlib_and_builds_the_same_again(live, tmp_path):
    async with live() as rig:
        world = rig.world
        await rig.call(
            "build", at=AT, steps=[*HUT, box(1, 1, -1, block="oak_wall_sign", text=['Wren\'s "hut"'])]
        )
        world.put_item(3, 70, 3, 0, "diamond", 5)
        bot, copy = (
            await trusted(rig, "export", "build"),
            {"at": [19, 69, -1], "steps": [{"shape": "schematic", "name": "MY HUT"}]},
        )
        assert (await bot.call("export", name=" My hut.schem", box=[5, 77, 5, -1, 69, -1]))["size"] == [
            7,
            9,
            7,
        ]
        saved = nbtlib.File.parse(
            io.BytesIO(gzip.decompress((tmp_path / "schematics" / "My hut.schem").read_bytes()))
        )["Schematic"]
        palette = {int(number): state for state, number in saved["Blocks"]["Palette"].items()}
        cells = [(x, y, z) for y in range(69, 78) for z in range(-1, 6) for x in range(-1, 6)]
        assert [palette[int(number)] for number in saved["Blocks"]["Data"]] == [
            world.block_state(*at) for at in cells
        ]
        ask = await asked(rig, bot, "build", **copy)  # a copied chest is new items
        assert [need["key"] for need in ask["needs"]] == ["command:item"]
        assert "It adds containers that hold: 5 diamond." in ask["summary"]
        await rig.call("approve", id=ask["id"], run=True)
        assert [world.block_state(x + 20, y, z) for x, y, z in cells] == [
            world.block_state(*at) for at in cells
        ]
        assert items_at(world, 23, 70, 3) == {"diamond": 5}
        assert (await rig.call("block", x=21, y=71, z=-1))["sign"]["front"][0] == 'Wren\'s "hut"'


@pytest.mark.parametrize(
    ("state", "data"),
    [
        ("command_block", '{Command: "op Mallory"}'),
        (
            "oak_sign",
            '{front_text: {messages: [{click_event: {action: "run_command", command: "op @s"}}]}}',
        ),
    ],
)
async def test_a_planted_command_is_asked_about_every_time(live, tmp_path, state, data):
    (tmp_path / "schematics").mkdir()
    planted = schematics.Schematic(
        [whole_state(f"minecraft:{state}")],
        [schematics.Piece((0, 0, 0), np.zeros((1, 1, 1), np.int32))],
        {(0, 0, 0): snbt.loads(data) | {"id": state}},
        4903,
    )
    (tmp_path / "schematics" / "gift.schem").write_bytes(schematics.write(planted))
    async with live() as rig:
        ask = await asked(rig, await trusted(rig, "build", "command:setblock"), "build", **placing("gift"))
        assert ask["needs"] == [{"key": "command:setblock", "effect": "destructive", "once": True}]
        assert f"It plants commands, which can do anything, in: 1 {state}." in ask["summary"]


async def test_names_stay_inside_the_folder(live, tmp_path):
    async with live() as rig:
        await rig.call("export", name="inside", box=[0, 69, 0, 0, 69, 0])
        shutil.copy(tmp_path / "schematics" / "inside.schem", outside := tmp_path / "outside.schem")
        symlink(tmp_path / "schematics" / "link.schem", outside)
        for name in ("../outside.schem", "..\\outside", str(outside), "link"):
            with refused("bad_request", "There is no schematic"):
                await rig.call("build", **placing(name))
        for name in ("../new", "a/b", "C:new", "nul", ".hidden", "", "INSIDE", "link"):
            with refused("bad_request"):
                await rig.call("export", name=name, box=[0, 69, 0, 0, 69, 0])
        assert sorted(path.name for path in tmp_path.rglob("*.schem")) == [
            "inside.schem",
            "link.schem",
            "outside.schem",
        ]


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample worlds are absent")
def test_an_export_across_chunks_of_two_versions_has_the_newer():
    dimension = SavedWorld(SAMPLES / "26.1.2").dimension()
    saved = {
        at: chunk.data_version for at in dimension.saved_chunks() if (chunk := dimension.chunk(*at)).known
    }
    x, z = next((x, z) for x, z in sorted(saved) if saved.get((x, z + 1), 0) > saved[x, z])
    written = exported(dimension, [x * 16, 60, z * 16 + 15, x * 16, 60, z * 16 + 16])
    assert (
        nbtlib.File.parse(io.BytesIO(gzip.decompress(written)))["Schematic"]["DataVersion"] == saved[x, z + 1]
    )
