"""Signed webhooks, as a sibling task and as `toolkit forward`."""

import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping

import trio

from toolkit import Client, Host, SetupError
from toolkit.helpers import Json
from toolkit.webhooks import Receiver, destination_of

from .post import open_http
from .sender import Sender


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    settings = host.config
    if settings.receivers and all(receiver.command for receiver in settings.receivers.values()):
        task_status.started()  # the daemon starts those itself
        await trio.sleep_forever()
    await forward(host.owner(), settings.receivers, settings.reconnect_delay, task_status=task_status)


async def forward(
    client: Client,
    receivers: Mapping[str, Receiver],
    reconnect_delay: float,
    *,
    task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED,
) -> None:
    if not (receivers := {name: each for name, each in receivers.items() if not each.command}):
        raise SetupError(
            "Forwarding is off: no receiver has a url. Set MC_AGENT_WEBHOOK_URL and "
            "MC_AGENT_WEBHOOK_SECRET, or add [receivers.NAME] to toolkit.toml."
        )
    destinations = {name: destination_of(name, receiver) for name, receiver in receivers.items()}
    async with contextlib.AsyncExitStack() as stack:
        clients = {name: await stack.enter_async_context(open_http(to)) for name, to in destinations.items()}
        async with trio.open_nursery() as nursery:
            for name, receiver in receivers.items():
                sender = Sender(client, clients[name], name, receiver, destinations[name])
                await nursery.start(functools.partial(sender.run, reconnect_delay))
            task_status.started()


@contextlib.asynccontextmanager
async def open_poster(
    name: str, receiver: Receiver
) -> AsyncIterator[Callable[[Client, Json], Awaitable[None]]]:
    """For a fleet's worker, whose deliveries come from many daemons."""
    destination = destination_of(name, receiver)
    async with open_http(destination) as http:
        yield lambda daemon, delivery: Sender(daemon, http, name, receiver, destination).attempt(delivery)
