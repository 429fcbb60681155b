"""`approve --run`, and an agent that calls again as its error told it to."""

import pytest
import trio
from support.rig import Clock, open_daemon, open_game, open_rig, refused, until

from toolkit import ToolkitError
from toolkit._base.tasks import open_background

GIVE = {"command": "give Wren diamond"}
GAVE = ["Gave 1 [Diamond] to Wren"]


async def ask(agent, key=None):
    with refused("approval_required") as raised:
        await agent.request("command", GIVE, key=key)
    return raised.value.details["ask"]


async def test_a_retry_with_its_key_gets_the_outcome_of_the_owners_run(tmp_path):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game) as rig:
            await rig.call("approve", id=await ask(await rig.agent(), "K"), run=True)
        async with open_daemon(tmp_path, game) as rig:
            bot = rig.core.client("test", "bot")
            assert (await bot.request("command", GIVE, key="K"))["output"] == GAVE
            await rig.call("allow", agent="bot", key="command:give")
            assert (await bot.request("command", GIVE, key="K"))["output"] == GAVE
            assert (rig.world.commands, (await rig.call("approvals"))["asks"]) == ([GIVE["command"]], [])
            await bot.request("command", GIVE, key="another call")
            assert len(rig.world.commands) == 2


@pytest.mark.parametrize(("first", "again"), [(None, None), ("K", None), (None, "K")])
async def test_a_retry_with_no_key_is_told_that_the_owner_has_run_it(tmp_path, first, again):
    async with open_rig(tmp_path, clock=(clock := Clock())) as rig:
        bot = await rig.agent()
        await rig.call("approve", id=await ask(bot, first), run=True)
        await rig.call("allow", agent="bot", key="command:give")
        clock.ahead = 1800
        for _ in range(2):
            with refused("already_run", "owner has already run") as raised:
                await bot.request("command", GIVE, key=again)
            assert raised.value.details["outcome"]["result"]["output"] == GAVE
        assert len(rig.world.commands) == 1
        clock.ahead += raised.value.details["retryAfterSeconds"]
        await bot.request("command", GIVE, key=again)
        assert len(rig.world.commands) == 2


@pytest.mark.parametrize("key", [None, "K"])
@pytest.mark.parametrize("owner_first", [True, False])
async def test_a_run_that_races_a_retry_during_a_reconnect_runs_once_and_says_so(tmp_path, key, owner_first):
    async with open_rig(tmp_path, {"reconnect_delay": 0.1}) as rig:
        bot, told = await rig.agent(), {}
        asked = await ask(bot, key)

        async def run():
            told["owner"] = (await rig.call("approve", id=asked, run=True))["result"]["output"]

        async def retry():
            try:
                told["agent"] = (await bot.request("command", GIVE, key=key))["output"]
            except ToolkitError as error:
                told["agent"] = error.code

        rig.server.drop_connections()
        await rig.link_is(connected=False)
        async with trio.open_nursery() as nursery:
            for task in (run, retry) if owner_first else (retry, run):
                nursery.start_soon(task)
                await trio.testing.wait_all_tasks_blocked()
        assert (told["owner"], rig.world.commands) == (GAVE, [GIVE["command"]])
        assert told["agent"] in ([GAVE] if key else ["busy", "already_run"])
        assert (await rig.call("approvals"))["asks"] == []


async def test_a_run_that_is_given_up_before_it_is_sent_leaves_the_ask_waiting(tmp_path):
    async with open_rig(tmp_path, {"reconnect_delay": 0.2}) as rig:
        bot = await rig.agent()
        asked = await ask(bot)
        rig.server.drop_connections()
        await rig.link_is(connected=False)
        with refused("result_unknown"):
            await rig.owner.request("approve", {"id": asked, "run": True}, timeout=0.01)
        assert (await ask(bot), rig.world.commands) == (asked, [])


async def test_a_run_that_the_daemon_did_not_outlive_leaves_no_yes(tmp_path):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game) as rig:
            asked = await ask(await rig.agent())
            asks = rig.core.approvals.asks
            asks.begin_run(asks.get(asked))  # as far as a run comes before kill -9
        async with open_daemon(tmp_path, game) as rig:
            assert await ask(rig.core.client("test", "bot")) == asked


async def test_an_ask_runs_although_its_key_has_since_gone_to_another_call(rig):
    bot = await rig.agent()
    asked = await ask(bot, "K")
    await bot.request("command", {"command": "say hi"}, key="K")
    assert (await rig.call("approve", id=asked, run=True))["result"]["output"] == GAVE


async def test_the_owner_can_cancel_a_run(rig):
    bot, many = await rig.agent(), {"commands": [GIVE["command"]] * 3, "stop_on_error": True}
    with refused("approval_required") as raised:
        await bot.request("commands", many)
    rig.server.stall()
    async with open_background() as nursery:
        nursery.start_soon(rig.owner.request, "approve", {"id": raised.value.details["ask"], "run": True})
        await until(lambda: any("give" in line for line in rig.server.requests))
    rig.server.resume()
    await rig.call("state")
    assert rig.world.commands == [GIVE["command"]]
