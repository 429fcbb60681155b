"""What holds on every link to a server."""

import re

import pytest
import trio
from support.rig import refused, until


def part(record, expected):
    return {name: record.get(name) for name in expected}


async def test_a_chat_has_a_frozen_context_and_can_be_answered(link):
    wren, moss = link.world.player("Wren"), link.world.add_player("Moss")
    chat = await link.chat("what is this?")
    wren.position = (100.0, 80.0, 100.0)
    assert (chat["type"], chat["sender"], chat["text"]) == ("chat", "Wren", "what is this?")

    found = await link.call("context", context_id=chat["context_id"])
    frozen = {"uuid": wren.uuid, "name": "Wren", "dimension": "minecraft:overworld", "x": 8.5, "yaw": 90.0}
    assert part(found["context"], frozen) == part(chat["context"], frozen) == frozen
    assert "view" in found["context"] or "view" in found["context"]["unavailable"]

    assert (await link.call("reply", context_id=chat["context_id"], text="A barrel."))["delivered"]
    assert (wren.messages, moss.messages) == (["A barrel."], [])


async def test_chats_arrive_once_and_in_order(link):
    texts = [f"número {number} \u2028 <Moss> 😀" for number in range(40)]
    async with link.owner.events("chat") as chats:
        for text in texts:
            link.world.chat("Wren", text)
        assert [(await anext(chats))["text"] for _ in texts] == texts


async def test_what_is_unknown_is_a_result(link):
    assert (await link.call("context", context_id="ctx-none"))["status"] == "not_found"
    for operation in ("player", "inventory"):
        assert (await link.call(operation, player="Nobody"))["found"] is False
    assert (await link.call("reply", player="Nobody", text="hi"))["delivered"] is False
    link.world.remove_player("Wren")
    assert "Nobody is online" in (await link.call("reply", everyone=True, text="hi"))["error"]
    assert (await link.call("player", player="Wren"))["found"] is False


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


async def test_a_player_by_name_or_uuid(link):
    uuid = link.world.player("Wren").uuid
    wren = {"uuid": uuid, "name": "Wren", "z": 2.5, "pitch": 10.0, "health": 20.0, "gameMode": "survival"}
    for who in ("wREN", uuid, uuid.replace("-", "")):
        found = await link.call("player", player=who)
        assert part(found["player"], wren) == wren
        assert "view" in found["player"] or "view" in found["unavailable"]


@pytest.mark.parametrize("name", ["@a", ".Bedrock_Sam", '*a"b\\'])
async def test_a_name_means_one_player(link, name):
    assert not (await link.call("player", player=name))["found"]
    others = [link.world.add_player(f"Other{number}") for number in range(6)]
    odd = link.world.add_player(name)
    assert (await link.chat("hi", name))["context"]["uuid"] == odd.uuid
    await link.call("reply", player=name, text="only you")
    assert [player for player in (*others, odd) if player.messages] == [odd]


async def test_a_long_reply_arrives_whole(link):
    text = '"漢字" \\ 😀\x01' * 300
    await link.call("reply", player="Wren", text=text)
    assert "".join(link.world.player("Wren").messages) == text


async def test_entities_round_a_player(link):
    cart = link.world.summon("chest_minecart", (9.5, 70, 2.5))
    pig = link.world.summon("pig", (12.5, 70, 2.5), {"CustomName": "Cow"})
    link.world.summon("cow", (60, 70, 2))
    link.world.add_player("Moss", (8.5, 70, 2.5), dimension="the_end")
    found = await link.call("entity_summary", radius=10)
    assert [(each["uuid"], each["type"], each["distance"]) for each in found["shown"]] == [
        (link.world.player("Wren").uuid, "minecraft:player", 0),
        (cart.uuid, "minecraft:chest_minecart", 1),
        (pig.uuid, "minecraft:pig", 4),
    ]
    assert found["shown"][2]["health"] == 10
    assert len((await link.call("entities"))["entities"]) == 4


@pytest.mark.parametrize(
    ("command", "output", "failed"),
    [
        ("/seed", ["Seed: [20260101]"], None),
        ('tellraw @a {"text":"hi"}', [], None),
        ("give Nobody stone", ["No player was found"], True),
        ("fly", ["Unknown or incomplete command. See below for error", "fly<--[HERE]"], True),
    ],
)
async def test_a_command_and_its_output(link, command, output, failed):
    for operation in ("command", "command_output"):
        result = await link.call(operation, command=command)
        assert (result["output"], result.get("failed")) == (output, failed)


async def test_a_batch_runs_in_order(link):
    commands = [f"setblock {x} 71 0 stone" for x in range(70)]
    result = await link.call("commands", commands=[*commands, commands[0]])
    assert result["failedAt"] == [70]
    assert [command for command in link.world.commands if "setblock" in command] == [*commands, commands[0]]


async def test_each_caller_gets_its_own_answer(link):
    async def ask(number):
        link.world.script(f"echo {number}", str(number) * 3000)
        assert (await link.call("command", command=f"echo {number}"))["output"] == [str(number) * 3000]

    async with trio.open_nursery() as nursery:
        for number in range(20):
            nursery.start_soon(ask, number)


async def test_a_line_break_never_reaches_the_game(link):
    with refused("bad_request", "line break"):
        await link.call("command", command="say a\nop Wren")
    assert not any("Wren" in command for command in link.world.commands)


async def test_our_own_words_wake_nobody(link):
    async with link.owner.events("chat", "game", "mark") as events:
        await link.call("command", command="execute as Wren run say from us")
        await link.call("mark", text="here")
        link.world.chat("Wren", "from a player")
        heard = {}
        while not {"here", "from a player"} <= heard.keys():
            event = await anext(events)
            heard[event["text"]] = event.get("echo", False)
    assert [text for text, is_echo in heard.items() if not is_echo] == ["from a player"]


async def test_a_wait_counts_ticks_and_blocks_nobody(link):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: link.call("wait", ticks=72_000))
        before = link.world.tick
        assert (await link.call("wait", ticks=3))["type"] == "wait_ack"
        assert link.world.tick >= before + 3
        link.world.frozen = True
        await link.call("wait", ticks=2)
        nursery.cancel_scope.cancel()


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
    wren.give("apple", 70)
    wren.give("elytra", 1, enchanted)
    wren.give("written_book", 1, {"pages": ["words " * 20] * 30})
    wren.equipment = {place: {"id": f"minecraft:iron_{place}", "count": 1} for place in ("head", "feet")}
    found = await link.call("inventory", player="wren")
    assert found["items"] == [
        {"slot": 0, "id": "minecraft:apple", "count": 64},
        {"slot": 1, "id": "minecraft:apple", "count": 6},
        {"slot": 2, "id": "minecraft:elytra", "count": 1, "components": enchanted},
        {"slot": 3, "id": "minecraft:written_book", "count": 1, "unavailable": ["components"]},
    ]
    assert (found["name"], found["selectedSlot"], found["equipment"]) == ("Wren", 0, wren.equipment)


async def test_inventory_in_the_old_form(link):
    old = '[{Slot: 3b, id: "a:b", Count: 16b, tag: {Damage: 2}}, {Slot: -106b, id: "a:shield", Count: 1b}]'
    answer = f"Wren has the following entity data: {old}"
    link.world.script(re.compile("data get entity .* Inventory$"), answer)
    found = await link.call("inventory", player="Wren")
    assert found["items"] == [{"slot": 3, "id": "a:b", "count": 16, "components": {"Damage": 2}}]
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
