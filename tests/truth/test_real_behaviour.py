"""What real servers do that a simple model of one would not."""

import contextlib
import re

import pytest
import trio
from support.rig import open_linked_game, refused, until
from toolkit._transports.mod.link import open_lane
from toolkit._transports.rcon.address import Address
from toolkit._transports.rcon.connection import open_connection
from toolkit._transports.rcon.packets import Packet, PacketReader

from toolkit._base.tasks import open_background
from toolkit._interfaces.link import LinkError
from toolkit.sim import World


@contextlib.asynccontextmanager
async def playing(folder, link="rcon", version="26.2", players=("Wren",), **options):
    world = World(version=version)
    for name in players:
        world.add_player(name, position=(8.5, 70.0, 2.5))
    async with open_linked_game(folder, link, world, **options) as game, game.daemon() as rig:
        yield rig


@contextlib.asynccontextmanager
async def listening(talk):
    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with open_background() as nursery:
        await nursery.start(trio.serve_listeners, talk, [listener])
        yield listener.socket.getsockname()[1]


async def test_no_agent_stalls_paper_with_a_wide_search(tmp_path):
    wide = "execute if entity @e[distance=..100000000]"
    async with playing(tmp_path, paper=True) as rig:
        rig.world.summon("cow", (3.0, 70.0, 3.0))
        agent = await rig.agent()
        summary = await agent.request("entity_summary", {"radius": 30_000_000}, timeout=20)
        assert "minecraft:cow" in str(summary)
        for command in (wide, "locate structure minecraft:mansion"):
            with refused("approval_required"):
                await agent.call("command", command=command)
        assert not (await agent.call("command", command="tps")).get("failed")
        await rig.call("command", command=wide)  # the owner may, and this is what it does
        with refused("timeout"):
            await rig.owner.request("command", {"command": "seed"}, timeout=0.1)


@pytest.mark.parametrize("name", ["Wren", ".Sam Lee"])
@pytest.mark.parametrize("link", ["mod", "rcon"])
async def test_a_player_on_the_death_screen_is_found_and_answered(tmp_path, link, name):
    async with playing(tmp_path, link, players=(name, "Moss")) as rig:
        player = rig.world.player(name)
        player.give("apple")
        rig.world.kill(name, respawn=False)
        rig.world.advance(20)
        assert (await rig.call("command", command=f"data get entity {player.uuid} Pos"))["failed"]
        context_id = (await rig.chat("where did I die?", name))["context_id"]
        assert (await rig.call("reply", context_id=context_id, text="Here."))["delivered"]
        assert (player.messages, rig.world.player("Moss").messages) == (["Here."], [])
        found = (await rig.call("player", player=name, last_death=True))["player"]
        assert (found["x"], found["health"], bool(found["lastDeath"])) == (8.5, 0, True)
        assert (await rig.call("inventory", player=player.uuid))["items"] == []


@pytest.mark.parametrize("link", ["mod", "rcon"])
async def test_an_error_that_execute_hides_is_unconfirmed(tmp_path, link):
    hidden = "execute as Wren run setblock 9000 70 9000 stone"
    async with playing(tmp_path, link) as rig:
        for operation in ("command", "command_output"):
            result = await rig.call(operation, command=hidden)
            assert (result["unconfirmed"], "cannot be known" in result["note"]) == (True, True)
        batch = await rig.call("commands", commands=[hidden, "seed"])
        assert [each.get("unconfirmed") for each in (batch, *batch["results"])] == [1, True, None]


async def test_paper_before_1_21_6_takes_a_slash_and_has_its_own_words_for_health(tmp_path):
    async with playing(tmp_path, version="1.20.4", paper=True) as rig:
        async with open_connection(Address("127.0.0.1", rig.server.port, "simulated")) as raw:
            assert (await raw.run("/time set day")).startswith("Unknown")
        assert (await rig.call("command", command="/time set day"))["output"] == ["Set the time to 1000"]
        assert (await rig.call("health"))["status"] == "running"


async def test_output_that_paper_cuts_is_truncated(tmp_path):
    async with playing(tmp_path, paper=True) as rig:
        whole, part = [await rig.call("command", command=f"data get entity Wren{p}") for p in ("", " Pos")]
        assert (whole["truncated"], "truncated" in part) == (True, False)


async def test_a_plugins_error_stops_a_batch(tmp_path):
    async with playing(tmp_path, paper=True) as rig:
        rig.world.script("heal Moss", "§cError:§4 Player not found.\n")
        batch = await rig.call("commands", commands=["heal Moss", "seed"], stop_on_error=True)
        assert (batch["failed"], batch["counts"]["notRun"]) == (True, 1)


@pytest.mark.parametrize("version", ["1.21.8", "1.21.9"])
async def test_lag_on_paper_is_one_event(tmp_path, monkeypatch, version):
    monkeypatch.setattr("toolkit._transports.rcon.link.LAG_SECONDS", 0.01)
    async with playing(tmp_path, version=version, paper=True) as rig:
        events = rig.owner.events("game")
        rig.server.log.lag(2500)
        lag = await anext(events)
        assert (lag["type"], lag["behindMillis"], lag["ticks"]) == ("lag", 2500, 50)
        rig.world.remove_player("Wren")
        assert (await anext(events))["type"] == "leave"
        assert ("tick query" in rig.world.commands) == (version == "1.21.9")


async def test_a_server_on_which_every_command_fails_is_not_an_empty_one(tmp_path):
    async with open_linked_game(tmp_path, "rcon") as game:
        game.world.script(re.compile(""), "Error executing: list (null)")
        async with game.daemon() as rig:
            for operation, params in (("player", {"player": "Wren"}), ("state", {})):
                with refused("game_error", "Error executing"):
                    await rig.call(operation, **params)


async def test_a_section_sign_in_one_byte_is_a_colour_code():
    async def talk(stream):
        async for data in stream:
            (asked,) = PacketReader().feed(data)
            body = b"\xa76There are \xa7c1 caf\xe9 " + "§6漢".encode()
            await stream.send_all(Packet(asked.id, 2 if asked.kind == 3 else 0, body).encode())

    async with listening(talk) as port, open_connection(Address("127.0.0.1", port, "x")) as connection:
        assert await connection.run("list") == "There are 1 café 漢"


@pytest.mark.parametrize("answer", [None, b"", b'\x7f\x00}{"text":"Outdated client!"}'])
async def test_the_games_own_port_is_suggested(monkeypatch, answer):
    """It waits for a handshake, and then hangs up, with or without a reason."""
    monkeypatch.setattr("toolkit._transports.rcon.connection.LOGIN_SECONDS", 0.3)
    monkeypatch.setattr("toolkit._transports.mod.link.GREETING_SECONDS", 0.3)

    async def talk(stream):
        await stream.receive_some()
        if answer is None:
            await trio.sleep_forever()
        await stream.send_all(answer)

    async with listening(talk) as port:
        for opening in (open_connection(Address("127.0.0.1", port, "x")), open_lane("127.0.0.1", port)):
            with pytest.raises(LinkError, match="game's own port"):
                async with opening:
                    pass


async def test_a_paused_empty_server_is_woken_for_a_caller_and_not_before(tmp_path, monkeypatch):
    monkeypatch.setattr("toolkit._core.game.connection.PROBE_EVERY", 0.01)
    for limit in ("SILENCE_SECONDS", "WAKE_SECONDS"):
        monkeypatch.setattr(f"toolkit._transports.rcon.console.{limit}", 0.2)
    async with playing(tmp_path, players=(), paper=True) as rig:
        await rig.call("state")
        rig.server.pause()
        await until(lambda: rig.core.link.stalled_seconds() > 0.6)
        assert (await rig.call("command", command="seed"))["output"] == ["Seed: [20260101]"]
        assert rig.server.log.path.read_text().count("started") == 2


async def test_commands_may_come_as_the_text_of_a_list(tmp_path):
    async with playing(tmp_path) as rig:
        assert (await rig.call("commands", commands=' ["seed", "list"]'))["counts"]["run"] == 2
        with refused("approval_required"):
            await (await rig.agent()).call("commands", commands='["seed", "op Wren"]')
        for text in ("seed", '["seed"', "[" * 100_000):
            with refused("bad_request", "expected array"):
                await rig.call("commands", commands=text)


async def test_without_quick_acknowledgement_the_mod_is_sent_empty_lines(tmp_path, monkeypatch):
    monkeypatch.setattr("toolkit._transports.mod.link.QUICKACK", None)
    async with playing(tmp_path, "mod", nagle=True) as rig:
        commands = [f"time set {number}" for number in range(300)]
        batch = await rig.call("commands", commands=commands)
        assert [each["output"] for each in batch["results"]] == [[f"Set the time to {n}"] for n in range(300)]
