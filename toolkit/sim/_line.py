"""The mod's line protocol behind a socket."""

import contextlib
import os
import random
import re
import socket
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import trio

from ._client import ClientMod
from ._frames import MOD, Frame, RefusedError, encode, frame
from ._mod import Mod
from ._requests import BLANKS, Plan, Wait, Work, plan_server
from ._server import GONE, Job, Server
from ._world import World

Send = Callable[[Frame], Awaitable[None]]


class ModServer(Server):
    """The interface mod's line protocol, simulated.

    `tick_seconds=None` leaves ticks to `world.advance()`. `batch_per_tick` holds game-thread requests
    until the next tick. `crlf` ends lines as the mod does on Windows, and `nagle` leaves TCP_NODELAY unset.
    """

    def __init__(
        self,
        world: World,
        *,
        version: str = "0.8.0",
        server_dir: str | os.PathLike[str] | None = None,
        vantage: Literal["server", "client"] = "server",
        sender_form: Literal["profile", "component"] = "profile",
        port: int = 0,
        tick_seconds: float | None = 0.05,
        batch_per_tick: bool = False,
        context_cache_size: int = 256,
        context_ttl_seconds: float = 300,
        crlf: bool = False,
        nagle: bool = False,
    ) -> None:
        super().__init__(world, tick_seconds, port)
        folder = {"server": "mc-agent-server", "client": "mc-agent"}[vantage]
        self._mod = (ClientMod if vantage == "client" else Mod)(
            world,
            version,
            None if server_dir is None else Path(server_dir, folder).absolute(),
            "\r\n" if crlf else "\n",
            (context_cache_size, context_ttl_seconds),
        )
        self._plan: Callable[[str], Plan] = partial(plan_server, self._mod)
        if isinstance(self._mod, ClientMod):
            self._plan, self._mod.sender_form = self._mod.plan, sender_form
        self._batch_per_tick, self._nagle = batch_per_tick, nagle
        self._race = random.Random(0)

    @contextlib.contextmanager
    def _running(self, nursery: trio.Nursery) -> Iterator[None]:
        mod = self._mod
        mod.port = self.port
        if mod.directory:
            mod.directory.mkdir(parents=True, exist_ok=True)
            (mod.directory / "port.txt").write_text(str(self.port))
        with mod.running(nursery):
            # Raised before anyone can connect, so only the file has it.
            text = f"{MOD} server started port={self.port} dir={mod.directory}"
            text = f"{MOD} started port={self.port}" if isinstance(mod, ClientMod) else text
            mod.append("events.jsonl", frame("hello", text=text, event=True))
            yield

    async def _talk(self, stream: trio.SocketStream) -> None:
        mod, lock = self._mod, trio.StrictFIFOLock()
        stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, not self._nagle)
        stream.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 17)

        async def send(message: Frame) -> None:
            with contextlib.suppress(*GONE):
                async with lock:
                    await stream.send_all((encode(message) + mod.newline).encode(errors="replace"))

        mod.outlets.append(send)
        try:
            about = {"mod": MOD, "version": mod.version, "protocol": 1, "minecraft": self.world.version}
            about |= {"port": self.port, "instance": mod.instance, "capabilities": mod.capabilities}
            await send({"type": "hello", **about, "simulator": True})
            async with contextlib.aclosing(_lines(stream)) as lines:
                async for line in lines:
                    if line := line.strip(BLANKS):
                        self.requests.append(line)
                        await self._handle(line, send)
        finally:
            mod.outlets.remove(send)

    async def _handle(self, line: str, send: Send) -> None:
        try:
            plan = self._plan(line)
        except RefusedError as error:
            plan = frame("error", message=str(error))
        if isinstance(plan, dict):
            await self._answer(plan.copy, send)
        elif isinstance(plan, Wait):
            self._queue(partial(self._answer, partial(frame, "wait_ack", detail="ticks=0"), send), plan.ticks)
        else:
            self._queue(partial(self._answer, plan, send), int(self._batch_per_tick))

    def _queue(self, job: Job, ticks: int) -> None:
        if ticks:
            self.world._after(ticks, partial(self._game.jobs.post, job))
        else:
            self._game.jobs.post(job)

    async def _answer(self, work: Work, send: Send) -> None:
        try:
            reply = work()
        except RefusedError as error:
            reply = frame("error", message=str(error))
        if self._mod._events.items:  # another thread writes the events, so they race the reply
            for _ in range(self._race.choice((0, 0, 3, 12))):
                await trio.lowlevel.checkpoint()
        await send(reply)


async def _lines(stream: trio.SocketStream) -> AsyncGenerator[str, None]:
    """Lines as Java reads them: ended by LF, CR or the end of input, and of any length."""
    unfinished = bytearray()
    async for chunk in stream:
        *ended, tail = re.split(b"[\r\n]", chunk)
        for part in ended:
            line, unfinished = unfinished + part, bytearray()
            yield line.decode(errors="replace")
        unfinished += tail
    yield unfinished.decode(errors="replace")
