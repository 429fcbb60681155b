"""One run of load and faults. The simulator and the receiver live here, so they see what really happened."""

import contextlib
import random

import psutil
import trio
from support.processes import Machine
from support.receiver import Receiver
from support.rig import until

from chaos.verdict import Record
from toolkit import ToolkitError
from toolkit._base.tasks import open_background
from toolkit._clients.endpoint import Endpoint
from toolkit._clients.remote import open_remote
from toolkit.sim import ControlServer, ModServer, RconServer, World

CALLERS = 8
MAX_UNSEEN_CHATS = 400  # while the daemon is down, stay well inside the mod's replay buffer of 1,024


class Storm:
    def __init__(self, plan, machine, receiver):
        self.plan, self.machine, self.receiver = plan, machine, receiver
        self.record = Record()
        self.world = World()
        self.world.add_player("Wren")
        self.game = self.make_game()
        self.spoken = 0
        self.processes = {}

    def make_game(self):
        if self.plan.link == "rcon":
            return RconServer(self.world, server_dir=self.machine.server_dir)
        mod = ModServer(self.world, server_dir=self.machine.server_dir)
        return ControlServer(mod) if self.plan.link == "control" else mod

    def dice(self, purpose):
        return random.Random(f"{self.plan.seed} {purpose}")

    async def start(self, name, *more):
        if name == "daemon":
            flags = ["--control-port", self.game.port] if self.plan.link == "control" else []
            arguments, ready = (
                [
                    "run",
                    "--transport",
                    self.plan.link,
                    "--server-dir",
                    self.machine.server_dir,
                    *flags,
                    *more,
                ],
                "Connected to",
            )
        else:
            arguments, ready = ["forward", "--backoff", 0.002, "--max-backoff", 0.02], "Forwarding"
        environment = self.receiver.environment() if name == "forwarder" else None
        process = self.processes[name] = self.machine.start(
            *arguments, "--reconnect-delay", 0.05, env=environment
        )
        await trio.to_thread.run_sync(process.wait_for, ready, abandon_on_cancel=True)

    async def run(self):
        flaky = self.dice("receiver")
        self.receiver.status = lambda _: flaky.choices([202, 500, 429, None], [94, 3, 2, 1])[0]
        async with open_background() as background:
            await background.start(self.game.serve)
            await self.start("daemon")
            await self.start("forwarder")
            async with open_remote(
                Endpoint("127.0.0.1", self.machine.port, self.machine.home)
            ) as self.client:
                background.start_soon(self.watch)
                await self.load(0, 0.1)
                await self.load(0.1, 1)
                self.record.journalled = await self.read_journal()
                background.cancel_scope.cancel()
        return self.finished()

    def finished(self):
        self.record.posts = self.receiver.posts
        self.record.ran = [command for command in self.world.commands if command.startswith("setblock")]
        return self.record

    async def load(self, start, end):
        def share(total):
            return range(round(total * start), round(total * end))

        commands = iter(share(self.plan.commands))
        async with open_background() as background:
            background.start_soon(self.ask_impatiently, start)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self.speak, share(self.plan.chats))
                nursery.start_soon(self.break_things, share(self.plan.chats), share(self.plan.kills))
                for caller in range(CALLERS):
                    nursery.start_soon(self.command, commands, self.dice(f"caller {caller} {start}"))
        await self.settle()
        rss = (psutil.Process(process.popen.pid).memory_info().rss for process in self.processes.values())
        self.record.megabytes.append(sum(rss) / 1e6)

    async def speak(self, numbers):
        for number in numbers:
            await until(
                lambda: self.spoken - self.last_watched() < MAX_UNSEEN_CHATS or self.plan.link == "mod"
            )
            self.world.chat("Wren", f"chat {number}")
            self.spoken = number + 1
            if number % 10 == 0:
                await trio.sleep(0.03 if self.game.connections else 0.2)

    def last_watched(self):
        return int(self.record.watched[-1]["text"].split()[-1]) if self.record.watched else 0

    async def watch(self, since=0):
        async for event in self.client.events("chat", since=since):
            if event["type"] == "chat" and not event.get("echo"):
                self.record.watched.append(event)

    async def command(self, numbers, dice):
        """A caller that repeats its key until it is told an outcome twice in a row."""
        for number in numbers:
            await until(lambda n=number: self.spoken >= n * self.plan.chats // self.plan.commands)
            text = f"setblock {number % 100} 80 {number // 100} stone"
            told = self.record.outcomes[text] = []
            while len(told) < 2:
                try:
                    timeout = dice.choice([0.05, 30, 30])
                    reply = await self.client.request(
                        "command", {"command": text}, key=f"k{number}", timeout=timeout
                    )
                    self.record.wrong_replies += reply["detail"] != text
                    told.append("ok")
                except ToolkitError as error:
                    if error.retryable:
                        await trio.sleep(0.05)
                    else:
                        told.append(error.code)

    async def ask_impatiently(self, label):
        """Reads that give up early, so that late replies abound."""
        for number in range(10**9):
            name = f"nobody-{label}-{number}"
            with contextlib.suppress(ToolkitError):
                reply = await self.client.request("player", {"player": name}, timeout=0.03)
                self.record.wrong_replies += not reply["error"].endswith(name)
            await trio.sleep(0.01)

    async def break_things(self, chats, kills):
        dice = self.dice(f"faults {chats.start}")
        faults = [("daemon", "daemon", "forwarder")[number % 3] for number in kills]
        faults += ["link drop", "stall"] * (len(chats) // 300 + 1)
        dice.shuffle(faults)
        for fault, moment in zip(faults, sorted(dice.choices(chats, k=len(faults))), strict=True):
            await until(lambda moment=moment: self.spoken >= moment)
            self.record.faults[fault] += 1
            stalled = fault == "stall" or dice.random() < 0.5  # so that the fault finds commands in flight
            if stalled:
                self.game.stall()
                await trio.sleep(dice.uniform(0.06, 0.15))
            if fault == "link drop":
                self.game.drop_connections()
            elif fault in self.processes:
                self.processes[fault].kill()
            self.game.resume()
            if fault in self.processes:
                await self.start(fault)

    async def settle(self):
        """Until a last chat has come all the way through."""
        for attempt in range(600):
            text = f"last {attempt} after {self.spoken}"
            self.world.chat("Wren", text)
            with trio.move_on_after(1):
                await until(lambda text=text: self.record.watched and self.record.watched[-1]["text"] == text)
                break
        with trio.fail_after(300):
            posts = self.receiver.posts
            await until(lambda: any((post.text, post.status) == (text, 202) for post in posts[-50:]))

    async def read_journal(self, since=0):
        events, page = [], {"next": since}
        while (page := await self.client.call("events", since=page["next"], category="chat", limit=1000))[
            "events"
        ]:
            events += page["events"]
        return events


def run(kind, plan, folder):
    with Machine(folder) as machine, Receiver() as receiver:
        return trio.run(kind(plan, machine, receiver).run)
