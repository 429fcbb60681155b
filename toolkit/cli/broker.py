"""Reaching a fleet's servers from a command, which blocks."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import trio
from attrs import frozen

from toolkit._base.errors import ToolkitError, first_cause
from toolkit._clients.endpoint import Endpoint
from toolkit._transports.fleet import open_fleet

T = TypeVar("T")


def in_fleet(use: Callable[[Any], Awaitable[T]]) -> T:
    async def main() -> T:
        async with open_fleet() as fleet:
            return await use(fleet)

    try:
        return trio.run(main)
    except BaseExceptionGroup as group:
        if isinstance(cause := first_cause(group), KeyboardInterrupt | BrokenPipeError):
            raise cause from None  # a command ends quietly on these, but not on a group of them
        raise


@frozen
class FleetMember:
    """What `SyncClient` is for the daemon here. Each request has a connection of its own."""

    _server: str
    _endpoint: Endpoint

    def request(self, operation: str, params: Mapping[str, object] | None = None, **options: Any) -> Any:
        return self.using(lambda client: client.request(operation, params, **options))

    def using(self, use: Callable[[Any], Awaitable[T]]) -> T:
        async def ask(fleet: Any) -> T:
            try:
                return await use(fleet.client(name, self._endpoint.token, self._endpoint.agent))
            except ToolkitError as error:
                if error.code == "not_connected":
                    await fleet.named(name)  # it may be misspelt, and not down
                raise

        name = self._server.strip()
        return in_fleet(ask)
