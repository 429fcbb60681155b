"""Run by the interpreter that has mcp 1.26. It prints what it saw as one JSON object.

Arguments: the toolkit command, then a URL for HTTP or nothing for stdio. MC_AGENT_TOKEN is the agent's token.
"""

import contextlib
import json
import os
import sys
from importlib.metadata import version

import anyio
import httpx
from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


@contextlib.asynccontextmanager
async def open_streams(toolkit, url):
    if url is None:
        async with stdio_client(
            StdioServerParameters(command=toolkit, args=["mcp"], env=dict(os.environ))
        ) as streams:
            yield streams
        return
    headers = {"Authorization": f"Bearer {os.environ['MC_AGENT_TOKEN']}"}
    async with (
        httpx.AsyncClient(headers=headers, trust_env=False, timeout=30) as http,
        streamable_http_client(url, http_client=http) as streams,
    ):
        yield streams[:2]


async def main(toolkit, url=None):
    seen = {"sdk": version("mcp"), "questions": [], "progress": []}
    answers = iter([("decline", 0), ("accept", 0), ("accept", 1.6)])
    changed = anyio.Event()

    async def on_question(_, params):
        seen["questions"].append(params.message)
        action, reading_seconds = next(answers)
        await anyio.sleep(reading_seconds)
        return types.ElicitResult(action=action, content={})

    async def on_message(message):
        if isinstance(getattr(message, "root", None), types.ToolListChangedNotification):
            changed.set()

    async def on_progress(done, total, _):
        seen["progress"].append([done, total])

    async with (
        open_streams(toolkit, url) as streams,
        ClientSession(*streams, elicitation_callback=on_question, message_handler=on_message) as session,
    ):

        async def call(tool, **arguments):
            result = await session.call_tool(tool, arguments, progress_callback=on_progress)
            return json.loads(result.content[0].text) | {"isError": result.isError}

        async def tools():
            return [tool.name for tool in (await session.list_tools()).tools]

        seen["protocol"] = (await session.initialize()).protocolVersion
        seen["tools"] = await tools()
        seen["player"] = await call("mc_player", player="Wren")
        seen["wrong"] = await call("mc_player")
        seen["declined"] = await call("mc_commands", commands=["give Wren minecraft:dirt 1"])
        seen["unread"] = await call("mc_commands", commands=["give Wren minecraft:dirt 1"])
        seen["accepted"] = await call("mc_commands", commands=["give Wren minecraft:dirt 1"])

        as_owner = {name: value for name, value in os.environ.items() if name != "MC_AGENT_TOKEN"}
        await anyio.run_process([toolkit, "agent", "set", "bot", "--tools", "state"], env=as_owner)
        with anyio.fail_after(20):
            await changed.wait()
        seen["narrowed"] = await tools()
    print(json.dumps(seen))


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
