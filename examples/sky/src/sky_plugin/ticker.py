"""A transport: send a token as one line, then read chat and plugins' events, one JSON object a line."""

import contextlib
import functools
import json

import trio

from toolkit import Host, ToolkitError

PATIENCE = 10
MAX_TOKEN_BYTES = 256


async def serve(host: Host, *, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
    listeners = await trio.open_tcp_listeners(host.settings.get("port", 0), host="127.0.0.1")
    host.report(port=listeners[0].socket.getsockname()[1])
    task_status.started()
    await trio.serve_listeners(functools.partial(feed, host), listeners)


async def feed(host: Host, stream: trio.SocketStream) -> None:
    # What escapes from here restarts the transport, so one client's failure must not.
    with contextlib.suppress(trio.BrokenResourceError, trio.TooSlowError):
        try:
            client = host.authenticate(await read_token(stream))
            async with client.events("chat", "plugin") as events:
                await send(stream, {"ok": True})
                async for event in events:
                    await send(stream, event)
        except ToolkitError as error:
            await send(stream, {"ok": False, "code": error.code, "error": str(error)})


async def read_token(stream: trio.SocketStream) -> str:
    line = b""
    with trio.fail_after(PATIENCE):
        while b"\n" not in line and len(line) < MAX_TOKEN_BYTES and (more := await stream.receive_some(256)):
            line += more
    return line.decode(errors="replace").strip()


async def send(stream: trio.SocketStream, message: object) -> None:
    with trio.fail_after(PATIENCE):
        await stream.send_all(json.dumps(message).encode() + b"\n")
