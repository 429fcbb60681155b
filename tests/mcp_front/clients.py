"""The SDK's client, on either transport and in either protocol generation."""

import contextlib
import json

import httpx2
import trio
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client
from support.processes import TOOLKIT

GENERATIONS = {"2025": "legacy", "2026": "auto"}


def url_of(rig):
    return f"http://127.0.0.1:{rig.port('mcp')}/mcp"


@contextlib.asynccontextmanager
async def over_http(rig, token, generation="2026", **options):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=30) as http,
        _open(streamable_http_client(url_of(rig), http_client=http), generation, **options) as client,
    ):
        yield client


def over_stdio(machine, *arguments, generation="2026", env=None, **options):
    server = StdioServerParameters(
        command=TOOLKIT, args=list(map(str, arguments)), env=machine.env | (env or {}), cwd=machine.folder
    )
    return _open(server, generation, **options)


@contextlib.asynccontextmanager
async def _open(server, generation, **options):
    announced, announcements = trio.open_memory_channel(100)

    async def on_message(message):
        if isinstance(message, types.ToolListChangedNotification):
            announced.send_nowait(message)

    mode = GENERATIONS[generation]
    async with Client(server, mode=mode, cache=None, message_handler=on_message, **options) as client:
        assert client.protocol_version.startswith(generation)
        client.announcements = announcements
        yield client


@contextlib.asynccontextmanager
async def list_changes(client):
    """An async iterator with one item for each `tools/list_changed`."""
    if client.protocol_version.startswith("2025"):
        yield client.announcements
    else:
        async with client.listen(tools_list_changed=True) as subscription:
            yield aiter(subscription)


async def tools_of(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


def body_of(result):
    (content,) = result.content
    assert result.structured_content is None
    return json.loads(content.text)


async def call(client, tool, /, **arguments):
    """For what must be an ordinary result, refusals included."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return body_of(result)


def answering(action, asked, content=None, after=0):
    async def on_question(_, params):
        asked.append(params)
        await trio.sleep(after)
        return types.ElicitResult(action=action, content=content)

    return on_question


def changes_in(world):
    """The commands that it got, but for the question with which a list of tools looks for Carpet."""
    return [command for command in world.commands if command != "player toolkit ?"]
