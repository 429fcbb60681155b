"""Signed webhooks, as a sibling task and as `toolkit forward`."""

import contextlib
import logging
from collections.abc import AsyncIterator, Mapping
from typing import TYPE_CHECKING

import trio

from toolkit import Client, Host, SetupError
from toolkit._base.tasks import open_background
from toolkit.webhooks import Destination, Receiver, destination_of

if TYPE_CHECKING:
    from ._shared.sender import Sender

log = logging.getLogger("toolkit.forwarder")

_LOOK_SECONDS = 0.5  # at the settings


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    followed = set(_webhooks(host.config.receivers))
    for name in followed:
        destination_of(name, host.config.receivers[name])  # a wrong one ends the start-up
    async with trio.open_nursery() as nursery:
        for name in followed:
            await nursery.start(_follow, host, name)
        task_status.started()
        while True:
            await trio.sleep(_LOOK_SECONDS)
            for name in _webhooks(host.config.receivers).keys() - followed:
                followed.add(name)
                await nursery.start(_follow, host, name)


async def _follow(host: Host, name: str, task_status: trio.TaskStatus[None]) -> None:
    """Serves that receiver as the settings have it now. A change waits for the try that is under way."""
    daemon, receiver = host.owner(), None

    def is_current() -> bool:
        return _webhooks(host.config.receivers).get(name) == receiver

    while True:
        receiver, sender = _webhooks(host.config.receivers).get(name), None
        aim = _aim(name, receiver)
        async with contextlib.AsyncExitStack() as stack, open_background() as nursery:
            if receiver and isinstance(aim, Destination):
                sender = await stack.enter_async_context(open_sender(name, receiver, aim))
                await nursery.start(sender.run, daemon, host.config.reconnect_delay, is_current)
            else:
                log.warning("Nothing is forwarded to %s. %s", name, aim or "It is no webhook any more.")
                await daemon.call("delivery_leave", receiver=name, problem=aim)
            task_status.started()
            task_status = trio.TASK_STATUS_IGNORED
            while is_current() and _aim(name, receiver) == aim:  # noqa: ASYNC110
                await trio.sleep(_LOOK_SECONDS)
            if sender:
                await sender.trying.acquire()


def _aim(name: str, receiver: Receiver | None) -> Destination | str | None:
    """Its url and secret, whose file may change too, or else what is wrong with them."""
    try:
        return destination_of(name, receiver) if receiver else None
    except SetupError as error:
        return error.message


def _webhooks(receivers: Mapping[str, Receiver]) -> dict[str, Receiver]:
    """The daemon starts commands itself."""
    return {name: each for name, each in receivers.items() if not each.command}


async def forward(
    client: Client,
    receivers: Mapping[str, Receiver],
    reconnect_delay: float,
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    if not (receivers := _webhooks(receivers)):
        raise SetupError(
            "Forwarding is off: no receiver has a url. Set MC_AGENT_WEBHOOK_URL and "
            "MC_AGENT_WEBHOOK_SECRET, or add [receivers.NAME] to toolkit.toml."
        )
    async with contextlib.AsyncExitStack() as stack:
        senders = [await stack.enter_async_context(open_sender(*each)) for each in receivers.items()]
        async with trio.open_nursery() as nursery:
            for sender in senders:
                await nursery.start(sender.run, client, reconnect_delay)
            task_status.started()


@contextlib.asynccontextmanager
async def open_sender(
    name: str, receiver: Receiver, destination: Destination | None = None
) -> AsyncIterator["Sender"]:
    from ._shared.sender import Sender, open_http  # a daemon with no webhook never loads httpx

    destination = destination or destination_of(name, receiver)
    async with open_http(destination) as http:
        yield Sender(http, name, receiver, destination)
