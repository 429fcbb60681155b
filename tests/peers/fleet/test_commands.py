"""The command line and `toolkit mcp --fleet`, from a machine that runs no daemon."""

import json
import signal
import sys

import pytest
import trio
from mcp_front.clients import call, over_stdio, tools_of
from support.fleet import Network, eventually

pytestmark = pytest.mark.timeout(120)

# Under a shell's background job, a child would inherit that SIGINT is ignored.
INTERRUPTIBLE = """
import signal, toolkit.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
toolkit.cli.main()
"""


@pytest.fixture
def network(tmp_path):
    with Network(tmp_path, ("lobby", "survival")) as network:
        yield network


def test_one_command_manages_every_server_and_names_one_that_is_down(network):
    desk = network.desk
    token = desk.json("agent", "add", "bot", "--fleet", "--json")["token"]

    def give(server, player):
        arguments = ("call", "command", "--server", server, f"command=give {player} bread")
        return desk.run(*arguments, env={"MC_AGENT_TOKEN": token})

    assert give("survival", "Moss").returncode != 0
    asks = desk.json("approvals", "--fleet", "--json")
    assert {server: len(listed["asks"]) for server, listed in asks.items()} == {"lobby": 0, "survival": 1}
    assert desk.run("approve", asks["survival"]["asks"][0]["id"], "--fleet").returncode == 0
    assert (give("SURVIVAL", "Moss").returncode, give("lobby", "Wren").returncode != 0) == (0, True)

    network.daemons["survival"].kill()
    allowed = desk.run("allow", "bot", "command:time", "--fleet")
    assert allowed.returncode == 1
    assert "== lobby ==" in allowed.stdout
    assert "It failed on survival" in allowed.stderr
    assert "command:time" in json.dumps(network.call("lobby", "approvals"))
    assert [(each["name"], each["up"]) for each in desk.json("servers", "--json")] == [
        ("lobby", True),
        ("survival", False),
    ]
    assert "Did you mean 'lobby'" in desk.run("call", "state", "--server", "loby").stderr
    assert desk.run("servers", "forget", "survival").returncode == 0
    assert desk.run("agent", "revoke", "bot", "--fleet").returncode == 0


def test_watch_shows_every_servers_chat(network):
    watcher = network.desk.start("watch", "--fleet", "--events", "chat")
    eventually(lambda: network.valkey.command("CLIENT", "LIST").count(b"cmd=xread ") == 2)
    for server in ("survival", "lobby"):
        network.say(server, f"hello from {server}")
        assert json.loads(watcher.wait_for(f"hello from {server}"))["server"] == server


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_ctrl_c_ends_watch_quietly(network):
    watcher = network.desk.start("-c", INTERRUPTIBLE, "watch", "--fleet", program=(sys.executable,))
    eventually(lambda: network.valkey.command("CLIENT", "LIST").count(b"cmd=xread ") == 2)
    watcher.popen.send_signal(signal.SIGINT)
    assert watcher.popen.wait() == 0


def test_an_outage_is_one_plain_line_in_the_log(network):
    daemon = network.daemons["lobby"]
    before = len(daemon.lines)
    network.valkey.process.kill()
    daemon.wait_for("goes on alone")
    assert "cannot be used" in network.desk.run("servers").stderr
    network.valkey.restart()
    daemon.wait_for("Joined the fleet")
    assert len(daemon.lines[before:]) == 2


async def test_an_agent_has_one_entry_for_every_server(network):
    token = network.desk.json("agent", "add", "bot", "--fleet", "--json")["token"]
    network.say("survival", "where am I?")
    (chat,) = eventually(lambda: network.call("survival", "events", since=0, category="chat")["events"])
    async with over_stdio(network.desk, "mcp", "--fleet", env={"MC_AGENT_TOKEN": token}) as agent:
        tools = await tools_of(agent)
        assert [name for name in tools if "server" not in tools[name].input_schema["properties"]] == [
            "mc_servers"
        ]
        assert [each["players"] for each in (await call(agent, "mc_servers"))["servers"]] == [
            ["Wren"],
            ["Moss"],
        ]
        await call(agent, "mc_reply", context_id=chat["context_id"], text="In survival.")
        refusal = await call(agent, "mc_command", command="give Wren bread", server="lobby")
        assert refusal["code"] == "approval_required"
    await trio.to_thread.run_sync(network.games["survival"].wait_for, "to Moss: [bot] In survival.")
    assert network.heard("lobby") == []
