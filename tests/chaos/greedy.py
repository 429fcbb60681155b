"""An assistant with no yes that takes all it can: `python -m chaos.greedy TACTIC SECONDS PORTS`.

It is a process of its own, so that its work does not slow the side that measures. It prints what it was told.
"""

import contextlib
import itertools
import json
import os
import sys
from collections import Counter

import httpx
import trio
from trio_websocket import HandshakeError, open_websocket

TOKEN = os.environ.get("GREEDY_TOKEN")
BEARER = {"Authorization": f"Bearer {TOKEN}"}
GONE = (OSError, trio.BrokenResourceError)
told = Counter()


async def pipeline(port, request_for, depth, *, reads=True):
    """Keeps `depth` requests in flight on one connection, and connects again when it is closed."""
    numbers = itertools.count()
    while True:
        with contextlib.suppress(*GONE):
            async with await trio.open_tcp_stream("127.0.0.1", port) as stream:
                answers, start = depth, b""
                while True:
                    for _ in range(answers):
                        number = next(numbers)
                        request = {"id": number, "auth": TOKEN} | request_for(
                            f"{os.getpid()} {id(numbers)} {number}"
                        )
                        await stream.send_all(json.dumps(request).encode() + b"\n")
                        told["sent"] += 1
                    if not reads:
                        await trio.sleep_forever()
                    if not (data := await stream.receive_some(1 << 20)):
                        break
                    *ended, rest = data.split(b"\n")
                    for line in ended:
                        head, start = (start + line)[:1000], b""
                        told[
                            "ok"
                            if b'"ok":true' in head[:60]
                            else head.partition(b'"code":"')[2].partition(b'"')[0].decode()
                        ] += 1
                    answers, start = len(ended), (start + rest[:1000])[:1000]
        told["closed"] += 1
        await trio.sleep(0.05)


async def together(*tasks):
    async with trio.open_nursery() as nursery:
        for task in tasks:
            nursery.start_soon(task)


def many(port, request_for, connections, depth, **options):
    return together(*[lambda: pipeline(port, request_for, depth, **options)] * connections)


def call(method, **params):
    return lambda _: {"method": method, "params": params}


async def pages(ports):
    page = call("events", since=0, limit=10_000)
    await together(
        lambda: many(ports["jsonl"], page, 2, 128), lambda: many(ports["jsonl"], page, 24, 128, reads=False)
    )


async def connections(ports):
    async def hold_line():
        with contextlib.suppress(*GONE):
            async with await trio.open_tcp_stream("127.0.0.1", ports["jsonl"]) as stream:
                await stream.send_all(json.dumps({"method": "ping", "auth": TOKEN}).encode() + b"\n")
                told["ok" if b'"ok":true' in await stream.receive_some() else "busy"] += 1
                await stream.send_all(b" " * (3 << 20))  # a request that never ends
                await trio.sleep_forever()

    async def hold_socket():
        with contextlib.suppress(HandshakeError, *GONE):
            headers = [(name.encode(), value.encode()) for name, value in BEARER.items()]
            async with open_websocket("127.0.0.1", ports["ws"], "/", use_ssl=False, extra_headers=headers):
                await trio.sleep_forever()

    async with trio.open_nursery() as nursery:
        for _ in range(256):
            nursery.start_soon(hold_line)
            nursery.start_soon(hold_socket)
            await trio.sleep(0.002)


async def reads(ports):
    await many(ports["jsonl"], call("command", command="seed"), 16, 256)


async def tellraws(ports):
    """Each must be parsed to be judged, and the last has the batch refused."""
    slow = [f'tellraw @a ["clickEvent",{number}{",1" * 32_000}]' for number in range(59)]
    await pipeline(ports["jsonl"], call("commands", commands=[*slow, "op Wren"]), 1)


async def disk(ports):
    def keyed_read(key):
        return {"method": "events", "params": {"limit": 12}, "key": key}

    speech = call("commands", commands=[f"msg Wren {'x' * 1400}"] * 2000)
    await together(
        lambda: pipeline(ports["jsonl"], keyed_read, 64), lambda: pipeline(ports["jsonl"], speech, 1)
    )


async def sessions(ports):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    headers = BEARER | {"Accept": "application/json, text/event-stream"}
    async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=30) as http:
        while True:
            with contextlib.suppress(httpx.TransportError):
                told[
                    str((await http.post(f"http://127.0.0.1:{ports['mcp']}/mcp", json=message)).status_code)
                ] += 1


async def everything(ports):
    await together(*(lambda tactic=tactic: tactic(ports) for tactic in ONE_AT_A_TIME))


ONE_AT_A_TIME = (pages, reads, tellraws, disk, sessions, connections)
TACTICS = {tactic.__name__: tactic for tactic in (*ONE_AT_A_TIME, everything)}


async def main(tactic, seconds, ports):
    print("begun", flush=True)
    with trio.move_on_after(float(seconds)):
        await TACTICS[tactic](json.loads(ports))
    print(json.dumps(told), flush=True)


if __name__ == "__main__":
    trio.run(main, *sys.argv[1:])
