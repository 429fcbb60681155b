"""How to start Claude Code and Codex for one event, with our tools and as little else as they allow."""

import json
import tomllib
from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath

from attrs import frozen

from toolkit._base.values import Json
from toolkit.cli.settings_file import toml_value
from toolkit.cli.setup.entry import SERVER_NAME

_ROLE = (
    "You help the players of a Minecraft server, through the tools of mc-agent. Nobody is watching this run."
)
_HANDED_ON = ["MC_AGENT_TOKEN", "MC_AGENT_API_HOST", "MC_AGENT_API_PORT"]
_PROXIES = ["HTTPS_PROXY", "NO_PROXY"]
_CODEX_SERVER = f"mcp_servers.{SERVER_NAME}="
_CODEX_FEATURES = "shell_tool unified_exec view_image image_generation apps plugins hooks goals sleep_tool"
_CODEX_SETTINGS = """approval_policy=never web_search=disabled agents.enabled=false project_doc_max_bytes=0
skills.bundled.enabled=false skills.include_instructions=false include_environment_context=false"""


@frozen
class Harness:
    title: str
    program: str
    restrictions: list[list[str]]  # each is a flag with its value, and keeps chat away from the host
    arguments: Callable[[list[str]], list[list[str]]]  # the rest, given the command that serves our tools
    server_in: Callable[[Sequence[str]], Json | None]  # that command, read back from its arguments
    variables: list[str]
    sign_in: str
    is_signed_in: list[str]
    key_variable: str | None = None  # which signs it in, though `is_signed_in` does not look at it
    risks: Sequence[str] = ()


def _claude_arguments(server: list[str]) -> list[list[str]]:
    env = {name: f"${{{name}}}" for name in _HANDED_ON}  # Claude Code fills these in
    entry = {"command": server[0], "args": server[1:], "env": env}
    return [
        ["--mcp-config", json.dumps({"mcpServers": {SERVER_NAME: entry}}, ensure_ascii=False)],
        ["--allowedTools", f"mcp__{SERVER_NAME}"],
        ["--system-prompt", _ROLE],
        ["--no-session-persistence"],
        ["--max-budget-usd", "2"],
    ]


def _claude_server(words: Sequence[str]) -> Json | None:
    entries = (json.loads(word)["mcpServers"] for word in words if word.startswith('{"mcpServers"'))
    return next((entry.get(SERVER_NAME) for entry in entries), None)


def _codex_arguments(server: list[str]) -> list[list[str]]:
    entry = {"command": server[0], "args": server[1:], "env_vars": _HANDED_ON, "startup_timeout_sec": 60}
    pairs = ", ".join(f"{key}={toml_value(value)}" for key, value in entry.items())
    # The Toolkit judges each call, so Codex need not ask about any.
    return [
        ["-c", f'{_CODEX_SERVER}{{{pairs}, required=true, default_tools_approval_mode="approve"}}'],
        ["-c", f"instructions={_ROLE}"],
        ["--skip-git-repo-check", "--ephemeral"],
    ]


def _codex_server(words: Sequence[str]) -> Json | None:
    entries = (tomllib.loads(word) for word in words if word.startswith(_CODEX_SERVER))
    return next((entry["mcp_servers"][SERVER_NAME] for entry in entries), None)


CLAUDE_CODE = Harness(
    "Claude Code",
    "claude",
    [
        ["--print"],
        ["--tools", ""],
        ["--strict-mcp-config"],
        ["--setting-sources", ""],
        ["--disable-slash-commands"],
        ["--permission-mode", "dontAsk"],
    ],
    _claude_arguments,
    _claude_server,
    [
        *(f"ANTHROPIC_{name}" for name in ("API_KEY", "AUTH_TOKEN", "BASE_URL", "MODEL")),
        *(
            f"CLAUDE_{name}"
            for name in ("CODE_OAUTH_TOKEN", "CONFIG_DIR", "CODE_DISABLE_NONESSENTIAL_TRAFFIC")
        ),
        *_PROXIES,
    ],
    "claude auth login",
    ["auth", "status"],
)

CODEX = Harness(
    "Codex",
    "codex",
    [
        ["exec"],
        ["--ignore-user-config"],
        ["--ignore-rules"],
        ["--sandbox", "read-only"],
        *(["--disable", feature] for feature in _CODEX_FEATURES.split()),
        *(["-c", setting] for setting in _CODEX_SETTINGS.split()),
    ],
    _codex_arguments,
    _codex_server,
    ["CODEX_API_KEY", "CODEX_HOME", *_PROXIES],
    "codex login",
    ["login", "status"],
    "CODEX_API_KEY",
    [
        "Codex keeps its apply_patch tool. Its sandbox refuses each write, but the errors can tell a player "
        "whether a file exists on this machine, and whether it holds a line that they guess.",
        "Codex gives the model the AGENTS.md in its home, if there is one, so a player may get it quoted.",
    ],
)


def harness_of(command: Sequence[str]) -> Harness | None:
    program = PureWindowsPath(command[0]).stem.lower()  # splits at either kind of slash
    return next((harness for harness in (CLAUDE_CODE, CODEX) if harness.program == program), None)
