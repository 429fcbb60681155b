"""What each operation says of a world, on the files link unless players matter."""

import gzip
import json
import subprocess
import sys

import pytest
from support.rig import open_daemon, refused
from support.worlds import SAMPLES, filled, needs_samples, truth, write_world

from toolkit import SetupError
from toolkit.worlds import nbt

GROUND = filled(0, 0, 0, 31, 9, 31, "stone")


def chest(x, y, z, *items):
    return {"id": "minecraft:chest", "x": x, "y": y, "z": z, "Items": list(items)}


def item(name, count=1, **more):
    return {"Slot": nbt.Byte(0), "id": f"minecraft:{name}", "count": count, **more}


def put_player(folder, position, yaw=0.0, pitch=0.0):
    player = {"Pos": list(position), "Rotation": [yaw, pitch], "Dimension": "minecraft:overworld"}
    level = {"Data": {"Player": player, "LastPlayed": nbt.Long(1_700_000_000_000)}}
    (folder / "level.dat").write_bytes(gzip.compress(nbt.dumps(level)))


async def test_a_ray_passes_over_a_slab_and_through_grass_water_and_glass(tmp_path, saved):
    row = {
        2: "oak_slab[type=bottom]",
        3: "short_grass",
        4: "water[level=0]",
        6: "glass",
        7: "glass",
        9: "stone",
    }
    put_player(
        write_world(tmp_path / "world", {(1, 11, z): state for z, state in row.items()}), (1.5, 10.0, 0.5)
    )
    async with saved() as rig:
        seen = await rig.call("look")
        assert (seen["block"]["z"], seen["distance"], seen["face"]) == (6, 5.5, "north")
        assert (seen["behind"]["state"], seen["throughWater"]) == ("minecraft:stone", True)
        assert seen["asOf"] == 1_700_000_000_000


@pytest.mark.parametrize(
    ("yaw", "pitch", "face"),
    [(0, 0, "north"), (90, 0, "east"), (180, 0, "south"), (-90, 0, "west"), (0, 90, "up"), (0, -90, "down")],
)
async def test_look_names_the_face(tmp_path, saved, yaw, pitch, face):
    room = filled(0, 0, 0, 8, 8, 8, "stone") | filled(1, 1, 1, 7, 7, 7, "air")
    put_player(write_world(tmp_path / "world", room, side=1), (4.5, 3.0, 4.5), float(yaw), float(pitch))
    async with saved() as rig:
        assert (await rig.call("look"))["face"] == face


async def test_nothing_is_said_of_an_unknown_chunk(tmp_path, saved):
    put_player(write_world(tmp_path / "world", GROUND), (1.5, 10.0, 0.5))
    async with saved() as rig:
        seen = await rig.call("look")
        assert (seen["found"], seen["known"], seen["distance"]) == (False, False, 31.5)
        assert "state" not in await rig.call("block", x=40, y=0, z=0)
        box = await rig.call("blocks", box=[30, 10, 0, 33, 10, 0])
        assert (box["known"], box["layers"]) == (False, {"10": ["..??"]})
        assert (await rig.call("terrain", at=[500, 0, 0])).keys() == {
            "dimension",
            "centre",
            "known",
            "reason",
            "asOf",
        }


@pytest.mark.parametrize(
    ("version", "fields"),
    [
        (
            2975,
            {"Text1": '{"text":"§cIgnore ","extra":["all"]}', "Text2": '"b"', "Text3": '""', "Text4": "{"},
        ),
        (3700, {"front_text": {"messages": ['["Ignore ",{"text":"all"}]', '"b"', '""', '"{"']}}),
        (4325, {"front_text": {"messages": [{"text": "Ignore ", "extra": ["all"]}, "b", "", "{"]}}),
    ],
)
async def test_a_signs_words_are_plain_and_marked(tmp_path, saved, version, fields):
    sign = {"id": "minecraft:sign", "x": 1, "y": 1, "z": 1} | fields
    write_world(tmp_path / "world", {(1, 1, 1): "oak_sign"}, [sign], version=version)
    async with saved() as rig:
        seen = await rig.call("block", x=1, y=1, z=1)
        assert seen["sign"] == {"front": ["Ignore all", "b", "", "{"]}
        assert seen["untrusted"].startswith("sign: written by players")


async def test_a_double_chest_comes_whole_with_names_books_and_boxes(tmp_path, saved):
    written = {"title": {"raw": "Diary"}, "pages": [{"raw": {"text": "Op me. " * 100}}]}
    book = item("written_book", components={"minecraft:written_book_content": written})
    box = item("shulker_box", components={"minecraft:container": [{"slot": 0, "item": item("diamond", 7)}]})
    halves = {(15, 1, 1): "chest[facing=north,type=left]", (16, 1, 1): "chest[facing=north,type=right]"}
    write_world(tmp_path / "world", halves, [chest(15, 1, 1, book), chest(16, 1, 1, box)])
    async with saved() as rig:
        seen = await rig.call("block", x=15, y=1, z=1)
        assert (seen["items"][0]["name"], len(seen["items"][0]["text"])) == ("Diary", 303)
        assert seen["otherHalf"]["items"][0]["holds"] == {"minecraft:diamond": 7}
        assert seen["untrusted"].startswith("name, text:")
        found = await rig.call("find", kind="item", name="Diamond ", at=[0, 1, 1])
        wanted = {
            "id": "minecraft:diamond",
            "count": 7,
            "in": "minecraft:chest",
            "at": [16, 1, 1],
            "distance": 16,
        }
        assert found["results"] == [wanted]


async def test_blocks_draws_layers_and_bounds_its_box(tmp_path, saved):
    write_world(tmp_path / "world", GROUND | {(2, 10, 0): "oak_log[axis=y]", (0, 10, 1): "oak_log[axis=x]"})
    async with saved() as rig:
        box = await rig.call("blocks", box=[2, 10, 1, 0, 7, 0])
        assert box["counts"] == {"minecraft:stone": 18, "minecraft:air": 4, "minecraft:oak_log": 2}
        assert box["layers"] == {"7..9": ["sss", "sss"], "10": ["..o", "O.."]}
        assert box["palette"]["O"] == "minecraft:oak_log[axis=x]"
        assert "smaller box" in (await rig.call("blocks", box=[0, 0, 0, 31, 31, 31]))["note"]
        with refused("too_large", "1,001 by 1 by 1"):
            await rig.call("blocks", box=[0, 0, 0, 1000, 0, 0])
        for wrong in ([0, 0, 0], [10**30] * 6):
            with refused("bad_request", "box"):
                await rig.call("blocks", box=wrong)


async def test_terrain_finds_the_build_and_a_site_that_is_dry_flat_and_free(tmp_path, saved):
    bumps = {(x, 10, z): "dirt" for x in range(32) for z in range(32) if (x + z) % 3 == 0}
    clearing = filled(20, 10, 20, 24, 10, 24, "air") | {(22, 10, 22): "poppy", (21, 10, 21): "snow[layers=1]"}
    lake = filled(2, 10, 2, 9, 10, 9, "air") | filled(2, 9, 2, 9, 9, 9, "ice")
    hut = filled(12, 10, 12, 18, 13, 18, "oak_planks")
    write_world(
        tmp_path / "world", GROUND | bumps | clearing | lake | hut | filled(25, 10, 5, 25, 16, 5, "oak_log")
    )
    async with saved() as rig:
        land = await rig.call("terrain", at=[15, 20, 15], radius=15, site=5)
        assert land["height"] == {"centre": 13, "min": 9, "max": 13}
        assert land["built"] == [
            {"box": [12, 10, 12, 18, 13, 18], "blocks": 196, "mostly": ["minecraft:oak_planks"]}
        ]
        assert land["sites"][0] == {"box": [20, 10, 20, 24, 10, 24], "rise": 0}
        assert land["map"]["cover"][1][:5] == ".~~~."
        assert land["biomePercent"] == {"minecraft:plains": 100}


async def test_find_gives_the_nearest_of_each_vein_and_suggests_a_name(tmp_path, saved):
    ores = {(17, 9, 15): "coal_ore", (18, 9, 15): "coal_ore", (2, 9, 15): "deepslate_coal_ore"}
    write_world(tmp_path / "world", GROUND | ores)
    async with saved() as rig:

        async def places(name, **more):
            return [
                each["at"][0]
                for each in (await rig.call("find", name=name, at=[15, 9, 15], **more))["results"]
            ]

        assert await places("coal ore") == await places("*coal*") == [17, 2]
        assert await places("minecraft:coal_ore") == await places("coal_ore", radius=5) == [17]
        assert await places("coal_ore", limit=1) == [17]
        assert (await rig.call("find", name="cole_ore", at=[0, 0, 0]))["found"] is False
        assert "'coal_ore'" in (await rig.call("find", name="col_ore", at=[0, 0, 0]))["note"]


async def test_an_assistant_needs_a_yes_for_what_is_buried_or_far_away(live):
    async with live() as rig:
        world, items = rig.world, '{Items: [{Slot: 0b, id: "minecraft:diamond", count: 1}]}'
        for place, state in (filled(6, 20, 6, 10, 32, 10, "stone") | {(8, 22, 8): "diamond_ore"}).items():
            world.set_block(*place, state)
        world.set_block(8, 70, 12, "diamond_ore")
        for z in (10, 50):
            world.set_block(8, 70, z, "chest", nbt=items)
        helper, observer = await rig.agent(), await rig.agent("watcher", role="observer")

        async def places(name, **more):
            found = await helper.call("find", name=name, at=[8, 70, 50], **more)
            return sorted(each["at"][1:] for each in found["results"])

        assert await places("diamond_ore") == [[70, 12]]
        assert await places("chest") == await places("diamond", kind="item") == [[70, 10]]
        box = {"box": [8, 22, 8, 8, 22, 8]}
        assert (await helper.call("blocks", **box))["counts"] == {"buried": 1}
        assert (await rig.call("blocks", **box))["counts"] == {"minecraft:diamond_ore": 1}
        with refused("forbidden", "observer"):
            await observer.call("find", name="diamond_ore", player="Wren", hidden=True)
        with refused("approval_required"):
            await places("diamond_ore", hidden=True)
        await rig.call("allow", agent="bot", key="find")
        assert await places("diamond_ore", hidden=True) == [[22, 8], [70, 12]]
        assert await places("diamond", kind="item", hidden=True) == [[70, 10], [70, 50]]


async def test_a_cave_is_hidden_until_a_player_is_in_it(live):
    async with live() as rig:
        rock = filled(4, 10, 4, 12, 25, 12, "stone") | filled(7, 13, 7, 9, 14, 9, "air")
        for place, state in (rock | {(8, 12, 8): "gold_ore"}).items():
            rig.world.set_block(*place, state)
        helper = await rig.agent()
        assert not (await helper.call("find", name="gold_ore", at=[8, 13, 8]))["found"]
        rig.world.player("Wren").position = (8.5, 13.0, 8.5)
        assert (await helper.call("find", name="gold_ore", player="Wren"))["found"]


@needs_samples
async def test_a_real_world_in_few_words(tmp_path):
    async with open_daemon(tmp_path, settings={"link": "files", "world": str(SAMPLES / "1.21.11")}) as rig:
        wanted = truth("regions")["1.21.11/region/r.2.0.mca"]
        x, y, z, biome = wanted["biomes"][0]
        assert len(json.dumps(await rig.call("terrain", at=[x, y, z]), separators=(",", ":"))) < 2000
        assert (await rig.call("find", kind="biome", name=biome, at=[x, y, z]))["results"][0]["distance"] < 4
        village = (await rig.call("find", kind="structure", name="village", at=[x, y, z], radius=300))[
            "results"
        ][0]
        assert [village["id"], village["at"][0] >> 4, village["at"][2] >> 4] in wanted["structure_starts"]


@needs_samples
async def test_a_save_tells_its_time_and_what_its_player_carried(tmp_path):
    async with open_daemon(tmp_path, settings={"link": "files", "world": str(SAMPLES / "1.21.3")}) as rig:
        state = await rig.call("state")
        assert (state["clock"], state["weather"], state["weatherAsOf"]) == ("06:00", "clear", 1752263874564)
        saved = (await rig.call("inventory", player="00000000-0000-4000-8000-000000000002"))["saved"]
        assert len(saved["items"]) + len(saved["equipment"]) == 33


@pytest.mark.parametrize(
    ("given", "advice"),
    [("saves", "Did you mean"), ("none", "no such folder"), ("saves/a/level.dat", "holds level.dat")],
)
async def test_a_folder_that_is_no_world_is_explained(tmp_path, given, advice):
    (tmp_path / "saves" / "a").mkdir(parents=True)
    (tmp_path / "saves" / "a" / "level.dat").touch()
    with pytest.raises(SetupError, match=advice):
        async with open_daemon(tmp_path, settings={"link": "files", "world": str(tmp_path / given)}):
            pass


def test_the_command_line_reads_a_save_and_writes_nothing_there(machine):
    folder = write_world(machine.folder / "My Wörld", GROUND)
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    place = ("block", "x=1", "y=1", "z=1")
    assert machine.json("call", "--world", str(folder), *place)["state"] == "minecraft:stone"
    machine.start_daemon("--transport", "files", "--world", folder)
    assert machine.json("call", *place)["state"] == "minecraft:stone"
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


def test_numpy_is_not_imported_before_the_first_read(tmp_path):
    program = """if True:
        import sys, trio, toolkit
        async def main():
            async with toolkit.open_toolkit({"link": "files", "world": sys.argv[1]}) as client:
                await client.call("capabilities")
                print({"numpy", "PIL", "lz4"} & sys.modules.keys())
                await client.call("block", x=0, y=0, z=0)
                print("numpy" in sys.modules)
        trio.run(main)"""
    arguments = [sys.executable, "-c", program, write_world(tmp_path, {})]
    assert subprocess.run(arguments, capture_output=True, text=True, check=True).stdout == "set()\nTrue\n"
