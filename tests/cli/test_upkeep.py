"""Following the settings, backups, and leaving."""

import os
import shutil
import sqlite3
import zipfile

import pytest
from support.rig import refused, until

from toolkit._base.errors import SetupError
from toolkit._core.storage.journal import open_journal
from toolkit._settings.model import Config

MORE = """
[policy]
disabled_operations = ["state"]
blocks_per_call = 7
[phrases]
language = "de"
[past]
days = 2
[schedules.morning]
cron = "0 8 * * *"
receiver = "claude-code"
prompt = "Hello"
"""


async def test_the_daemon_follows_the_file_and_names_what_needs_a_restart(open_home, machine):
    async with open_home() as home:
        file, settings = machine.home / "toolkit.toml", home.core.settings
        before = file.read_text()
        file.write_text(before + MORE)
        await until(lambda: settings.phrases.language == "de")
        assert (settings.policy.blocks_per_call, settings.past.days) == (7, 30)
        assert Config().policy.blocks_per_call == 65_536
        assert list((await home.call("status"))["schedules"]) == ["morning"]
        await until(lambda: home.core.events.link_store.get("schedule/morning/1"))
        with refused("forbidden"):
            await home.call("state")
        assert "need a restart: past.days." in (await home.run("reload")).out

        file.write_text(before + "[polcy]\n")
        assert "stay as they were" in (await home.run("reload", code=1)).err
        assert "Did you mean 'policy'" in (await home.run("status")).out
        assert settings.policy.blocks_per_call == 7

        file.write_text(before)
        await home.run("reload")
        await home.call("state")
        assert (await home.run("status")).out.splitlines()[1:3] == [
            "It is connected to server over rcon.",
            "No ask waits for you.",
        ]


def test_commands_change_the_file_as_the_owner_wrote_it_or_not_at_all(cli, machine):
    machine.home.mkdir()
    text = '# mine\r\n[Groups]\r\nBuilders = ["Opal"] # trusted\r\n'
    (file := machine.home / "toolkit.toml").write_bytes(text.encode("utf-16"))
    assert cli("group", "add", "builders", "Wren,opal").out == "In Builders: opal, Wren.\n"
    assert (written := file.read_text()) == '# mine\n[Groups]\nBuilders = ["opal", "Wren"] # trusted\n'
    for words, why in {
        "group add ops Wren": "not ops or everyone",
        "group remove builders Wren Moss": "Moss is not in",
        "agent limit hermes --runs 3": "starts no program as hermes",
    }.items():
        assert why in cli(*words.split()).err
    assert file.read_text() == written
    cli("setup", "codex", "--wake")
    assert "Give --runs" in cli("agent", "limit", "codex", "--dollars", 3).err
    assert "start 2 runs a day, and one player 2" in cli("agent", "limit", "codex", "--runs", 2).out


async def test_uninstall_leaves_nothing_in_the_world(open_home):
    async with open_home() as home:
        for command in (
            "scoreboard objectives add toolkit_answer trigger",
            "scoreboard objectives add mine dummy",
            "data modify storage toolkit:edit e1p0.s0_1_0 set value 1b",
            "data modify storage toolkit:refund drop set value {a:1}",
            "data modify storage mine:data key set value 1",
        ):
            await home.core.link.own_command(command)
        await home.call("leave_world")
        assert list(home.world._objectives) == ["mine"]
        assert [name for name, data in home.world._storage.items() if data] == ["mine:data"]


def keys(cli):
    return [each["key"] for each in cli("approvals", "--json").json["answers"]]


@pytest.fixture
def state(cli, machine):
    cli("agent", "add", "bot")
    cli("allow", "bot", "command:time")
    cli("group", "add", "builders", "Opal")
    return machine.home / "daemons" / str(machine.port)


def test_a_running_daemon_is_backed_up_twice_stopped_and_restored(cli, machine, state):
    daemon = machine.start_daemon("--transport", "sim")
    (state / "hermes.secret").write_text("whsec")
    assert cli("backup", "b.zip").code == 0
    cli("allow", "bot", "command:weather")
    cli("call", "--agent", "bot", "command", "command=op Wren")
    cli("approve", cli("approvals", "--json").json["asks"][0]["id"])
    assert cli("backup", "b.zip").code == 0
    if os.name == "posix":
        assert (machine.folder / "b.zip").stat().st_mode & 0o077 == 0
    cli("approvals", "withdraw", "bot", "command:time")
    cli("allow", "bot", "command:give")
    cli("group", "add", "builders", "Moss")
    cli("agent", "revoke", "bot")
    assert "toolkit stop" in cli("restore", "b.zip").err
    assert cli("stop").out == "The daemon has stopped.\n"

    assert "Your yes to bot about command:time for everyone stands again." in cli("restore", "b.zip").out
    assert (daemon.popen.wait(30), cli("stop").out) == (0, "No daemon is running.\n")
    assert "revoked" in cli("agent", "show", "bot").out
    assert cli("approvals", "--json").json["unusedYeses"] == []
    for _ in ("here", "in an empty home"):
        assert keys(cli) == ["command:time", "command:weather"]
        assert cli("group", "--json").json == {"builders": ["Opal"]}
        assert (state / "hermes.secret").read_text() == "whsec"
        shutil.rmtree(machine.home)
        assert cli("restore", "b.zip").code == 0


def test_a_restore_that_is_cut_short_lets_no_daemon_start_until_it_is_finished(cli, state, monkeypatch):
    cli("backup", "b.zip")
    cli("agent", "revoke", "bot")
    sqlite3.connect(state / "past.sqlite3").close()

    def fail(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", fail)
        assert "No space" in cli("restore", "b.zip").err
    with pytest.raises(SetupError, match="cut short"), open_journal(state):
        pass
    assert "cut short" in cli("backup", "b.zip").err
    assert cli("restore", "b.zip").code == 0
    assert "revoked" in cli("agent", "show", "bot").out
    assert not (state / "past.sqlite3").exists()


def test_a_wrong_file_changes_nothing(cli, machine, state):
    cli("backup", "b.zip")
    cli("allow", "bot", "command:give")
    whole, file = (machine.folder / "b.zip").read_bytes(), machine.folder / "wrong.zip"
    middle = len(whole) // 2
    for data in (b"", whole[:middle], whole[:middle] + b"damage" + whole[middle + 6 :]):
        file.write_bytes(data)
        assert cli("restore", file).err.startswith("error: Cannot restore")
    for label, why in {'{"version": 2}': "newer Toolkit", '{"version": 1}': "not a file that"}.items():
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("toolkit-backup.json", label)
        assert why in cli("restore", file).err
    assert "is no backup" in cli("backup", state / "journal.sqlite3").err
    assert keys(cli) == ["command:give", "command:time"]


def test_help_is_by_task_and_shows_flags_as_flags(cli):
    shown = cli("--help").out
    assert shown.index("Start here") < shown.index(" init ") < shown.index("Set the rules")
    assert "bool" not in shown + cli("agent", "add", "--help").out + cli("stop", "--help").out


def test_the_console_gives_a_link_for_a_phone_and_another_for_here(cli, machine):
    machine.home.mkdir()
    (machine.home / "toolkit.toml").write_text('[console]\nport = 0\npublic_url = "https://mc.example.org"')
    machine.start_daemon("--transport", "sim,console")
    done = cli("console", "--no-open")
    assert done.out.startswith("https://mc.example.org/#code=")
    assert "http://127.0.0.1" in done.err
    assert done.out.partition("#")[2] not in done.err
    assert "are out of the world" in cli("uninstall", "--yes").out
    assert cli("status").code == 1
