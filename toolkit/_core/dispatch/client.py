"""The in-process form of `Client`."""

import contextlib
from collections.abc import Mapping
from typing import Any

import trio

from toolkit._base.errors import ToolkitError
from toolkit._base.values import encode
from toolkit._clients.client import Client, EventStream, OnProgress
from toolkit._core.dispatch.dispatcher import Dispatcher
from toolkit._core.policy.agents import Credential
from toolkit._core.policy.budgets import CALL_OVERHEAD, Budget, borrowed_task, parsed_size
from toolkit._core.policy.permit import CallRequest, Connection


class LocalClient(Client):
    def __init__(self, dispatcher: Dispatcher, connection: Connection, credential: Credential) -> None:
        self._dispatcher = dispatcher
        self._surroundings = dispatcher.surroundings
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
        ticket: str | None = None,
    ) -> Any:
        await trio.lowlevel.checkpoint()
        if self._surroundings.link.is_closing:
            raise ToolkitError("unsupported", "This Toolkit is closed: its `async with` block has ended.")
        request = CallRequest(
            self.connection,
            self.credential,
            operation,
            params or {},
            key,
            timeout,
            on_progress,
            ticket=ticket,
        )
        budget = self._dispatcher.budget_of(self.credential)
        with borrowed_task(), _room_for(request, budget):
            await budget.turn()
            return await self._dispatcher.dispatch(request)

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        newest = self._surroundings.events.last_seq
        return super().events(*categories, since=newest if since is None else since)


def _room_for(request: CallRequest, budget: Budget) -> contextlib.AbstractContextManager[None]:
    """Only a large call counts, since a front end's own small calls for an agent must never be refused."""
    with contextlib.suppress(TypeError, ValueError, RecursionError):  # validation will say what is wrong
        if budget.is_limited and (size := parsed_size(encode(request.params))) > CALL_OVERHEAD:
            return budget.holding(size)
    return contextlib.nullcontext()


def owner_client(dispatcher: Dispatcher, transport: str, acting_as: str | None = None) -> LocalClient:
    """The owner, or the owner lowered to an agent. The audit log shows `transport`."""
    return LocalClient(
        dispatcher, Connection(transport), dispatcher.authority.agents.owner_credential(acting_as)
    )
