"""The rest of the fleet, if this daemon is in one."""

import contextlib
import importlib.util
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from attrs import frozen

from toolkit import Client, Host, ToolkitError
from toolkit.helpers import Json

if TYPE_CHECKING:
    from .._broker.fleet import Fleet


@frozen
class OtherServers:
    _fleet: "Fleet | None"
    _own: str

    async def client(self, user: Client, server: str) -> Client:
        if not (self._fleet and await _is_owner(user)):
            raise ToolkitError("forbidden", "Only the owner of a fleet may use its other servers.")
        return self._fleet.client(server)

    async def asks(self, user: Client) -> list[Json]:
        """Each with what `approvals` says there, or with why it could not be asked."""
        if not ((fleet := self._fleet) and await _is_owner(user)):
            return []
        try:
            found = await fleet.survey(lambda server: fleet.client(server).call("approvals"))
        except ToolkitError as error:
            found = {"the fleet": error}
        found[self._own] = await user.call("approvals")  # which needs no broker
        return [
            {"name": name, "isOwn": name == self._own}
            | ({"error": said.message} if isinstance(said, ToolkitError) else {"approvals": said})
            for name, said in sorted(found.items())
        ]


async def _is_owner(user: Client) -> bool:
    """An agent with the owner's role has that on this server alone."""
    return bool((await user.call("whoami"))["name"] == "owner")


@contextlib.asynccontextmanager
async def open_other_servers(host: Host) -> AsyncIterator[OtherServers]:
    names = map(str.lower, host.config.transport or ())
    if "fleet" not in names or not importlib.util.find_spec("coredis"):  # that transport says what it lacks
        yield OtherServers(None, "")
        return
    from .._broker.fleet import open_fleet

    async with open_fleet() as fleet:
        yield OtherServers(fleet, (host.config.name or "").strip())
