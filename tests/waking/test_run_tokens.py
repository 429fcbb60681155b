"""A run's token stands for one agent and one event."""

import attrs
import pytest
from support.rig import open_rig, plugin, refused

from toolkit import Call, Effect, operation


@operation(effect=Effect.READ)
async def whose(call: Call) -> dict:
    """Who calls, and for whom."""
    return attrs.asdict(call.caller)


@pytest.fixture
async def rig(tmp_path):
    async with open_rig(tmp_path, plugins={"probe": plugin(whose)}) as running:
        yield running


async def test_a_call_serves_the_event_of_its_run_token_and_of_no_other(rig):
    usual = await rig.agent()
    rig.world.add_player("Opal")
    wren, opal = await rig.chat("hello"), await rig.chat("hello", "Opal")
    for event, run in [(wren, rig.woken(wren)), (opal, rig.woken(opal))]:
        caller = await run.call("probe__whose")
        serves = {"seq": event["seq"], "player": event["sender"], "uuid": event["context"]["uuid"]}
        assert (caller["name"], caller["serves"]) == ("bot", serves)
    assert (await usual.call("probe__whose"))["serves"] is None


async def test_an_event_that_is_not_chat_has_no_speaker(rig):
    await rig.agent()
    run = rig.woken({"seq": 7, "category": "plugin", "sender": "Opal", "uuid": "x"})
    assert (await run.call("probe__whose"))["serves"] == {"seq": 7, "player": None, "uuid": None}


async def test_a_run_token_never_outlives_its_agent_or_gains_the_owners_role(rig):
    await rig.agent()
    event = await rig.chat("hello")
    run = rig.woken(event)
    await rig.call("agent_revoke", name="bot")
    await rig.agent()
    with refused("unauthorized"):
        await run.call("probe__whose")

    run = rig.woken(event)
    await rig.call("agent_set", name="bot", role="owner")
    with refused("unauthorized"):
        await run.call("probe__whose")
    with refused("forbidden", "owner's role"):
        rig.woken(event)
