"""What a woken agent still sees, what it asks for, and what a yes opens."""

import math

import pytest
from support.rig import RawClient, plugin, refused

from toolkit import Call, Effect, operation
from toolkit._base.values import NO_TICKET

HUT = [{"shape": "box", "box": [0, 0, 0, 1, 1, 1], "block": "oak_planks"}]


def chest(world, x, y, z, item="diamond"):
    world.set_block(x, y, z, "chest")
    world.put_item(x, y, z, 0, item, 5)


def placed(state):
    return [each["name"] for each in state["playerList"] if "x" in each]


@pytest.mark.parametrize("link", ["rcon", "mod"])
async def test_a_run_sees_its_players_own_and_what_is_round_them(open_realm, link):
    async with open_realm(link) as realm:
        world = realm.world
        world.player("Wren").give("bread", 3)
        chest(world, 8, 71, 62)  # which Wren looks at
        chest(world, 20, 70, 2, "emerald")
        chest(world, 60, 70, 2)
        world.set_block(130, 70, 2, "beacon")
        world.set_block(138, 70, 2, "beacon")  # in the same chunk, and too far
        cow = world.summon("cow", (10.5, 70, 2.5))
        wren = await realm.run_for()

        state = await wren.call("state", sky=True)
        assert (len(state["playerList"]), placed(state), state["weather"]) == (3, ["Wren"], "clear")
        assert (await wren.call("inventory", player="wren"))["items"][0]["count"] == 3
        assert (await wren.call("player", player="Wren", last_death=True))["player"]["x"] == 8.5
        assert (await wren.call("look"))["block"]["items"][0]["id"] == "minecraft:diamond"
        assert (await wren.call("block", x=8, y=71, z=62))["items"][0]["count"] == 5
        assert (await wren.call("block", x=20, y=70, z=2))["items"][0]["id"] == "minecraft:emerald"
        await realm.asks(wren, "block", x=60, y=70, z=2)
        assert not (await wren.call("find", kind="item", name="diamond"))["found"]
        beacons = await wren.call("find", name="beacon", at=[120, 70, 2], radius=512)
        assert [each["at"] for each in beacons["results"]] == [[130, 70, 2]]
        assert (await wren.call("terrain"))["known"]
        census = await wren.call("entity_summary", radius=0)
        assert (census["radius"], census["counts"]) == (128, {"minecraft:player": 1, "minecraft:cow": 1})
        for command in (
            "data get entity Wren Pos",
            f"data get entity {cow.uuid} Pos",
            "data get block 8 71 62 Items",
            "execute at Wren if block ~ ~-1 ~ grass_block",
            "execute at Wren if entity @e[type=cow,distance=..20]",
        ):
            assert "failed" not in await wren.call("command", command=command)
        await realm.asks(wren, "command", command=f"data get entity {world.summon('cow', (70, 70, 2)).uuid}")


async def test_a_player_is_seen_only_in_plain_sight(realm):
    wren, moss = await realm.run_for(), realm.world.player("Moss")
    moss.position = (8.5, 70.0, 40.5)
    await realm.save()
    assert placed(await wren.call("state")) == ["Wren", "Moss"]
    seen = (await wren.call("player", player="Moss", last_death=True))["player"]
    assert (seen["z"], seen.keys() & {"health", "yaw", "lastDeath"}) == (40.5, set())
    await realm.asks(wren, "inventory", player="Moss")
    await realm.asks(wren, "look", player="Moss")

    moss.game_mode = "spectator"
    assert placed(await wren.call("state")) == ["Wren"]
    moss.game_mode = "survival"
    await realm.call("command", command="effect give Moss invisibility")
    assert placed(await wren.call("state")) == ["Wren"]
    await realm.call("commands", commands=["effect clear Moss", "fill 6 70 20 10 73 20 oak_planks"])
    assert placed(await wren.call("state")) == ["Wren"]
    await realm.call("command", command="fill 6 70 20 10 73 20 glass")
    await realm.save()
    assert placed(await wren.call("state")) == ["Wren", "Moss"]


async def test_a_plain_yes_is_for_one_call_and_the_key_lifts_the_scope_for_one_player(realm):
    wren, opal = await realm.run_for(), await realm.run_for("Opal")
    ask = await realm.asks(wren, "player", player="Moss")
    assert "It concerns Moss" in ask["summary"]
    await realm.call("approve", id=ask["id"])
    await realm.asks(opal, "player", player="Moss")
    await realm.asks(realm.bot, "player", player="Moss")
    assert (await wren.call("player", player="Moss"))["player"]["x"] == 1270.5
    await realm.asks(wren, "player", player="Moss")

    await realm.call("allow", agent="bot", key="see:others", players=["Opal"])
    assert placed(await opal.call("state")) == ["Wren", "Moss", "Opal"]
    assert (await opal.call("player", player="Fern"))["saved"]["x"] == -700.5
    assert placed(await wren.call("state")) == ["Wren"]
    assert placed(await realm.bot.call("state")) == []
    await realm.asks(opal, "command", ["see:seed"], command="seed")
    await realm.asks(opal, "command", ["see:addresses"], command="banlist ips")
    await realm.asks(opal, "block", ["see:buried"], x=9, y=20, z=3)
    await realm.asks(opal, "command", ["see:buried"], command="execute if block 9 20 3 diamond_ore")
    assert (await realm.desk.call("command", command="seed"))["output"] == ["Seed: [20260101]"]


async def test_what_the_owner_ran_for_one_player_is_told_to_no_other_call(realm):
    wren, opal, moss = await realm.run_for(), await realm.run_for("Opal"), await realm.run_for("Moss")
    await realm.call("approve", id=(await realm.asks(wren, "player", player="Moss"))["id"], run=True)
    with refused("already_run") as bare:
        await realm.bot.call("player", player="Moss")
    with refused("already_run") as own:
        await wren.call("player", player="Moss")
    assert ("1270" in str(bare.value.details), "1270" in str(own.value.details)) == (False, True)

    read = {"command": "data get entity Moss Pos"}
    await moss.request("command", read, key="guessed")
    for other in (opal, realm.bot):
        with refused("bad_request", "different call"):
            await other.request("command", read, key="guessed")


async def test_a_pet_far_off_does_not_make_terrain_ask_and_its_place_is_no_site(realm):
    realm.world.summon("wolf", (38.5, 70, 2.5), nbt={"CustomName": "Rex"})
    await realm.save()
    wren = await realm.run_for()
    assert (await wren.call("terrain", at=[38, 70, 2], radius=3))["sites"] == []
    assert (await wren.call("terrain", at=[38, 70, 22], radius=3))["sites"]


async def test_with_no_ticket_a_context_that_was_sent_opens_sight_from_there_and_no_more(realm):
    chest(realm.world, 8, 71, 32)
    unsent = await realm.chat("not for the agent", "Moss")
    realm.world.chat("Wren", "@agent what is this?")
    sent = {"context_id": (await realm.delivery())["event"]["context_id"]}

    assert (await realm.bot.call("look", **sent))["block"]["items"][0]["count"] == 5
    assert (await realm.bot.call("terrain", at=[30, 70, 2], **sent))["known"]
    await realm.asks(realm.bot, "terrain", at=[1270, 70, -844], **sent)
    await realm.asks(realm.bot, "context", context_id=unsent["context_id"])
    with refused("approval_required", "give the ticket"):
        await realm.bot.call("inventory", player="Wren")

    realm.core.journal.write("UPDATE tickets SET expires=0")
    await realm.asks(realm.bot, "look", **sent)
    assert (await realm.bot.call("reply", text="A chest.", **sent))["delivered"]
    assert placed(await realm.desk.request("state", ticket=NO_TICKET)) == []


async def test_a_run_cannot_act_as_another_player(open_realm):
    who = {"who": {"type": "player", "from_context": True}}
    tool = {"description": "To the spawn.", "effect": "write", "commands": ["tp {who} 0 70 0"], "params": who}
    async with open_realm(settings={"tools": {"spawn": tool}}) as realm:
        for key in ("server__spawn", "see:others"):
            await realm.call("allow", agent="bot", key=key)
        realm.world.chat("Opal", "@agent hello")
        opals, moss = (await realm.delivery())["event"]["context_id"], await realm.run_for("Moss")
        for client in (moss, realm.bot):
            with refused("forbidden", "only for the player whom it serves"):
                await client.call("server__spawn", context_id=opals)
        await moss.call("server__spawn", context_id=realm.said["context_id"])
        assert [each for each in realm.world.commands if each.startswith("tp")] == ["tp Moss 0 70 0"]


async def test_a_far_build_is_one_whole_ask_that_tells_the_agent_nothing(realm):
    chest(realm.world, 1272, 70, -844, "nether_star")
    wren, build = await realm.run_for(), {"steps": HUT, "at": [1272, 70, -844], "replace": "all"}
    ask = await realm.asks(wren, "build", **build)
    assert {"build", "see:others"} <= {need["key"] for need in ask["needs"]}
    assert "nether_star" in ask["summary"]
    assert set(ask["pictures"]) == {"before", "after"}
    await realm.asks(wren, "build", steps=HUT, at=[90_000, 70, 0])  # which is no land at all
    await realm.asks(wren, "build", steps=[HUT[0] | {"box": [1262, 0, -846, 1263, 0, -845]}], preview=True)
    assert (await realm.call("approve", id=ask["id"], run=True))["result"]["changed"] == 8


async def test_a_build_in_sight_still_knows_what_a_distant_chest_holds(realm):
    chest(realm.world, -60, 70, 2, "nether_star")
    with refused("approval_required") as raised:
        await (await realm.run_for()).call("build", steps=HUT, at=[-60, 70, 2], replace="all")
    assert "see:others" not in raised.value.details["keys"]
    assert "nether_star" not in raised.value.message + str(raised.value.details)
    assert "nether_star" in (await realm.call("ask", id=raised.value.details["ask"]))["summary"]


async def test_a_yes_to_a_hut_holds_when_its_player_asks_again_and_for_nothing_else(realm):
    async def build(name="Wren", steps=HUT):
        run = await realm.run_for(name)
        return await run.call("build", steps=steps, context_id=realm.said["context_id"])

    with refused("approval_required") as raised:
        await build()
    await realm.call("approve", id=raised.value.details["ask"])
    with refused("approval_required"):
        await build(steps=[HUT[0] | {"block": "stone"}])
    wren = realm.world.player("Wren")
    here, wren.position = wren.position, (8.5, 70.0, -20.5)
    with refused("approval_required"):
        await build()
    wren.position, realm.world.player("Moss").position = (8.5, 70.0, -20.5), here
    with refused("approval_required"):
        await build("Moss")
    wren.position, realm.world.player("Moss").position = here, (8.5, 70.0, -20.5)
    assert (await build())["changed"] == 8
    wren.position = (8.5, 70.0, 20.5)
    with refused("approval_required"):
        await build()


async def test_no_buried_base_is_found_by_building_nothing_or_by_an_export(open_realm, tmp_path):
    async with open_realm(settings={"schematics": str(tmp_path / "schematics")}) as realm:
        chest(realm.world, 49, 40, 2)
        wren, nothing = await realm.run_for(), [{"shape": "box", "box": [0, 0, 0, 1, 1, 1], "block": "air"}]
        await realm.asks(wren, "build", ["see:buried"], steps=nothing, at=[48, 40, 2], replace="air")
        assert (await wren.call("build", steps=nothing, at=[12, 68, 2], replace="air"))["skipped"] == 8
        await realm.call("allow", agent="bot", key="export")
        await realm.asks(wren, "export", ["see:buried"], name="deep", box=[10, 40, 3, 9, 70, 2])
        assert (await wren.call("export", name="cellar", box=[10, 66, 3, 9, 70, 2]))["size"] == [2, 5, 2]
        ask = await realm.asks(wren, "find", ["find"], name="chest", hidden=True)
        assert "see through rock" in ask["summary"]


async def test_nothing_that_needs_no_yes_tells_where_a_player_logged_out(realm):
    realm.world.add_player("Ash", position=(20.5, 70.0, 9.5))
    realm.world.remove_player("Ash")
    wren, block = await realm.run_for(), {"steps": [{"shape": "box", "box": [0, 0, 0], "block": "bricks"}]}
    assert (await realm.call("build", at=[20, 70, 9], preview=True, **block))["changed"] == 0
    assert (await wren.call("build", at=[20, 70, 9], preview=True, **block))["changed"] == 1
    await realm.asks(wren, "build", ["build"], at=[20, 70, 9], **block)


async def test_an_undo_names_no_hidden_player_and_nothing_far_off(realm):
    await realm.call("allow", agent="bot", key="build")
    wren, steps = await realm.run_for(), [{"shape": "box", "box": [0, 0, 0, 1, 1, 1], "block": "air"}]
    edit = (await wren.call("build", steps=steps, at=[20, 64, 9]))["edit"]
    realm.world.player("Opal").position = (20.5, 64.0, 9.5)
    with refused("busy", "^Somebody is in the way"):
        await wren.call("undo", edit=edit)
    realm.world.player("Opal").position, realm.world.player("Wren").position = (0, 70, 0), (1260, 70, -840)
    realm.world.set_block(20, 64, 9, "gold_block")
    assert (await (await realm.run_for()).call("undo", edit=edit))["keptAt"] == [{"why": "changed since"}]


async def test_a_raw_command_names_no_hidden_player(realm):
    await realm.call("allow", agent="bot", key="command:setblock")
    for y in (40, 41):
        realm.world.set_block(48, y, 2, "air")
    with refused("busy", "^Somebody is in the way"):
        await (await realm.run_for()).call("command", command="setblock 48 40 2 bricks")


async def test_a_build_finds_no_hidden_player_and_no_ore(realm):
    wren, on_opal = await realm.run_for(), {"steps": HUT, "at": [48, 40, 2]}
    await realm.asks(wren, "build", ["see:buried"], **on_opal, preview=True)
    assert (await wren.call("build", steps=HUT, at=[12, 65, 2], preview=True))["changed"] == 8
    await realm.asks(wren, "build", ["build"], **on_opal)
    await realm.call("allow", agent="bot", key="build")
    with refused("busy", "^Somebody is in the way"):
        await wren.call("build", **on_opal)
    with refused("busy", "bury Wren"):
        await wren.call("build", steps=HUT, at=[8, 70, 2])
    assert realm.world.block(48, 40, 2) == "minecraft:air"


async def test_subscriptions_and_webhooks_carry_no_place_and_no_output(open_realm):
    async with open_realm("mod", hook={"echoes": True}, transports=["jsonl"]) as realm:
        await realm.call("command", command="data get entity Moss Pos")
        realm.core.events.publish([{"type": "death", "category": "game", "player": "Moss", "x": 1270.5}])
        await realm.chat("hello", "Moss")
        wrens = await realm.chat("@agent hello")
        sent = [(await realm.delivery())["event"] for _ in range(2)]
        assert [(each["type"], "x" in each) for each in sent] == [("death", False), ("chat", False)]

        client = await RawClient.connect(realm.port())
        async with client.stream:
            params = {"events": ["chat", "game"], "since": 0}
            await client.ask(
                {"id": 1, "auth": realm.run_token(wrens), "method": "subscribe", "params": params}
            )
            death, mosss, own = [(await client.receive())["data"] for _ in range(3)]
        assert (death["player"], mosss["text"], own) == ("Moss", "hello", wrens)
        assert not {"x", "context", "context_id", "contextId"} & {*death, *mosss}


READERS = {
    "file": lambda world: world.player("Fern").nbt["Pos"],
    "folder": lambda world: str(world.folder),
    "raw": lambda world: world.dimension().nbt(0, 0)["xPos"],
    "copy": lambda world: dict(world.dimension().chunk(3, 0).block_entities[60, 70, 2]),
    "far": lambda world: world.dimension().chunk(79, -53).known,
    "level": lambda world: sorted(world.level().nbt),
}


@operation(effect=Effect.READ)
async def careless(call: Call, how: str) -> object:
    """Reads with no thought of whom it serves."""
    if how in READERS:
        return (await call.game.read_world(READERS[how], max_age=math.inf)).value
    if how == "events":
        return await anext(call.events("chat", since=0))
    return await (call.game.player("Moss") if how == "player" else call.game.command(how))


@operation(effect=Effect.SPEAK)
async def balance(call: Call, player: str) -> bool:
    """Tells a player of their money."""
    call.scope.check_player(player)
    call.emit("balance", private=True, player=player, coins=7)
    return call.caller.is_sure


async def test_a_plugin_cannot_forget_and_has_the_same_means(open_realm):
    async with open_realm(plugins={"shop": plugin(careless, balance)}) as realm:
        chest(realm.world, 60, 70, 2)
        await realm.save()
        moss, wren = await realm.run_for("Moss"), await realm.run_for()
        for how in ("file", "folder", "raw", "copy", "player", "data get entity Moss Pos", "tp Wren Moss"):
            await realm.asks(wren, "shop__careless", how=how)
        assert [await each.call("shop__careless", how="far") for each in (wren, moss)] == [False, True]
        assert not {"WorldGenSettings", "Player"} & set(await wren.call("shop__careless", how="level"))
        assert "context" not in await wren.call("shop__careless", how="events")
        ask = await realm.asks(wren, "shop__careless", how="file")
        await realm.call("approve", id=ask["id"])
        assert await wren.call("shop__careless", how="file") == [-700.5, 70, 911.5]

        await realm.asks(wren, "shop__balance", player="Moss")
        assert await moss.call("shop__balance", player="Moss") is True
        heard = [(await each.call("events", category="plugin"))["events"] for each in (moss, wren, realm.bot)]
        assert list(map(len, heard)) == [1, 0, 0]


async def test_a_sandbox_serves_a_chats_speaker(mc_toolkit):
    mc_toolkit.world.add_player("Moss", (900.5, 70.0, 2.5))
    wren = mc_toolkit.serving(await mc_toolkit.chat("Wren", "where is Moss?"))
    assert placed(await wren.call("state")) == ["Wren"]
    await mc_toolkit.call("allow", agent="assistant", key="see:others")
    assert placed(await wren.call("state")) == ["Wren", "Moss"]
