"""Measures the installed daemon, with tokens, policy and journal on.

docs/contributing/performance.md has the method.
"""

import hmac
import json
import re
import selectors
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import building
import fleet
import past
import sight
from stage import (
    HERE,
    TOOLKIT,
    Daemon,
    Result,
    Stage,
    calls_per_second,
    dial,
    exchange,
    median_latency,
    open_stage,
    paired,
    request,
    seconds,
)

TICK = 0.05
SECRET = "benchmark-secret"


def throughput(stage: Stage) -> Iterator[Result]:
    for tick, when, target, pairs in ((TICK, "each 50 ms", ">= 28", 3), (0, "at once", ">= 1.3", 9)):
        daemon, baseline = stage.daemon(stage.game(tick)), stage.baseline(stage.game(tick))
        line = request("state", daemon.token)
        sides = (
            lambda port=port, line=line: calls_per_second(port, line, 32, 1.5)
            for port in (daemon.port, baseline)
        )
        ratio, ours, theirs = paired(*sides, pairs)
        yield Result(
            f"32 clients, game answers {when}", ratio, target, f"{ours:,.0f} and {theirs:,.0f} calls/s"
        )
    bare = stage.bare_relay(stage.game(0))
    ratio, best, _ = paired(
        *(lambda port=port: calls_per_second(port, line, 32, 1.5) for port in (bare, baseline)), 5
    )
    yield Result("The same for a Trio relay with no checks", ratio, ">= 2", f"{best:,.0f} calls/s")
    with dial(stage.game(0)) as game, game.makefile("rb") as lines:
        lines.readline()
        took = seconds(
            lambda: [
                game.sendall(b"STATE\n" * 16) or [lines.readline() for _ in range(16)] for _ in range(5000)
            ]
        )
    yield Result(
        "The stand-in alone, as times our rate",
        80_000 / took / ours,
        ">= 3",
        f"{80_000 / took:,.0f} replies/s",
    )


def latency(stage: Stage) -> Iterator[Result]:
    daemon, baseline = stage.daemon(stage.game(0)), stage.baseline(stage.game(0))
    line = request("state", daemon.token)
    sides = (lambda port=port: median_latency(port, line, 2000) for port in (daemon.port, baseline))
    ratio, ours, theirs = paired(*sides, 21)
    yield Result(
        "One client's median `state`", ratio, "<= 1.5", f"{ours * 1e6:.0f} and {theirs * 1e6:.0f} µs"
    )


def batch(stage: Stage) -> Iterator[Result]:
    daemon = stage.daemon(stage.game(TICK))
    commands = [f"setblock {n} 80 0 stone" for n in range(1000)]
    with dial(daemon.port) as connection:
        lines = [request("command", daemon.token, command=text) for text in commands]
        one_by_one = seconds(lambda: [exchange(connection, line) for line in lines])
        line = request("commands", daemon.token, commands=commands)
        together = statistics.median(seconds(lambda: exchange(connection, line)) for _ in range(9))
    yield Result(
        "1,000 commands, times quicker",
        one_by_one / together,
        ">= 100",
        f"{together:.2f} and {one_by_one:.0f} s",
    )


def forwarding_daemon(stage: Stage, game_port: int, receiver: socket.socket) -> Daemon:
    url = f"http://127.0.0.1:{receiver.getsockname()[1]}/hook"
    return stage.daemon(
        game_port, "--transport", "forwarder", WEBHOOK_URL=url, WEBHOOK_SECRET=SECRET, WEBHOOK_EVENTS="chat"
    )


def chat_delays(game_port: int, receiver: socket.socket, count: int) -> list[float]:
    """From the game writing a chat to the receiver holding the whole POST, in ms."""
    delays, posts = [], None
    with dial(game_port) as game:
        for _ in range(count):
            game.sendall(b"SPEAK chat 1\n")
            posts = posts or receiver.accept()[0].makefile("rwb")
            head = b"".join(iter(posts.readline, b"\r\n")).decode().lower()
            headers = dict(re.findall(r"([\w-]+): (.*)\r", head))
            body = posts.read(int(headers["content-length"]))
            delays.append((time.monotonic_ns() - int(json.loads(body)["data"]["text"])) / 1e6)
            signed = f"{headers['x-webhook-timestamp']}.".encode() + body
            assert hmac.digest(SECRET.encode(), signed, "sha256").hex() == headers["x-webhook-signature-v2"]
            posts.write(b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n")
            posts.flush()
            time.sleep(0.01)
    return delays


def webhook(stage: Stage) -> Iterator[Result]:
    game_port = stage.game(0)
    with socket.create_server(("127.0.0.1", 0)) as receiver:
        daemon = forwarding_daemon(stage, game_port, receiver)
        delays = chat_delays(game_port, receiver, 500)
    slowest = statistics.quantiles(delays, n=100)[-1]
    yield Result(
        "Chat to signed POST, median ms",
        statistics.median(delays),
        "<= 5",
        f"99th percentile {slowest:.1f} ms",
    )
    time.sleep(2)
    yield Result("Idle MB, `jsonl,forwarder`", daemon.megabytes(), "<= 60", "resident, after 500 deliveries")


def wake(stage: Stage) -> Iterator[Result]:
    """The program tells a socket that it has started. Both sides start the same one."""
    game_port = stage.game(0)
    with socket.socket(type=socket.SOCK_DGRAM) as inbox, dial(game_port) as game:
        inbox.bind(("127.0.0.1", 0))
        inbox.settimeout(30)
        code = f"import _socket as s; s.socket(type=s.SOCK_DGRAM).sendto(b'up', {inbox.getsockname()})"
        command = [sys.executable, "-S", "-c", code]
        settings = f'[receivers.bench]\ncommand = {json.dumps(command)}\nagent = "bench"\ndaily_runs = 1000\n'
        stage.daemon(game_port, "--config", stage.file(settings))

        def until_started(start: Callable[[], object]) -> float:
            time.sleep(0.05)  # the last one has ended
            return seconds(lambda: (start(), inbox.recv(16)))

        _, ours, direct = paired(
            lambda: until_started(lambda: game.sendall(b"SPEAK chat 1\n")),
            lambda: until_started(lambda: stage.spawn(command)),
            101,
        )
    detail = f"{ours * 1e3:.1f} and {direct * 1e3:.1f} ms"
    yield Result("Chat to a started command, ms more", (ours - direct) * 1e3, "<= 20", detail)


def fan_out(stage: Stage) -> Iterator[Result]:
    game_port, count = stage.game(0), 20_000
    daemon = stage.daemon(game_port)

    def burst() -> None:
        left = dict.fromkeys(subscribers, count)
        game.sendall(b"SPEAK chat %d\n" % count)
        while any(left.values()):
            for key, _ in selector.select():
                left[key.fileobj] -= key.fileobj.recv(1 << 20).count(b"\n")

    with selectors.DefaultSelector() as selector, dial(game_port) as game:
        subscribers = [dial(daemon.port) for _ in range(10)]
        for subscriber in subscribers:
            exchange(subscriber, request("subscribe", daemon.token, events=["chat"]))
            selector.register(subscriber, selectors.EVENT_READ)
        rate = statistics.median(count / seconds(burst) for _ in range(5))
    yield Result("Events a second to 10 subscribers", rate, ">= 5000", "chat, with its context")


def start_up(stage: Stage) -> Iterator[Result]:
    daemon = stage.daemon(stage.game(0))
    sides = (
        lambda command=command: seconds(
            lambda: subprocess.run(command, env=daemon.env, check=True, capture_output=True)
        )
        for command in ([TOOLKIT, "call", "status"], [sys.executable, "-c", "import typer"])
    )
    ratio, ours, theirs = paired(*sides, 41)
    yield Result("`toolkit call status`", ratio, "<= 3", f"{ours * 1e3:.0f} and {theirs * 1e3:.0f} ms")


def list_tools(command: list[str], env: dict[str, str]) -> tuple[float, bytes]:
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "bench", "version": "1"},
    }
    began = time.perf_counter()
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as server:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/list"},
        ):
            server.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
            answer = b""
            while "id" in message and not (answer.endswith(b"\n") and b'"result"' in answer):
                answer += server.stdout.read(1 << 16) or sys.exit("the MCP server ended")
        return time.perf_counter() - began, answer


def mcp(stage: Stage) -> Iterator[Result]:
    daemon = stage.daemon(None, "--transport", "sim")
    commands = ([TOOLKIT, "mcp"], [sys.executable, str(HERE / "empty_mcp.py")])
    ratio, ours, theirs = paired(
        *(lambda command=command: list_tools(command, daemon.env)[0] for command in commands), 15
    )
    yield Result(
        "`toolkit mcp`, spawn to tool list", ratio, "<= 1.15", f"{ours * 1e3:.0f} and {theirs * 1e3:.0f} ms"
    )
    listing = list_tools(commands[0], daemon.env)[1]
    yield Result(
        "Default tool list, kB", len(listing) / 1000, "<= 16", f"{listing.count(b'inputSchema')} tools"
    )


def fill(daemon: Daemon, game_port: int, total: int) -> None:
    with dial(game_port) as game:
        while (stored := daemon.call("status")["events"]["lastSeq"]) < total:
            game.sendall(b"SPEAK game 10000\n")
            while daemon.call("status")["events"]["lastSeq"] < stored + 10_000:
                time.sleep(0.02)


def long_journal(stage: Stage) -> Iterator[Result]:
    ports = stage.game(0), stage.game(0)
    with socket.create_server(("127.0.0.1", 0)) as receiver:
        large, small = (forwarding_daemon(stage, port, receiver) for port in ports)
        fill(small, ports[1], 100_000)
        fill(large, ports[0], 100_000)
        before = large.megabytes()
        fill(large, ports[0], 1_000_000)
        after = large.megabytes()
        yield Result(
            "Memory, 1,000,000 events to 100,000",
            after / before,
            "<= 1.02",
            f"{after:.1f} and {before:.1f} MB",
        )

        def poll(daemon: Daemon) -> float:
            middle = daemon.call("status")["events"]["lastSeq"] // 2
            kinds = ({}, {"since": middle}, {"since": 0, "category": "mark"})  # the last matches nothing
            return sum(
                median_latency(daemon.port, request("events", daemon.token, **kind), 100) for kind in kinds
            )

        def restart(daemon: Daemon) -> float:
            daemon.stop()
            return seconds(daemon.start)

        for name, measure in (("`events` poll", poll), ("Start-up", restart)):
            ratio, ours, theirs = paired(lambda m=measure: m(large), lambda m=measure: m(small), 7)
            yield Result(
                f"{name}, 1,000,000 to 100,000",
                ratio,
                "<= 1.5",
                f"{ours * 1e3:.1f} and {theirs * 1e3:.1f} ms",
            )


MEASURES = {
    each.__name__: each
    for each in (
        throughput,
        latency,
        batch,
        webhook,
        wake,
        fan_out,
        start_up,
        mcp,
        long_journal,
        *sight.MEASURES,
        *building.MEASURES,
        *past.MEASURES,
        *fleet.MEASURES,
    )
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(MEASURES):
        sys.exit(f"There is no measure {min(unknown)}. They are: {', '.join(MEASURES)}.")
    for name in names or MEASURES:
        with open_stage() as stage:
            for result in MEASURES[name](stage):
                verdict = "met" if result.is_met else "MISSED"
                print(
                    f"{result.measure:<42}{result.value:>10,.2f}  {result.target:<8} {verdict:<7}",
                    result.detail,
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:])
