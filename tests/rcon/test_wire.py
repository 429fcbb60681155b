import contextlib
import json
import struct
import threading

import pytest
import rconx
import trio
from hypothesis import given
from hypothesis import strategies as st
from support.processes import SHARED, free_port
from support.rig import open_daemon, refused, until
from toolkit._transports.rcon.address import Address
from toolkit._transports.rcon.connection import open_connection
from toolkit._transports.rcon.packets import Packet, PacketReader

from toolkit._base.tasks import open_background
from toolkit._interfaces.link import LinkError

INTS = st.integers(-(2**31), 2**31 - 1)
OUTPUTS = ["", "short", "x" * 4096, "x" * 8192, "y" * 9000, "漢" * 5000, "z" * 4086, "é" * 2043]


@given(st.lists(st.builds(Packet, INTS, INTS, st.binary(max_size=60))), st.integers(1, 40))
def test_packets_are_read_back_however_they_are_cut(packets, size):
    data, reader = b"".join(packet.encode() for packet in packets), PacketReader()
    assert [
        found for at in range(0, len(data), size) for found in reader.feed(data[at : at + size])
    ] == packets


@given(st.binary(max_size=80))
def test_no_packet_is_made_up(data):
    with contextlib.suppress(LinkError):
        assert sum(len(packet.encode()) for packet in PacketReader().feed(data)) <= len(data)


def test_another_protocol_is_named():
    with pytest.raises(LinkError, match="does not speak RCON"):
        PacketReader().feed(b"HTTP/1.1 400 Bad Request\r\n")


async def test_long_output_is_joined_whole(game):
    async with open_connection(Address("127.0.0.1", game.server.port, "simulated")) as connection:
        for output in OUTPUTS:
            game.world.script("echo", output)
            assert await connection.run("echo") == output
        game.world.script("echo", "§x§5§5§f§f§5§5red§r" + "x" * 4076 + "§6gold")  # a code across the cut
        assert await connection.run("echo") == "red" + "x" * 4076 + "gold"


async def test_against_the_server_of_rconx():
    port, started = free_port(), threading.Event()
    server = rconx.RconServer(
        "127.0.0.1", port, authentication="sésame", command_handler=lambda it, _: OUTPUTS[int(it.content)]
    )
    async with trio.open_nursery() as nursery:
        nursery.start_soon(trio.to_thread.run_sync, lambda: server.serve(on_started=started.set))
        try:
            await until(started.is_set)
            async with open_connection(Address("127.0.0.1", port, "sésame")) as connection:
                assert [await connection.run(str(index)) for index in range(len(OUTPUTS))] == OUTPUTS
            with pytest.raises(LinkError, match="refused the RCON password"):
                async with open_connection(Address("127.0.0.1", port, "wrong")):
                    pass
        finally:
            server.shutdown()


@contextlib.asynccontextmanager
async def open_cuberite(*, empty_first):
    """Every reply has type 2 and an empty twin; a wrong password or an unknown type ends the connection."""
    answers = {b"list": b"Players (0): ", b"help": b"h" * 4109, b"quiet": b""}

    async def talk(stream):
        with contextlib.suppress(trio.BrokenResourceError):
            async for data in stream:
                (number, kind), body = struct.unpack_from("<ii", data, 4), bytes(data[12:-2])
                if kind != 2 and (kind, body) != (3, b"right"):
                    return
                bodies = [answers.get(body, b"Unknown command, type 'help' for all commands."), b""]
                for each in [b""] if kind == 3 else bodies[:: -1 if empty_first else 1]:
                    await stream.send_all(struct.pack("<iii", len(each) + 10, number, 2) + each + b"\0\0")

    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with open_background() as nursery:
        await nursery.start(trio.serve_listeners, talk, [listener])
        yield {"host": "127.0.0.1", "port": listener.socket.getsockname()[1]}


@pytest.mark.parametrize("empty_first", [False, True])
async def test_cuberites_dialect(tmp_path, empty_first):
    async with open_cuberite(empty_first=empty_first) as where:
        async with open_daemon(
            tmp_path, settings={"link": "rcon", "rcon": where | {"password": "right"}}
        ) as rig:
            batch = await rig.call("commands", commands=["help", "quiet", "list"])
            assert [each["output"] for each in batch["results"]] == [["h" * 4109], [], ["Players (0): "]]
            assert rig.core.link.capabilities == {"command", "state", "wait", "mark"}
            state = await rig.call("state")
            assert {"tick", "players", "playerList"} <= set(state["unavailable"]) - state.keys()
        with pytest.raises(LinkError, match=r"hung up .* check the settings"):
            async with open_connection(Address(**where, password="wrong")):
                pass


async def test_the_longest_command_runs_and_a_longer_one_is_refused(game):
    async with game.daemon() as rig:
        command = 'tellraw @a "' + "é" * 716 + 'x"'
        assert len(command.encode()) == 1446
        await rig.call("command", command=command)
        with refused("too_large", "1,446"):
            await rig.call("command", command=command.replace("x", "xx"))
    assert game.world.player("Wren").messages == ["é" * 716 + "x"]


async def test_a_late_answer_in_the_shared_buffer_reaches_nobody(game):
    async with game.daemon() as rig:
        await rig.call("state")
        game.server.stall()
        with refused("result_unknown"):
            await rig.owner.request("command", {"command": "give Wren apple"}, timeout=0.1)
        await until(lambda: game.server.requests[-1] != "give Wren apple")  # on a new connection
        with refused("timeout"):
            await rig.owner.request("command", {"command": "give Wren stone"}, timeout=0.1)
        assert (await rig.call("status"))["stalledSeconds"] >= 0.2
        game.server.resume()
        assert (await rig.call("command", command="seed"))["output"] == ["Seed: [20260101]"]
        assert (await rig.call("status"))["stalledSeconds"] == 0
    assert game.world.player("Wren").inventory == {0: {"id": "minecraft:apple", "count": 1}}


async def test_a_change_in_flight_as_the_link_drops_is_unknown(game):
    async def drop():
        await until(lambda: "give Wren apple" in game.server.requests)
        game.server.drop_connections()

    async with game.daemon() as rig:
        await rig.call("state")
        game.server.stall()
        game.nursery.start_soon(drop)
        with refused("result_unknown"):
            await rig.call("command", command="give Wren apple")
        game.server.resume()
        assert (await rig.call("command", command="seed"))["output"] == ["Seed: [20260101]"]
    assert game.world.commands.count("give Wren apple") == 1


async def test_a_frozen_server_shows_though_nobody_calls(game, monkeypatch):
    monkeypatch.setattr("toolkit._core.game.connection.PROBE_EVERY", 0.01)
    monkeypatch.setattr("toolkit._transports.rcon.console.SILENCE_SECONDS", 0.3)
    async with game.daemon() as rig:
        game.server.stall()
        await rig.link_is(connected=False)
        assert "frozen" in (await rig.call("status"))["lastError"]
        game.server.resume()
        await rig.link_is(connected=True)


@pytest.mark.skipif(not SHARED.exists(), reason="the public samples are not beside this checkout")
async def test_recorded_replies_pass_through(game):
    lines = (SHARED / "samples" / "game-recordings.jsonl").read_text(encoding="utf-8").split("\n")
    records = [record for line in lines if line and (record := json.loads(line))["via"] == "rcon"]
    failed = []
    async with game.daemon() as rig:
        await rig.call("state")
        for record in records:
            game.world.script(record["request"], record["reply"])
            result = await rig.call("command", command=record["request"])
            assert "".join(result["output"]) == record["reply"]
            failed += result["output"] if result.get("failed") else []
    assert failed == [
        "No entity was found",
        "Can only manipulate existing players",
        "Could not set the block",
    ]
