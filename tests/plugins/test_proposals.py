import pytest
from mcp_front.clients import call, list_changes, over_http, tools_of
from support.rig import open_daemon, open_game, open_rig, refused

KIT = {
    "name": "starter_kit",
    "description": "Give a player a starter kit.",
    "commands": ["give {who} {kit}"],
    "params": {
        "who": {"type": "player"},
        "kit": {"type": "choice", "choices": {"food": ["bread 3", "cake"]}},
    },
}
USE = {"who": "Wren", "kit": "food"}


async def test_it_does_nothing_until_promoted_and_agents_are_told(tmp_path):
    async with (
        open_rig(tmp_path, transports=["mcp"]) as rig,
        over_http(rig, await rig.token(), "2026") as client,
        list_changes(client) as changes,
    ):
        made = await call(client, "mc_propose_tool", **KIT)
        assert (await call(client, "mc_propose_tool", **KIT))["id"] == made["id"]
        assert "server__starter_kit" not in await tools_of(client)
        (shown,) = await rig.call("proposals")
        assert [each["command"] for each in shown["commands"]] == ["give {who} bread 3", "give {who} cake"]

        assert (await rig.call("tool_promote", id=made["id"]))["effect"] == "write"
        await anext(changes)
        assert (await call(client, "server__starter_kit", **USE))["code"] == "approval_required"
        await rig.call("allow", agent="bot", key="server__starter_kit")
        assert len((await call(client, "server__starter_kit", **USE))["results"]) == 2
        assert (await call(client, "mc_command", command="give Wren diamond"))["code"] == "approval_required"

        await rig.call("tool_demote", id=made["id"])
        await anext(changes)
        assert "server__starter_kit" not in await tools_of(client)


async def test_its_effect_is_that_of_its_commands_unless_the_owner_lowers_it(rig):
    bot = await rig.agent()
    kit = {"type": "choice", "choices": {"food": "command_block"}}
    hidden = KIT | {"commands": ["give Wren {kit}"], "params": KIT["params"] | {"kit": kit}}
    made = await bot.call("propose_tool", **hidden)
    with refused("forbidden"):
        await bot.call("tool_promote", id=made["id"])
    with refused("bad_request", "do more than read"):
        await rig.call("tool_promote", id=made["id"], effect="read")
    assert (await rig.call("tool_promote", id=made["id"]))["effect"] == "destructive"
    await rig.call("tool_demote", id=made["id"])
    await rig.call("tool_promote", id=made["id"], effect="speak")
    await bot.call("server__starter_kit", **USE)


async def test_demoting_takes_its_yeses_and_open_asks_along_but_not_a_namesakes(rig):
    bot, other = await rig.agent(), await rig.agent("other")
    first, second = [await bot.call("propose_tool", **KIT, cooldown=time) for time in ("0", "1h")]
    await rig.call("tool_promote", id=first["id"])
    await rig.call("allow", agent="bot", key="server__starter_kit")
    with refused("approval_required"):
        await other.call("server__starter_kit", **USE)

    async def standing():
        now = await rig.call("approvals")
        return len(now["answers"]), len(now["asks"])

    await rig.call("tool_demote", id=second["id"], discard=True)
    assert await standing() == (1, 1)
    await rig.call("tool_demote", id=first["id"])
    assert await standing() == (0, 0)
    assert (await rig.call("events", category="approval"))["events"][-1]["outcome"] == "expired"


async def test_it_outlives_a_restart_and_inherits_no_yes_of_an_earlier_tool(tmp_path):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game) as rig:
            bot = await rig.agent()
            first = await bot.call("propose_tool", **KIT)
            second = await bot.call(
                "propose_tool", **KIT | {"commands": ["give {who} {kit}", "xp add {who} 9"]}
            )
            await rig.call("tool_promote", id=first["id"])
            await rig.call("allow", agent="bot", key="server__starter_kit")
            with refused("bad_request", "already a tool"):
                await rig.call("tool_promote", id=second["id"])
        async with open_daemon(tmp_path, game) as rig:
            bot = rig.core.client("test", "bot")
            await bot.call("server__starter_kit", **USE)
            await rig.call("tool_demote", id=first["id"], discard=True)
            await rig.call("tool_promote", id=second["id"])
            with refused("approval_required"):
                await bot.call("server__starter_kit", **USE)


@pytest.mark.parametrize(
    ("change", "code", "why"),
    [
        ({"name": "mine"}, "bad_request", "already a tool"),
        ({"name": "Mine"}, "bad_request", "small letters"),
        ({"commands": ["{who} {kit}"]}, "bad_request", "verb"),
        ({"commands": []}, "bad_request", "list of commands"),
        ({"params": {"who": "player"}}, "bad_request", "params.who"),
        ({"cooldown": "often"}, "bad_request", "cooldown"),
        ({"effect": "speak"}, "bad_request", "effect"),
        ({"commands": ["give {who} {kit}"] * 51}, "too_large", "100 commands"),
        ({"commands": ["say " + "x" * 9000]}, "too_large", "8 KiB"),
        ({"commands": ["trigger toolkit_answer"], "params": {}}, "forbidden", "objective"),
    ],
)
async def test_a_bad_one_is_refused_with_the_reason(tmp_path, change, code, why):
    async with open_rig(tmp_path, {"tools": {"mine": {"description": "Mine.", "commands": "list"}}}) as rig:
        with refused(code, why):
            await (await rig.agent()).call("propose_tool", **KIT | change)
        assert await rig.call("proposals") == []


async def test_only_ten_wait_and_an_observer_proposes_none(rig):
    bot = await rig.agent()
    for number in range(10):
        await bot.call("propose_tool", **KIT | {"name": f"kit{number}"})
    with refused("busy", "already wait"):
        await bot.call("propose_tool", **KIT)
    with refused("forbidden", "observer"):
        await (await rig.agent("eye", role="observer")).call("propose_tool", **KIT)
