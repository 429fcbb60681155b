"""`toolkit.testing` and the fixtures."""

import subprocess
import sys
import threading

import pytest
from support.rig import refused

from toolkit.testing import open_sandbox, open_sandbox_sync


def test_importing_the_package_and_its_pytest_plugin_loads_nothing_else():
    script = "import sys, pytest; before = set(sys.modules); import toolkit.testing._fixtures"
    script += "; print(*sorted(set(sys.modules) - before))"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert loaded == ["lazy_loader", "toolkit", "toolkit.testing", "toolkit.testing._fixtures"]


async def test_a_call_sees_all_chat_before_it(mc_toolkit):
    for count in range(1, 30):
        mc_toolkit.world.chat("Wren", str(count))
        assert len((await mc_toolkit.call("events", category="chat"))["events"]) == count
    assert (await anext(mc_toolkit.events()))["text"] == "1"
    assert (await mc_toolkit.call("events", category="other"))["events"] == []
    assert mc_toolkit.world.commands == []


def test_so_does_a_plain_call(mc_toolkit_sync):
    stream = mc_toolkit_sync.events("chat")
    for count in range(1, 30):
        mc_toolkit_sync.world.chat("Wren", str(count))
        assert len(mc_toolkit_sync.call("events", category="chat")["events"]) == count
        assert next(stream)["text"] == str(count)


def test_players_scripts_ticks_and_roles(mc_toolkit_sync):
    sandbox, world = mc_toolkit_sync, mc_toolkit_sync.world
    world.add_player("Moss", position=(3, 70, 4))
    context_id = sandbox.chat("Moss", "here")["context_id"]
    assert sandbox.call("context", context_id=context_id)["context"]["x"] == 3
    world.script("kit list", ["miner"])
    assert sandbox.call("command", command="kit list")["output"] == ["miner"]
    world.advance(5)
    sandbox.call("wait", ticks=200)
    assert sandbox.call("state")["tick"] == world.tick == 205
    with refused("forbidden"):
        sandbox.as_role("observer").call("command", command="say hi")


def test_the_link_can_be_dropped_and_restored(mc_toolkit_sync):
    mc_toolkit_sync.drop_link()
    with refused("not_connected"):
        mc_toolkit_sync.call("state")
    mc_toolkit_sync.restore_link()
    assert mc_toolkit_sync.chat("Wren", "back")["text"] == "back"


async def test_an_owners_settings_reach_nothing_real(tmp_path):
    receiver = {"url": "http://127.0.0.1:1/", "secret": "s"}
    settings = {"server_dir": str(tmp_path), "transport": ["jsonl", "rcon"], "receivers": {"r": receiver}}
    async with open_sandbox(settings) as sandbox:
        status = await sandbox.call("status")
    assert (status["simulated"], bool(status["receivers"])) == (True, False)
    assert status["api"]["port"] != 8765
    assert list(tmp_path.iterdir()) == []


def test_the_plain_form_passes_errors_on_and_leaves_no_thread():
    with refused("bad_request", "not a setting"), open_sandbox_sync({"nonsense": 1}):
        pass
    with pytest.raises(KeyError), open_sandbox_sync():
        raise KeyError
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("sandbox")]


def test_without_pytest_trio_the_plain_fixture_works_and_the_other_says_why(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "def test_plain(mc_toolkit_sync): assert mc_toolkit_sync.call('ping')\n"
        "async def test_async(mc_toolkit): ...\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "no:trio", "-p", "no:hypothesispytest", "-W", "error"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "1 passed, 1 error" in output
    assert "and pytest-trio. In a plain test, use mc_toolkit_sync" in output


@pytest.mark.parametrize("link", ["mod", "rcon", "control"])
async def test_the_sandbox_speaks_the_link_that_the_settings_name(link):
    async with open_sandbox({"link": link}) as sandbox:
        assert (await sandbox.call("status"))["link"] == link
        for count in range(1, 4):
            sandbox.world.chat("Wren", str(count))
            assert len((await sandbox.call("events", category="chat"))["events"]) == count
        await sandbox.call("wait", ticks=3)
        assert sandbox.world.tick >= 3
        await sandbox.drop_link()
        with refused("not_connected"):
            await sandbox.call("state")
        await sandbox.restore_link()
        said = await sandbox.chat("Wren", "back")
        await sandbox.call("reply", context_id=said["context_id"], text="Good.")
        assert sandbox.world.player("Wren").messages == ["Good."]
