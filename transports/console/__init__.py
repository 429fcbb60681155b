"""The owner's web console: a static page, and one endpoint through which it calls operations."""

import trio

from toolkit._core.transports import TransportHost
from toolkit._net.http import serve_http

from .app import ConsoleApp


async def serve(host: TransportHost, *, task_status: trio.TaskStatus[None]) -> None:
    where, app = host.core.settings.console, ConsoleApp(host)
    await serve_http(host, where.host, where.port, app, app.authenticate, task_status)
