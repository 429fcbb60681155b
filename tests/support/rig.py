"""A real core on the simulator, in the test's own process."""

import contextlib
import json
import time
import types

import attrs
import pytest
import trio

from toolkit import ToolkitError
from toolkit._base.event import Event
from toolkit._base.lines import LineFramer
from toolkit._base.tasks import open_background
from toolkit._core.hosting.transports import load_transports
from toolkit._core.lifecycle import open_core
from toolkit._settings.loading import settings_from
from toolkit.sim import ControlServer, ModServer, RconServer, World


class Clock:
    """The wall clock, which a test can put forward."""

    ahead = 0.0

    def __call__(self):
        return time.time() + self.ahead


@attrs.define
class Rig:
    core: object
    world: object
    server: object

    @property
    def owner(self):
        return self.core.client("test")

    async def call(self, operation, /, **params):
        return await self.owner.call(operation, **params)

    async def token(self, name="bot", **options):
        return (await self.call("agent_add", name=name, **options))["token"]

    async def agent(self, name="bot", **options):
        await self.token(name, **options)
        return self.core.client("test", acting_as=name)

    def woken(self, event, name="bot"):
        """A client with the token that a run of that agent would hold for this event."""
        return self.core.host_for("test").authenticate(self.run_token(event, name))

    def run_token(self, event, name="bot"):
        return self.core.agents.lend(name, self.core.speakers.origin_of(Event(event), "hook"))

    def port(self, transport="jsonl"):
        return self.core.transports.hosts[transport].status["port"]

    async def chat(self, text, sender="Wren"):
        """Say something as a player, and return the journalled event."""
        stream = self.owner.events("chat")
        self.world.chat(sender, text)
        return await anext(stream)

    async def link_is(self, *, connected):
        while self.core.link.connected != connected:
            await self.core.changed.wait()


def _usual_world():
    world = World()
    world.add_player("Wren", position=(8.5, 70.0, 2.5))
    return world


@contextlib.asynccontextmanager
async def open_game(folder, world=None, **options):
    """The simulator behind the mod's protocol, with Wren online unless a world is given."""
    async with open_linked_game(folder, "mod", world, **options) as game:
        yield game.world, game.server


@attrs.define
class Game:
    folder: object
    link: str
    world: World
    server: object
    nursery: trio.Nursery
    stop: object = None

    async def start(self):
        async def serve(task_status):
            with trio.CancelScope() as scope:
                self.stop = scope.cancel
                await self.server.serve(task_status=task_status)

        await self.nursery.start(serve)

    def daemon(self, settings=None, *, wait=True, **options):
        """`options` are the link's own settings. Opening it again is a restart."""
        if self.link == "control":  # as on another machine, it is told everything
            told = {name: getattr(self.server, name) for name in ("port", "fingerprint", "token")}
            options = {"host": "127.0.0.1"} | told | options
        given = {name: value for name, value in options.items() if value is not None}
        settings = {"link": self.link, self.link: given} | (settings or {})
        return open_daemon(self.folder, (self.world, self.server), settings, wait=wait)


@contextlib.asynccontextmanager
async def open_linked_game(folder, link, world=None, **options):
    """The simulator's port for the link `mod`, `control` or `rcon`. `options` are its server's."""
    world, server_dir = world or _usual_world(), folder / "server"
    if link == "control":
        of_mod = {name: options.pop(name) for name in ("version", "tick_seconds") if name in options}
        server = ControlServer(ModServer(world, server_dir=server_dir, **of_mod), **options)
    else:
        server = {"mod": ModServer, "rcon": RconServer}[link](world, server_dir=server_dir, **options)
    async with open_background() as nursery:
        game = Game(folder, link, world, server, nursery)
        await game.start()
        yield game


@contextlib.asynccontextmanager
async def open_daemon(
    folder, game=(None, None), settings=None, *, transports=(), plugins=None, clock=time.time, wait=True
):
    """Opening it again on the same folder is a restart. Every listener takes a free port: see `Rig.port`."""
    usual = {"server_dir": str(folder / "server"), "reconnect_delay": 0.01}
    usual |= {name: {"port": 0} for name in ("api", "mcp", "console", "ws")}
    for name, value in (settings or {}).items():
        usual[name] = usual.get(name, {}) | value if isinstance(value, dict) else value
    loaded = settings_from(usual, home=folder / "home")
    link, others = load_transports([loaded.link, *transports])
    async with open_core(loaded, link=link, transports=others, modules=plugins, clock=clock) as core:
        if wait:
            await core.link.wait_connected()
        yield Rig(core, *game)


@contextlib.asynccontextmanager
async def open_rig(folder, settings=None, *, world=None, game=None, **options):
    async with (
        open_game(folder, world, **(game or {})) as both,
        open_daemon(folder, both, settings, **options) as rig,
    ):
        yield rig


@contextlib.contextmanager
def refused(code, match=None):
    with pytest.raises(ToolkitError, match=match) as raised:
        yield raised
    assert raised.value.code == code, raised.value


async def until(condition):
    """For state that announces no change. It yields to other tasks; the test's timeout is its deadline."""
    while not condition():  # noqa: ASYNC110
        await trio.sleep(0.002)


def is_polled(rig):
    """Whether a call waits for events. Listeners always do, and do not count."""
    waiting = rig.core.events.arrived._waiting
    return any(frame.f_code.co_name == "events" for task in waiting for frame, _ in task.iter_await_frames())


class RawClient:
    """A JSON-lines client that shares no code with ours but the line framer."""

    def __init__(self, stream):
        self.stream = stream
        self._framer = LineFramer(1 << 28)
        self._lines = []

    @classmethod
    async def connect(cls, port):
        return cls(await trio.open_tcp_stream("127.0.0.1", port))

    async def send(self, request):
        await self.stream.send_all(
            request if isinstance(request, bytes) else json.dumps(request).encode() + b"\n"
        )

    async def receive(self):
        """The next message, or None once the daemon has hung up."""
        while not self._lines:
            try:
                data = await self.stream.receive_some()
            except trio.BrokenResourceError:
                return None
            if not data:
                return None
            self._lines += self._framer.feed(data)
        return json.loads(self._lines.pop(0))

    async def ask(self, request):
        await self.send(request)
        return await self.receive()


@contextlib.asynccontextmanager
async def open_bare_core(folder, settings=None, **options):
    """A core with no socket at all, whose wall clock follows Trio's: for `autojump_clock`."""
    offset = time.time() - trio.current_time()
    loaded = settings_from(settings or {}, home=folder / "home")
    async with open_core(loaded, clock=lambda: offset + trio.current_time(), **options) as core:
        yield core


def plugin(*handlers, **members):
    """A module of operations that is not installed."""
    module = types.ModuleType("inline_plugin")
    vars(module).update({handler.__name__: handler for handler in handlers}, **members)
    return module
