"""One run of an agent: the prompt comes on standard input, and the answer leaves on standard output."""

import argparse
import asyncio
import os
import shutil
import sys
import sysconfig

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.exceptions import AgentRunError
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

INSTRUCTIONS = "You help the players of a Minecraft server. Answer briefly, in plain text with no Markdown."
START_SECONDS = 60


def read_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("local-agent", description=__doc__)
    parser.add_argument("--model", required=True, help="a model that can call tools")
    parser.add_argument(
        "--url", default="http://127.0.0.1:11434/v1", help="the endpoint; Ollama's by default"
    )
    parser.add_argument("--tools", help="offer only these, with commas; a small model does better with few")
    parser.add_argument("--turns", type=int, default=20, help="the most requests to the model")
    parser.add_argument("--toolkit", default="toolkit", help="the toolkit command, if it is not on the PATH")
    return parser.parse_args(arguments)


def toolkit_server(options: argparse.Namespace) -> StdioTransport:
    """`toolkit mcp`, with this run's token."""
    if not os.environ.get("MC_AGENT_TOKEN"):
        sys.exit("MC_AGENT_TOKEN is not set. Let the Toolkit start this, as a receiver's command.")
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if not (program := shutil.which(options.toolkit, path=folders)):
        sys.exit(f"Cannot find {options.toolkit}. Give its whole path with --toolkit.")
    arguments = ["mcp", *(["--include", options.tools] if options.tools else [])]
    variables = {name: value for name, value in os.environ.items() if name.startswith("MC_AGENT_")}
    return StdioTransport(program, arguments, env=variables, keep_alive=False)


async def answer(prompt: str, options: argparse.Namespace) -> str:
    tools = MCPToolset(
        toolkit_server(options),
        include_instructions=True,
        tool_error_behavior="failed",  # the model reads why, and decides whether to call again
        init_timeout=START_SECONDS,
    )
    provider = OpenAIProvider(base_url=options.url, api_key=os.environ.get("OPENAI_API_KEY") or "none")
    agent = Agent(
        OpenAIChatModel(options.model, provider=provider),
        instructions=INSTRUCTIONS,
        toolsets=[tools],
        output_type=[str, None],  # after a reply there may be nothing left to say
        retries=3,
    )
    result = await agent.run(prompt, usage_limits=UsageLimits(request_limit=options.turns))
    return result.output or ""


def main() -> None:
    options = read_options()
    try:
        print(asyncio.run(answer(sys.stdin.read(), options)))
    except AgentRunError as error:
        sys.exit(f"The model {options.model} gave no answer: {error}")
