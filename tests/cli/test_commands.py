"""The command line, mostly as real processes."""

import contextlib
import json
import os
import signal
import subprocess
import sys

import httpx
import pytest
from support.processes import TOOLKIT

import toolkit


def assert_one_error(done, words):
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("error: ")
    assert done.stderr.count("\n") == 1
    assert words in done.stderr


def test_both_program_names_work_and_show_every_command(machine):
    old_name = subprocess.run(
        [TOOLKIT.removesuffix("toolkit") + "mc-bridge", "--version"], capture_output=True, text=True
    )
    assert old_name.stdout.split() == ["minecraft-toolkit", toolkit.__version__]
    shown = machine.run("--help").stdout
    assert all(
        f" {name} " in shown
        for name in ("serve", "run", "call", "watch", "discover", "mcp", "forward", "body")
    )
    misspelled = machine.run("dcotor")
    assert (misspelled.returncode, "'doctor'" in misspelled.stderr) == (2, True)


def test_the_shell_completes_commands(machine):
    asked = {"_TOOLKIT_COMPLETE": "complete_bash", "COMP_WORDS": "toolkit app", "COMP_CWORD": "1"}
    assert machine.run(env=asked).stdout.split() == ["approvals", "approve", "approver"]


def test_call_takes_json_pairs_or_input_and_options_on_either_side(machine):
    machine.start_daemon("--transport", "sim", "--buffer", 10)
    del machine.env["MC_AGENT_API_PORT"]
    port = ("--api-port", machine.port)
    assert machine.json(*port, "--timeout", 60, "call", "player", '{"player": "Wren"}')["found"] is True
    assert machine.json("call", "mark", "text=123", *port)["detail"] == "123"
    batch = machine.json(*port, "call", "commands", "commands=say a=b", "commands=list", "stop_on_error=True")
    assert [entry["command"] for entry in batch["results"]] == ["say a=b", "list"]
    assert machine.json(*port, "call", "mark", "-", input='\ufeff{"text": "é"}')["detail"] == "é"

    assert machine.json(*port, "call", "ping", "") == {"pong": True}

    assert_one_error(machine.run(*port, "call", "plyer"), "Did you mean 'player'")
    assert_one_error(machine.run(*port, "call", "wait", "ticks=soon"), "ticks is wrong")
    mangled = machine.run(*port, "call", "command", "{command:list}")
    assert (mangled.returncode, "name=value" in mangled.stderr) == (2, True)


def test_a_missing_daemon_and_a_missing_port_file_each_give_one_message(machine):
    assert_one_error(machine.run("call", "status"), "Start one with `toolkit serve`")
    assert_one_error(machine.run("forward"), "MC_AGENT_WEBHOOK_URL")
    assert_one_error(machine.run("serve", "--transport", "mpc"), "Did you mean 'mcp'")
    daemon = machine.start_daemon(ready="No port file at")
    assert_one_error(machine.run("call", "state", "--timeout", 0.2), "No port file at")
    assert machine.json("call", "stop") == {"stopping": True}
    assert daemon.popen.wait(30) == 0
    assert sum("No port file" in line for line in daemon.lines) == 1


@pytest.mark.usefixtures("_in_process")
def test_discover_says_where_it_looked(machine):
    missing = machine.run("discover", "--server-dir", "server")
    assert (missing.returncode, json.loads(missing.stdout)["source"]) == (2, "unresolved")
    assert machine.json("discover", "--vantage", "client")["port"] == 25580
    (machine.folder / "port.txt").write_text("25590\r\n", encoding="utf-16")
    found = machine.json("discover", "--server-dir", ".")
    assert (found["port"], found["resolved"], len(found["checked"])) == (25590, True, 2)


def test_watch_prints_chat_exactly_and_without_terminal_escapes(machine):
    game, daemon = machine.start_game(), machine.start_daemon("--log-json")
    text = "\x1b[2J\x9b2J\u202e é"
    game.type(f"Wren: {text}")
    watcher = machine.start("watch", "--events", "chat", "--since", 0, "--limit", 1)
    line = watcher.wait_for("Wren")
    assert (json.loads(line)["text"], line.rstrip("\n").isprintable()) == (text, True)
    assert all(json.loads(line)["level"] == "info" for line in daemon.lines)
    if os.name == "posix":
        watcher.popen.send_signal(signal.SIGINT)
        assert watcher.popen.wait(30) == 0


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_in_a_batch_says_how_far_it_came(machine):
    game, _ = machine.start_game(), machine.start_daemon()
    caller = machine.start(
        "call", "commands", f"commands={json.dumps(['say x'] * 10_000)}", "stop_on_error=true"
    )
    game.wait_for("to Wren")
    caller.popen.send_signal(signal.SIGINT)
    caller.wait_for("was cancelled")
    caller.wait_for('"notRun"')
    assert caller.popen.wait(30) == 130


def test_a_terminal_shows_a_bar_that_is_gone_before_ctrl_c_is_reported(machine):
    pty = pytest.importorskip("pty", exc_type=ImportError)
    machine.start_game(), machine.start_daemon()
    screen, terminal = pty.openpty()
    batch = f"commands={json.dumps(['list'] * 10_000)}"
    command, env = [TOOLKIT, "call", "commands", batch, "stop_on_error=true"], machine.env | {"TERM": "xterm"}
    shown = b""
    with subprocess.Popen(command, env=env, stderr=terminal) as caller, os.fdopen(screen, "rb", 0) as output:
        os.close(terminal)
        while b"%" not in shown:
            shown += output.read(4096)
        caller.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):  # how Linux ends a terminal's output
            while chunk := output.read(4096):
                shown += chunk
    report = shown.partition(b"error: ")[2]
    assert (caller.returncode, b'"notRun"' in report, b"\x1b" in report) == (130, True, False)
    assert report.endswith(b" notRun.\r\n")


@pytest.mark.usefixtures("_in_process")
def test_an_owner_manages_agents_and_answers_with_the_daemon_down_or_up(machine):
    token = machine.json("agent", "add", "bot", "--tools", "command, whoami", "--json")["token"]
    assert machine.run("allow", "bot", "command:give").returncode == 0
    assert_one_error(
        machine.run("agent", "add", "evil", "--role", "owner", env={"MC_AGENT_TOKEN": token}), "owner"
    )
    machine.start_daemon("--transport", "sim")
    assert machine.json("call", "command", "command=give Wren dirt", env={"MC_AGENT_TOKEN": token})["output"]
    assert_one_error(
        machine.run("--agent", "bot", "call", "command", "command=op \x1b[2J"), "toolkit approve "
    )
    (ask,) = machine.json("approvals", "--json")["asks"]
    assert_one_error(machine.run("approve", ask["id"], "--agent", "bot"), "Only the owner")
    assert (
        "\x1b[2J" not in machine.run("approvals").stdout + machine.run("approvals", "show", ask["id"]).stdout
    )
    assert machine.run("deny", ask["id"]).returncode == 0
    assert machine.run("approvals", "withdraw", "bot", "command:op").returncode == 0
    assert "approval_required" in machine.run("audit", "--of", "bot").stdout
    assert machine.run("operations", "off", "mark").returncode == 0
    assert "Switched off: mark" in machine.run("operations").stdout
    assert machine.run("agent", "revoke", "bot").returncode == 0
    assert "revoked" in machine.run("agent", "list").stdout


@pytest.mark.usefixtures("_in_process")
def test_deliveries_are_listed_and_sent_again(machine, receiver):
    receiver.status = 404
    game = machine.start_game()
    daemon = machine.start_daemon("--transport", "forwarder", env=receiver.environment())
    game.type("Wren: hello")
    daemon.wait_for("gave up")
    assert "no such route" in machine.run("deliveries", "list").stdout
    again = machine.run("deliveries", "retry").stdout
    assert "Wren hello" in again
    assert "Failed again: 1." in again
    assert "discarded: 0." in machine.run("deliveries", "discard").stdout
    receiver.status = 202
    assert machine.json("deliveries", "retry", "--json") == {"retried": 1}
    assert receiver.take_accepted().text == "hello"


def test_the_ipc_token_variable_is_the_owners_token_on_both_sides(machine):
    machine.start_daemon("--transport", "sim", env={"MC_AGENT_IPC_TOKEN": "chosen-by-the-owner"})
    assert machine.connect(token="chosen-by-the-owner").call("whoami")["name"] == "owner"
    assert_one_error(machine.run("call", "ping", env={"MC_AGENT_IPC_TOKEN": "other"}), "not valid")


def test_another_os_user_is_told_why_it_has_no_token(machine):
    machine.start_daemon("--transport", "sim")
    elsewhere = {"MC_AGENT_HOME": str(machine.folder / "elsewhere")}
    assert_one_error(machine.run("agent", "list", env=elsewhere), "as the daemon's OS user")
    assert_one_error(machine.run("call", "sky__weather"), "loads at the daemon's next start")


@pytest.mark.parametrize("options", [("--timeout", "nan"), ("--timeout", 0), ("--sim", "--agent", "bot")])
def test_options_that_cannot_work_are_wrong_usage(machine, options):
    done = machine.run("call", "state", *options)
    assert (done.returncode, options[0] in done.stderr) == (2, True)


def test_a_trial_waits_for_its_simulator(machine):
    assert machine.json("call", "--sim", "status")["connected"] is True


def test_call_loads_none_of_the_heavy_libraries():
    script = "import sys, toolkit.cli.call; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"trio", "attrs", "msgspec", "rich", "httpx", "mcp"} & set(loaded)


def test_the_demo_shows_each_hop_and_then_takes_chat(machine):
    del machine.env["MC_AGENT_API_PORT"]
    demo = machine.start("demo")
    for hop in (
        "SIMULATED",
        "<Wren> what is this?",
        "good signature",
        "minecraft:barrel",
        "approval_required",
        "Moss and Wren had been near",
        "--run: 9 blocks changed",
        "mcp add",
    ):
        demo.wait_for(hop)
    demo.type("a diamond please")
    demo.wait_for("give Wren diamond")
    demo.type("/console")
    address = demo.wait_for("#code=").partition("#")[0]
    assert httpx.get(f"{address}way-in.json", trust_env=False).json()["command"] == "/console"
    demo.popen.stdin.close()
    assert demo.popen.wait(30) == 0
    assert not machine.home.exists()


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_ends_the_demo_quietly(machine):
    demo = machine.start("demo")
    last = demo.wait_for("Ctrl-C ends the demo")
    demo.popen.send_signal(signal.SIGINT)
    assert demo.popen.wait(30) == 0
    demo.kill()
    assert demo.lines[-1] == last
