"""Files as people have them: large, from other versions and mods, and under any name."""

import ast
import io
import os
import re
import shutil
import sys
import unicodedata

import nbtlib
import numpy as np
import pytest
from support.building import box, differences, items_at, name_at, snapshot, trusted
from support.processes import SHARED
from support.rig import refused
from support.worlds import whole_state
from toolkit._operations.building import library
from toolkit._operations.building.schematics import Piece, Schematic, write

from toolkit.worlds import AIR, nbt

SAMPLES = SHARED / "samples" / "schematics"


def drawn(cells, size=None, version=4903, held=None):
    palette = [AIR, *dict.fromkeys(cells.values())]
    blocks = np.zeros(size or np.max([*cells], axis=0) + 1, np.int32)
    for cell, state in cells.items():
        blocks[cell] = palette.index(state)
    return write(Schematic(palette, [Piece((0, 0, 0), blocks)], held or {}, version))


@pytest.fixture
def save(tmp_path):
    (tmp_path / "schematics").mkdir()
    return lambda data, name="it.schem": (tmp_path / "schematics" / name).write_bytes(data)


def step(**more):
    return {"shape": "schematic", "name": "it"} | more


async def test_air_counts_only_where_it_clears_something(live, save):
    save(drawn({(0, 0, 0): "bricks", (39, 199, 39): "glass"}))
    async with live() as rig:
        rig.world.set_block(5, 100, 5, "dirt")
        built = await rig.call("build", at=[-20, 80, -20], steps=[step()])
        assert built["changed"] == 3
        assert [name_at(rig.world, *at) for at in ((-20, 80, -20), (19, 279, 19), (5, 100, 5))] == [
            "bricks",
            "glass",
            "air",
        ]


async def test_what_is_there_already_still_overrules_other_steps(live, save):
    save(drawn({(2, 0, 0): "bricks"}))
    async with live() as rig:
        steps = [box(0, 0, 0, 2, 0, 0), step(), box(1, 0, 0, block="glass")]
        await rig.call("build", at=[0, 80, 0], steps=steps)
        assert [name_at(rig.world, x, 80, 0) for x in range(3)] == ["air", "glass", "bricks"]
        steps = [{"shape": "level", "box": [0, 0, 0, 3, 0, 0]}, step(box=[0, -2, 0])]
        await rig.call("build", at=[0, 74, 5], steps=steps)
        assert [name_at(rig.world, x, 72, 5) for x in range(4)] == ["air", "air", "bricks", "dirt"]


async def test_a_block_that_is_there_already_still_gets_its_data(live, save):
    items = [{"Slot": nbt.Byte(0), "id": "minecraft:stick", "count": 2}]
    save(drawn({(0, 0, 0): "barrel"}, held={(0, 0, 0): {"id": "barrel", "Items": items}}))
    async with live() as rig:
        rig.world.set_block(0, 80, 0, "barrel")
        await rig.call("build", at=[0, 80, 0], steps=[step()], replace="all")
        assert rig.world.block_data(0, 80, 0)["Items"] == items


async def test_a_file_is_turned_and_mirrored_as_a_drawing_is(live, save):
    save(drawn({(0, 0, 0): "oak_log[axis=x]", (2, 0, 1): "ladder[facing=east]"}))
    copies = {"box": [1, 0, 2], "mirror": "x", "repeat": [2, 0, 2, 0]}
    palette = {"a": "oak_log[axis=x]", "b": "ladder[facing=east]"}
    async with live() as rig:
        await rig.call("build", at=[0, 80, 0], facing="west", steps=[step(**copies)])
        drawing = {"shape": "layers", "layers": [["a..", "..b"]], "palette": palette} | copies
        assert (await rig.call("build", at=[0, 80, 0], facing="west", steps=[drawing]))["changed"] == 0


async def test_the_space_between_regions_costs_nothing(live, save):
    def region(*position):
        return {
            "Position": dict(zip("xyz", position, strict=True)),
            "Size": dict.fromkeys("xyz", 1),
            "BlockStatePalette": [{"Name": AIR}, {"Name": "bricks"}],
            "BlockStates": nbt.LongArray([1]),
        }

    save(nbt.dumps({"Regions": {"a": region(0, 0, 0), "b": region(9000, 100, 9000)}}), "it.litematic")
    async with live() as rig:
        rig.world.add_player("Moss", position=(9000.5, 70.0, 9000.5))
        assert (await rig.call("build", at=[0, 80, 0], steps=[step()]))["changed"] == 2
        assert name_at(rig.world, 0, 80, 0) == name_at(rig.world, 9000, 180, 9000) == "bricks"


async def test_a_file_that_is_too_large_says_in_which_parts_it_fits(live, save):
    cells = {(x, x % 3, z): "bricks" for x in range(0, 40, 2) for z in range(0, 20, 4)}
    save(drawn(cells))
    async with live(settings={"policy": {"blocks_per_call": 45}}) as rig:
        bot, place = await trusted(rig, "build"), {"at": [0, 80, -10], "facing": "west"}
        with refused("too_large", "one `part` in each call") as raised:
            await bot.call("build", steps=[step()], preview=True, **place)
        parts = list(map(ast.literal_eval, re.findall(r"\[[\d,]+\]", raised.value.message)))
        built = [await bot.call("build", steps=[step(part=part)], **place) for part in parts]
        assert sum(each["changed"] for each in built) == len(cells)
        assert {name_at(rig.world, -z, 80 + y, x - 10) for x, y, z in cells} == {"bricks"}
        with refused("bad_request", re.escape("nothing in that part. It is [0, 0, 0, 38, 2, 16]")):
            await bot.call("build", steps=[step(part=[0, 80, 0, 9, 90, 9])], **place)
        with refused("too_large", "fewer copies"):
            await bot.call("build", steps=[step(repeat=[4000, 1, 0, 0])], **place)


async def test_what_the_server_lacks_is_left_out_and_counted(live, save):
    row = ["spruce_fence[east=true,north_east=false]", "mod:lamp", "mod:lamp", "resin_bricks", "bricks"]
    save(drawn({(x, 0, 0): state for x, state in enumerate(row)} | {(5, 0, 0): "no_such_block"}))
    async with live(version="1.21.1") as rig:
        rig.world.set_block(1, 80, 0, "dirt")
        built = await rig.call("build", at=[0, 80, 0], steps=[step()])
        assert rig.world.block_state(0, 80, 0) == whole_state("minecraft:spruce_fence[east=true]")
        assert [name_at(rig.world, x, 80, 0) for x in (1, 4)] == ["dirt", "bricks"]
    assert built["notes"] == [
        "it: The server lacks some blocks, which are left out: mod:lamp, no_such_block (3 in all).",
        "it: Blocks are placed without properties that the server lacks: spruce_fence (1 in all).",
    ]


async def test_a_book_is_planned_as_it_can_be_sent_and_so_is_undone(live, save):
    book = {"id": "minecraft:writable_book", "Count": nbt.Byte(1), "tag": {"pages": ["a\nb", "é" * 800, "c"]}}
    save(drawn({(0, 0, 0): "lectern"}, version=3700, held={(0, 0, 0): {"id": "lectern", "Book": book}}))
    async with live(version="1.20.4") as rig:
        built = await rig.call("build", at=[0, 80, 0], steps=[step()])
        assert rig.world.block_data(0, 80, 0)["Book"]["tag"] == {"pages": ["a b", "c"]}
        assert [note.split()[1] for note in built["notes"]] == ["Line", "Texts"]
        assert (await rig.call("undo", edit=built["edit"]))["kept"] == 0


async def test_old_forms_are_converted_under_the_servers_own_stamp(live, save):
    held = {
        "id": "barrel",
        "Items": [{"Slot": nbt.Byte(0), "id": "minecraft:redstone", "Count": nbt.Byte(64)}],
    }
    save(drawn({(0, 0, 0): "barrel", (1, 0, 0): "chain"}, held={(0, 0, 0): held}))
    async with live() as rig:
        assert "notes" not in await rig.call("build", at=[0, 80, 0], steps=[step()])
        assert (items_at(rig.world, 0, 80, 0), name_at(rig.world, 1, 80, 0)) == (
            {"redstone": 64},
            "iron_chain",
        )


def read_by_nbtlib(path):
    """Sponge 1 to 3, from the specification."""
    root = nbtlib.load(path)
    root = root.get("Schematic", root)
    body = root.get("Blocks", root)
    names = {int(number): state for state, number in body["Palette"].items()}
    data = io.BytesIO(body.get("BlockData", body.get("Data")).tobytes())
    for y, z, x in np.ndindex(*(int(root[side]) for side in ("Height", "Length", "Width"))):
        low = data.read(1)[0]
        yield x, y, z, names[low if low < 128 else low - 128 + 128 * data.read(1)[0]]


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample schematics are absent")
@pytest.mark.parametrize(
    ("name", "blocks", "notes"),
    [
        ("auto_register.schem", 0, 0),
        ("green-cottage.schem", 0, 1),
        ("issue-1.schem", 0, 2),
        ("sponge-v1.schem", 0, 1),
        ("brewer.litematic", 1262, 1),
        ("viking-house1.schematic", 2492, 0),
    ],
)
async def test_a_real_file_is_placed_and_undone(live, tmp_path, name, blocks, notes):
    shutil.copytree(SAMPLES, tmp_path / "schematics")
    async with live("mod") as rig:
        built = await rig.call("build", at=[0, 80, 0], steps=[step(name=name)])
        after = snapshot(rig.world, *built["box"])
        for x, y, z, state in read_by_nbtlib(SAMPLES / name) if name.endswith(".schem") else ():
            state = re.sub(r",?(north|south)_(east|west)=\w+", "", state)
            assert rig.world.block_state(x, 80 + y, z) == whole_state(
                re.sub(":grass$", ":short_grass", state)
            )
            blocks += state != AIR
        assert (built["changed"], len(built.get("notes", ()))) == (blocks, notes)
        if name == "brewer.litematic":
            assert str(after).count("'potion': 'minecraft:") == 168
        assert (await rig.call("undo", edit=built["edit"]))["kept"] == 0
        assert set(snapshot(rig.world, *built["box"]).values()) == {(AIR, None)}
        assert len(differences(after, snapshot(rig.world, *built["box"]))) == blocks


@pytest.mark.parametrize("name", ["château", "บ้านไม้", "किला", "می\u200cرود", "성", "Straße 2"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_name_in_any_script_is_saved_found_and_listed(tmp_path, name, form):
    stored = unicodedata.normalize(form, name)
    assert library.new_name(tmp_path, stored) == f"{name}.schem"
    (tmp_path / f"{stored}.schem").write_bytes(b"it")
    assert (
        library.read_file(tmp_path, name)
        == library.read_file(tmp_path, unicodedata.normalize("NFD", name.upper()))
        == b"it"
    )
    with refused("bad_request", f"There are: {name}.schem"):
        library.read_file(tmp_path, "x")
    with refused("bad_request", "already"):
        library.new_name(tmp_path, name)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not store such names")
def test_names_that_only_linux_can_store_are_listed_and_found(tmp_path):
    for name in (os.fsdecode("café.schem".encode("latin-1")), "Hut.schem", "hut.schem", "._hut.schem"):
        (tmp_path / name).write_bytes(os.fsencode(name))
    with refused("bad_request", "There are: Hut.schem, caf%E9.schem, hut.schem$"):
        library.read_file(tmp_path, "x")
    assert [library.read_file(tmp_path, name)[:4] for name in ("caf%e9", "Hut", "hut")] == [
        b"caf\xe9",
        b"Hut.",
        b"hut.",
    ]
