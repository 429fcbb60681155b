"""The owner's web console: a static page, and one endpoint through which it calls operations."""

import trio

from toolkit import Host
from toolkit.serving import serve_http

from .app import ConsoleApp
from .other_servers import open_other_servers


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    async with open_other_servers(host) as others:
        where, app = host.config.console, ConsoleApp(host, others)
        await serve_http(host, where.host, where.port, app, app.authenticate, task_status=task_status)
