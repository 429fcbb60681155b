"""The sandbox for tests that are not async. Its Trio loop runs in a thread of its own."""

import contextlib
import functools
import inspect
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from types import ModuleType
from typing import Any, TypeVar, Unpack, cast

import trio

from toolkit._base.event import Event
from toolkit._clients.client import Options
from toolkit.sim import World
from toolkit.testing._sandbox import PATIENCE, Role, Sandbox, open_sandbox

T = TypeVar("T")


class _Loop:
    """The way into the Trio thread."""

    def __init__(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        self._scope = trio.CancelScope()

    async def serve(self) -> None:
        with self._scope:
            await trio.sleep_forever()

    def run(self, function: Callable[..., Awaitable[T]], *arguments: object) -> T:
        return trio.from_thread.run(function, *arguments, trio_token=self._token)

    def run_sync(self, function: Callable[..., T], /, *arguments: object, **options: object) -> T:
        return trio.from_thread.run_sync(lambda: function(*arguments, **options), trio_token=self._token)

    def stop(self) -> None:
        with contextlib.suppress(trio.RunFinishedError):
            self._token.run_sync_soon(self._scope.cancel)


class _WorldProxy:
    """Calls the world's methods in the loop's thread, where the game runs."""

    def __init__(self, world: World, loop: _Loop) -> None:
        vars(self).update(_world=world, _loop=loop)

    def __getattr__(self, name: str) -> Any:
        value = self._loop.run_sync(getattr, self._world, name)
        return functools.partial(self._loop.run_sync, value) if inspect.ismethod(value) else value

    def __setattr__(self, name: str, value: object) -> None:
        self._loop.run_sync(setattr, self._world, name, value)


class SyncSandbox:
    """`Sandbox` with no `await`."""

    def __init__(self, sandbox: Sandbox, loop: _Loop) -> None:
        self._sandbox, self._loop = sandbox, loop
        self.world = cast(World, _WorldProxy(sandbox.world, loop))
        self.token = sandbox.token

    def call(self, operation: str, /, **params: object) -> Any:
        return self.request(operation, params)

    def request(
        self, operation: str, params: Mapping[str, object] | None = None, **options: Unpack[Options]
    ) -> Any:
        return self._loop.run(lambda: self._sandbox.request(operation, params, **options))

    def events(self, *categories: str, since: int | None = None) -> Iterator[Event]:
        """Every event since the sandbox opened. Raises TimeoutError if the next takes 10 s."""
        stream = self._sandbox.events(*categories, since=since)

        async def next_event() -> Event:
            with trio.move_on_after(PATIENCE):
                return await anext(stream)
            raise TimeoutError(f"no event came within {PATIENCE:g} s")

        while True:
            yield self._loop.run(next_event)

    def as_role(self, role: Role) -> "SyncSandbox":
        return SyncSandbox(self._loop.run_sync(self._sandbox.as_role, role), self._loop)

    def serving(self, chat: Mapping[str, Any]) -> "SyncSandbox":
        return SyncSandbox(self._loop.run_sync(self._sandbox.serving, chat), self._loop)

    def settle(self) -> None:
        self._loop.run(self._sandbox.settle)

    def ring_timers(self) -> None:
        self._loop.run(self._sandbox.ring_timers)

    def chat(self, player: str, text: str) -> Event:
        return self._loop.run(self._sandbox.chat, player, text)

    def drop_link(self) -> None:
        self._loop.run(self._sandbox.drop_link)

    def restore_link(self) -> None:
        self._loop.run(self._sandbox.restore_link)


@contextlib.contextmanager
def open_sandbox_sync(
    settings: Mapping[str, Any] | str | os.PathLike[str] | None = None,
    *,
    plugins: Mapping[str, ModuleType] | None = None,
    world: World | None = None,
    home: str | os.PathLike[str] | None = None,
) -> Iterator[SyncSandbox]:
    """`with open_sandbox_sync() as sandbox`: `open_sandbox` for code that is not async."""
    opened: Future[SyncSandbox] = Future()

    async def main() -> None:
        async with open_sandbox(settings, plugins=plugins, world=world, home=home) as sandbox:
            loop = _Loop()
            opened.set_result(SyncSandbox(sandbox, loop))
            await loop.serve()

    with ThreadPoolExecutor(1, "sandbox") as thread:
        ended: Future[Any] = thread.submit(trio.run, main)
        wait([opened, ended], return_when=FIRST_COMPLETED)
        if opened.done():
            try:
                yield opened.result()
            finally:
                opened.result()._loop.stop()
        ended.result()
