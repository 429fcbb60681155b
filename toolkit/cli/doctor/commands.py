"""Each hop of a receiver that is a command: its program, its sign-in, its agent and our tools."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence

import trio

from toolkit._base.errors import ToolkitError, clipped, explained, first_cause
from toolkit._base.values import Json
from toolkit._clients.blocking import SyncClient
from toolkit._clients.endpoint import Endpoint
from toolkit._features.runs import launch
from toolkit._settings.model import Receiver, Settings
from toolkit.cli.doctor.finding import Finding
from toolkit.cli.setup.waking import Harness, catalog_in, catalog_of, harness_of
from toolkit.cli.status import RunsStatus

_WAIT_SECONDS = 30
_ANEW = "Remove the receiver from the settings, and run `toolkit setup` with --wake again."


def check_command(
    name: str, settings: Settings, daemon: Endpoint | None, runs: RunsStatus | None, *, probe: bool
) -> Iterator[Finding]:
    """`runs` is what the daemon says of this receiver, if it runs it."""
    receiver, check = settings.receivers[name], f"receiver {name}"
    if runs and runs.problem:
        yield Finding(check, "fail", f"No run can start. {runs.problem}", "Mend that, and try again.")
        return
    words = launch.command_line(receiver, settings.folder)
    yield Finding(check, "ok", f"It starts {words[0]}.")
    if receiver.raw_text:
        message = "With raw_text, `@NAME` in chat can make a harness read that file."
        yield Finding(check, "risk", message, "Remove raw_text.")
    variables = launch.environment(receiver, launch.our_secrets(settings, None))
    if runs and (missing := [each for each in runs.unset if each in variables]):
        message = f"{', '.join(missing)} is set here, but not for the daemon, so runs do not get it."
        yield Finding(check, "note", message, "Start the daemon where it is set.")
        variables = {key: value for key, value in variables.items() if key not in missing}
    if harness := harness_of(words):
        yield from _restrictions(f"tools {name}", harness, receiver, words[0], variables)
        yield _sign_in(f"sign-in {name}", harness, words, variables)
    if not (daemon and runs):
        return
    yield _agent(f"agent {name}", receiver, daemon)
    if harness:
        yield _tools(f"tools {name}", harness, words, variables, daemon._replace(agent=receiver.agent))
    if (runs.in_a_day or 0) >= runs.daily_runs:
        message = f"It has made its {runs.daily_runs} runs of 24 hours, and turns players away."
        yield Finding(check, "note", message, "Raise daily_runs.")
    if probe:
        yield _test_run(f"run {name}", name, daemon, needs_a_call=bool(harness))
    else:
        yield Finding(f"run {name}", "note", "Not tried, since a run costs money.", "--probe starts one.")


def _restrictions(
    check: str, harness: Harness, receiver: Receiver, program: str, variables: dict[str, str]
) -> list[Finding]:
    findings = [Finding(check, "risk", risk, _ANEW) for risk in harness.risks(receiver)]
    if file := catalog_in(receiver.command):
        again = f"Run `toolkit setup codex --wake --name {receiver.agent}`."
        if not file.is_file():
            findings.append(Finding(check, "fail", f"Its list of models, {file}, is missing.", again))
        elif file.read_text("utf-8") != catalog_of(program, variables):
            findings.append(
                Finding(check, "risk", "Its list of models is of another version of Codex.", again)
            )
    return findings or [Finding(check, "ok", f"{harness.title} is restricted to the Toolkit's tools.")]


def _sign_in(check: str, harness: Harness, words: Sequence[str], variables: dict[str, str]) -> Finding:
    """Asked with a run's variables and flags."""
    try:
        with tempfile.TemporaryDirectory() as empty:
            command, null = [words[0], *harness.is_signed_in], subprocess.DEVNULL
            code = subprocess.call(
                command, env=variables, cwd=empty, timeout=_WAIT_SECONDS, stdin=null, stdout=null, stderr=null
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        why = getattr(error, "strerror", "it did not answer")
        return Finding(check, "fail", f"{harness.title} does not start: {why}.", "Install it again.")
    if code == 0 or variables.get(harness.key_variable):
        return Finding(check, "ok", f"{harness.title} has credentials.")
    if any(word == "--oss" or word.startswith("model_provider") for word in words):
        return Finding(
            check, "note", f"{harness.title} has a model provider of its own, which was not tried."
        )
    fix = harness.sign_in_advice(variables.get(harness.home_variable, f"~/.{harness.program}"))
    return Finding(check, "fail", f"{harness.title} is not signed in, or does not start.", fix)


def _agent(check: str, receiver: Receiver, daemon: Endpoint) -> Finding:
    try:
        with SyncClient(daemon._replace(agent=receiver.agent)) as client:
            offered = [entry["name"] for entry in client.call("operations")["operations"]]
    except ToolkitError as error:
        return Finding(check, "fail", error.message, "Run this without MC_AGENT_TOKEN.")
    if "reply" in offered:
        return Finding(check, "ok", f"{receiver.agent} may reply.")
    fix = "Look at its role and tools in `toolkit agent list`, and at `toolkit operations`."
    return Finding(check, "fail", f"{receiver.agent} may not reply, so no player gets its answer.", fix)


def _tools(
    check: str, harness: Harness, words: Sequence[str], variables: dict[str, str], daemon: Endpoint
) -> Finding:
    """Start the MCP server that the harness would. With no run there is no token, so the agent is named."""
    from mcp import Client, StdioServerParameters

    async def ask(entry: Json) -> tuple[int, Json]:
        reach = {"HOME": str(daemon.home), "API_HOST": daemon.host, "API_PORT": str(daemon.port)}
        reach["IPC_TOKEN"] = os.environ.get("MC_AGENT_IPC_TOKEN", "")
        env = variables | {f"MC_AGENT_{key}": value for key, value in reach.items()}
        arguments = [*entry["args"], "--agent", str(daemon.agent)]
        with trio.fail_after(_WAIT_SECONDS):
            async with Client(
                StdioServerParameters(command=entry["command"], args=arguments, env=env)
            ) as mcp:
                names = {tool.name for tool in (await mcp.list_tools()).tools}
                if "mc_more" in names and "mc_whoami" not in names:  # as for an agent that chat wakes
                    answer = await mcp.call_tool("mc_more", {"tool": "whoami"})
                else:
                    answer = await mcp.call_tool("mc_whoami", {})
        return len(names), json.loads(answer.model_dump()["content"][0]["text"])

    try:
        if not (entry := harness.server_in(words)):
            return Finding(check, "note", "Its command has no MCP entry that setup wrote.", _ANEW)
        count, answer = trio.run(ask, entry)
    except Exception as error:  # the owner may have edited the entry into anything
        why = clipped(explained(first_cause(error)), 200)
        return Finding(check, "fail", f"Its MCP entry does not start ({why}).", _ANEW)
    if answer.get("code") not in (None, "forbidden"):
        return Finding(check, "fail", f"Its MCP entry does not reach the daemon. {answer['error']}", _ANEW)
    return Finding(check, "ok", f"Its MCP entry reaches the daemon, and offers {count} tools.")


def _test_run(check: str, name: str, daemon: Endpoint, *, needs_a_call: bool) -> Finding:
    try:
        with SyncClient(daemon) as client:
            run = client.call("run_test", receiver=name)
    except ToolkitError as error:
        return Finding(check, "fail", error.message)
    see = f"See `toolkit runs {run['id']}`."
    if run["error"]:
        return Finding(check, "fail", run["error"], see)
    if not any(call["outcome"] == "ok" for call in run["calls"]):
        message = "A test run ended well, but no call of its reached the daemon and worked."
        return Finding(check, "fail" if needs_a_call else "note", message, see)
    return Finding(check, "ok", f"A test run called our tools, and ended after {run['seconds']:.1f} s.")
