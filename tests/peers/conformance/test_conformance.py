"""The official MCP conformance suite against the daemon's HTTP listener.

MCP_CONFORMANCE names a folder that holds both releases of the suite, and `node` must be newer than 20:

    npm install --prefix $MCP_CONFORMANCE --ignore-scripts \\
        conformance-2025@npm:@modelcontextprotocol/conformance@0.1.16 \\
        conformance-2026@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12

The other scenarios need resources, prompts, sampling, media or fixed forms, none of which we serve.
"""

import json
import os
import subprocess
import types
from pathlib import Path

import pytest
import trio
from support.rig import open_rig
from toolkit._transports.mcp import http

from toolkit import Call, Effect, operation
from toolkit._core.plugins.registry import Operation

BOTH = [
    "tools-list",
    "tools-call-simple-text",
    "tools-call-error",
    "tools-call-with-progress",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]
SCENARIOS = [
    *(("2025", None, name) for name in ["server-initialize", "ping", *BOTH]),
    ("2026", "2025-11-25", "server-session-lifecycle"),
    *(
        ("2026", "2026-07-28", name)
        for name in [*BOTH, "http-header-validation", "caching", "server-stateless"]
    ),
]
# Within a scenario that applies: checks on prompts and resources, and on a tool that needs sampling.
NOT_OURS = {
    "caching": {
        f"sep-2549-{kind}-list-caching-hints" for kind in ("prompts", "resources", "resources-templates")
    },
    "server-stateless": {
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
    },
}


@operation(effect=Effect.READ)
async def simple_text(call: Call) -> str:
    """Returns a text."""
    return "Some text."


@operation(effect=Effect.READ)
async def error_handling(call: Call) -> None:
    """Fails."""
    raise RuntimeError("as it should")


@operation(effect=Effect.READ)
async def tool_with_progress(call: Call) -> str:
    """Reports its progress."""
    for done in (0, 50, 100):
        call.progress(done, 100)
        await trio.sleep(0.05)
    return "Done."


@pytest.mark.parametrize(("release", "revision", "scenario"), SCENARIOS)
async def test_scenario(tmp_path, monkeypatch, release, revision, scenario):
    suite = Path(os.environ["MCP_CONFORMANCE"], "node_modules", f"conformance-{release}", "dist", "index.js")
    plugin = types.ModuleType("fixtures")
    vars(plugin).update({each.__name__: each for each in (simple_text, error_handling, tool_with_progress)})
    # The suite calls tools by fixed names such as test_simple_text, and cannot send a token.
    usual = Operation.tool_name.fget
    monkeypatch.setattr(
        Operation, "tool_name", property(lambda self: usual(self) and usual(self).replace("__", "_"))
    )
    async with open_rig(tmp_path, transports=["mcp"], plugins={"test": plugin}) as rig:
        token = await rig.token()
        monkeypatch.setattr(http, "bearer_token", lambda _: token)
        command = ["node", suite, "server", "--url", f"http://127.0.0.1:{rig.port('mcp')}/mcp"]
        command += ["--scenario", scenario, "--output-dir", tmp_path / "checks"]
        command += ["--spec-version", revision] if revision else []
        done = await trio.run_process(
            command, cwd=tmp_path, capture_stdout=True, stderr=subprocess.STDOUT, check=False
        )
    checks = [check for file in tmp_path.rglob("checks.json") for check in json.loads(file.read_bytes())]
    failed = {check["id"]: check.get("errorMessage") for check in checks if check["status"] == "FAILURE"}
    assert failed.keys() == NOT_OURS.get(scenario, set()), json.dumps(failed, indent=1)
    assert done.returncode == bool(failed), done.stdout.decode()
    assert any(check["status"] == "SUCCESS" for check in checks), done.stdout.decode()
