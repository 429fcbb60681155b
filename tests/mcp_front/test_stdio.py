import json
import signal
import sys

import pytest
import trio
from mcp import types
from mcp_front.clients import answering, call, changes_in, list_changes, over_stdio, tools_of
from support.rig import open_daemon, open_game, open_rig, until
from toolkit._transports.mcp.questions import QUICKEST_ANSWER
from toolkit._transports.mcp.stdio import MAX_LINE_BYTES, local_agent

GIVE = {"command": "give Wren minecraft:dirt 1"}
INITIALIZE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}


@pytest.fixture
def on_machine(machine):
    """Options for a daemon in this process that the machine's commands find."""
    return {"settings": {"api": {"port": machine.port}}, "transports": ["jsonl"]}


def send(process, method, params, number=None):
    process.type(
        json.dumps(
            {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": number} if number else {})
        )
    )


def begin_long_call(process):
    send(process, "initialize", INITIALIZE, 1)
    process.wait_for('"id":1')
    send(process, "notifications/initialized", {})
    send(process, "tools/call", {"name": "mc_events", "arguments": {"category": "chat", "wait": 60}}, 2)
    send(process, "tools/call", {"name": "mc_whoami"}, 3)
    assert "local-t" in process.wait_for('"id":3')


@pytest.mark.parametrize(
    ("client", "agent"),
    [
        ("Claude Code", "local-claude-code"),
        ("../owner\n", "local-..-owner"),
        ("助手", "local-client"),
        ("x" * 500, "local-" + "x" * 58),
    ],
)
def test_any_client_name_makes_an_agent_name(client, agent):
    assert local_agent(client) == agent


async def test_it_starts_without_the_daemon_and_outlives_its_restarts(machine, on_machine, generation):
    async def give(client, answered):
        assert "code" not in await call(client, "mc_command", **GIVE)
        answered.set()

    asked = []
    options = {
        "client_info": types.Implementation(name="My Harness", version="1"),
        "elicitation_callback": answering("accept", asked, after=QUICKEST_ANSWER),
    }
    flags = ("--transport", "stdio", "--vantage", "server", "--exclude", "mark")
    async with (
        open_game(machine.folder, version="0.5.0") as game,
        over_stdio(machine, "mcp", *flags, generation=generation, **options) as client,
    ):
        tools = await tools_of(client)
        assert {"mc_context", "mc_command"} <= tools.keys()
        assert tools.keys().isdisjoint({"mc_mark", "mc_screen", "mc_stop"})

        async with list_changes(client) as changes, open_daemon(machine.folder, game, **on_machine):
            await anext(changes)
            while "mc_context" in await tools_of(client):  # the world's files may be found first
                await anext(changes)
            me = await call(client, "mc_whoami")
            assert (me["name"], me["role"]) == ("local-my-harness", "assistant")

        await tools_of(client)  # by now it has seen the daemon go
        async with trio.open_nursery() as nursery:
            answered = trio.Event()
            nursery.start_soon(give, client, answered)
            await client.list_tools()  # and by now the call is waiting for it
            async with open_daemon(machine.folder, game, **on_machine):
                await answered.wait()
    assert (len(asked), changes_in(game[0])) == (1, [GIVE["command"]])


async def test_a_call_with_no_daemon_is_an_ordinary_result(machine):
    async with over_stdio(machine, "mcp", "--vantage", "client") as client:
        assert "mc_context" not in await tools_of(client)
        body = await call(client, "mc_state")
    assert (body["code"], body["retryable"]) == ("not_connected", True)
    assert "toolkit serve" in body["error"]


async def test_a_rejected_token_never_falls_back(machine, on_machine):
    async with (
        open_rig(machine.folder, **on_machine) as rig,
        over_stdio(machine, "mcp", env={"MC_AGENT_TOKEN": "wrong"}) as client,
    ):
        assert (await call(client, "mc_state"))["code"] == "unauthorized"
        assert rig.core.agents.all() == []


async def test_it_does_not_ask_in_place_without_the_owners_token(machine, on_machine):
    asked = []
    async with open_rig(machine.folder, **on_machine) as rig:
        env = {"MC_AGENT_TOKEN": await rig.token(), "MC_AGENT_HOME": str(machine.folder / "another-user")}
        async with over_stdio(
            machine, "mcp", env=env, elicitation_callback=answering("accept", asked)
        ) as client:
            assert (await call(client, "mc_whoami"))["name"] == "bot"
            assert (await call(client, "mc_command", **GIVE))["code"] == "approval_required"
    assert asked == []


def test_a_misspelled_tool_is_reported(machine):
    config = machine.folder / "mine.toml"
    config.write_text('[tools.kit]\ncommands = ["list"]\n')
    done = machine.run("mcp", "--config", config, "--include", "server__kit,server__kat,mc_replay", input="")
    assert "no MCP tool 'server__kit'" not in done.stderr
    assert "no MCP tool 'server__kat'. Did you mean 'server__kit'?" in done.stderr
    assert (done.returncode, done.stdout) == (1, "")
    assert "error: include: there is no MCP tool 'mc_replay'. Did you mean 'mc_reply'?" in done.stderr


def test_closing_its_input_ends_a_daemon_with_mcp_stdio(machine):
    daemon = machine.start("serve", "--transport", "mcp-stdio,sim")
    begin_long_call(daemon)
    daemon.popen.stdin.close()
    assert "result_unknown" in daemon.wait_for('"id":2')
    assert daemon.popen.wait(10) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
async def test_sigterm_answers_calls_with_a_result_and_ends_it(machine, on_machine):
    def stop_mid_call():
        sidecar = machine.start("mcp")
        begin_long_call(sidecar)
        sidecar.popen.send_signal(signal.SIGTERM)
        assert "result_unknown" in json.loads(sidecar.wait_for('"id":2'))["result"]["content"][0]["text"]
        assert sidecar.popen.wait(10) == 0

    async with open_rig(machine.folder, **on_machine):
        await trio.to_thread.run_sync(stop_mid_call)


def test_requests_that_are_piped_in_are_answered_whatever_lies_between_them(machine):
    def line(number, method, **params):
        return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})

    lines = [
        "\ufeff" + line(1, "initialize", **INITIALIZE),
        "",
        "{not json",
        "x" * (MAX_LINE_BYTES + 1),
        line(2, "tools/list"),
    ]
    done = machine.run("mcp", input="\r\n".join(lines) + "\r\n")
    answers = {answer["id"]: answer for answer in map(json.loads, done.stdout.splitlines())}
    assert done.returncode == 0
    assert answers[1]["result"]["serverInfo"]["name"] == "minecraft-toolkit"
    assert answers[2]["result"]["tools"]
    assert "error" in answers[None]


async def test_killing_it_cancels_its_batch(machine, on_machine):
    batch = {"commands": ["say a", "say b"], "stop_on_error": True}
    async with open_rig(machine.folder, **on_machine) as rig:
        rig.server.stall()
        sidecar = machine.start("mcp")
        send(sidecar, "initialize", INITIALIZE, 1)
        send(sidecar, "tools/call", {"name": "mc_commands", "arguments": batch}, 2)
        await until(lambda: any(line.endswith("] a") for line in rig.server.requests))
        await trio.to_thread.run_sync(sidecar.kill)
        with trio.fail_after(10):
            await until(lambda: rig.core.audit.entries(None, None, 1, 0)[0]["outcome"] == "result_unknown")
        rig.server.resume()
        await rig.call("state")
    assert [command.rpartition(" ")[2] for command in changes_in(rig.world)] == ["a"]
