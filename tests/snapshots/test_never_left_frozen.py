import contextlib
import re
import signal
import sys
import threading
from pathlib import Path

import pytest
import trio
from support.rig import open_daemon, open_game, open_linked_game, refused, until
from toolkit._operations.snapshots import forks

from toolkit import ToolkitError
from toolkit._base.tasks import open_background
from toolkit.cli.process import HARD_EXIT_SECONDS


class PausedCopy:
    """Holds each copy half-way, until it is released or cancelled."""

    def __init__(self, monkeypatch):
        self.reached, self.release, self.fault = threading.Event(), threading.Event(), None
        walk = forks._walk

        def paused(folder, snapshots, depth=0):
            if folder.name == "region" and any(snapshots.glob("*/world.partial-*")):
                self.reached.set()
                while not self.release.wait(0.002):
                    trio.from_thread.check_cancelled()
                if self.fault:
                    raise self.fault
            return walk(folder, snapshots, depth)

        monkeypatch.setattr(forks, "_walk", paused)


@pytest.fixture
def copy(monkeypatch):
    return PausedCopy(monkeypatch)


def is_as_found(world):
    return not world.frozen and world._saving and not world._forced


def copies(folder):
    return [path.name for path in Path(folder).glob("server/mc-agent-server/snapshots/*/world*")]


async def test_not_by_an_error(rig, copy, tmp_path):
    copy.fault = OSError(28, "No space left on device")
    copy.release.set()
    with refused("game_error", "No space left"):
        await rig.call("fork", name="mill")
    assert is_as_found(rig.world)
    assert copies(tmp_path) == []


async def test_not_by_a_failed_save(rig, tmp_path):
    rig.world.script("save-all flush", "Unable to save the game (is there enough disk space?)")
    with refused("game_error", "did not save"):
        await rig.call("fork", name="mill")
    assert is_as_found(rig.world)


async def test_not_by_a_cancelled_call(rig, copy, tmp_path):
    async with open_background() as nursery:
        nursery.start_soon(rig.call, "fork")
        await until(copy.reached.is_set)
        assert rig.world.frozen
        assert "world" not in copies(tmp_path)
        assert "forkDir" not in (await rig.call("snapshots"))["snapshots"][0]
    await until(lambda: is_as_found(rig.world) and not copies(tmp_path))


async def test_not_by_a_caller_revoked_half_way(rig, copy):
    bot = await rig.agent()
    await rig.call("allow", agent="bot", key="fork")

    async def revoke():
        await until(copy.reached.is_set)
        await rig.call("agent_revoke", name="bot")
        copy.release.set()

    async with open_background() as nursery:
        nursery.start_soon(revoke)
        with refused("result_unknown", "revoked"):
            await bot.call("fork")
    await until(lambda: is_as_found(rig.world))


async def test_not_by_a_restore_that_runs_out_of_time(rig):
    await rig.call("snapshot", name="mill")
    rig.world.script(re.compile("execute .* if loaded"), "Test failed")
    with refused("result_unknown"):
        await rig.call(
            "restore", directory="mill", dry_run=False, expect_instance="server", freeze_timeout_seconds=0.5
        )
    assert "forceload add 0 0" in rig.world.commands
    await until(lambda: is_as_found(rig.world))


async def test_not_by_a_link_that_drops(tmp_path, populated, copy):
    async with open_background() as nursery:
        game_ends = trio.Event()

        async def game(task_status):
            async with open_game(tmp_path, populated):
                task_status.started()
                await game_ends.wait()

        await nursery.start(game)
        async with open_daemon(tmp_path) as rig:

            async def cut():
                await until(copy.reached.is_set)
                game_ends.set()
                await rig.link_is(connected=False)
                copy.release.set()

            nursery.start_soon(cut)
            assert "may still be frozen" in (await rig.call("fork"))["warning"]
            assert populated.frozen
            async with open_game(tmp_path, populated):
                await until(lambda: is_as_found(populated))


async def test_a_world_that_was_frozen_with_saving_off_stays_so(rig):
    await rig.call("commands", commands=["tick freeze", "save-off"])
    await rig.call("fork")
    assert (rig.world.frozen, rig.world._saving) == (True, False)


async def test_a_tick_state_that_cannot_be_read_is_not_guessed(rig):
    rig.world.script("tick query", "Das Spiel läuft normal")
    with refused("game_error", "freeze=false"):
        await rig.call("fork")
    assert rig.world.commands == ["tick query"]
    assert (await rig.call("fork", freeze=False))["forkDir"]


async def test_two_forks_at_once_take_turns(rig, copy):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.call, "fork")
        nursery.start_soon(rig.call, "fork")
        await until(copy.reached.is_set)
        with refused("busy"):
            await rig.call("settle_world")
        copy.release.set()
    once = ["tick query", "tick freeze", "save-off", "save-all flush", "tick unfreeze", "save-on"]
    assert rig.world.commands == once * 2


@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_not_by_a_daemon_that_is_ended(machine, how):
    if how == "terminate" and sys.platform == "win32":
        pytest.skip("Windows has no SIGTERM")
    game = machine.start_game()
    daemon = machine.start_daemon()
    with machine.connect() as client:
        world = Path(client.call("save")["worldDir"])
        with (world / "huge.bin").open("wb") as file:
            file.truncate(1 << 30)  # its copy is cut short after the first block

        def end_it(*_):
            daemon.popen.kill() if how == "kill" else daemon.popen.send_signal(signal.SIGTERM)

        with pytest.raises(ToolkitError):
            client.request("fork", {"name": "mill"}, on_progress=end_it)
    daemon.popen.wait(30)
    (world / "huge.bin").unlink()
    assert "world" not in copies(machine.folder)
    game.type("/tick query")
    assert ("frozen" in game.wait_for("The game is")) == (how == "kill")
    machine.start_daemon()
    with machine.connect() as client:
        while "frozen" in client.call("command", command="tick query")["output"][0]:
            client.call("wait", ticks=1)
        assert client.call("command", command="save-on")["output"] == ["Saving is already turned on"]
        client.call("fork", name="mill")
    assert copies(machine.folder) == ["world"]


async def test_not_by_a_journal_that_could_not_be_read_for_a_while(rig, monkeypatch):
    store, failures = (
        rig.core.store("builtin:snapshots"),
        [ToolkitError("internal", "The journal is locked.")],
    )
    get = type(store).get

    def fail_once(self, key, *default):
        if key == "debt" and failures:
            raise failures.pop()
        return get(self, key, *default)

    monkeypatch.setattr(type(store), "get", fail_once)
    rig.world.frozen = True
    store.set("debt", {"version": 1, "frozen": False})
    await until(lambda: rig.core.changed.fire() or not rig.world.frozen)
    assert not failures


def fill_the_disk(monkeypatch, journal):
    def full(*_):
        raise ToolkitError("busy", "The disk is full.")

    monkeypatch.setattr(journal, "write", full)


async def test_not_by_a_disk_that_fills_in_mid_fork(rig, copy, monkeypatch):
    async def fill_it():
        await until(copy.reached.is_set)
        fill_the_disk(disk, rig.core.journal)
        copy.fault = OSError(28, "No space left on device")
        copy.release.set()

    with monkeypatch.context() as disk:
        async with open_background() as nursery:
            nursery.start_soon(fill_it)
            with refused("game_error", "No space left"):
                await rig.call("fork", name="mill")
        assert is_as_found(rig.world)
    await rig.call("command", command="tick freeze")  # the debt is paid, although that could not be noted
    copy.fault = None
    await rig.call("fork", name="again")
    assert rig.world.frozen


async def test_on_a_full_disk_the_owner_alone_can_put_the_game_back(rig, monkeypatch):
    bot = await rig.agent()
    await rig.call("allow", agent="bot", key="command:tick")
    await rig.call("commands", commands=["tick freeze", "save-off"])
    fill_the_disk(monkeypatch, rig.core.journal)
    for caller, command in ((bot, "tick unfreeze"), (rig.owner, "op Wren")):
        with refused("busy"):
            await caller.call("command", command=command)
    await rig.call("commands", commands=["tick unfreeze", "save-on"])
    assert is_as_found(rig.world)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
async def test_not_by_sigterm_during_a_lag_spike_on_rcon(rig, machine, tmp_path):
    folder = (await rig.call("snapshot", name="mill"))["dir"]
    async with open_linked_game(tmp_path / "other", "rcon") as game, open_background() as nursery:
        machine.server_dir = tmp_path / "other" / "server"
        daemon = await trio.to_thread.run_sync(machine.start_daemon, "--transport", "rcon")

        def restore():
            with machine.connect() as client, contextlib.suppress(ToolkitError):
                client.call("restore", directory=folder, dry_run=False, allow_unproven_destination=True)

        game.world.script(re.compile(".*if loaded"), "Test failed")  # so that it waits, with the world frozen
        nursery.start_soon(trio.to_thread.run_sync, restore)
        await until(lambda: game.world.frozen and game.world._forced)
        game.server.stall()
        daemon.popen.terminate()
        await trio.to_thread.run_sync(daemon.wait_for, "Putting back")
        await trio.sleep(HARD_EXIT_SECONDS + 0.5)  # the spike
        game.server.resume()
        await trio.to_thread.run_sync(daemon.popen.wait, 30)
        assert is_as_found(game.world)
