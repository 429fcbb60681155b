"""The baseline for `toolkit mcp`: an empty stdio server on the same SDK."""

import trio
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.types import ListToolsResult


async def no_tools(*_: object) -> ListToolsResult:
    return ListToolsResult(tools=[])


async def main() -> None:
    server = Server("empty", on_list_tools=no_tools)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    trio.run(main)
