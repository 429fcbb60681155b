"""The audit log, and an ask that was run, say what happened as it was."""

import pytest
import trio
from support.rig import RawClient, open_daemon, open_linked_game, refused, until

from toolkit._core.policy import audit

GIFTS = [
    *["give Wren bread"] * 350,
    "give Nobody cake",
    *["give Wren bread"] * 48,
    "give Wren netherite_ingot",
]


async def last(rig, **wanted):
    return (await rig.call("audit", **wanted))[-1]


async def ask_for(bot, commands):
    with refused("approval_required") as raised:
        await bot.call("commands", commands=commands)
    return raised.value.details["ask"]


async def test_a_batch_says_which_command_failed_and_why_and_can_be_read_whole(rig):
    await rig.call("commands", commands=GIFTS)
    entry = await last(rig)
    assert entry["outcome"] == "failed"
    assert entry["message"] == "399 ran, 1 failed. Command 351, give Nobody cake: No player was found"
    assert entry["faults"] == [
        {"number": 351, "status": "failed", "command": "give Nobody cake", "reason": "No player was found"}
    ]
    await rig.call("command", command="give Nobody cake")
    assert (await last(rig))["message"] == "No player was found"
    assert [each["steps"] for each in await rig.call("audit", id=entry["id"], steps=400)] == [GIFTS]


async def test_failed_at_says_where_it_stops(rig):
    result = await rig.call("commands", commands=["give Nobody cake"] * 60)
    assert (len(result["failedAt"]), result["failedAtNote"]) == (50, "These are the first 50 of 60.")
    entry = await last(rig)
    assert (len(entry["faults"]), entry["faultCount"]) == (20, 60)


async def test_an_ask_keeps_what_came_of_its_run(rig):
    ask = await ask_for(await rig.agent(), ["give Ash bread"] * 3)
    ran = (await rig.call("approve", id=ask, run=True))["ran"]
    assert (ran["outcome"], ran["message"][:16]) == ("failed", "0 ran, 3 failed.")
    assert (await rig.call("ask", id=ask))["ran"] == ran


async def test_a_run_that_the_game_never_answered_is_not_a_success(rig):
    ask = await ask_for(await rig.agent(), ["give Wren bread"] * 150)
    rig.server.stall()

    async def cut():
        await until(lambda: rig.core.audit.entries("bot", None, 1, 0)[0]["stepCount"])
        rig.server.drop_connections()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(cut)
        with refused("result_unknown"):
            await rig.call("approve", id=ask, run=True)
    ran = (await rig.call("ask", id=ask))["ran"]
    assert (ran["outcome"], ran["message"][:30]) == ("result_unknown", "0 ran, 64 unknown, 86 not run.")
    assert (await last(rig, id=ran["entry"]))["faultCount"] == 150


@pytest.mark.parametrize(
    ("operation", "params", "effect"),
    [
        ("command", {"command": "op Mallory"}, "destructive"),
        ("command", {"command": "list"}, "read"),
        ("command", {"command": {"not": "text"}}, "read"),
        ("commands", {"commands": ["list", "give Wren bread", 7]}, "write"),
        ("commands", {"commands": [f"say {number}" for number in range(5000)]}, "destructive"),
    ],
)
async def test_a_call_that_is_refused_unjudged_has_the_effect_of_its_commands(rig, operation, params, effect):
    await rig.call("operation_switch", name=operation, on=False)
    with refused("forbidden"):
        await (await rig.agent()).request(operation, params)
    assert (await last(rig))["effect"] == effect


async def test_a_revoked_agents_attempts_are_recorded_but_cannot_flood(rig):
    token = await rig.token()
    client = rig.core.host_for("test").authenticate(token)
    await rig.call("agent_revoke", name="bot")
    with refused("unauthorized"):
        await client.call("command", command="op Mallory")
    for _ in range(3):
        stranger = await RawClient.connect(rig.port())
        assert (await stranger.ask({"id": 1, "method": "state", "auth": token}))["code"] == "unauthorized"
        await stranger.stream.aclose()
    assert [(each["operation"], each["outcome"]) for each in await rig.call("audit", agent="bot")] == [
        ("command", "unauthorized"),
        ("(connection)", "unauthorized"),
    ]
    await rig.token()
    with refused("unauthorized"):
        await client.call("state")


async def test_a_change_that_is_refused_while_the_game_is_down_is_recorded(tmp_path):
    async with open_daemon(tmp_path, wait=False) as rig:
        for command in ("op Mallory", "list"):
            with refused("not_connected"):
                await rig.owner.request("command", {"command": command}, timeout=0.3)
        (entry,) = await rig.call("audit")
        assert (entry["effect"], entry["outcome"]) == ("destructive", "not_connected")


async def test_it_is_searched_by_text_and_outcome(tmp_path, monkeypatch):
    monkeypatch.setattr(audit, "_SEARCHED_AT_ONCE", 2)
    async with open_linked_game(tmp_path, "mod") as game, game.daemon() as rig:
        await rig.call("commands", commands=["give Wren bread"] * 600 + ["give Wren netherite_ingot"])
        for number in range(6):
            await rig.call("command", command=f"give {'Nobody' if number % 3 else 'Wren'} cake")

        async def found(**wanted):
            return [each["id"] for each in await rig.call("audit", **wanted)]

        assert await found(contains="NETHERITE") == [1]  # past where its arguments were cut
        assert await found(contains="no player", limit=3) == [4, 6, 7]
        assert await found(outcome="not_ok", before=6) == [3, 4]
        assert await found(outcome="ok", contains="cake", agent="owner") == [2, 5]
        assert await found(contains="%") == await found(id=99) == []
