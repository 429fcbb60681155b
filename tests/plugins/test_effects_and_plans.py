"""An operation that writes only to its store, and the plan of one that is invoked."""

import pytest
from support.rig import plugin, refused

from toolkit import Assessment, Call, Effect, operation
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
        return [call.assessment.plan_as(int), str(call.assessment.effect)]

    @operation(effect=Effect.WRITE, assess=plan_outer)
    async def outer(call: Call) -> list:
        return [*await call.invoke("plans__inner"), call.assessment.plan]

    async with open_sandbox(plugins={"plans": plugin(inner, outer)}) as sandbox:
        assert await sandbox.call("plans__outer") == [7, "write", "outer"]
