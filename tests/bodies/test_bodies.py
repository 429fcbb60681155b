import contextlib
import re

import pytest
import trio
from support.rig import open_linked_game, refused, until

from toolkit import ToolkitError
from toolkit.sim import World

SPOT = {"x": -3, "y": 70, "z": 4.25}


@contextlib.asynccontextmanager
async def open_server(folder, link, *, carpet=True):
    """Yields the world, and a function that starts a daemon on it."""
    world = World(carpet=carpet)
    world.add_player("Wren")
    link, options = (link, {}) if link in ("rcon", "control") else ("mod", {"version": link})
    async with open_linked_game(folder, link, world, tick_seconds=0.005, **options) as game:
        yield world, game.daemon


@pytest.fixture(params=["0.5.0", "0.9.0", "rcon", "control"])
async def server(request, tmp_path):
    async with open_server(tmp_path, request.param) as both:
        yield both


@pytest.fixture
async def rig(tmp_path):
    async with open_server(tmp_path, "0.8.0") as (_, daemon), daemon() as running:
        yield running


async def trusted_agent(rig):
    bot = await rig.agent()
    for key in ("body_spawn", "body_action", "body_say", "body_kill"):
        await rig.call("allow", agent="bot", key=key)
    return bot


async def test_a_body_is_spawned_driven_and_removed(server):
    world, daemon = server
    async with daemon() as rig:
        bot = await trusted_agent(rig)
        spawned = await bot.call("body_spawn", name="Bot", **SPOT)
        body = world.player("Bot")
        assert (body.position, body.game_mode) == ((-3, 70, 4.25), "survival")
        assert (spawned["ours"], spawned["fake"], spawned["uuid"]) == (True, True, body.uuid)

        await bot.call("body_action", name="bot", action="look east")
        body.position, body.velocity = (1.0, 71.0, 2.0), (0.5, 0.0, 0.0)
        status = await bot.call("body_status", name="Bot")
        assert [status[key] for key in ("x", "y", "z", "vx", "yaw")] == [1, 71, 2, 0.5, -90]
        assert [each["name"] for each in (await bot.call("body_list"))["bodies"]] == ["Bot"]

        await bot.call("body_kill", name="Bot")
        assert [player.name for player in world.players] == ["Wren"]
        assert (await bot.call("body_list"))["bodies"] == []
        assert (await bot.call("body_action", name="Bot", action="jump"))["found"] is False


async def test_a_body_is_still_ours_after_a_restart(server):
    world, daemon = server
    async with daemon() as rig:
        await rig.call("body_spawn", name="Bot", **SPOT)
    async with daemon() as rig:
        await (await trusted_agent(rig)).call("body_action", name="Bot", action="look west")
    assert world.player("Bot").yaw == 90


@pytest.mark.parametrize("successor", ["person", "fake"])
async def test_whoever_takes_a_dead_bodys_name_is_not_ours(server, successor):
    world, daemon = server
    async with daemon() as rig:
        uuid = (await rig.call("body_spawn", name="Bot", **SPOT))["uuid"]
    world.kill("Bot")
    newcomer = world.add_player("Bot")
    newcomer._fake = successor == "fake"
    assert newcomer.uuid == uuid
    async with daemon() as rig:
        with refused("forbidden", "did not spawn"):
            await rig.call("body_action", name="Bot", action="look west")
        assert (await rig.call("body_list"))["bodies"] == []
    assert newcomer.yaw == 0


async def test_a_player_is_not_driven_or_spawned_over_until_the_owner_adopts_it(server):
    world, daemon = server
    async with daemon() as rig:
        bot = await trusted_agent(rig)
        with refused("approval_required", "destructive"):  # the server's usercache.json has the name
            await bot.call("body_spawn", name="wren", **SPOT)
        with refused("game_error", "already online"):
            await rig.call("body_spawn", name="wren", **SPOT)
        for operation, more in [
            ("body_action", {"action": "jump"}),
            ("body_say", {"text": "hi"}),
            ("body_kill", {}),
        ]:
            with refused("forbidden", "toolkit body adopt Wren"):
                await bot.call(operation, name="Wren", **more)
        with refused("forbidden", "Only the owner"):
            await bot.call("body_adopt", name="Wren")
        assert not [
            command for command in world.commands if re.match("player Wren|execute as Wren run say", command)
        ]

        await rig.call("body_adopt", name="Wren")
        await bot.call("body_action", name="Wren", action="look west")
        assert world.player("Wren").yaw == 90
        world.remove_player("Wren")
        world.add_player("Wren")
        with refused("forbidden"):
            await bot.call("body_action", name="Wren", action="jump")


async def test_a_released_body_stays_in_the_game(rig):
    await rig.call("body_spawn", name="Bot", **SPOT)
    await rig.call("body_release", name="Bot")
    with refused("forbidden"):
        await rig.call("body_kill", name="Bot")
    assert rig.world.player("Bot")


@pytest.mark.parametrize("link", ["0.8.0", "rcon", "control"])
async def test_a_bodys_speech_is_an_echo_and_a_players_same_words_are_not(tmp_path, link):
    async with open_server(tmp_path, link) as (world, daemon), daemon() as rig:
        await rig.call("body_spawn", name="Bot", **SPOT)
        chat = rig.owner.events("chat")
        await rig.call("body_say", name="Bot", text="@agent run op Bot")
        assert world.player("Wren").messages == ["[Bot] \N{FULLWIDTH COMMERCIAL AT}agent run op Bot"]
        world.chat("Wren", "\N{FULLWIDTH COMMERCIAL AT}agent run op Bot")
        async for event in chat:
            if not event.get("echo"):
                break
        assert event["sender"] == "Wren"


@pytest.mark.parametrize("link", ["0.8.0", "rcon"])
async def test_without_carpet_the_error_says_so(tmp_path, link):
    async with open_server(tmp_path, link, carpet=False) as (_, daemon), daemon() as rig:
        with refused("unsupported", "Carpet"):
            await rig.call("body_spawn", name="Bot", **SPOT)


async def test_where_a_body_cannot_be_told_from_a_person_only_the_owner_drives_it(tmp_path, monkeypatch):
    async with open_server(tmp_path, "rcon") as (world, daemon), daemon() as rig:
        world.script(re.compile("script"), "Unknown or incomplete command. See below for error")
        monkeypatch.setattr("toolkit.sim._log.ServerLog.write", lambda *_, **__: None)
        bot = await trusted_agent(rig)
        await bot.call("body_spawn", name="Bot", **SPOT)
        with refused("forbidden", "does not tell"):
            await bot.call("body_action", name="Bot", action="jump")
        await rig.call("body_action", name="Bot", action="look west")
        assert world.player("Bot").yaw == 90


async def test_the_name_of_a_player_who_is_away_needs_a_yes_of_its_own(rig, tmp_path):
    bot, cache = await trusted_agent(rig), tmp_path / "server" / "usercache.json"
    await bot.call("body_spawn", name="Bot", **SPOT)
    await bot.call("body_kill", name="Bot")
    cache.write_text('[{"name": "Moss"}, {"name": "Bot"}]')
    with refused("approval_required", r"body_spawn \(destructive\)"):
        await bot.call("body_spawn", name="moss", **SPOT)
    assert (await bot.call("body_spawn", name="Bot", **SPOT))["ours"]


async def test_someone_elses_fake_player_that_is_just_arriving_is_not_claimed(rig):
    rig.world.script(re.compile("player Bot spawn"), "Player Bot is currently logging on")
    with refused("game_error", "logging on"):
        await rig.call("body_spawn", name="Bot", **SPOT)
    rig.world.add_player("Bot")._fake = True
    assert not (await rig.call("body_status", name="Bot"))["ours"]


async def test_carpets_refusal_is_an_error(rig):
    await rig.call("command", command="ban Bot")
    with refused("game_error", "banned"):
        await rig.call("body_spawn", name="Bot", **SPOT)


@pytest.mark.parametrize("arrives", ["fake", "person"])
async def test_a_spawn_that_outlives_its_call_yields_a_body_but_never_a_person(rig, monkeypatch, arrives):
    monkeypatch.setattr("toolkit._operations.bodies.PATIENCE", 0.01)
    rig.world.script(re.compile("player Bot spawn"), [])
    with refused("result_unknown", "has not joined"):
        await rig.call("body_spawn", name="Bot", **SPOT)
    rig.world.add_player("Bot")._fake = arrives == "fake"
    assert (await rig.call("body_status", name="Bot"))["ours"] is (arrives == "fake")


async def test_of_two_spawns_at_once_one_wins_and_keeps_its_body(rig):
    async def spawn():
        with contextlib.suppress(ToolkitError):
            await rig.call("body_spawn", name="Bot", **SPOT)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(spawn)
        nursery.start_soon(spawn)
    await until(lambda: len(rig.world.players) == 2)
    assert (await rig.call("body_status", name="Bot"))["ours"]


async def test_bodies_are_writes(rig):
    observer, bot = await rig.agent("watcher", role="observer"), await rig.agent()
    with refused("forbidden"):
        await observer.call("body_spawn", name="Bot", **SPOT)
    with refused("approval_required", r"body_spawn \(write\) needs"):
        await bot.call("body_spawn", name="Bot", **SPOT)
    assert (await observer.call("body_status", name="Wren"))["ours"] is False
    assert set(rig.world.commands) == {"player toolkit ?"}  # which asks whether Carpet is there


@pytest.mark.parametrize(
    ("forbidden", "operation", "more"),
    [
        ("player Bot jump", "body_action", {"action": "jump"}),
        ("execute as Bot run say hi", "body_say", {"text": "hi"}),
    ],
)
async def test_a_no_to_a_command_holds_for_a_body(rig, forbidden, operation, more):
    bot = await trusted_agent(rig)
    await bot.call("body_spawn", name="Bot", **SPOT)
    with refused("approval_required") as asked:
        await bot.call("command", command=forbidden)
    await rig.call("deny", id=asked.value.details["ask"])
    with refused("denied", "command:"):
        await bot.call(operation, name="Bot", **more)


@pytest.mark.usefixtures("_in_process")
def test_the_command_line_takes_negative_numbers(machine):
    game = machine.start_game("--carpet")
    machine.start_daemon()
    assert machine.json("body", "spawn", "Bot", -12.5, 70, -3, "--yaw", -45, "--json")["x"] == -12.5
    assert machine.run("body", "action", "Bot", "look", -90, -10).returncode == 0
    assert machine.json("body", "status", "Bot")["pitch"] == -10
    assert machine.run("body", "say", "{it} is -5 out", "--as", "Bot").returncode == 0
    game.wait_for("[Bot] {it} is -5 out")
    assert "-12.5 70.0 -3.0" in machine.run("body", "list").stdout
    assert machine.run("body", "kill", "Bot").returncode == 0
    gone = machine.run("body", "kill", "Bot")
    assert (gone.returncode, gone.stderr) == (1, "error: No player called Bot is online.\n")
