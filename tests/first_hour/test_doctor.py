import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook
from support.processes import free_port
from support.receiver import SECRET

from toolkit import __version__

ROUTE = "platforms.webhook.extra.routes.mc-chat"


class HermesStandIn(BaseHTTPRequestHandler):
    """Enough to see when doctor posts. tests/peers/hermes has the real one."""

    def do_GET(self):
        self.answer({"status": "ok", "platform": "webhook"})

    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.answer({"status": "ignored"})

    def answer(self, body):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(body).encode())


@pytest.fixture
def hermes(cli, machine):
    """Set up as printed. `.save({"dotted.key": value})` writes its config; None removes a key."""
    with HTTPServer(("127.0.0.1", 0), HermesStandIn) as server:
        printed = cli("setup", "hermes", "--hermes-port", server.server_port, "--json").json
        cli("skill", "install", "--dir", printed["skill"]["dir"])

        def save(changes):
            for dotted, value in changes.items():
                *tables, key = dotted.split(".")
                table = printed["config"]
                for name in tables:
                    table = table[name]
                table.pop(key) if value is None else table.update({key: value})
            server.file.write_text(json.dumps(printed["config"]))
            server.file.chmod(0o600)

        server.posts, server.save, server.file = [], save, machine.folder / "hermes" / "config.yaml"
        save({})
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def doctor(cli):
    """Each finding as one line: `status check: message fix`."""

    def run(*flags):
        done = cli("doctor", "--json", *flags)
        checks = done.json["checks"]
        assert done.code == any(check["status"] == "fail" for check in checks) == (not done.json["ok"])
        assert all(check["fix"] for check in checks if check["status"] in ("fail", "risk"))
        assert not [word for word in ("whsec_", "mct_", "private-path") if word in done.out + done.err]
        return "".join("{status} {check}: {message} {fix}\n".format(**check) for check in checks)

    return run


def test_it_follows_a_first_hour(cli, machine, doctor, hermes):
    game = machine.start_game()
    cli("init", "--server-dir", machine.server_dir)
    assert "fail daemon: No Toolkit daemon" in (found := doctor())
    assert "ok signature hermes" in found

    machine.start_daemon("--transport", "forwarder")
    assert {line.split()[0] for line in doctor().splitlines()} == {"ok"}, doctor()
    assert "ok   game: The simulator answers over the mod link.\n" in cli("doctor").out
    assert {post["type"] for post in hermes.posts} == {"toolkit_doctor"}

    cli("agent", "set", "hermes", "--attended")
    assert "risk route hermes: Hermes is not unattended" in doctor()
    cli("agent", "set", "hermes", "--role", "owner")
    assert "risk route hermes: Hermes has the owner's role" in doctor()
    cli("agent", "rotate", "hermes")
    game.kill()
    assert "fail route hermes: The daemon refuses Hermes's token" in (found := doctor())
    assert "fail game: The mod link is" in found


def test_a_running_daemons_flags_and_receivers_count(cli, machine, doctor, receiver, monkeypatch):
    machine.start_game()
    machine.start_daemon("--no-auth", env=receiver.environment())
    cli("setup", "hermes", "--hermes-port", free_port())
    cli("call", "reload")
    for name, value in receiver.environment().items():
        monkeypatch.setenv(name, value)

    found = doctor()
    assert "risk no-auth" in found
    assert "fail deliveries default: Nothing forwards" in found
    assert "fail deliveries hermes: Nothing forwards" in found
    assert "cannot be reached (ConnectError). Start it with `hermes gateway run`" in found


def test_a_daemon_that_was_not_restarted_after_an_upgrade_fails(machine, doctor, monkeypatch):
    machine.start_game()
    machine.start_daemon()
    for installed in ("1.0.0", __version__):
        monkeypatch.setattr("toolkit.cli.doctor.daemon.__version__", installed)
        assert f"ok daemon: Version {__version__} answers" in doctor()

    monkeypatch.setattr("toolkit.cli.doctor.daemon.__version__", "10.0.0")
    assert "fail daemon: Version" in (found := doctor())
    assert "is older than this command (10.0.0). End it with `toolkit stop`" in found
    assert "ok game" in found


def test_an_agent_that_sees_only_what_is_public_is_told_whom_to_run_it_as(
    cli, machine, doctor, settings_file
):
    settings_file.write_text("[receivers.a]\nagent = 'helper'")
    cli("agent", "add", "helper")
    machine.start_game()
    machine.start_daemon()
    assert "tell this agent less than the owner. Run this as" in doctor("--agent", "helper")


def test_a_misspelled_setting_is_a_finding(doctor, settings_file):
    settings_file.write_text("server_dri = 'x'")
    assert "Did you mean 'server_dir'?" in doctor()


def test_with_no_daemon_it_reads_the_files_and_writes_none(machine, doctor, settings_file):
    machine.server_dir.mkdir()
    properties = machine.server_dir / "server.properties"
    settings_file.write_text(f"link = 'rcon'\nserver_dir = '{machine.server_dir}'\n[ws]\nhost = '0.0.0.0'")

    properties.write_text("enable-rcon=true")
    assert "fail game: The rcon link is not set up. Set a long rcon.password" in (found := doctor())
    assert "risk listener ws" in found
    properties.write_text("enable-rcon=true\nrcon.password=x")
    assert "risk rcon" in doctor()
    properties.write_text("enable-rcon=true\nrcon.password=x\nrcon.ip=127.0.0.1")
    assert "risk rcon" not in doctor()
    assert list(machine.home.iterdir()) == [settings_file]


def test_a_broken_plugin_fails(doctor, tmp_path, monkeypatch):
    info = tmp_path / "site" / "broken-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[toolkit.operations]\nbroken = no_such_module\n")
    monkeypatch.syspath_prepend(info.parent)
    assert "fail plugin broken: ModuleNotFoundError" in doctor()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_loose_modes_are_named(machine, doctor, hermes):
    assert "file modes" not in doctor()
    for path in (hermes.file, next(machine.home.rglob("hermes.secret"))):
        path.chmod(0o644)
        assert f"risk file modes: {path} has mode 644" in doctor()


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        ({"platform_toolsets": None}, "risk route hermes: The route is not restricted"),
        ({"platform_toolsets.webhook": "[mc-agent]"}, "risk route hermes: The route is not restricted"),
        ({"platform_toolsets.webhook": []}, "risk route hermes: The route is not restricted"),
        ({f"{ROUTE}.toolsets": ["mc-agent", "terminal"]}, "risk route hermes: The route is not restricted"),
        ({"platforms.webhook.extra.host": None}, "risk route hermes: Hermes's webhook port is open"),
        ({f"{ROUTE}.secret": "INSECURE_NO_AUTH"}, "risk route hermes: The route checks no signature"),
        ({f"{ROUTE}.prompt": "{data.text}"}, "risk route hermes: The route's prompt starts"),
        ({f"{ROUTE}.events": ["push"]}, "fail route hermes: The route ignores chat"),
        ({"mcp_servers": ["wrong shape"]}, "has no MCP entry"),
    ],
)
def test_faults_in_hermess_config_are_named(doctor, hermes, changes, finding):
    hermes.save(changes)
    assert finding in doctor()


def test_a_route_that_would_run_the_probe_gets_none(doctor, hermes):
    hermes.save({f"{ROUTE}.events": None})
    assert "note signature hermes: Not tried" in doctor()
    assert hermes.posts == []


def test_the_receiver_that_setup_made_is_probed_even_if_hermess_config_is_out_of_sight(doctor, hermes):
    hermes.file.unlink()
    assert "ok signature hermes" in doctor()


def test_broken_yaml_is_not_quoted(doctor, hermes):
    hermes.file.write_text("a: b\nsecret: whsec_x: [")
    assert "is not valid YAML (line 2)" in doctor()
    assert "whsec_x" not in doctor()


def test_another_receiver_is_probed_only_when_asked(doctor, receiver, monkeypatch):
    for name, value in receiver.environment().items():
        monkeypatch.setenv(name, value)
    assert "ok receiver default" in doctor()
    assert receiver.posts == []

    assert "ok signature default" in doctor("--probe")
    (post,) = receiver.posts
    assert Webhook(SECRET).verify(post.body, dict(post.headers))["type"] == "toolkit_doctor"
    receiver.status = 401
    assert "fail signature default: The test event got HTTP 401" in doctor("--probe")


def test_a_pattern_that_gave_up_fails(machine, doctor, settings_file):
    settings_file.write_text("[rcon]\nchat_pattern = '(?P<sender><Wren>) (?P<text>(a|aa)+)'")
    game = machine.start_game("--serve", "rcon")
    machine.start_daemon("--transport", "rcon")
    game.type(f"Wren: {'a' * 80}!")
    game.type("Wren: hello")
    with machine.connect() as client:
        assert next(iter(client.events("chat", since=0)))["text"] == "hello"
    assert "fail pattern: rcon.chat_pattern took too long on 1 of its lines" in doctor()
