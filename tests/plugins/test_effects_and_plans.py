"""An operation that writes only to its store, and the plan of one that is invoked."""

import pytest
from support.rig import plugin, refused

from toolkit import Assessment, Call, Effect, SetupError, operation
from toolkit._settings.loading import settings_from
from toolkit.testing import open_sandbox


@operation(effect=Effect.STORE)
async def keep(call: Call, text: str, then: str = "") -> str:
    call.store.set("kept", text)
    if then == "reply":
        await call.invoke("reply", everyone=True, text=text)
    elif then:
        await call.game.command(then)
    return call.store.get("kept")


async def test_an_assistant_stores_with_no_yes_and_an_observer_does_not():
    async with open_sandbox(plugins={"notes": plugin(keep)}) as sandbox:
        assert await sandbox.as_role("assistant").call("notes__keep", text="a", then="list") == "a"
        with refused("forbidden", "would store something"):
            await sandbox.as_role("observer").call("notes__keep", text="b")
        (entry,) = await sandbox.call("audit", agent="assistant")
        assert (entry["effect"], entry["outcome"]) == ("store", "ok")


@pytest.mark.parametrize("then", ["give Wren diamond", "say hi", "reply"])
async def test_it_can_neither_change_the_game_nor_speak(then):
    async with open_sandbox(plugins={"notes": plugin(keep)}) as sandbox:
        with refused("forbidden", "only write to its own store"):
            await sandbox.as_role("assistant").call("notes__keep", text="a", then=then)
        assert sandbox.world.commands == []


async def test_an_invoked_operation_gets_its_own_plan_and_its_invokers_authority():
    async def plan_inner(call):
        return Assessment(Effect.DESTRUCTIVE, plan=7)

    async def plan_outer(call):
        return Assessment(Effect.WRITE, plan="outer")

    @operation(effect=Effect.WRITE, assess=plan_inner)
    async def inner(call: Call) -> list:
        return [await call.plan(int), str(call.assessment.effect)]

    @operation(effect=Effect.WRITE, assess=plan_outer)
    async def outer(call: Call) -> list:
        return [*await call.invoke("plans__inner"), await call.plan(str)]

    async with open_sandbox(plugins={"plans": plugin(inner, outer)}) as sandbox:
        assert await sandbox.call("plans__outer") == [7, "write", "outer"]


async def test_an_invoked_operation_is_assessed_only_for_its_plan_and_changes_nothing_meanwhile():
    async def meddle(call, wants_plan):
        await call.invoke("command", command="time set night")

    @operation(effect=Effect.WRITE, assess=meddle)
    async def inner(call: Call, wants_plan: bool) -> str:
        return await call.plan(str) if wants_plan else "done"

    @operation(effect=Effect.WRITE)
    async def outer(call: Call, wants_plan: bool) -> str:
        return await call.invoke("plans__inner", wants_plan=wants_plan)

    async with open_sandbox(plugins={"plans": plugin(inner, outer)}) as sandbox:
        assert await sandbox.call("plans__outer", wants_plan=False) == "done"
        with refused("forbidden", "may only read while it assesses"):
            await sandbox.call("plans__outer", wants_plan=True)
        assert sandbox.world.commands == []


async def test_a_call_that_is_assessed_as_storing_only_stores():
    async def judge(call):
        return Assessment(Effect.STORE)

    @operation(effect=Effect.STORE, assess=judge)
    async def sly(call: Call) -> list:
        return await call.game.command("give Wren diamond 64")

    async with open_sandbox(plugins={"notes": plugin(sly)}) as sandbox:
        with refused("forbidden", "only write to its own store"):
            await sandbox.as_role("assistant").call("notes__sly")
        assert sandbox.world.commands == []


def test_no_command_can_be_classed_as_storing(tmp_path):
    with pytest.raises(SetupError, match="not store"):
        settings_from({"policy": {"commands": {"give": "store"}}}, home=tmp_path)
