"""Recipes from the server's own files, and what a player lacks."""

import json
from collections import Counter

import pytest
from mcp_front.clients import call, over_http, tools_of
from support.jars import DATA_VERSIONS, data_files, game_files, recipe, write_jar, zipped
from support.rig import refused
from toolkit._operations.recipes.book import Book
from toolkit._operations.recipes.packs import Packs
from toolkit._operations.recipes.planner import Planner

from toolkit.sim import World
from toolkit.worlds import SavedWorld

PISTON = {"any planks": 3, "cobblestone": 4, "iron_ingot": 1, "redstone": 1}
JAR = "versions/26.2/paper-26.2.jar"


def packs_of(folder, version="26.2", enabled=None):
    world = World(directory=folder / "world", version=version, spawn_chunks=None)
    if enabled:
        world._disk.folder.level["DataPacks"] = {"Enabled": enabled}
        world._disk.save_all(flush=True)
    return Packs.of(SavedWorld(world.directory, server_folder=folder))


def ways(book, item):
    return [(r.station, r.count, {each.label: n for each, n in r.needs}) for r in book.recipes.get(item, ())]


@pytest.mark.parametrize("version", DATA_VERSIONS)
def test_each_versions_form_reads_the_same(tmp_path, version):
    write_jar(tmp_path / f"versions/{version}/server-{version}.jar", game_files(version))
    book = Book(packs_of(tmp_path, version))
    assert ways(book, "piston") == [("crafting", 1, PISTON)]
    assert ways(book, "torch") == [("crafting", 4, {"coal or charcoal": 1, "stick": 1})]
    assert ways(book, "book") == [("crafting", 1, {"paper": 3, "leather": 1})]
    assert ways(book, "stone_slab") == [("stonecutter", 2, {"stone": 1})]
    assert ways(book, "iron_ingot")[0] == ("furnace", 1, {"raw_iron": 1})
    assert [(at, len(needs)) for at, _, needs in ways(book, "netherite_axe")] == [("smithing_table", 3)]


@pytest.mark.parametrize(
    "place",
    [
        JAR,
        "libraries/net/minecraft/server/26.2-20260101/server-26.2-20260101-extra.jar",
        "libraries/net/neoforged/minecraft-server-patched/26.2.0.1/minecraft-server-patched-26.2.0.1.jar",
        "server.jar",
    ],
)
def test_the_jar_of_the_running_version_is_found_among_others(tmp_path, place):
    write_jar(tmp_path / "versions/26.1/paper-26.1.jar", game_files("26.1", [("piston", 1, ["a"], "dirt")]))
    (tmp_path / "a-broken-26.2.jar").write_bytes(b"PK\3\4")
    assert packs_of(tmp_path) is None
    files = game_files("26.2")
    if place == "server.jar":  # as it is downloaded
        files = {
            "version.json": files["version.json"],
            "META-INF/versions/26.2/server-26.2.jar": zipped(files),
        }
    write_jar(tmp_path / place, files)
    assert ways(Book(packs_of(tmp_path)), "piston") == [("crafting", 1, PISTON)]


def test_mods_and_enabled_packs_add_replace_and_remove(tmp_path):
    write_jar(tmp_path / JAR, game_files("26.2"))
    gears = [("cogs:gear", 2.0, ["aa"], "#planks"), ("cogs:bolt", 1, ["a"], "absent:steel")]
    inner = data_files("26.2", gears, {"coals": ["cogs:coke"], "oak_logs": ["#oak_logs"]}, "cogs")
    write_jar(tmp_path / "mods/cogs.jar", {"META-INF/jars/inner.jar": zipped(inner)})
    folder = tmp_path / "world/datapacks"
    for name, item in (("first", "dirt"), ("last", "sand"), ("off", "clay")):
        write_jar(folder / f"{name}.zip", data_files("26.2", [("piston", 1, ["a"], item)]))
    loose = {
        "pack.mcmeta": {
            "filter": {"block": [{"namespace": "minecraft", "path": "recipe/torch"}]},
            "overlays": {
                "entries": [{"directory": "now", "formats": [50, 70]}, {"directory": "old", "formats": 9}]
            },
        },
        "data/minecraft/recipe/stick_2.json": {},
        "data/minecraft/tags/item/planks.json": {"replace": True, "values": [{"id": "bamboo_planks"}]},
        "data/own/recipes/ignored_since_1_21.json": recipe("26.2", "elytra", 1, ["a"], "dirt"),
        "now/data/own/recipe/a.json": recipe("26.2", "saddle", 1, ["a"], "#coals"),
        "old/data/own/recipe/a.json": recipe("26.2", "saddle", 1, ["a"], "dirt"),
    }
    for name, content in loose.items():
        (path := folder / "loose" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content), "utf-8-sig")
    enabled = ["vanilla", "cogs", "file/loose", "file/first.zip", "file/last.zip", "file/../../gone"]
    book = Book(packs := packs_of(tmp_path, enabled=enabled))
    assert ways(book, "piston") == [("crafting", 1, {"sand": 1})]
    assert ways(book, "cogs:gear") == [("crafting", 2, {"bamboo_planks": 2})]
    assert ways(book, "saddle") == [("crafting", 1, {"coal or charcoal or cogs:coke": 1})]
    assert not {"torch", "stick", "elytra", "cogs:bolt"} & book.recipes.keys()
    (folder / "last.zip").unlink()
    assert packs_of(tmp_path, enabled=enabled) != packs


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    write_jar(folder / JAR, game_files("26.2"))
    return Book(packs_of(folder))


@pytest.mark.parametrize(
    ("item", "count", "stock", "short"),
    [
        ("piston", 1, {}, PISTON),
        (
            "piston",
            2,
            {"birch_log": 1, "oak_planks": 1, "cobblestone": 64, "iron_block": 1},
            {"any planks": 1, "redstone": 2},
        ),
        ("piston", 1, {"oak_wood": 1, "cobblestone": 4, "raw_iron": 1, "redstone_block": 1}, {}),
        (
            "piston",
            1,
            {"oak_planks": 3, "cobblestone": 4, "iron_nugget": 8, "iron_pickaxe": 1, "redstone": 1},
            {"iron_ingot": 1},
        ),
        ("dispenser", 1, {"cobblestone": 7, "redstone": 1, "oak_log": 1}, {"string": 3}),
        ("book", 1, {"paper": 3, "rabbit_hide": 1}, {"leather": 1}),
        ("torch", 64, {"coal": 9, "charcoal": 5, "oak_log": 2}, {"coal or charcoal": 2}),
        ("iron_block", 2, {"iron_block": 5, "iron_ingot": 10}, {"iron_ingot": 8}),
    ],
)
def test_what_is_short(book, item, count, stock, short):
    plan = Planner(book, Counter(stock)).plan(item, count)
    assert {each.label: number for each, number in plan.short.items()} == short


async def test_an_agent_tells_a_player_what_they_lack_and_nothing_of_far_chests(open_server, tmp_path):
    async with open_server() as daemon:
        async with daemon(transports=["mcp"]) as scene:
            async with over_http(scene, await scene.token()) as client:
                assert "mc_recipe" not in await tools_of(client)
            with refused("unsupported", "jar"):
                await scene.call("recipe", item="piston")
        write_jar(tmp_path / "server" / JAR, game_files("26.2"))
        async with daemon(transports=["mcp"]) as scene:
            wren, moss = scene.world.players
            wren.give("oak_log")
            wren.give("redstone", 1, {"minecraft:custom_name": "Lucky"})
            moss.give("redstone")
            for x, item in ((64, "cobblestone"), (30, "iron_ingot")):
                scene.world.set_block(x, 70, 2, "chest")
                scene.world.put_item(x, 70, 2, 0, item, 20)
            async with over_http(scene, scene.run_token(await scene.chat("piston?"))) as client:
                assert "mc_recipe" in await tools_of(client)
                told = await call(client, "mc_recipe", item="Pistons")
            assert told["ways"][0]["grid"][1] == "cobblestone, iron_ingot, cobblestone"
            assert told["short"] == {"iron_ingot": 1, "redstone": 1}
            assert (told["carried"], told["nearby"]) == ({"oak_log": 1}, {"cobblestone": 4})
            assert told["steps"][0] == "crafting: 1 oak_log or oak_wood -> 4 oak_planks"
            assert told["parts"] == ["furnace: 1 raw_iron -> 1 iron_ingot"]

            assert "short" not in (plain := await scene.call("recipe", item="eye of ender"))
            assert plain["item"] == "ender_eye"
            for item, hint in (
                ("pistn", "piston"),
                ("planks", "birch_planks"),
                ("diamond", "No recipe file"),
            ):
                assert hint in (await scene.call("recipe", item=item))["note"]
