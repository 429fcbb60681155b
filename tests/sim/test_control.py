import hashlib
from functools import partial

import pytest
import trio.testing

from toolkit.sim import ControlServer, ModServer


@pytest.fixture
def mod(world, tmp_path):
    return ModServer(world, server_dir=tmp_path, tick_seconds=None)


@pytest.fixture
def server(mod):
    return ControlServer(mod, event_buffer=3, max_pending=2)


@pytest.fixture
def files(tmp_path):
    return tmp_path / "mc-agent-server" / "control"


@pytest.fixture
async def connect(dial, server, files):
    return partial(dial.control, server, files / "server.crt")


async def closed(wire):
    with pytest.raises(EOFError):
        await wire.reply()


async def state(wire, key):
    return (await wire.ask("request_status", "status", requestId=key))["result"]["state"]


async def test_its_files_identify_it_for_good(connect, server, mod, files):
    wire = await connect()
    seen = "sha256:" + hashlib.sha256(wire.stream.getpeercert(binary_form=True)).hexdigest()
    assert (files / "fingerprint.txt").read_text() == seen + "\n"
    assert (files / "bootstrap-token.txt").read_text() == server.token + "\n"
    again = ControlServer(mod)
    assert (again.fingerprint, again.token) == (seen, server.token)


async def test_it_shares_events_and_contexts_with_the_line_protocol(connect, dial, mod, world):
    wire, line = await connect(), await dial.line(mod)
    world.chat("Wren", "hi")
    chat = await line.event()
    assert (await wire.event())["event"] == chat
    assert (await wire.ask("context", id=chat["context_id"]))["result"]["status"] == "ok"


async def test_a_write_runs_once_across_connections(connect, server, world):
    server.lose_reply()
    wire = await connect()
    await wire.post("command", "k", command="say a\nb", extra=1)
    await closed(wire)
    wire = await connect()
    assert await state(wire, "k") == "completed"
    assert (await wire.ask("command", "k", extra=1, command="say a\nb"))["result"]["duplicate"] is True
    assert (await wire.ask("command", "k", extra=1.0, command="say a\nb"))["error"]["code"] == "conflict"
    assert world.commands == ["say a b"]
    server.restart()
    assert await state(await connect(), "k") == "unknown"


async def test_a_disconnect_cancels_what_has_not_started(connect, server, world):
    wire = await connect()
    server.stall()
    for key in "ab":
        await wire.post("command", key, command="seed")
    assert (await wire.ask("command", "a", command="seed"))["error"]["code"] == "request_in_flight"
    assert (await wire.ask("state"))["error"]["code"] == "too_many_pending"
    server.drop_connections()
    wire = await connect()
    server.resume()
    await wire.ask("state")
    assert (await state(wire, "a"), world.commands) == ("unknown", [])


@pytest.mark.parametrize("started", [False, True])
async def test_a_timeout_says_whether_the_write_had_started(connect, server, world, mock_clock, started):
    wire = await connect()
    (server.stall_in_write if started else server.stall)()
    await wire.post("command", "k", command="seed")
    assert await state(wire, "k") == "pending"
    await trio.testing.wait_all_tasks_blocked()
    mock_clock.jump(30)
    error = (await wire.reply())["error"]
    assert (error["code"], error["resultUnknown"], error["retryable"]) == ("timeout", started, not started)
    server.resume()
    assert (await wire.ask("state", "next"))["id"] == "next"
    assert len(world.commands) == started


async def test_replay(connect, server, world):
    wire = await connect()
    for text in "abcde":
        world.chat("Wren", text)
        await wire.event()

    async def replayed(**hello):
        wire = await connect(**hello)
        await wire.ask("ping")
        replay = wire.welcome["replay"]
        return "".join(event["event"]["text"] for event in wire.events), replay["lost"], replay["crossRun"]

    assert await replayed(lastSeq=2, runId=server.run_id) == ("cde", False, False)
    assert await replayed(lastSeq=1, runId=server.run_id) == ("cde", True, False)
    assert await replayed() == ("cde", True, False)
    old = server.run_id
    server.restart()
    world.chat("Wren", "f")
    assert await replayed(lastSeq=5, runId=old) == ("f", True, True)
    assert await replayed(lastSeq=5) == ("", False, False)


async def test_rights(connect, server):
    wire = await connect()
    assert (await wire.ask("command", command="save-all"))["result"]["output"][0].startswith("Unknown")
    token = server.add_token("read")
    wire = await connect(token=token)
    assert (await wire.ask("mark"))["error"]["code"] == "forbidden"
    assert (await wire.ask("chat"))["error"]["code"] == "capability_not_supported"
    server.revoke(token)
    await closed(wire)


async def test_ten_bad_tokens_block_a_good_one_for_a_minute(connect, mock_clock):
    assert {(await connect(token="no")).welcome["code"] for _ in range(10)} == {"unauthorized"}
    assert (await connect()).welcome["code"] == "rate_limited"
    mock_clock.jump(60)
    assert (await connect()).welcome["type"] == "welcome"


async def test_only_inbound_data_keeps_it_open(connect, world, mock_clock):
    wire = await connect()
    for _ in range(2):
        mock_clock.jump(200)
        await wire.send(type="ping", id=1)
        assert (await wire.reply())["id"] == "1"
    await trio.testing.wait_all_tasks_blocked()
    mock_clock.jump(200)
    world.chat("Wren", "outbound")
    await wire.event()
    mock_clock.jump(100)
    await closed(wire)


async def test_bad_frames(connect, world):
    assert (await connect(protocol=2)).welcome["code"] == "protocol_version"
    wire = await connect()
    assert "id" not in await wire.ask("state", "")
    await wire.stream.send_all(b"\x7f\0\0\0")
    assert (await wire.reply())["code"] == "frame_too_large"
    await closed(wire)


async def test_one_huge_reply_drops_the_connection(connect):
    wire = await connect()
    await wire.post("player", name="x" * 2_200_000)
    await closed(wire)


async def test_mod_0_8_passes_a_failure_off_as_a_result(connect, world):
    world.remove_player("Wren")
    reply = await (await connect()).ask("entities", radius=5)
    assert (reply["ok"], reply["result"]["type"]) == (True, "error")


async def test_wait_counts_ticks(connect, world):
    wire = await connect()
    await wire.post("wait", "w", ticks=2)
    assert (await wire.ask("state"))["id"] == "r"
    world.advance(2)
    assert (await wire.reply())["result"]["type"] == "wait_ack"
