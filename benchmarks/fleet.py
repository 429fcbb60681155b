"""Calls and events through a real `valkey-server`, which must be on PATH."""

import contextlib
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator

import psutil
import trio
from stage import Daemon, Result, Stage, dial
from toolkit._transports.fleet import open_fleet

import toolkit

BURST = 10_000  # events, shared between the daemons


def start_broker(stage: Stage) -> subprocess.Popen:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["valkey-server", "--bind", "127.0.0.1", "--port", str(port), "--appendonly", "yes"]
    broker = stage.spawn(command, cwd=stage.folder(), stdout=subprocess.PIPE)
    next(line for line in broker.stdout if b"Ready to accept" in line)
    fleet = {"MC_AGENT_FLEET_URL": f"redis://127.0.0.1:{port}", "MC_AGENT_FLEET_KEY": "benchmark-key-" * 3}
    stage.env |= fleet
    os.environ |= fleet
    return broker


def member(stage: Stage, name: str, game_port: int) -> Daemon:
    return stage.daemon(game_port, "--transport", "fleet", "--config", stage.file(f'name = "{name}"'))


def fleet_call(stage: Stage) -> Iterator[Result]:
    start_broker(stage)
    daemon = member(stage, "lobby", stage.game(0))

    async def timed(client: toolkit.Client) -> float:
        began = time.perf_counter()
        await client.call("state")
        return (time.perf_counter() - began) * 1e3

    async def measure() -> list[tuple[float, float]]:
        async with (
            open_fleet() as fleet,
            toolkit.connect("127.0.0.1", daemon.port, token=daemon.token) as near,
        ):
            far = fleet.client("lobby", daemon.token)
            return [(await timed(far), await timed(near)) for _ in range(2000)]

    far, near = map(statistics.median, zip(*trio.run(measure), strict=True))
    yield Result("A call through the broker, ms more", far - near, "<= 5", f"{far:.2f} and {near:.2f} ms")


async def bursts(games: list[socket.socket], processes: list[psutil.Process]) -> list[tuple[float, float]]:
    """The seconds, and the processor's seconds, until one reader has every event of a burst."""
    awaited, done = 0, trio.Event()

    def hear(event: dict) -> None:
        nonlocal awaited
        assert not event.get("dropped")
        awaited -= event["type"] == "chat"
        if not awaited:
            done.set()

    def busy() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    async def burst() -> tuple[float, float]:
        nonlocal awaited, done
        awaited, done, began, spent = BURST, trio.Event(), time.perf_counter(), busy()
        for game in games:
            game.sendall(b"SPEAK chat %d\n" % (BURST // len(games)))
        with trio.fail_after(120):
            await done.wait()
        return time.perf_counter() - began, busy() - spent

    async with open_fleet() as fleet, trio.open_nursery() as nursery:
        nursery.start_soon(fleet.follow, hear)
        await trio.sleep(3)  # it learns where each stream ends
        measured = [await burst() for _ in range(6)][1:]
        nursery.cancel_scope.cancel()
    return measured


def fleet_events(stage: Stage) -> Iterator[Result]:
    costs = []
    for size in (2, 20):
        with contextlib.ExitStack() as stack:
            broker = start_broker(own := Stage(stack))
            ports = [own.game(0) for _ in range(size)]
            daemons = [member(own, f"s{number}", port) for number, port in enumerate(ports)]
            pids = [os.getpid(), broker.pid, *(daemon.process.pid for daemon in daemons)]
            games = [stack.enter_context(dial(port)) for port in ports]
            measured = trio.run(bursts, games, list(map(psutil.Process, pids)))
        took, busy = map(statistics.median, zip(*measured, strict=True))
        costs.append(busy / BURST * 1e6)
        yield Result(f"Events a second, {size} daemons", BURST / took, ">= 1000", "to one reader")
    few, many = costs
    yield Result("An event's cost, 20 daemons to 2", many / few, "<= 1.1", f"{many:.0f} and {few:.0f} µs")


MEASURES = (fleet_call, fleet_events)
