"""The in-process form of `Client`."""

from collections.abc import Mapping
from typing import Any

import trio

from toolkit._base.errors import ToolkitError
from toolkit._clients.client import Client, EventStream, OnProgress
from toolkit._core.calls.dispatch import Dispatcher
from toolkit._core.calls.request import CallRequest, Connection
from toolkit._core.policy.agents import Credential
from toolkit._core.policy.budgets import borrowed_task


class LocalClient(Client):
    def __init__(self, dispatcher: Dispatcher, connection: Connection, credential: Credential) -> None:
        self._dispatcher = dispatcher
        self.connection = connection
        self.credential = credential

    async def request(
        self,
        operation: str,
        params: Mapping[str, object] | None = None,
        *,
        key: str | None = None,
        timeout: float | None = None,
        on_progress: OnProgress | None = None,
    ) -> Any:
        await trio.lowlevel.checkpoint()
        if self._dispatcher.reach.gate.link.is_closing:
            raise ToolkitError("unsupported", "This Toolkit is closed: its `async with` block has ended.")
        request = CallRequest(
            self.connection, self.credential, operation, params or {}, key, timeout, on_progress
        )
        with borrowed_task():
            await self._dispatcher.authority.budget_of(self.credential).turn()
            return await self._dispatcher.dispatch(request)

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        return super().events(*categories, since=self._dispatcher.events.last_seq if since is None else since)


def owner_client(dispatcher: Dispatcher, transport: str, acting_as: str | None = None) -> LocalClient:
    """The owner, or the owner lowered to an agent. The audit log shows `transport`."""
    return LocalClient(
        dispatcher, Connection(transport), dispatcher.authority.agents.owner_credential(acting_as)
    )
