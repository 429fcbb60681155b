"""Offline players, deaths, the sky and crowds, on every link to a server."""

import re
import shutil
from pathlib import Path

import pytest
from support.rig import open_linked_game

from toolkit.sim import run_command

SAMPLES = Path(__file__).parents[3] / "shared" / "samples" / "worlds"
LINKS = {
    "mod": ("mod", {}),
    "control": ("control", {}),
    "rcon": ("rcon", {}),
    "paper": ("rcon", {"paper": True}),
}
WITH_FILES = ["mod", "rcon", "paper"]


@pytest.fixture(params=LINKS)
async def rig(request, tmp_path):
    link, options = LINKS[request.param]
    async with open_linked_game(tmp_path, link, **options) as game, game.daemon() as rig:
        yield rig


@pytest.mark.parametrize("rig", WITH_FILES, indirect=True)
async def test_someone_offline_is_answered_from_their_file_and_is_not_found(rig):
    moss = rig.world.add_player("Moss", (100.5, 64, -7.5), dimension="the_nether")
    rig.world.kill("Moss")
    moss.give("apple", 3)
    moss.equipment["head"] = {"id": "minecraft:iron_helmet", "count": 1}
    moss.position = (3.5, 70, 4.5)
    rig.world.remove_player("Moss")
    for who in ("mOSS", moss.uuid):
        player, inventory = [await rig.call(name, player=who) for name in ("player", "inventory")]
        assert (player["found"], player["offline"], player["player"]) == (False, True, None)
        assert (player["saved"]["name"], player["saved"]["x"]) == ("Moss", 3.5)
        assert player["saved"]["lastDeath"] == {
            "dimension": "minecraft:the_nether",
            "x": 100,
            "y": 64,
            "z": -8,
        }
        assert (inventory["found"], inventory["offline"]) == (False, True)
        assert inventory["saved"]["items"] == [{"slot": 0, "id": "minecraft:apple", "count": 3}]
        assert inventory["saved"]["equipment"]["head"]["id"] == "minecraft:iron_helmet"
    assert not (await rig.call("reply", player="Moss", text="hi"))["delivered"]
    assert "offline" not in await rig.call("player", player="Nobody")
    assert "save-all" not in rig.world.commands

    (rig.world.directory / "playerdata" / f"{moss.uuid}.dat").write_bytes(b"\x1f\x8bdamaged")
    assert "cannot be used" in (await rig.call("player", player="Moss"))["note"]


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample worlds are absent")
@pytest.mark.parametrize("rig", ["rcon"], indirect=True)
async def test_a_real_players_file(rig):
    (path,) = SAMPLES.glob("1.21.3/playerdata/*.dat")
    shutil.copy(path, rig.world.directory / "playerdata")
    saved = (await rig.call("inventory", player=path.stem))["saved"]
    assert len(saved["items"]) + len(saved["equipment"]) == 33
    assert (await rig.call("player", player=path.stem))["saved"]["gameMode"] == "creative"


async def test_a_players_last_death(rig):
    assert (await rig.call("player", player="Wren", last_death=True))["player"]["lastDeath"] is None
    rig.world.kill("Wren")
    died = (await rig.call("player", player="Wren", last_death=True))["player"]["lastDeath"]
    assert died == {"dimension": "minecraft:overworld", "x": 8, "y": 70, "z": 2}


async def test_state_has_the_sky_as_the_last_command_left_it(rig):
    for time, weather, hour in (
        ("noon", "rain", "12"),
        ("midnight", "thunder", "00"),
        ("day", "clear", "07"),
    ):
        await rig.call("commands", commands=[f"time set {time}", f"weather {weather}"])
        state = await rig.call("state", sky=True)
        assert (state["clock"][:2], state["weather"]) == (hour, weather)
    assert 1000 <= state["timeOfDay"] < 2000


@pytest.mark.parametrize("rig", ["mod", "control"], indirect=True)
async def test_polling_sends_the_mod_no_command_and_an_agent_still_gets_the_sky(rig):
    assert "weather" not in await rig.call("state")
    assert "lastDeath" not in (await rig.call("player", player="Wren"))["player"]
    assert not rig.world.commands
    (state,) = [each for each in await rig.owner.operations() if each["tool"] == "mc_state"]
    assert (await rig.call("state", **state["toolArguments"]))["weather"] == "clear"


async def test_the_sky_is_asked_for_once_in_a_while(rig, monkeypatch):
    def asked():
        return sum("weather_check" in command for command in rig.world.commands)

    assert "weather" not in await rig.call("state", sky=False)
    monkeypatch.setattr("toolkit._operations.world.KEEP_SECONDS", 1000)
    for _ in range(5):
        await rig.call("state", sky=True)
    assert asked() == 1
    monkeypatch.setattr("toolkit._operations.world.KEEP_SECONDS", 0)
    rig.world.weather = "rain"
    assert (await rig.call("state", sky=True))["weather"] == "rain"


@pytest.mark.parametrize("rig", ["paper"], indirect=True)
async def test_the_sky_of_a_server_before_1_20_5(rig):
    for line in ("weather rain", "save-all"):
        run_command(rig.world, line)
    rig.world.script(re.compile(".*(query minecraft:day|predicate)"), "Incorrect argument for command")
    rig.world.script("time query daytime", "The time is 13500")
    state = await rig.call("state")
    assert (state["timeOfDay"], state["clock"], state["weather"]) == (13500, "19:30", "rain")
    assert state["weatherAsOf"] == pytest.approx(state["millis"], abs=60_000)


def fill_a_pen(world, chickens):
    for number in range(chickens):
        world.summon("chicken", (33 + number % 3, 70, -20.5))
    for x in range(12):
        world.summon("cow", (x + 0.5, 70, 40), {"CustomName": "Bess"})
    world.summon("glow_squid", (60, 70, 2))


async def test_a_crowd_is_counted_exactly_and_placed(rig, monkeypatch):
    monkeypatch.setattr("toolkit._transports.rcon.entities.MAX_ENTITIES", 20)
    fill_a_pen(rig.world, 700)
    summary = await rig.call("entity_summary", radius=0)
    counts = {"chicken": 700, "cow": 12, "player": 1, "glow_squid": 1}
    assert summary["counts"] == {f"minecraft:{kind}": count for kind, count in counts.items()}
    assert (summary["total"], summary["truncated"]) == (714, True)
    assert summary["crowded"] == [
        {"chunk": [2, -2], "at": [34, 70, -21], "count": 700, "mostly": "minecraft:chicken"},
        {"chunk": [0, 2], "at": [6, 70, 40], "count": 12, "mostly": "minecraft:cow"},
    ]
    assert len(rig.world.commands) < 120


@pytest.mark.parametrize("rig", ["paper"], indirect=True)
async def test_a_wide_radius_gives_the_server_no_box_to_walk(rig, monkeypatch):
    monkeypatch.setattr("toolkit._transports.rcon.entities.MAX_ENTITIES", 5)
    monkeypatch.setattr("toolkit._transports.rcon.entities.MAX_PLACES", 20)
    fill_a_pen(rig.world, 50)
    rig.world.summon("mod:yeti", (9, 70, 2))
    run_command(rig.world, "forceload add 5000 0")
    rig.world.summon("pig", (5000, 70, 0))
    wide, widest = [await rig.call("entity_summary", radius=radius) for radius in (1000, 30_000_000)]
    assert (wide["total"], widest["total"], widest["counts"]["unknown"]) == (65, 66, 1)
    assert (wide["crowded"][0]["count"], wide["crowded"][0]["estimated"]) == (50, True)
    monkeypatch.setattr("toolkit._transports.rcon.entities.MAX_ENTITIES", 100)
    assert len((await rig.call("entities", radius=1000))["entities"]) == 65
    assert not [command for command in rig.world.commands if "distance=.." in command]
