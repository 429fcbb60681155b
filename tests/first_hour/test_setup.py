import json
import os
import re
import subprocess
import tomllib

import pytest
import yaml
from standardwebhooks import Webhook

import toolkit
from toolkit._settings.loading import load_settings

READERS = {"hermes": yaml.safe_load, "codex": tomllib.loads, "claude-code": json.loads, "json": json.loads}


def entry_in(config):
    return (config.get("mcp_servers") or config["mcpServers"])["mc-agent"]


def route_in(config):
    return config["platforms"]["webhook"]["extra"]["routes"]["mc-chat"]


def whoami_through(entry):
    """Start the entry as a harness does, with nothing but its own environment."""
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "mc_whoami", "arguments": {}}},
    ]
    env = entry["env"] | {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([entry["command"], *entry["args"]], env=env, **pipes) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
        server.stdin.flush()
        answer = next(answer for answer in map(json.loads, server.stdout) if answer.get("id") == 2)
    return json.loads(answer["result"]["content"][0]["text"])


@pytest.mark.parametrize("harness", READERS)
def test_what_it_prints_is_the_clients_own_format(cli, harness):
    printed = READERS[harness](cli("setup", harness).out)
    again = cli("setup", harness, "--json").json

    token = entry_in(printed)["env"].pop("MC_AGENT_TOKEN")
    assert token not in json.dumps(printed)
    assert (again["config"], again["token"]) == (printed, None)
    (agent,) = cli("agent", "list", "--json").json
    assert (agent["role"], agent["unattended"]) == ("assistant", harness == "hermes")


def test_both_runs_give_an_entry_that_works_and_only_rotate_ends_a_token(cli, machine):
    first = cli("setup", "codex", "--json").json
    machine.start_game()
    machine.start_daemon()
    second = cli("setup", "codex", "--json").json

    for printed in (first, second):
        agent = whoami_through(entry_in(printed["config"]))
        assert (agent["name"], agent["role"]) == ("codex", "assistant")

    with machine.connect(token=cli("setup", "codex", "--rotate", "--json").json["token"]) as client:
        assert client.call("whoami")["name"] == "codex"
    with pytest.raises(toolkit.ToolkitError, match="not valid"), machine.connect(token=first["token"]) as old:
        old.call("whoami")


def test_it_undoes_no_decision_of_the_owners(cli):
    cli("setup", "json", "--name", "Mine")
    cli("agent", "set", "mine", "--role", "observer")
    cli("setup", "json", "--name", "mine", "--rotate")
    assert cli("agent", "list", "--json").json[0]["role"] == "observer"

    cli("agent", "revoke", "mine")
    assert "was revoked" in cli("setup", "json", "--name", "mine").err
    assert cli("setup", "json", "--name", "mine", "--rotate", "--json").json["token"]


def test_hermes_gets_a_receiver_with_a_private_secret(cli, machine):
    printed = cli("setup", "hermes", "--hermes-port", 9644, "--json").json
    route, settings = route_in(printed["config"]), load_settings()
    receiver = settings.receivers["hermes"]

    assert receiver.url == "http://127.0.0.1:9644/webhooks/mc-chat"
    assert (receiver.events, receiver.sender_rate) == (("chat",), 6)
    chats = ["@agent hi", "hi @agent, now", "mail@agent.example", "@agents", "agent"]
    assert [chat for chat in chats if re.search(receiver.pattern, chat)] == chats[:2]
    assert receiver.secret_file.read_text().strip() == route["secret"]
    assert route["secret"] not in settings.file.read_text()
    assert os.name == "nt" or receiver.secret_file.stat().st_mode & 0o077 == 0
    Webhook(route["secret"])  # raises unless it is a Standard Webhooks secret
    assert route["prompt"][0].isalpha()
    assert route["toolsets"] == printed["config"]["platform_toolsets"]["webhook"] == ["mc-agent"]
    assert "EVERY webhook route" in printed["warnings"][0]
    assert not (machine.folder / "hermes").exists()


def test_hermes_again_keeps_the_file_and_the_secret(cli, settings_file):
    settings_file.write_text("# mine\n[receivers.other]\nurl = 'http://127.0.0.1:1'\nsecret = 's'")
    secret = route_in(cli("setup", "hermes", "--json").json["config"])["secret"]
    edited = settings_file.read_text().replace("8644", "9000")
    settings_file.write_text(edited)
    assert edited.startswith("# mine\n")

    again = cli("setup", "hermes", "--json").json["config"]
    assert (route_in(again)["secret"], again["platforms"]["webhook"]["extra"]["port"]) == (secret, 9000)
    assert "Change its url" in cli("setup", "hermes", "--hermes-port", 9001, "--rotate").err
    assert "owner" in cli("setup", "hermes", "--rotate", "--agent", "hermes").err
    assert load_settings().receivers["hermes"].secret_file.read_text().strip() == secret
    assert route_in(cli("setup", "hermes", "--rotate", "--json").json["config"])["secret"] != secret
    assert settings_file.read_text() == edited


def test_a_file_that_cannot_take_the_receiver_is_left_alone(cli, settings_file):
    settings_file.write_text("receivers = {}")
    done = cli("setup", "hermes")
    assert (done.code, settings_file.read_text()) == (1, "receivers = {}")
    assert "[receivers.hermes]" in done.err
    assert cli("agent", "list", "--json").json == []


def test_it_warns_when_the_link_cannot_hear_chat(cli, machine):
    def warnings():
        return [each for each in cli("setup", "hermes", "--json").json["warnings"] if "hear chat" in each]

    assert "The mod link cannot" in warnings()[0]
    machine.start_game("--serve", "rcon")
    settings = machine.home / "toolkit.toml"
    hearing = f"link = 'rcon'\nserver_dir = '{machine.server_dir}'\n"
    settings.write_text(hearing)
    assert warnings() == []

    settings.write_text(hearing + "[rcon]\nlog_file = 'elsewhere.log'\n")
    assert "elsewhere.log: has the server run yet? Chat comes from" in warnings()[0]
    machine.start_daemon()
    settings.write_text(hearing)  # the daemon knows best
    assert "# Warning: The rcon link cannot hear chat" in cli("setup", "hermes").out


def test_a_home_channel_gets_asks_with_no_run_and_the_answers_of_jobs(cli):
    printed = cli("setup", "hermes", "--hermes-port", 9644, "--home-channel", "Telegram", "--json").json
    routes = printed["config"]["platforms"]["webhook"]["extra"]["routes"]
    receivers = load_settings().receivers
    assert len(routes) == len(receivers) == len({route["secret"] for route in routes.values()}) == 3
    chat, jobs, asks = (routes[each.url.rpartition("/")[2]] for each in receivers.values())
    assert ("{ticket}" in chat["prompt"], chat["deliver"]) == (True, "log")
    assert (jobs["events"], jobs["deliver"], "deliver_only" in jobs) == (["schedule"], "telegram", False)
    assert (asks["deliver_only"], asks["deliver"]) == (True, "telegram")
    assert all(":9644/" in each.url for each in receivers.values())
    assert any("public_url" in warning for warning in printed["warnings"])
