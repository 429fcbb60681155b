"""The client vantage."""

import contextlib

import pytest
from support.processes import free_port
from support.rig import open_rig, refused
from toolkit._transports.mod.protocol import with_plain_sender

from toolkit._interfaces.link import Request
from toolkit.sim import World

OPERATIONS = {"chat", "screen", "connect", "world", "lan", "record_start", "record_stop"}


@contextlib.asynccontextmanager
async def open_client(folder, world=None, **game):
    settings = {"vantage": "client", "mod": {"port_file": str(folder / "server" / "mc-agent" / "port.txt")}}
    game = {"vantage": "client", "tick_seconds": 0.005} | game
    async with open_rig(folder, settings, world=world, game=game) as rig:
        yield rig


@pytest.fixture
async def client(tmp_path):
    async with open_client(tmp_path) as rig:
        yield rig


def lines(rig):
    return [line for line in rig.server.requests if line != "CAPS"]


async def offered(rig):
    return {operation["name"] for operation in (await rig.call("operations"))["operations"]}


async def test_a_client_offers_its_own_operations(client):
    assert (await offered(client)) & (OPERATIONS | {"reply", "player", "snapshot"}) == OPERATIONS


async def test_a_server_offers_none_of_them(rig):
    assert not OPERATIONS & await offered(rig)
    with refused("unsupported", "capability chat"):
        await rig.call("chat", message="hi")


@pytest.mark.parametrize(
    ("operation", "params", "line"),
    [
        ("lan", {"port": 0, "mode": ""}, "LAN"),
        ("lan", {"port": None, "mode": "offline"}, "LAN 0 offline"),
        ("lan", {"port": "25570"}, "LAN 25570"),
        ("record_start", {"ticks": 0, "radius": 0, "interval": None}, "SAMPLE_START 200 64 1"),
        ("record_start", {"ticks": 40, "radius": 1e-5, "interval": 2}, "SAMPLE_START 40 0.00001 2"),
        ("record_stop", {}, "SAMPLE_STOP"),
        ("screen", {}, "SCREEN"),
        ("chat", {"message": " hi "}, "CHAT hi"),
    ],
)
async def test_mc_bridge_s_parameters(client, operation, params, line):
    await client.call(operation, **params)
    assert lines(client) == [line]


async def test_what_the_mod_or_the_server_would_reject_is_never_sent(client):
    for operation, name, values in [
        ("chat", "message", [" ", "a\nCMD op Wren", "§cred", "a\tb", "x" * 257, "😀" * 129]),
        ("connect", "address", [" ", "a b", "a:b", "a:0", "a:65536", "http://a"]),
        ("world", "level", [" ", "..", "../other", "a\\b", "C:x", "a\nb"]),
        ("lan", "port", [-1, 65536, 1.5, "far"]),
        ("lan", "mode", ["creative"]),
        ("record_start", "ticks", [-1, 2**31, 0.5]),
        ("record_start", "radius", ["NaN", -1]),
    ]:
        for value in values:
            with refused("bad_request"):
                await client.call(operation, **{name: value})
    assert not client.server.requests


@pytest.mark.parametrize(
    ("operation", "params"), [("connect", {"address": "[::1]:25565"}), ("world", {"level": "New World"})]
)
async def test_entering_a_world_from_the_title_screen(tmp_path, operation, params):
    async with open_client(tmp_path, World(name="New World")) as rig:
        assert (await rig.call("entities"))["note"] == "No world is open."
        with refused("game_error", "no server connection"):
            await rig.call("chat", message="hi")
        await rig.call(operation, **params)
        await rig.call("wait", ticks=4)
        assert (await rig.call("screen"))["inWorld"]
        with refused("game_error", "already in a world"):
            await rig.call(operation, **params)


@pytest.mark.parametrize("message", ["/op Wren", "  /op Wren", "\u3000//minecraft:op Wren"])
async def test_a_yes_to_chat_does_not_cover_a_command(client, message):
    agent = await client.agent(role="assistant")
    with refused("approval_required") as first:
        await agent.call("chat", message="hello")
    await client.call("approve", id=first.value.details["ask"])
    await agent.call("chat", message="hello")
    with refused("approval_required") as second:
        await agent.call("chat", message=message)
    assert "command:op" in str(await client.call("ask", id=second.value.details["ask"]))
    assert lines(client) == ["CHAT hello"]


async def test_command_output_is_gathered_from_events(client):
    result = await client.call("command_output", command="give Wren stone", wait=0.3)
    assert (result["output"], result["source"]) == (["Gave 1 [Stone] to Wren"], "events")
    assert (await client.call("command_output", command="fly", wait=0.3))["failed"] is True
    assert all(event["echo"] for event in (await client.call("events", category="game"))["events"])


@pytest.mark.parametrize("form", ["profile", "component"])
async def test_senders_have_plain_names_and_only_our_words_are_echoes(tmp_path, form):
    async with open_client(tmp_path, sender_form=form) as rig:
        rig.world.player("Wren").prefix = "[Red] "
        rig.world.add_player("Moss")
        events = rig.owner.events("chat")
        for operation, params in [
            ("chat", {"message": "hello"}),
            ("command", {"command": "say hello"}),
            ("command", {"command": "me waves"}),
        ]:
            await rig.call(operation, **params)
            ours = await anext(events)
            assert (ours["sender"], ours.get("echo"), "Wren" in ours["senderRaw"]) == ("Wren", True, True)
        theirs = await rig.chat("hello", "Moss")
        assert (theirs["sender"], "echo" in theirs) == ("Moss", False)


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("com.mojang.authlib.GameProfile@6d2a209c[id=<null>,name=Wren,properties={}]", "Wren"),
        ("GameProfile[id=1, name=.Moss_2, properties={textures=[Property[name=textures]]}]", ".Moss_2"),
        ("Wren", "Wren"),
        ("", ""),
    ],
)
def test_the_sender_s_name(given, name):
    assert with_plain_sender({"type": "chat", "sender": given})["sender"] == name


async def test_a_wait_really_waits(client):
    before = client.world.tick
    await client.call("wait", ticks=5)
    assert client.world.tick >= before + 5


async def test_entities_round_another_player(client):
    client.world.add_player("Moss", position=(50.5, 70.0, 2.5))
    client.world.summon("cow", (52.5, 70.0, 2.5))
    summary = await client.call("entity_summary", near="moss", radius=5, types="cow")
    assert (summary["origin"]["dimension"], summary["shown"][0]["distance"]) == ("minecraft:overworld", 2)
    assert (await client.call("entity_summary", radius=5))["counts"] == {"minecraft:player": 1}


async def test_work_that_throws_in_the_client_fails_that_request_alone(scripted):
    thrown = {"type": "task_error", "message": "java.lang.NullPointerException", "event": True}
    replies = {
        "SCREEN": [thrown],
        "CAPS": [{"type": "capabilities"}],
        "STATE": [{"type": "state", "tick": 7}],
    }
    async with scripted(replies, greeting={"instance": "client"}) as rig:
        screen, state = (rig.core.link.submit(Request(op, {})) for op in ("screen", "state"))
        with refused("game_error", "inside the game client"):
            await screen.result()
        assert (await state.result())["tick"] == 7


def test_a_client_daemon_runs_beside_a_server_daemon(machine):
    machine.start_game()
    client = machine.start_game("--vantage", "client", "--server-dir", machine.folder / "client")
    beside = ("--api-port", free_port())
    machine.start_daemon()
    machine.start_daemon("--vantage", "client", "--mod-port", client.ports["mod"], *beside)
    machine.json("call", "chat", "message=hello", *beside)
    (heard,) = machine.json("call", "events", "since=0", "category=chat", "wait=10", *beside)["events"]
    assert heard["text"] == "<Wren> hello"
    assert machine.json("call", "status")["instance"] == "server"
