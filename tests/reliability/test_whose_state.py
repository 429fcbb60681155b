"""State belongs to the server, not the port."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from support.processes import free_port, symlink
from support.rig import refused

import toolkit
from toolkit._core.game.connection import NoLink
from toolkit._core.lifecycle import open_core
from toolkit._settings.loading import load_settings
from toolkit._settings.state import leave_token
from toolkit.sim._properties import properties_text

RELEASED = Path(__file__).parents[1] / "formats" / "v1" / "journal.sql"


class Home:
    """Each run may add an agent, and returns the names of all. No port is bound."""

    def __init__(self, folder):
        self.folder = folder / "home"
        self.a, self.b = ({"server_dir": folder / name} for name in "ab")
        for path in (self.folder, folder / "a", folder / "b"):
            path.mkdir()

    def name_on_file(self, server):
        (self.folder / "toolkit.toml").write_text(f"server_dir = '{server['server_dir']}'")

    def as_released(self, port):
        state = self.folder / "daemons" / str(port)
        state.mkdir(parents=True)
        (state / "daemon.json").write_text('{"version": 1, "address": "127.0.0.1:1", "token": "t"}')
        with contextlib.closing(sqlite3.connect(state / "journal.sqlite3")) as connection:
            connection.executescript(RELEASED.read_text("utf-8"))

    async def serve(self, port, flags=None, add=None):
        return await self._run(port, flags, add, NoLink)

    async def administer(self, port, add=None):
        return await self._run(port, None, add, None)

    async def _run(self, port, flags, add, link):
        settings = load_settings(
            {"api.port": port} | (flags or {}), environ={"MC_AGENT_HOME": str(self.folder)}
        )
        async with open_core(settings, link=link) as core:
            if link:
                leave_token(core.settings, port, core.owner_token)
            if add:
                await core.client("test").call("agent_add", name=add)
            return {agent.name for agent in core.agents.all()}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Home(tmp_path)


def test_a_new_port_keeps_the_policy_and_the_agents(machine):
    first = machine.start_daemon("--transport", "sim")
    assert machine.run("operations", "off", "commands").returncode == 0
    with machine.connect() as owner:
        token = owner.call("agent_add", name="bot")["token"]
    machine.port = free_port()
    machine.env["MC_AGENT_API_PORT"] = str(machine.port)
    twice = machine.run("run", "--transport", "sim", "--server-dir", machine.server_dir)
    assert (twice.returncode, twice.stderr.startswith("error: Another Toolkit is using")) == (1, True)
    first.kill()

    second = machine.start_daemon("--transport", "sim")
    with machine.connect() as owner, refused("forbidden", "switched commands off"):
        owner.call("commands", commands=["list"])
    with machine.connect(token=token) as bot:
        assert bot.call("whoami")["name"] == "bot"
    second.kill()
    assert "bot" in machine.run("agent", "list").stdout


@pytest.mark.usefixtures("_in_process")
def test_the_owner_is_told_of_empty_state_and_can_choose_another(machine):
    old = free_port()
    assert machine.run("agent", "add", "bot", "--api-port", old).stderr.count("warning") == 0
    assert f"has other state: {old} (server unknown)" in machine.run("agent", "list").stderr
    assert machine.run("run", "--state", "../elsewhere").returncode == 2
    for flags in (["--state", old], []):
        daemon = machine.start_daemon("--transport", "sim", *flags)
        assert "bot" in machine.run("agent", "list").stdout
        daemon.kill()


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        ({"server_dir": "a"}, {"server_dir": "b/../a", "link": "rcon"}, {"server_dir": "b"}),
        ({"server_dir": "not-yet"}, {"server_dir": "not-yet"}, {"server_dir": "nor-this"}),
        ({"server_dir": "a"}, {"mod.port_file": "a/mc-agent-server/port.txt"}, {"mod.port": 1}),
        ({"mod.port": 1}, {"mod.port": 1, "mod.host": "localhost"}, {"mod.port": 2}),
        (
            {"link": "rcon", "rcon.host": "one.example"},
            {"transport": "rcon", "rcon.host": "One.Example", "rcon.port": 25575},
            {"link": "rcon", "rcon.host": "two.example"},
        ),
        ({"vantage": "client", "server_dir": "a"}, {"vantage": "client"}, {"server_dir": "a"}),
    ],
    ids=["folder", "no folder yet", "port file", "mod's port", "remote", "client"],
)
async def test_state_follows_its_server_and_no_other(home, caplog, one, same, other):
    await home.serve(1, one, add="first")
    assert await home.serve(2, same) == {"first"}
    assert not caplog.text
    assert await home.serve(1, other, add="second") == {"second"}
    assert "Starting on empty state" in caplog.text
    assert [await home.administer(port) for port in (1, 2)] == [{"second"}, {"first"}]
    assert [await home.serve(2, other), await home.serve(1, one)] == [{"second"}, {"first"}]


async def test_a_server_is_known_by_the_working_directory_and_through_a_link(home, tmp_path, monkeypatch):
    await home.serve(1, home.a, add="first")
    symlink(tmp_path / "alias", tmp_path / "a")
    assert await home.serve(2, {"server_dir": "alias"}) == {"first"}
    (tmp_path / "a" / "server.properties").touch()
    monkeypatch.chdir(tmp_path / "a")
    assert await home.serve(3) == {"first"}


async def test_a_released_folder_opens_on_its_port_and_then_follows_its_server(home):
    home.as_released(1)
    assert await home.administer(1) == await home.serve(1, home.a) == await home.serve(2, home.a) == {"bot"}
    assert await home.serve(1, home.b) == set()


async def test_a_released_folder_is_named_from_another_port_and_still_opens_on_its_own(home, caplog):
    home.as_released(1)
    assert await home.serve(2, home.a) == set()
    assert "has other state: 1 (server unknown)" in caplog.text
    assert await home.serve(1, home.a) == {"bot"}
    assert "--state 2" in caplog.text


async def test_a_moved_folder_keeps_its_state_on_the_same_port(home, tmp_path, caplog):
    await home.serve(1, home.a, add="first")
    moved = {"server_dir": (tmp_path / "a").rename(tmp_path / "moved")}
    assert await home.serve(1, moved) == await home.serve(2, moved) == {"first"}
    assert "is gone" in caplog.text


@pytest.mark.parametrize("real", ["a", "b"], ids=["in its place", "elsewhere"])
@pytest.mark.parametrize("is_early", [False, True], ids=["", "set up before it ran"])
async def test_no_server_adopts_a_simulators_state(home, tmp_path, real, is_early):
    if is_early:
        await home.serve(1, home.a)
    (tmp_path / "a" / "server.properties").write_text(properties_text({}))
    await home.serve(1, home.a, add="practice")
    assert await home.serve(1, home.a) == {"practice"}
    shutil.rmtree(tmp_path / "a")
    (tmp_path / real).mkdir(exist_ok=True)
    (tmp_path / real / "server.properties").write_text("enable-rcon=true")
    assert await home.serve(1, {"server_dir": tmp_path / real}) == set()


@pytest.mark.parametrize("real", [{}, {"server_dir": "a"}], ids=["unnamed", "named"])
async def test_the_sim_link_shares_no_state_with_a_server(home, tmp_path, real):
    (tmp_path / "a" / "server.properties").write_text("enable-rcon=true")
    await home.serve(1, real | {"link": "sim"}, add="practice")
    assert await home.serve(1, real, add="real") == await home.serve(1, real) == {"real"}
    assert await home.serve(1, real | {"link": "sim"}) == {"practice"}


@pytest.mark.parametrize(("gone", "kept"), [("practice", set()), ("survival", {"bot"})])
async def test_a_server_file_of_version_1(home, tmp_path, gone, kept):
    home.as_released(1)
    stored = {"version": 1, "vantage": "server", "folder": str(tmp_path / gone), "address": None}
    (home.folder / "daemons" / "1" / "server.json").write_text(json.dumps(stored))
    assert await home.serve(1, home.a) == kept


async def test_a_simulator_of_version_1_is_still_known_once_its_folder_is_gone(home, tmp_path):
    home.as_released(1)
    stored = {"version": 1, "vantage": "server", "folder": str(tmp_path / "a"), "address": None}
    (home.folder / "daemons" / "1" / "server.json").write_text(json.dumps(stored))
    (tmp_path / "a" / "server.properties").write_text(properties_text({}))
    assert await home.serve(1, home.a) == {"bot"}
    shutil.rmtree(tmp_path / "a")
    assert await home.serve(1, home.b) == set()


async def test_commands_with_no_daemon_reach_the_state_that_it_will_use(home):
    home.name_on_file(home.a)
    await home.administer(1, add="first")
    assert await home.administer(2) == await home.serve(2) == {"first"}

    await home.serve(3, home.b, add="second")  # its flag overrides the file
    assert await home.administer(3) == {"second"}

    home.name_on_file(home.b)
    assert await home.administer(2) == await home.serve(2) == {"second"}


async def test_what_was_set_on_a_port_before_its_server_came_is_named(home, caplog):
    await home.serve(1, home.a, add="first")
    await home.administer(2, add="stray")
    assert await home.serve(2, home.a) == {"first"}
    assert "--state 2" in caplog.text


async def test_embedded_servers_on_port_0_share_a_home_and_nothing_else(home):
    def embed(server):
        settings = {"link": "sim", "transport": ["jsonl"], "api": {"port": 0}} | server
        return toolkit.open_toolkit(settings, home=home.folder)

    async with embed(home.a) as a, embed(home.b) as b:
        await a.call("agent_add", name="first")
        assert await b.call("agent_list") == []
    async with embed(home.a) as a:
        assert [agent["name"] for agent in await a.call("agent_list")] == ["first"]


@pytest.mark.parametrize(
    ("text", "message"), [("", "damaged"), ("[]", "damaged"), ('{"version": 3}', "newer")]
)
async def test_a_damaged_or_newer_server_file_is_named(home, text, message):
    await home.serve(1, home.a)
    file = home.folder / "daemons" / "1" / "server.json"
    assert json.loads(file.read_text())["version"] == 2
    file.write_text(text)
    with refused("bad_request", message) as raised:
        await home.serve(2, home.a)
    assert str(file) in raised.value.message
