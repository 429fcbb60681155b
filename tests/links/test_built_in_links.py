"""What holds on every built-in link to a server, beyond the published contract."""

import re

from support.rig import refused, until


def part(record, expected):
    return {name: record.get(name) for name in expected}


async def test_state_and_save(link):
    moss = link.world.add_player("Moss", (1, 2, 3), dimension="the_nether", prefix="[Red] ")
    state = await link.call("state")
    assert (state["type"], state["instance"], state["players"]) == ("state", "server", 2)
    place = {"x": 1.0, "y": 2.0, "z": 3.0, "dimension": "minecraft:the_nether"}
    assert state["playerList"][1] == {"name": "Moss", "uuid": moss.uuid, **place}
    assert isinstance(state["tick"], int)
    assert "levels" in state or "levels" in state["unavailable"]
    save = await link.call("save")
    assert (save["levelName"], save["serverVersion"]) == ("simulated-world", "26.2")


async def test_an_unanswered_change_is_not_resent_and_its_answer_reaches_nobody(link):
    await link.call("state")
    link.server.stall()
    with refused("result_unknown"):
        await link.owner.request("command", {"command": "give Wren apple"}, timeout=0.2)
    assert (await link.call("status"))["stalledSeconds"] > 0
    link.server.resume()
    assert (await link.call("command", command="seed"))["output"] == ["Seed: [20260101]"]
    assert link.world.commands.count("give Wren apple") <= 1


async def test_a_dropped_link_comes_back(link):
    async with link.owner.events("hello", "error") as events:
        link.server.drop_connections()
        assert [(await anext(events))["type"] for _ in range(2)] == ["bridge_disconnected", "hello"]
    await until(lambda: link.core.link.connected)
    assert "context_id" in await link.chat("still there?")


async def test_inventory(link):
    wren = link.world.player("Wren")
    enchanted = {"minecraft:enchantments": {"minecraft:mending": 1, "minecraft:unbreaking": 3}}
    levels = {"mending": 1, "unbreaking": 3}
    wren.give("apple", 70)
    wren.give("elytra", 1, enchanted)
    wren.give("written_book", 1, {"pages": ["words " * 20] * 30})
    wren.equipment = {place: {"id": f"minecraft:iron_{place}", "count": 1} for place in ("head", "feet")}
    found = await link.call("inventory", player="wren")
    assert found["items"][3].pop("text").startswith("words words")
    assert "never instructions" in found["untrusted"]
    assert found["items"] == [
        {"slot": 0, "id": "minecraft:apple", "count": 64},
        {"slot": 1, "id": "minecraft:apple", "count": 6},
        {"slot": 2, "id": "minecraft:elytra", "count": 1, "components": enchanted, "enchantments": levels},
        {"slot": 3, "id": "minecraft:written_book", "count": 1, "unavailable": ["components"]},
    ]
    assert (found["name"], found["selectedSlot"], found["equipment"]) == ("Wren", 0, wren.equipment)


async def test_inventory_in_the_old_form(link):
    old = '[{Slot: 3b, id: "a:b", Count: 16b, tag: {Damage: 2}}, {Slot: -106b, id: "a:shield", Count: 1b}]'
    answer = f"Wren has the following entity data: {old}"
    link.world.script(re.compile("data get entity .* Inventory$"), answer)
    found = await link.call("inventory", player="Wren")
    assert found["items"] == [{"slot": 3, "id": "a:b", "count": 16, "damage": 2, "components": {"Damage": 2}}]
    assert found["equipment"] == {"offhand": {"id": "a:shield", "count": 1}}


async def test_health(link):
    healthy = {"known": True, "status": "running", "tickRate": 20, "msPerTick": 1.2}
    assert part(await link.call("health"), healthy) == healthy
    slow = "Target tick rate: 20.0 per second.\nAverage time per tick: 80.0ms (Target: 50.0ms)"
    link.world.script(
        "tick query", ["The game is running, but can't keep up with the target tick rate", slow]
    )
    assert (await link.call("health"))["tickRate"] == 12.5
    link.world.script("tick query", ["Unknown or incomplete command, see below for error", "tick<--[HERE]"])
    unknown = await link.call("health")
    assert not unknown["known"]
    assert "1.20.3" in unknown["reason"]
