import tomllib
from pathlib import PureWindowsPath

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from toolkit._settings.loading import load_settings
from toolkit.cli.settings_file import toml_value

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
