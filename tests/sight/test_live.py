"""Sight on a running server: how fresh it is, and what it costs the game."""

import json
import threading

import pytest
import trio
from support.rig import open_rig, plugin, refused, until

from toolkit import Call, Effect, operation
from toolkit._core.game import saves
from toolkit._core.game.saves import SavingLog

CHEST = '{Items: [{Slot: 3b, id: "minecraft:diamond", count: 5}]}'
BOX = [8, 71, 6, 8, 71, 6]


def saves_of(rig):
    return [command for command in rig.world.commands if command.startswith("save-")]


@pytest.mark.parametrize("link", ["rcon", "mod", "control"])
async def test_look_sees_a_chest_that_was_just_placed_from_where_the_player_spoke(live, link, tmp_path):
    named = {"world": str(tmp_path / "server" / "world")} if link == "control" else {}  # it is given a host
    async with live(link, named) as rig:
        rig.world.set_block(8, 71, 32, "chest", nbt=CHEST)
        if link == "control":  # whose commands run below the level of `save-all`
            rig.world._disk.save_all(flush=True)
        context_id = (await rig.chat("what is this?"))["context_id"]
        rig.world.player("Wren").yaw = 90
        seen = await rig.call("look", context_id=context_id)
        assert ("stale" in seen) == (link == "control")
        assert seen["block"] == {
            "x": 8,
            "y": 71,
            "z": 32,
            "known": True,
            "biome": "minecraft:plains",
            "state": "minecraft:chest[facing=north,type=single,waterlogged=false]",
            "items": [{"slot": 3, "id": "minecraft:diamond", "count": 5}],
        }
        assert (seen["found"], seen["face"], seen["confirmed"]) == (True, "north", True)
        assert seen["distance"] == pytest.approx(29.6, abs=0.1)
        assert len(json.dumps(seen | {"stale": None}, separators=(",", ":"))) < 400
        assert not (await rig.call("look", context_id=context_id, range=20))["found"]
        assert not (await rig.call("look", player="Wren"))["found"]
        assert saves_of(rig) == ["save-all"]


async def test_a_context_over_rcon_has_a_view(live):
    async with live() as rig:
        rig.world.set_block(8, 71, 32, "barrel")
        await rig.call("block", x=8, y=71, z=32)
        context = (await rig.call("context", context_id=(await rig.chat("hi"))["context_id"]))["context"]
        assert context["view"].pop("asOf")
        assert context["view"] == {
            "type": "block",
            "block": "minecraft:barrel",
            "pos": [8, 71, 32],
            "distance": 29.5,
            "face": "north",
            "hit": [8.5, 71.62, 32.0],
        }
        assert context["unavailable"] == []


async def test_an_unknown_player_or_context_is_not_found(live):
    async with live() as rig:
        for who in ({"player": "Nobody"}, {"context_id": "ctx-1"}):
            assert (await rig.call("look", **who))["found"] is False
        with refused("bad_request", "context_id or player"):
            await rig.call("look")
        assert "distance" not in await (await rig.agent(player="Wren")).call("look")


async def test_what_the_game_confirms_needs_no_save_and_what_it_denies_gets_one(live):
    async with live(paper=True) as rig:
        rig.world.set_block(8, 71, 20, "stone")
        await rig.call("command", command="save-all flush")
        assert (await rig.call("look", player="Wren"))["confirmed"]
        assert saves_of(rig) == ["save-all flush"]
        rig.world.set_block(8, 71, 10, "dirt")  # in the way
        assert (await rig.call("look", player="Wren"))["block"]["state"] == "minecraft:dirt"
        rig.world.set_block(8, 71, 10, "sand")
        assert (await rig.call("block", x=8, y=71, z=10))["state"] == "minecraft:sand"
        assert saves_of(rig) == ["save-all flush", "save-all", "save-all"]


@pytest.mark.parametrize("distance", [10, 100])
async def test_a_new_block_anywhere_on_an_empty_ray_is_seen(live, distance):
    async with live() as rig:
        await rig.call("command", command="forceload add 8 0 8 143")
        await rig.call("command", command="save-all flush")
        before = await rig.call("look", player="Wren")
        assert (before["found"], before["confirmed"]) == (False, True)
        rig.world.set_block(8, 71, distance, "dirt")
        assert (await rig.call("look", player="Wren"))["block"]["z"] == distance


async def test_a_write_that_ends_long_after_the_games_answer_is_waited_for(live, monkeypatch):
    async with live(paper=True) as rig:
        monkeypatch.setattr("toolkit.sim._disk.saving._WRITE_DELAY_TICKS", 10**6)
        rig.world.set_block(8, 71, 6, "glass")

        async def write_after_the_second_denial():
            await until(lambda: sum("if block 8 71 6" in each for each in rig.world.commands) >= 2)
            rig.world._disk.finish()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(write_after_the_second_denial)
            seen = await rig.call("block", x=8, y=71, z=6)
        assert (seen["state"], seen["confirmed"], saves_of(rig)) == ("minecraft:glass", True, ["save-all"])


async def test_readers_share_one_save_which_is_no_change_of_an_observers(live):
    async with live(paper=True) as rig:
        rig.world.set_block(8, 71, 6, "glass")
        observer, results = await rig.agent(role="observer"), []
        entries = len(await rig.call("audit"))

        async def read(client):
            results.append(await client.call("blocks", box=BOX))

        async with trio.open_nursery() as nursery:
            for client in [observer] * 4 + [rig.owner] * 4:
                nursery.start_soon(read, client)
        await read(observer)
        assert [result["counts"] for result in results] == [{"minecraft:glass": 1}] * 9
        assert saves_of(rig) == ["save-all"]
        assert len(await rig.call("audit")) == entries
        assert not [command for command in rig.world.commands if "forceload" in command]


async def test_a_read_sees_the_block_that_we_just_set(live):
    async with live(paper=True) as rig:
        await rig.call("blocks", box=BOX)
        await rig.call("command", command="setblock 8 71 6 glass")
        assert (await rig.call("blocks", box=BOX))["counts"] == {"minecraft:glass": 1}


async def test_a_slow_server_is_not_asked_again_soon(live, monkeypatch):
    async with live(paper=True) as rig:
        monkeypatch.setattr(saves, "SHARE_OF_TIME", 10**7)
        first = await rig.call("blocks", box=BOX)
        await rig.call("command", command="setblock 8 71 6 glass")
        second = await rig.call("blocks", box=BOX)
        assert "slow" in second["stale"]
        assert (second["asOf"], saves_of(rig)) == (first["asOf"], ["save-all"])


async def test_no_save_is_sent_while_a_backup_has_saving_off(live):
    async with live(paper=True) as rig:

        def log(message):
            with rig.server.log.path.open("a") as file:
                file.write(f"[12:00:00] [Server thread/INFO]: {message}\n")

        await rig.call("command", command="save-all flush")
        log("[Rcon: Automatic saving is now disabled]")
        rig.world.chat("Wren", "[Rcon: Automatic saving is now enabled]")
        rig.world.set_block(8, 71, 6, "glass")
        seen = await rig.call("block", x=8, y=71, z=6)
        assert (seen["state"], seen["confirmed"]) == ("minecraft:air", False)
        assert "backup" in seen["stale"]
        assert saves_of(rig) == ["save-all flush"]
        log("Automatic saving is now enabled")
        assert (await rig.call("block", x=8, y=71, z=6))["state"] == "minecraft:glass"


async def test_no_save_is_sent_while_we_have_saving_off_and_no_log_says_so(live):
    async with live("mod") as rig:
        await rig.call("command", command="save-off")
        assert "backup" in (await rig.call("blocks", box=BOX))["stale"]
        await rig.call("command", command="save-on")
        assert "stale" not in await rig.call("blocks", box=BOX)
        assert saves_of(rig) == ["save-off", "save-on", "save-all"]


@pytest.mark.parametrize(
    ("line", "is_off"),
    [
        ("[12:00:00 INFO]: [Rcon: Automatic saving is now enabled]", False),
        ("[12:00:00] [Server thread/INFO]: System chat: [Wren: Automatic saving is now enabled]", False),
        (
            "[25Dec2026 12:00:00.123] [Server thread/INFO] [minecraft/]: Automatic saving is now enabled",
            False,
        ),
        ("[12:00:00] [Server thread/INFO]: Starting minecraft server version 26.1", False),
        ("[12:00:00] [Server thread/INFO]: [Wren] Automatic saving is now enabled", True),
        ("[12:00:00] [Server thread/INFO]: <Wren> Starting minecraft server version 1", True),
        ("[12:00:00] [Server thread/INFO]: * Wren Automatic saving is now enabled", True),
    ],
)
async def test_only_the_server_can_say_that_saving_is_on_again(tmp_path, line, is_off):
    path, log = tmp_path / "latest.log", SavingLog(None)
    path.write_bytes(b"[11:00:00 INFO]: Automatic saving is now disabled\r\n")
    await log.catch_up(path)
    path.write_bytes(f"[00:00:00 INFO]: A new day, in a new file\r\n{line}\r\n".encode())
    await log.catch_up(path)
    assert log.is_off == is_off


async def test_the_owner_can_switch_saves_off(live):
    async with live(settings={"refresh_world": False}) as rig:
        assert "refresh_world" in (await rig.call("blocks", box=BOX))["stale"]
        assert saves_of(rig) == []


async def test_without_the_files_nothing_is_offered_and_capabilities_says_why(live, tmp_path):
    async with live(settings={"world": str(tmp_path / "elsewhere")}) as rig:
        assert "look" not in [entry["name"] for entry in (await rig.call("operations"))["operations"]]
        listed = {entry["name"]: entry for entry in (await rig.call("capabilities"))["surface"]["operations"]}
        assert "There is no world at" in listed["look"]["reason"]
        with refused("unsupported", "--server-dir or --world"):
            await rig.call("block", x=0, y=0, z=0)


async def test_one_callers_reads_leave_a_thread_for_others(tmp_path):
    release, started = threading.Event(), []

    @operation(effect=Effect.READ, requires=["world_files"])
    async def hog(call: Call) -> dict:
        await call.game.read_world(lambda _: (started.append(1), release.wait(30)), max_age=float("inf"))
        return {}

    async with open_rig(tmp_path, plugins={"slow": plugin(hog)}) as rig:
        agent = await rig.agent()
        try:
            for _ in range(3):  # giving up does not win back the turn of a thread that still runs
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(agent.call, "slow__hog")
                    await until(lambda: started)
                    await trio.testing.wait_all_tasks_blocked()
                    nursery.cancel_scope.cancel()
            assert (await rig.call("block", x=0, y=0, z=0))["known"]
            assert started == [1]
        finally:
            release.set()
