import json
import tomllib
from pathlib import Path, PureWindowsPath

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st
from toolkit._transports.rcon.address import find_address

from toolkit._settings.loading import load_settings
from toolkit.cli.settings_file import own_suffix, ports_of, toml_value

RCON = {"server.properties": "enable-rcon=true\nrcon.password=hunter2\n"}
PLAIN = {"server.properties": "enable-rcon=false\n"}
MOD = {"mc-agent-server/port.txt": "25581"}
CONTROL = {"mc-agent-server/control/fingerprint.txt": "sha256:00"}


@pytest.fixture
def init(cli, machine):
    def run(files, *flags):
        for name, text in files.items():
            path = machine.server_dir / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return cli("init", "--server-dir", "server", *flags)

    return run


@pytest.mark.parametrize(
    ("files", "link", "advice"),
    [
        (RCON, "rcon", "set up for the rcon link"),
        (MOD | RCON, "mod", "also offers rcon"),
        (CONTROL | PLAIN, "control", "set up for the control link"),
        (PLAIN, "rcon", "Set enable-rcon=true and a long rcon.password in"),
        ({"server.properties": "enable-rcon=true"}, "rcon", "Set a long rcon.password in"),
        ({"server.properties": "motd=C:\\users"}, "rcon", "Line 1 of server.properties"),
        (PLAIN | {"mods/mc-agent-interface-0.8.0.jar": ""}, "mod", "Start the server with the interface mod"),
    ],
)
def test_it_picks_the_link(init, machine, files, link, advice):
    done = init(files)

    settings = load_settings()
    assert (settings.link, settings.server_dir) == (link, machine.server_dir)
    assert advice in done.out
    assert "\nversion = 1\n" in settings.file.read_text()
    assert "hunter2" not in settings.file.read_text() + done.out


def test_a_folder_that_is_no_server_writes_nothing(cli, settings_file):
    assert "is not a folder" in cli("init", "--server-dir", "missing").err
    assert "has no server.properties" in cli("init").err
    assert not settings_file.exists()


def test_running_it_again_keeps_the_owners_edits(init, settings_file):
    init(RCON)
    settings_file.write_bytes(edited := settings_file.read_bytes() + b"name = 'mine'  # keep\r\n")

    again = init(MOD)
    assert (again.code, settings_file.read_bytes()) == (0, edited)
    assert "also offers mod" in again.out


def test_it_adds_only_what_a_file_lacks(init, machine, settings_file):
    settings_file.write_text("# mine\nLink = 'control'\n[mcp]\nport = 1", encoding="utf-16")
    init(RCON)

    settings = load_settings()
    assert (settings.link, settings.mcp.port, settings.server_dir) == ("control", 1, machine.server_dir)
    assert "# mine\n" in settings_file.read_text()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("server_dir = 'other'", "is for the server in"),
        ("lnk = 'mod'", "Did you mean 'link'?"),
        ("[", "TOML"),
    ],
)
def test_a_file_that_does_not_fit_is_left_alone(init, settings_file, text, complaint):
    settings_file.write_text(text)
    done = init(RCON)
    assert (done.code, settings_file.read_text()) == (1, text)
    assert complaint in done.err


def test_a_second_server_gets_its_own_file_and_port(init, tmp_path):
    init(RCON, "--config", "second/toolkit.toml", "--api-port", 9001)
    assert tomllib.loads((tmp_path / "second" / "toolkit.toml").read_text())["api"] == {"port": 9001}


@given(st.text())
@example(str(PureWindowsPath("C:/Users/new/server")))
@example("C:\\Users\\O'Neil\\\U0001f600\x7f")
def test_any_path_comes_out_as_valid_toml(text):
    assert tomllib.loads(f"path = {toml_value(text)}") == {"path": text}


def test_a_second_and_a_third_server_collide_with_nothing(cli, machine, monkeypatch):
    monkeypatch.delenv("MC_AGENT_API_PORT")
    monkeypatch.setattr("toolkit.cli.settings_file._is_free", lambda port: port != 8780)
    files = {
        "survival": machine.home / "toolkit.toml",
        "a/My World": "a/t.toml",
        "b/my-world/data": "b/t.toml",
    }
    for folder, file in files.items():
        (machine.folder / folder).mkdir(parents=True)
        (machine.folder / folder / "server.properties").write_text(RCON["server.properties"])
        for _ in range(2):
            assert cli("init", "--server-dir", folder.removesuffix("/data"), "--config", file).code == 0
    loaded = [load_settings(file=machine.folder / file) for file in files.values()]
    assert [list(ports_of(each).values()) for each in loaded] == [
        [8765, 8770, 8771, 8772],
        [8785, 8790, 8791, 8792],
        [8795, 8800, 8801, 8802],
    ]
    assert [own_suffix(each) for each in loaded] == ["", "-my-world", "-my-world-2"]


def test_each_printed_entry_has_a_second_servers_name(cli, settings_file):
    settings_file.write_text("name = 'Creative'")
    for harness in ("claude-code", "codex", "json", "hermes"):
        config = json.loads(cli("setup", harness, "--json").out)["config"]
        assert list(config.get("mcpServers") or config["mcp_servers"]) == ["mc-agent-creative"]
    assert list(config["platforms"]["webhook"]["extra"]["routes"]) == ["mc-chat-creative"]
    assert config["platform_toolsets"] == {"webhook": ["mc-agent-creative"]}


@pytest.mark.parametrize("properties", [{}, {"server.properties": "enable-rcon=true\nrcon.password=\n"}])
def test_the_docker_images_password_file_is_used(init, properties):
    done = init(properties | {".rcon-cli.env": "password=a=b#c\n"})
    assert "set up for the rcon link" in done.out
    assert "127.0.0.1:25575:25575" in done.out
    assert find_address(load_settings()).password == "a=b#c"


def test_a_host_with_no_files(cli, machine):
    (machine.folder / "secret").write_text("hunter2\r\n", encoding="utf-16")
    assert "--rcon-port" in cli("init", "--rcon-host", "localhost:25575").err
    done = cli("init", "--rcon-host", "localhost", "--rcon-port", 1234, "--rcon-password-file", "secret")
    assert all(missing in done.out for missing in ("chat", "sight"))
    settings = load_settings()
    address = find_address(settings)
    assert (settings.link, settings.server_dir) == ("rcon", None)
    assert (address.host, address.port, address.password) == ("localhost", 1234, "hunter2")
    assert "is for the server at" in cli("init", "--rcon-host", "127.0.0.2").err


def test_a_password_file_that_is_missing_is_named(cli):
    assert "secrte yet" in cli("init", "--rcon-host", "localhost", "--rcon-password-file", "secrte").out


def test_the_compose_services_command_reaches_the_server(cli, machine):
    compose = yaml.safe_load((Path(__file__).parents[2] / "compose.yaml").read_text())
    _, *words = compose["services"]["toolkit"]["command"][-1].partition(" && ")[0].split()
    machine.start_game("--serve", "rcon")
    for _ in range(2):  # it runs at each start
        here = {"/data": machine.server_dir, "minecraft": "127.0.0.1"}
        assert cli(*(here.get(word, word) for word in words)).code == 0
    machine.start("run").wait_for("Connected to")
    with machine.connect() as client:
        assert {"events:chat", "world_files"} <= set(client.call("status")["capabilities"])
