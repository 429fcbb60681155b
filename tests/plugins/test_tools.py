"""Tools with no Python, starting with the recipe in docs/tools.md."""

import re
import tomllib
from pathlib import Path

import pytest
import trio
from support.rig import Clock, open_rig, refused

from toolkit import ToolkitError
from toolkit.testing import open_sandbox

RECIPES = re.findall(
    r"```toml\n(.*?)```", (Path(__file__).parents[2] / "docs/tools.md").read_text("utf-8"), re.S
)
KIT = tomllib.loads(RECIPES[0])
PLAYER = {"player": {"type": "player"}}


def tool(*commands, params=PLAYER, **options):
    return {"tools": {"it": {"description": "It.", "commands": list(commands), "params": params, **options}}}


async def test_the_starter_kit_goes_to_whoever_spoke_once_a_day_across_restarts(tmp_path):
    clock = Clock()
    async with open_rig(tmp_path, KIT, clock=clock) as rig:
        helper = await rig.agent("helper")
        asked = {"context_id": (await rig.chat("a kit, please"))["context_id"], "kit": "miner"}
        with refused("approval_required") as raised:
            await helper.call("server__give_kit", **asked)
        rig.core.approvals.allow(raised.value.details["ask"])
        assert "failed" not in await helper.call("server__give_kit", **asked)
        assert rig.world.commands[:3] == [
            "give Wren iron_pickaxe",
            "give Wren torch 32",
            "give Wren bread 16",
        ]
        assert rig.world.player("Wren").messages == ["Enjoy your kit, Wren!"]
        with refused("approval_required"):
            await helper.call("command", command="give Wren diamond 64")
    async with open_rig(tmp_path, KIT, clock=clock) as rig:
        clock.ahead = 23 * 3600
        with refused("busy", "again for Wren in") as raised:
            await rig.call("server__give_kit", **asked | {"kit": "farmer"})
        assert 3500 < raised.value.details["retryAfterSeconds"] <= 3600
        rig.world.add_player("Moss")
        await rig.call(
            "server__give_kit", context_id=(await rig.chat("me", "Moss"))["context_id"], kit="farmer"
        )
        clock.ahead = 24 * 3600
        await rig.call("server__give_kit", context_id=(await rig.chat("again"))["context_id"], kit="farmer")
        assert [line.split()[1] for line in rig.world.commands if "hoe" in line] == ["Moss", "Wren"]


async def test_every_recipe_in_the_docs_loads():
    async with open_sandbox(tomllib.loads("\n".join(RECIPES))) as sandbox:
        assert "failed" not in await sandbox.call("server__announce", message='"Tea" at @a')
        assert sandbox.world.player("Wren").messages == ['[News] "Tea" at @a']


async def test_of_many_calls_at_once_one_gets_past_the_cooldown():
    codes = []

    async def attempt(name):
        try:
            await sandbox.call("server__it", player=name)
        except ToolkitError as error:
            codes.append(error.code)

    async with (
        open_sandbox(tool("give {player} stone", cooldown=60)) as sandbox,
        trio.open_nursery() as nursery,
    ):
        for name in ["Wren", "wren", "WREN"] * 4:
            nursery.start_soon(attempt, name)
    assert (sandbox.world.commands, codes) == (["give Wren stone"], ["busy"] * 11)


async def test_a_call_that_changed_nothing_leaves_the_cooldown_unused():
    params = {"player": {"type": "player", "offline": True}}
    async with open_sandbox(tool("give {player} stone", "say done", params=params, cooldown="1h")) as sandbox:
        await sandbox.drop_link()
        with refused("not_connected"):
            await sandbox.call("server__it", player="Moss")
        await sandbox.restore_link()
        rejected = await sandbox.call("server__it", player="Moss")
        assert (rejected["failed"], rejected["notRun"]) == (True, 1)
        sandbox.world.add_player("Moss")
        assert "failed" not in await sandbox.call("server__it", player="Moss")
        with refused("busy"):
            await sandbox.call("server__it", player="moss")


async def test_a_command_that_got_no_answer_uses_the_cooldown_up(tmp_path):
    params = {"player": {"type": "player", "offline": True}}
    async with open_rig(tmp_path, tool("give {player} stone", params=params, cooldown="1h")) as rig:
        rig.server.stall()
        with refused("result_unknown"):
            await rig.owner.request("server__it", {"player": "Wren"}, timeout=0.1)
        with refused("busy"):
            await rig.call("server__it", player="Wren")


async def test_nothing_runs_for_a_selector_an_absent_player_or_an_unknown_context():
    async with open_sandbox({"tools": KIT["tools"] | tool("give {player} stone")["tools"]}) as sandbox:
        with refused("bad_request"):
            await sandbox.call("server__it", player="@a")
        assert (await sandbox.call("server__it", player="Moss"))["found"] is False
        assert (await sandbox.call("server__give_kit", context_id="ctx-0", kit="miner"))["found"] is False
        sandbox.world.add_player("@a")
        with refused("bad_request", "cannot take the player '@a'"):
            await sandbox.call(
                "server__give_kit", context_id=(await sandbox.chat("@a", "kit"))["context_id"], kit="miner"
            )
        assert sandbox.world.commands == []
        effects = {entry["name"]: entry["effect"] for entry in await sandbox.operations()}
        assert (effects["server__it"], effects["server__give_kit"]) == ("destructive", "write")


async def test_a_value_cannot_raise_a_tools_effect():
    params = {"block": {"type": "id"}, "y": {"type": "integer", "min": 60, "default": 70}}
    settings = tool("say placing", "setblock 0 {y} 0 {block}", params=params, effect="write")
    async with open_sandbox(settings) as sandbox:
        with refused("forbidden", "destructive"):
            await sandbox.call("server__it", block="command_block")
        with refused("bad_request", ">= 60"):
            await sandbox.call("server__it", block="stone", y=0)
        await sandbox.call("server__it", block="stone")
        assert sandbox.world.commands == ["say placing", "setblock 0 70 0 minecraft:stone"]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (tool(), "list of commands"),
        (tool("list", cooldwon=1), "Did you mean 'cooldown'"),
        (tool("list", cooldown="soon"), "cooldown must be"),
        (tool("op {player}", effect="read"), "more than read"),
        (tool("list", params={"n": {"type": "integer"}}), "no command has the slot"),
        (tool("say {n}", params={"n": {"type": "integer", "max": 3, "default": 4}}), "default does not fit"),
        (tool("say {n}", params={"n": {"type": "text", "choices": ["a"]}}), "for the type choice"),
        (tool("say {n}", params={"n": {"type": "choice", "choices": 3}}), "choices must be"),
        (tool("say {n}", params={"n": {"type": "integer", "min": 1e30}}), "must lie"),
        (tool("say {n}", params={"n": {"type": "text", "max_length": -1}}), "max_length"),
        (tool("say {n}", params={"n": {"type": "choice", "choices": ["{player}"]}}), "cannot hold a slot"),
        (tool("say {n}", params={"n": {"type": "choice", "choices": {"a": ["b"] * 2001}}}), "over 2,000"),
        (tool("say {call}", params={"call": {"type": "text"}}), "cannot be a name"),
        (tool("say {from}", params={"from": {"type": "text"}}), "cannot be a name"),
    ],
)
async def test_a_wrong_tool_is_named_and_the_daemon_serves(settings, reason):
    async with open_sandbox(settings) as sandbox:
        assert re.search(f"tools.it.*{reason}", (await sandbox.call("status"))["failedPlugins"]["server"])


def source(name, command="say hi"):
    return f'[tools.{name}]\ndescription = "It."\ncommands = ["{command}"]\n'


async def test_saving_the_file_updates_clients_and_a_wrong_edit_keeps_the_old_tools(tmp_path, monkeypatch):
    monkeypatch.setattr("toolkit._core.hosting.reloading.WATCH_EVERY", 0.01)
    (file := tmp_path / "toolkit.toml").write_text(source("first"))
    async with open_sandbox(file) as sandbox:
        before = await sandbox.operations()
        file.write_bytes(source("second").replace("\n", "\r\n").encode("utf-16"))
        after = await sandbox.operations(changed_from=before)
        assert [entry["name"] for entry in after if entry["name"].startswith("server__")] == [
            "server__second"
        ]
        for wrong in ("[tools", source("third", "say {typo}")):
            file.write_text(wrong)
            with refused("bad_request", "stay as they were"):
                await sandbox.call("reload")
            await sandbox.call("server__second")
            assert str(file) in (await sandbox.call("status"))["settings"]["problem"]
        file.write_text("")
        assert (await sandbox.call("reload"))["tools"] == []
        assert "server" not in (await sandbox.call("status"))["failedPlugins"]
        with refused("forbidden"):
            await sandbox.as_role("assistant").call("reload")


async def test_an_owner_may_call_a_slow_search_a_read(tmp_path):
    searches = ["locate structure #village", "execute if entity @e[distance=..50000]"]
    async with open_rig(tmp_path, tool(*searches, params={}, effect="read")) as rig:
        rig.world.script(searches[0], "The nearest #minecraft:village is at [0, ~, 0] (0 blocks away)")
        found = await (await rig.agent(role="observer")).call("server__it")
    assert [each["command"] for each in found["results"] if not each.get("failed")] == searches
