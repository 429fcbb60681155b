"""The guards of the JSON-lines listener. Those of `mcp`, `console` and `ws` are tested beside each."""

import json

import hypothesis.strategies as st
import pytest
import trio
from hypothesis import given
from support.rig import RawClient, is_polled, open_daemon, open_rig, plugin, refused, until

from toolkit import Call, Effect, operation
from toolkit._base.lines import LineFramer
from toolkit._core.lifecycle import start_transport
from toolkit.serving import _listener as listener
from toolkit.serving import _session as session

OP = {"id": 1, "method": "command", "params": {"command": "op Mallory"}}


async def admitted(rig):
    client = await RawClient.connect(rig.port())
    assert (await client.ask({"id": 0, "method": "ping", "auth": rig.core.owner_token}))["ok"]
    return client


async def is_served(client):
    return (await client.ask({"id": "alive", "method": "ping"}))["result"] == {"pong": True}


@pytest.mark.parametrize(
    "auth", [{}, {"auth": ""}, {"auth": None}, {"auth": "wrong"}, {"auth": 7}, {"as": "owner"}]
)
async def test_loopback_is_not_trust(rig, auth):
    client = await RawClient.connect(rig.port())
    for request in (OP, {"id": 1, "method": "subscribe"}, {"id": 1, "method": "ping"}):
        response = await client.ask(request | auth)
        assert (response["id"], response["ok"], response["code"]) == (1, False, "unauthorized")
    assert rig.world.commands == []


async def test_idle_strangers_cannot_keep_a_real_client_out(rig):
    inside = await admitted(rig)
    strangers = [await RawClient.connect(rig.port()) for _ in range(50)]
    assert await is_served(await admitted(rig))
    for evicted in strangers[:35]:
        assert await evicted.receive() is None
    assert (await strangers[-1].ask(OP))["code"] == "unauthorized"
    assert await is_served(inside)


async def test_a_stranger_waits_ten_seconds_at_most(tmp_path, mock_clock):
    async with open_daemon(tmp_path, transports=["jsonl"], wait=False) as rig:
        inside, stranger = await admitted(rig), await RawClient.connect(rig.port())
        await stranger.ask(OP)
        mock_clock.jump(9.9)
        assert (await stranger.ask(OP))["code"] == "unauthorized"
        mock_clock.jump(0.2)
        assert await stranger.receive() is None
        assert await is_served(inside)


@pytest.mark.parametrize("path", ["/", "/" + "x" * (5 << 20)], ids=["short", "past the line limit"])
async def test_a_web_page_cannot_drive_the_json_lines_port(tmp_path, path):
    async with open_rig(tmp_path, {"api": {"no_auth": True}}, transports=["jsonl"]) as rig:
        page = await RawClient.connect(rig.port())
        await page.send(f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n{json.dumps(OP)}\n".encode())
        while response := await page.receive():
            assert response["code"] == "too_large"
        await rig.call("state")
        assert rig.world.commands == []


async def test_no_auth_runs_game_operations_and_manages_nothing(tmp_path, caplog):
    async with open_rig(tmp_path, {"api": {"no_auth": True}}, transports=["jsonl"]) as rig:
        script = await RawClient.connect(rig.port())
        assert (await script.ask(OP))["ok"]
        for method in ("agent_add", "stop", "audit"):
            assert (await script.ask({"id": 1, "method": method}))["code"] == "forbidden"
        assert (await script.ask(OP | {"auth": "wrong"}))["code"] == "unauthorized"
        assert (await script.ask(OP | {"as": "owner"}))["code"] == "forbidden"
    assert "--no-auth: any program" in caplog.text


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"api": {"host": "0.0.0.0"}}, "expose_unencrypted_beyond_loopback"),
        (
            {
                "api": {"host": "0.0.0.0", "no_auth": True},
                "network": {"expose_unencrypted_beyond_loopback": True},
            },
            "loopback only",
        ),
    ],
)
async def test_binding_beyond_loopback_needs_a_setting_that_names_the_risk(tmp_path, settings, message):
    with refused("bad_request", message):
        async with open_rig(tmp_path, settings, transports=["jsonl"]):
            pass


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"nonsense", "bad_request"),
        (b"[1]", "bad_request"),
        (b'{"id": 1}', "bad_request"),
        (b'{"method": "state", "params": [1]}', "bad_request"),
        (b'{"method": "state", "id": [[]]}', "bad_request"),
        (b'{"method": "state", "key": 5}', "bad_request"),
        (b'{"method": "state", "timeout": "soon"}', "bad_request"),
        (b'{"method": "state", "as": 5}', "bad_request"),
        (b'{"method": "subscribe", "params": {"events": [5]}}', "bad_request"),
        (b'{"method": "wait", "params": {"ticks": 1e999}}', "bad_request"),
        (b'{"method": "events", "params": {"since": 99999999999999999999999}}', "bad_request"),
        (b'{"method": "mark", "params": {"text": "\\ud800"}}', "bad_request"),
        (b'{"method": "\xff"}', "bad_request"),
        (b"[" * 200_000, "too_large"),
        (b'{"method": "mark", "params": {"text": ' + b"[" * 100 + b"]" * 100 + b"}}", "too_large"),
        (b"x" * (5 << 20), "too_large"),
    ],
    ids=lambda value: repr(value[:50]),
)
async def test_a_malformed_line_is_refused_and_the_connection_lives(rig, line, code):
    client = await admitted(rig)
    response = await client.ask(line + b"\n")
    assert (response["ok"], response["code"], type(response["error"])) == (False, code, str)
    assert await is_served(client)


async def test_a_first_request_over_64_kib_is_served(rig):
    client = await RawClient.connect(rig.port())
    command = "say " + "x" * (1 << 20)
    response = await client.ask(OP | {"params": {"command": command}, "auth": rig.core.owner_token})
    assert response["result"]["detail"] == command


async def test_calls_in_flight_and_connections_are_limited(rig, monkeypatch):
    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 1)
    client = await admitted(rig)
    poll = {"id": "poll", "method": "events", "params": {"category": "chat", "wait": 60}}
    for _ in range(session.MAX_IN_FLIGHT):
        await client.send(poll)
    assert (await client.ask({"id": "over", "method": "ping"}))["code"] == "busy"
    another = await RawClient.connect(rig.port())
    assert (await another.ask({"method": "ping", "auth": rig.core.owner_token}))["code"] == "busy"


async def test_requests_on_one_connection_run_together_and_reach_the_game_in_order(rig):
    client = await admitted(rig)
    commands = [f"say {n}" for n in range(200)]
    requests = [{"id": "slow", "method": "events", "params": {"category": "chat", "wait": 60}}]
    requests += [{"id": text, "method": "command", "params": {"command": text}} for text in commands]
    await client.send("".join(json.dumps(request) + "\r\n" for request in requests).encode())
    responses = [await client.receive() for _ in commands]
    assert all(response["id"] == response["result"]["detail"] for response in responses)
    assert rig.world.commands == commands


async def test_a_client_that_usually_waits_its_turn_can_still_overtake_and_cancel(rig):
    client = await admitted(rig)
    for _ in range(3):
        for _ in range(30):
            assert await is_served(client)
        await client.send({"id": "poll", "method": "events", "params": {"category": "chat", "wait": 60}})
        await until(lambda: is_polled(rig))
        assert await is_served(client)
        await client.ask({"id": 2, "method": "cancel", "params": {"id": "poll"}})
        assert (await client.receive())["code"] == "timeout"


@operation(effect=Effect.READ, timeout=0.01)
async def hangs(call: Call, in_a_nursery: bool) -> None:
    if not in_a_nursery:
        await trio.sleep_forever()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(trio.sleep_forever)
        await trio.sleep_forever()


@pytest.mark.parametrize("in_a_nursery", [False, True])
async def test_a_call_in_the_readers_own_task_still_has_its_deadline(tmp_path, in_a_nursery):
    async with open_rig(tmp_path, transports=["jsonl"], plugins={"p": plugin(hangs)}) as rig:
        client = await admitted(rig)
        for _ in range(2):
            for _ in range(30):
                assert await is_served(client)
            response = await client.ask({"method": "p__hangs", "params": {"in_a_nursery": in_a_nursery}})
            assert (response["code"], "within 0.01 s" in response["error"]) == ("timeout", True)


async def test_a_script_that_sends_and_then_only_reads_gets_its_answer(rig):
    client = await RawClient.connect(rig.port())
    await client.send(
        b"\xef\xbb\xbf" + json.dumps({"method": "state", "auth": rig.core.owner_token}).encode()
    )
    await client.stream.send_eof()
    assert (await client.receive())["result"]["players"] == 1
    assert await client.receive() is None
    await until(lambda: rig.core.transports.status()["jsonl"]["clients"] == 0)


@given(
    st.lists(st.binary(max_size=30).map(lambda line: line.replace(b"\n", b"\x85"))),
    st.lists(st.integers(1, 40)),
)
def test_lines_are_the_same_however_the_bytes_are_cut(lines, sizes):
    framer, data, framed = LineFramer(limit=20), b"".join(line + b"\n" for line in lines), []
    for size in [*sizes, len(data)]:
        framed += framer.feed(data[:size])
        data = data[size:]
        assert len(framer.unfinished()) <= 20
    assert framed == [line.removesuffix(b"\r") if len(line) <= 20 else None for line in lines]


async def test_a_crashed_transport_restarts_while_its_siblings_go_on(rig):
    crash = trio.Event()

    async def flaky(host, task_status):
        task_status.started()
        if not crash.is_set():
            await crash.wait()
            raise RuntimeError("fell over")
        await trio.sleep_forever()

    await start_transport(rig.core, "flaky", flaky)
    crash.set()
    await until(lambda: rig.core.transports.status()["flaky"]["restarts"])
    assert await is_served(await admitted(rig))
    await until(lambda: rig.core.transports.status()["flaky"]["state"] == "running")
    assert (await rig.call("status"))["transports"]["flaky"]["lastError"] == "RuntimeError: fell over"
