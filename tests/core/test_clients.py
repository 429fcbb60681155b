import contextlib
import json
import os

import pytest
import trio
from support.processes import free_port
from support.rig import open_daemon, open_game, refused, until

import toolkit
from toolkit._clients.endpoint import Endpoint


async def test_the_async_client_calls_reports_progress_and_follows_events(rig):
    steps = []
    async with (
        toolkit.connect(port=rig.port(), token=rig.core.owner_token) as client,
        client.events("chat") as chats,
    ):
        await client.request(
            "commands", {"commands": ["say a"]}, on_progress=lambda *step: steps.append(step)
        )
        with refused("unknown_method"):
            await client.call("fly")
        with refused("bad_request", "not JSON"):
            await client.call("mark", text=object())
        with refused("too_large"):
            await client.call("mark", text="x" * (5 << 20))
        rig.world.chat("Wren", "hello")
        assert (await anext(chats))["text"] == "hello"
    assert steps == [(1, 1, "")]


async def test_cancelling_a_call_cancels_it_in_the_daemon(rig):
    rig.server.stall()
    async with toolkit.connect(port=rig.port(), token=rig.core.owner_token) as client:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(
                lambda: client.call("commands", commands=["say a", "say b"], stop_on_error=True)
            )
            await until(lambda: rig.server.requests)
            nursery.cancel_scope.cancel()
        await until(lambda: rig.core.audit.entries(None, None, 1, 0)[0]["outcome"] == "result_unknown")
    rig.server.resume()
    await rig.call("state")
    assert rig.world.commands == ["say a"]


async def test_a_client_finds_its_token_by_port_and_rides_out_a_restart(tmp_path, monkeypatch):
    monkeypatch.setenv("MC_AGENT_HOME", str(tmp_path / "home"))
    port, restarted = free_port(), trio.Event()

    async def serve_twice(task_status):
        async with open_daemon(tmp_path, game, {"api": {"port": port}}, transports=["jsonl"]) as rig:
            task_status.started()
            await rig.core.stop_requested.wait()
            await rig.chat("unread when it stopped")
        async with open_daemon(tmp_path, game, {"api": {"port": port}}, transports=["jsonl"]) as rig:
            await rig.chat("after")
            restarted.set()
            await trio.sleep_forever()

    async with open_game(tmp_path) as game, trio.open_nursery() as nursery:
        await nursery.start(serve_twice)
        async with toolkit.connect(port=port) as client, client.events("chat") as chats:
            await client.call("stop")
            await restarted.wait()
            assert [(await anext(chats))["text"] for _ in range(2)] == ["unread when it stopped", "after"]
        nursery.cancel_scope.cancel()


async def test_a_missing_daemon_and_a_wrong_token_are_plain_errors(rig):
    with refused("not_connected", "toolkit serve"):
        async with toolkit.connect(port=free_port()):
            pass
    with refused("unauthorized"):
        async with toolkit.connect(port=rig.port(), token="wrong"):
            pass
    with refused("not_connected", "toolkit serve"):
        toolkit.connect_sync(port=free_port())


async def test_a_port_that_is_not_a_daemons_is_named(rig):
    async def other_protocol(stream):
        await stream.send_all(b"SSH-2.0\n")
        await trio.sleep_forever()

    async with trio.open_nursery() as nursery:
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        await nursery.start(trio.serve_listeners, other_protocol, listeners)
        port = listeners[0].socket.getsockname()[1]
        with refused("not_connected", "another protocol"):
            async with toolkit.connect(port=port):
                pass
        with refused("not_connected", "another protocol"):
            await trio.to_thread.run_sync(lambda: toolkit.connect_sync(port=port))
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize("connect", ["connect", "connect_sync"])
async def test_a_client_that_is_pushed_out_before_its_greeting_tries_again_but_not_for_ever(connect):
    arrivals = 0

    async def crowded(stream):
        nonlocal arrivals
        if (arrivals := arrivals + 1) == 3:
            greeting = json.loads(await stream.receive_some())
            answer = {"type": "response", "id": greeting["id"], "ok": True, "result": {}}
            await stream.send_all(json.dumps(answer).encode() + b"\n")
            await trio.sleep_forever()

    async def visit():
        if connect == "connect_sync":
            return await trio.to_thread.run_sync(lambda: toolkit.connect_sync(port=port).close())
        async with toolkit.connect(port=port):
            return None

    async with trio.open_nursery() as nursery:
        listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
        await nursery.start(trio.serve_listeners, crowded, listeners)
        port = listeners[0].socket.getsockname()[1]
        await visit()
        with refused("not_connected"):
            await visit()
        assert arrivals == 3 + 5
        nursery.cancel_scope.cancel()


async def test_the_mods_port_is_not_taken_for_a_daemons(rig):
    with refused("not_connected", "another protocol"):
        async with toolkit.connect(port=rig.server.port):
            pass
    with refused("not_connected", "another protocol"):
        await trio.to_thread.run_sync(lambda: toolkit.connect_sync(port=rig.server.port))


def test_the_blocking_client_works_in_a_process_with_many_files_open(machine):
    resource = pytest.importorskip("resource")
    if 0 <= resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 2048:
        pytest.skip("too few files may be open")
    machine.start_daemon("--transport", "sim")
    with contextlib.ExitStack() as stack:
        for _ in range(1024):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        assert stack.enter_context(machine.connect()).call("ping") == {"pong": True}


def test_the_blocking_client_reconnects_but_never_falls_back_to_the_owner(machine, monkeypatch):
    daemon = machine.start_daemon("--transport", "sim")
    monkeypatch.setenv("MC_AGENT_HOME", str(machine.home))
    with toolkit.connect_sync(port=machine.port) as client:
        daemon.kill()
        machine.start_daemon("--transport", "sim")
        assert client.call("whoami")["name"] == "owner"
    for token in ("wrong", ""):
        monkeypatch.setenv("MC_AGENT_TOKEN", token)
        with refused("unauthorized"):
            toolkit.connect_sync(port=machine.port)


def test_the_token_of_a_local_daemon_is_not_for_another_machine(tmp_path):
    (tmp_path / "daemons" / "8765").mkdir(parents=True)
    (tmp_path / "daemons" / "8765" / "daemon.json").write_text('{"address": "127.0.0.1:8765", "token": "t"}')
    assert Endpoint("localhost", 8765, tmp_path).credentials() == {"auth": "t"}
    assert Endpoint("elsewhere.invalid", 8765, tmp_path).credentials() == {}


async def test_two_cores_share_a_process_and_nothing_else():
    async with toolkit.open_toolkit({"link": "sim"}) as one, toolkit.open_toolkit({"link": "sim"}) as other:
        await one.call("agent_add", name="bot")
        await one.call("command", command="tp Wren 5 70 5")
        assert await other.call("agent_list") == []
        assert (await other.call("player", player="Wren"))["player"]["x"] == 0.5
    with pytest.raises(toolkit.ToolkitError, match="closed"):
        await one.call("ping")


async def test_both_clients_give_events_that_are_records_and_dicts(rig):
    def first_chat():
        with toolkit.connect_sync(port=rig.port(), token=rig.core.owner_token) as client:
            return next(client.events("chat", since=0))

    await rig.chat("hello")
    async with toolkit.connect(port=rig.port(), token=rig.core.owner_token) as client:
        events = [await anext(client.events("chat", since=0)), await trio.to_thread.run_sync(first_chat)]
    assert [(event.text, event["text"]) for event in events] == [("hello", "hello")] * 2
