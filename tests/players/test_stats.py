"""Players' records, against a reader that shares nothing with ours."""

import json
from datetime import UTC, datetime
from pathlib import Path

import nbtlib
import pytest
from mcp_front.clients import call, over_http
from support.jars import game_files, write_jar
from support.rig import open_daemon, refused

from toolkit.sim import run_command

SAVES = Path(__file__).parents[3] / "shared" / "samples" / "saves"
WORLDS = ["spigot-1.21.7/5", "vanilla-1.19/3", "vanilla-1.21.3/5", "players-26.1", "mobs-fabric"]


@pytest.mark.skipif(not SAVES.is_dir(), reason="the sample saves are absent")
@pytest.mark.parametrize("name", WORLDS)
async def test_real_records(tmp_path, name):
    world, ticks = SAVES / name / "world", 0
    async with open_daemon(tmp_path, settings={"link": "files", "world": str(world)}) as rig:
        for file in (files := [*world.glob("playerdata/*.dat"), *world.glob("players/data/*.dat")]):
            stats, advancements = (
                json.loads((file.parents[1] / kind / f"{file.stem}.json").read_bytes())
                for kind in ("stats", "advancements")
            )
            del advancements["DataVersion"]
            custom, mined = (stats["stats"].get(f"minecraft:{kind}", {}) for kind in ("custom", "mined"))
            times = [at for each in advancements.values() for at in each["criteria"].values()]
            if millis := nbtlib.load(file).get("bukkit", {}).get("firstPlayed"):
                first = datetime.fromtimestamp(int(millis) // 1000, UTC)
            else:
                first = min(datetime.strptime(at, "%Y-%m-%d %H:%M:%S %z") for at in times).astimezone(UTC)
            ticks += custom["minecraft:play_time"]

            told = await rig.call("stats", player=file.stem)
            assert told["playHours"] == round(custom["minecraft:play_time"] / 20 / 3600, 1)
            assert told["deaths"] == custom.get("minecraft:deaths", 0)
            assert told["firstSeen"] == f"{first:%Y-%m-%dT%H:%MZ}"
            assert told["blocksMined"] == sum(mined.values())
            assert list(told.get("mined", {}).values()) == sorted(mined.values())[::-1][:5]
            done = [key for key, each in advancements.items() if each["done"] and "recipes/" not in key]
            assert told["advancements"] == {"done": len(done)}
        summary = await rig.call("stats")
    assert (summary["players"], summary["playHours"]) == (len(files), round(ticks / 72000, 1))


def record(scene, name, kind, content):
    run_command(scene.world, "save-all")
    path = scene.world.directory / kind / f"{scene.world.player(name).uuid}.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def counts(**categories):
    return {
        "stats": {
            f"minecraft:{k}": {f"minecraft:{n}": c for n, c in v.items()} for k, v in categories.items()
        }
    }


async def test_a_player_gets_their_own_record_and_no_other(open_server, tmp_path):
    def shown(title, parent, **display):
        return {"parent": f"story/{parent}", "display": {"title": {"translate": title}, **display}}

    advancements = {
        "root": shown("Root", ""),
        "far": shown("Far", "near"),
        "near": shown("near.title", "root"),
    }
    advancements |= {"secret": shown("Secret", "root", hidden=True), "plumbing": {}}
    files = {f"data/minecraft/advancement/story/{name}.json": each for name, each in advancements.items()}
    files["assets/minecraft/lang/en_us.json"] = {"near.title": "Stone Age"}
    write_jar(tmp_path / "server/versions/26.2/paper-26.2.jar", game_files("26.2") | files)
    async with open_server() as daemon, daemon(transports=["mcp"]) as scene:
        await scene.agent()
        record(scene, "Wren", "stats", counts(custom={"play_time": 108_000, "deaths": 2}))
        record(scene, "Wren", "advancements", {"minecraft:story/root": {"done": True}})
        async with over_http(scene, scene.run_token(await scene.chat("my stats?"))) as client:
            for given in ({}, {"player": "wren"}):
                told = await call(client, "mc_stats", **given)
                assert (told["name"], told["playHours"], told["deaths"]) == ("Wren", 1.5, 2)
            assert told["advancements"] == {"done": 1, "of": 4, "missing": ["Stone Age", "Far"]}
            for other in ("Moss", scene.world.player("Moss").uuid):
                assert (await call(client, "mc_stats", player=other))["code"] == "approval_required"
        with refused("approval_required", "see:others"):
            await scene.core.client("test", "bot").request("stats", ticket="nobody")
        assert not (await scene.call("stats", player="../Nobody"))["found"]


async def test_the_summary_hints_at_xray_and_outlasts_a_damaged_file(open_scene):
    async with open_scene(players=["Wren", "Moss", "Opal", "Fern"]) as scene:
        record(scene, "Wren", "stats", counts(mined={"diamond_ore": 12, "stone": 6000}))
        record(scene, "Moss", "stats", counts(mined={"deepslate_diamond_ore": 90, "deepslate": 900}))
        record(
            scene, "Opal", "stats", counts(mined={"diamond_ore": 64, "stone": 9}, used={"diamond_ore": 60})
        )
        record(scene, "Fern", "stats", '{"stats": {')
        summary = await scene.call("stats")
        ranked = [(each["player"], each["perThousand"]) for each in summary["ores"]["diamond"]["highest"]]
        assert ranked == [("Moss", 100), ("Wren", 2)]
        assert "no proof" in summary["note"]
        assert "3 players" in summary["note"]
        with refused("game_error", "damaged"):
            await scene.call("stats", player="Fern")


async def test_the_baseline_counts_honest_miners(open_scene):
    async with open_scene(players=["Wren", "Moss"]) as scene:
        for name, ores in (("Wren", 2), ("Moss", 80)):
            record(scene, name, "stats", counts(mined={"diamond_ore": ores, "stone": 900}))
        ore = (await scene.call("stats"))["ores"]["diamond"]
        assert (ore["medianPerThousand"], [each["player"] for each in ore["highest"]]) == (2.2, ["Moss"])
