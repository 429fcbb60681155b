"""One `toolkit.connect` among several tasks, under Trio and under asyncio."""

import contextlib
import functools
import json

import anyio
import psutil
import pytest
from anyio.abc import SocketAttribute
from anyio.streams.buffered import BufferedByteReceiveStream
from support.rig import refused

import toolkit
from toolkit._clients import remote


def on_both_loops(test):
    @pytest.mark.parametrize("loop", ["trio", "asyncio"])
    def run(loop, monkeypatch):
        async def main():
            async with await open_listener() as listener, anyio.create_task_group() as tasks:
                peer = Peer(listener.extra(SocketAttribute.local_port), monkeypatch)
                tasks.start_soon(listener.serve, peer.converse)
                with anyio.fail_after(20):
                    await test(peer)
                assert not peer.open_clients()
                tasks.cancel_scope.cancel()

        anyio.run(main, backend=loop)

    return run


open_listener = functools.partial(anyio.create_tcp_listener, local_host="127.0.0.1")


class Peer:
    """It echoes a call's parameters. It never answers `hang`, and after `freeze` it reads nothing more."""

    def __init__(self, port, monkeypatch):
        self.port, self.monkeypatch, self.heard = port, monkeypatch, []

    def connect(self):
        return toolkit.connect("127.0.0.1", self.port, token="t")

    def open_clients(self):
        return [each for each in psutil.Process().net_connections() if each.raddr[1:] == (self.port,)]

    async def hears(self, method, times=1):
        while self.heard.count(method) < times:  # noqa: ASYNC110
            await anyio.sleep(0.005)

    async def converse(self, stream):
        lines = BufferedByteReceiveStream(stream)
        async with stream:
            with contextlib.suppress(anyio.IncompleteRead, anyio.BrokenResourceError):
                while True:
                    request = json.loads(await lines.receive_until(b"\n", 1 << 23))
                    self.heard.append(method := request["method"])
                    if method != "hang":
                        answer = {"type": "response", "id": request["id"], "ok": True}
                        await stream.send(
                            json.dumps(answer | {"result": request.get("params")}).encode() + b"\n"
                        )
                    if method == "freeze":
                        await anyio.sleep_forever()
                    if method == "leave":
                        return


async def in_a_task(function, *args):
    results = []

    async def run():
        results.append(await function(*args))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run)
    return results[0]


async def lost(client):
    with refused("result_unknown"):
        await client.call("hang")


@on_both_loops
async def test_one_task_opens_it_and_another_closes_it(peer):
    stack = contextlib.AsyncExitStack()
    client = await in_a_task(stack.enter_async_context, peer.connect())
    assert await client.call("echo", n=1) == {"n": 1}
    await in_a_task(stack.aclose)
    with refused("unsupported", "closed"):
        await client.call("echo")


@on_both_loops
async def test_closing_it_ends_the_calls_of_other_tasks(peer):
    async with anyio.create_task_group() as tasks, peer.connect() as client:
        for _ in range(3):
            tasks.start_soon(lost, client)
        await peer.hears("hang", 3)


@on_both_loops
async def test_a_caller_who_read_for_the_others_can_be_cancelled(peer):
    peer.monkeypatch.setattr(remote, "QUIET_SECONDS", 0.1)
    async with anyio.create_task_group() as others, peer.connect() as client:
        async with anyio.create_task_group() as first:
            first.start_soon(client.call, "hang")
            await peer.hears("hang")
            others.start_soon(lost, client)
            await peer.hears("hang", 2)
            first.cancel_scope.cancel()
        await peer.hears("cancel")
        await peer.hears("ping", peer.heard.count("ping") + 2)  # which only a reader sends


@on_both_loops
async def test_large_requests_and_answers_pass_each_other(peer):
    async def echo(text):
        assert await client.call("echo", text=text) == {"text": text}

    async with anyio.create_task_group() as others, peer.connect() as client:
        others.start_soon(lost, client)
        await peer.hears("hang")
        async with anyio.create_task_group() as tasks:
            for letter in "abcdefgh":
                tasks.start_soon(echo, letter * (3 << 20))


@on_both_loops
async def test_a_daemon_that_left_between_calls_costs_no_call(peer):
    async with peer.connect() as client:
        await client.call("leave")
        await anyio.sleep(0.1)
        assert await client.call("echo", n=1) == {"n": 1}


@on_both_loops
async def test_a_frozen_daemon_is_given_up(peer):
    peer.monkeypatch.setattr(remote, "QUIET_SECONDS", 0.05)
    async with peer.connect() as client:
        await client.call("freeze")
        await lost(client)


@on_both_loops
async def test_half_a_request_does_not_wait_for_the_next_call(peer):
    async with peer.connect() as client:
        await client.call("freeze")
        with anyio.move_on_after(0.5):
            async with anyio.create_task_group() as tasks:
                for _ in range(8):
                    tasks.start_soon(functools.partial(client.call, "echo", text="x" * (3 << 20)))
        assert await client.call("echo", n=1) == {"n": 1}
