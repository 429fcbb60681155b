"""The in-process form of `Client`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import trio
from attrs import define

from toolkit._client import Client, EventStream, OnProgress
from toolkit._core.agents import Credential
from toolkit._core.dispatch import dispatch
from toolkit._errors import ToolkitError

if TYPE_CHECKING:
    from toolkit._core.core import Core


@define(eq=False)
class Connection:
    """Where calls come from. Whatever is held for it is free once it closes."""

    transport: str
    is_open: bool = True


class LocalClient(Client):
    def __init__(self, core: "Core", connection: Connection, credential: Credential) -> None:
        self.core = core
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
        if self.core.is_closed:
            raise ToolkitError("unsupported", "This Toolkit is closed: its `async with` block has ended.")
        return await dispatch(
            self.core, self.connection, self.credential, operation, params or {}, key, timeout, on_progress
        )

    def events(self, *categories: str, since: int | None = None) -> EventStream:
        return super().events(*categories, since=self.core.events.last_seq if since is None else since)
