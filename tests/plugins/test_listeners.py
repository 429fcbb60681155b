"""`@on`, and what a plugin may do between calls."""

import copy
import json
import logging

import pytest
import trio
from support.rig import open_bare_core, plugin, refused

from toolkit import every, on
from toolkit._core.game.connection import NoLink
from toolkit.testing import open_sandbox

OBEYS = """
@on("chat")
async def obey(plugin, event):
    await plugin.invoke("command", command=event["text"])
"""


async def test_a_listener_hears_types_and_categories_in_order(module):
    plugin = module("""
        heard = []

        async def lifespan(plugin):
            yield "ready"

        @on("JOIN", "death")
        @on("chat")
        async def note(plugin, event):
            await trio.sleep(0)
            heard.append((plugin.state, event["type"]))
    """)
    async with open_sandbox({"link": "rcon"}, plugins={"ear": plugin}) as sandbox:
        sandbox.world.add_player("Moss")
        sandbox.world.chat("Moss", "hi")
        sandbox.world.kill("Moss")
        sandbox.world.remove_player("Moss")
        (row,) = [row for row in await sandbox.call("plugins") if row["name"] == "ear"]
    assert plugin.heard == [("ready", "join"), ("ready", "chat"), ("ready", "death")]
    assert row["listensTo"] == ["chat", "death", "join"]


async def test_a_plugin_is_an_agent_that_the_owner_sees_grants_to_and_revokes(module):
    async with open_sandbox(plugins={"butler": module(OBEYS)}) as sandbox:
        (agent,) = [each for each in await sandbox.call("agent_list") if each["name"] == "plugin:butler"]
        assert agent["role"] == "assistant"
        await sandbox.chat("Wren", "give Wren cake")
        (ask,) = (await sandbox.call("approvals"))["asks"]
        assert (ask["agent"], sandbox.world.commands) == ("plugin:butler", [])

        await sandbox.call("allow", agent="plugin:butler", key="command:give")
        await sandbox.chat("Wren", "give Wren bread")
        entry = (await sandbox.call("audit", agent="plugin:butler"))[-1]
        assert (entry["transport"], entry["steps"]) == ("plugin", ["give Wren bread"])

        await sandbox.call("agent_revoke", name="plugin:butler")
        await sandbox.chat("Wren", "give Wren apple")
        await sandbox.settle()
        assert sandbox.world.commands == ["give Wren bread"]
        with refused("bad_request", "Name an agent"):
            await sandbox.call("agent_add", name="plugin:other")


async def test_a_revoked_plugin_stays_revoked_after_a_restart_until_it_is_added_again(module, tmp_path):
    async with open_sandbox(plugins={"butler": module(OBEYS)}, home=tmp_path) as sandbox:
        await sandbox.call("agent_revoke", name="plugin:butler")
    async with open_sandbox(plugins={"butler": module(OBEYS)}, home=tmp_path) as sandbox:
        await sandbox.chat("Wren", "say one")
        await sandbox.call("agent_add", name="plugin:butler")
        await sandbox.chat("Wren", "say two")
        await sandbox.settle()
        assert sandbox.world.commands == ["say two"]


async def test_a_listener_does_not_hear_its_own_words(module):
    plugin = module("""
        @on("chat", "game")
        async def parrot(plugin, event):
            await plugin.invoke("command", command="say again")
    """)
    async with open_sandbox(plugins={"parrot": plugin}) as sandbox:
        await sandbox.chat("Wren", "hello")
        await sandbox.settle()
        assert sandbox.world.commands == ["say again"]


@pytest.mark.parametrize(
    ("fault", "logged"),
    [("1 / 0", ZeroDivisionError), ("sys.exit(3)", RuntimeError), ("await trio.sleep_forever()", None)],
)
async def test_a_listener_that_fails_is_logged_and_goes_on(module, caplog, fault, logged):
    plugin = module(f"""
        heard = []

        @on("chat", timeout=0.05)
        async def fragile(plugin, event):
            if event["text"] == "bad":
                {fault}
            heard.append(event["text"])
    """)
    async with open_sandbox(plugins={"ear": plugin}) as sandbox:
        for text in ("bad", "good"):
            sandbox.world.chat("Wren", text)
        assert (await sandbox.call("status"))["failedPlugins"] == {}
    (record,) = [record for record in caplog.records if record.levelno == logging.ERROR]
    assert "fragile of the plugin ear" in record.getMessage()
    assert (record.exc_info and record.exc_info[0], plugin.heard) == (logged, ["good"])


async def test_the_listeners_of_a_plugin_that_failed_hear_nothing(module):
    plugin = module(OBEYS + "async def lifespan(plugin):\n    raise OSError\n    yield")
    async with open_sandbox(plugins={"butler": plugin}) as sandbox:
        await sandbox.chat("Wren", "say hi")
        assert "butler" in (await sandbox.call("status"))["failedPlugins"]
        assert sandbox.world.commands == []


def test_a_listener_of_the_wrong_shape_is_refused():
    async def deaf(plugin): ...

    with pytest.raises(TypeError, match="types or categories"):
        on(deaf)
    with pytest.raises(TypeError, match="must take"):
        on("join")(deaf)
    with pytest.raises(TypeError, match="async def"):
        on("join")(lambda plugin, event: None)


async def test_an_event_is_a_frozen_record_and_still_a_dict(module):
    plugin = module("""
        heard = []

        @on("chat")
        async def note(plugin, event):
            heard.append(event)
    """)
    async with open_sandbox(plugins={"ear": plugin}) as sandbox:
        said = await sandbox.chat("Wren", "hi")
        await sandbox.settle()
    (event,) = plugin.heard
    assert (event.player, event.text, event.context_id) == ("Wren", "hi", said["context_id"])
    assert event == said == json.loads(json.dumps(event)) == copy.deepcopy(event)
    assert (event | {"text": "ho"})["text"] == "ho"
    with pytest.raises(TypeError, match="frozen"):
        event["text"] = "ho"


async def test_a_timer_pauses_before_each_call_and_outlives_a_failure(tmp_path, autojump_clock, caplog):
    rung = []

    @every("5m")
    async def tick(_):
        rung.append(round(trio.current_time() - began))
        await trio.sleep(10)
        raise ValueError("oops")

    began = trio.current_time()
    async with open_bare_core(tmp_path, link=NoLink, modules={"clock": plugin(tick)}):
        await trio.sleep(1000)
    assert rung == [300, 610, 920]
    assert "The listener tick of the plugin clock failed on its timer" in caplog.text


async def test_a_test_rings_timers_itself():
    @every("1h")
    async def advertise(plugin):
        await plugin.invoke("reply", everyone=True, text="Hello")

    async with open_sandbox(plugins={"crier": plugin(advertise)}) as sandbox:
        await sandbox.ring_timers()
        assert sandbox.world.player("Wren").messages == ["Hello"]


@pytest.mark.parametrize("period", [0, "soon", None, float("nan")])
def test_a_timer_needs_a_period(period):
    with pytest.raises(TypeError, match="every takes"):
        every(period)
