"""What a player carried before a death, and a refund that makes nobody rich."""

import contextlib
import copy
import json
import re
from collections import Counter
from pathlib import Path

import pytest
import trio
from mcp_front.clients import call, over_http, tools_of
from players.conftest import LAVA
from support.rig import open_linked_game, plugin, refused
from toolkit._operations.deaths import gifts, stacks

from toolkit import Call, Effect, ToolkitError, operation
from toolkit._minecraft.snbt import Float, dumps
from toolkit.sim import World, run_command
from toolkit.testing import open_sandbox
from toolkit.worlds import SavedWorld

SAVES = Path(__file__).parents[3] / "shared" / "samples" / "saves"
BITER = {
    "minecraft:custom_name": "x is already riding y",  # which reads like one of the game's errors
    "minecraft:enchantments": {"minecraft:sharpness": 5},
    "minecraft:damage": 7,
    "minecraft:custom_data": {"weight": Float(0.1)},
    "!minecraft:rarity": {},
}
GRASS = (60.5, 70.0, 12.5)


def stack(name, count=1, components=None):
    return {"id": f"minecraft:{name}", "count": count} | ({"components": components} if components else {})


def box(*held):
    return {"minecraft:container": [{"slot": slot, "item": each} for slot, each in enumerate(held)]}


def exactly(held):
    return sorted(dumps([each["id"], each["count"], each.get("components", {})]) for each in held)


def has(player):
    counts = Counter()
    for each in player.inventory.values():
        counts[each["id"].removeprefix("minecraft:")] += each["count"]
    return counts


async def dies_with(scene, where=LAVA, **items):
    wren = scene.world.player("Wren")
    wren.position = where
    for name, count in items.items():
        wren.give(name, count)
    await scene.sample()
    await scene.dies()
    return wren


@pytest.mark.parametrize(("version", "paper"), [("1.20.1", False), ("1.21.4", True), ("26.2", True)])
async def test_exactly_those_stacks_come_back_once(open_scene, version, paper):
    async with open_scene(version, paper=paper) as scene:
        wren = scene.world.player("Wren")
        old = {"Damage": 7, "display": {"Name": '{"text":"Biter"}'}}
        wren.give("diamond_sword", 1, old if version == "1.20.1" else BITER)
        wren.give("diamond", 70)
        pages = [f"Page {number} " * 30 for number in range(20)]
        wren.give("written_book", 1, {"pages": pages} if version == "1.20.1" else {"minecraft:lore": pages})
        wren.equipment["head"] = stack("iron_helmet")
        carried = exactly([*wren.inventory.values(), *wren.equipment.values()])
        await scene.sample()
        await scene.dies()

        seen = await scene.call("inventory", player="wren", before_death=True)
        assert (seen["death"]["cause"], seen["death"]["seenSecondsBefore"] in (3, 4, 5)) == (
            "Wren tried to swim in lava",
            True,
        )
        assert (len(seen["items"]), seen["items"][0]["usesLeft"], list(seen["equipment"])) == (
            4,
            1554,
            ["head"],
        )

        assert "70 diamond" in (await scene.call("refund", player="Wren"))["given"]
        scene.world.advance()  # the book is put together on the ground
        assert exactly(wren.inventory.values()) == carried
        wren.inventory.clear()
        again = await scene.call("refund", player="Wren")
        assert (again["given"], "already" in again["note"], wren.inventory) == ([], True, {})
        assert not scene.world._storage["toolkit:refund"]


async def test_an_agent_serves_a_player_and_the_owner_is_asked_each_time(open_server):
    async with open_server() as daemon, daemon(transports=["mcp"]) as scene:
        await scene.agent()
        for key in ("refund", "command:give"):
            await scene.call("allow", agent="bot", key=key)
        with refused("bad_request", "every time"):
            await scene.call("allow", agent="bot", key="once:refund")
        for turn in range(2):
            wren = await dies_with(scene, diamond=0 if turn else 5)
            async with over_http(scene, scene.run_token(await scene.chat("I died in lava"))) as client:
                assert "mc_refund" in await tools_of(client)
                seen = await call(client, "mc_inventory", player="Wren", before_death=True)
                assert (seen["items"][0]["count"], seen["death"].get("earlier", 0)) == (5, turn)
                assert (await call(client, "mc_refund", player="Wren"))["code"] == "approval_required"
                (ask,) = (await scene.call("approvals"))["asks"]
                assert re.search(r"COPY.* s before.*swim in lava.*5 diamond", ask["summary"])
                assert ("refunded: 1" in ask["summary"], has(wren)) == (bool(turn), {})
                await scene.call("approve", id=ask["id"])
                assert (await call(client, "mc_refund", player="Wren"))["given"] == ["5 diamond"]
            assert has(wren) == {"diamond": 5}


async def test_nobody_sees_or_claims_anothers_death(open_scene):
    async with open_scene() as scene:
        await dies_with(scene, diamond=5)
        moss = await scene.run_for("Moss")
        for name, more in (("inventory", {"before_death": True}), ("deaths_inventory", {}), ("refund", {})):
            with refused("approval_required", "see:others") as raised:
                await moss.call(name, player="Wren", **more)
            assert not re.search("diamond|refund", json.dumps([raised.value.message, raised.value.details]))
        with refused("forbidden"):
            await moss.call("deaths_note", name="Moss", uuid="x", at=0, cause="died")
        assert not (await moss.call("refund", player="Moss"))["found"]


async def test_a_plugin_is_no_way_round_the_ask_or_the_scope(open_server):
    @operation(effect=Effect.WRITE)
    async def help_out(call: Call) -> object:
        """Refunds."""
        return await call.invoke("refund", player="Wren")

    @operation(effect=Effect.READ, requires=["command"])
    async def pry(call: Call) -> object:
        """Sends what the sampler does."""
        return await call.game.command('data modify entity @a[name="Moss",limit=1] Inventory merge value {}')

    async with open_server() as daemon, daemon(plugins={"kind": plugin(help_out, pry)}) as scene:
        bot, wren = await scene.agent(), await dies_with(scene, diamond=5)
        await scene.call("allow", agent="bot", key="kind__help_out")
        with refused("forbidden", "yes of its own"):
            await bot.call("kind__help_out")
        with refused("approval_required", "see:others"):
            await (await scene.run_for()).call("kind__pry")
        assert not wren.inventory


async def test_what_lies_in_an_unloaded_chunk_is_left_out_until_it_despawns(open_scene):
    async with open_scene() as scene:
        wren = await dies_with(scene, (900.5, 70.0, 0.5), diamond=5)
        waiting = await scene.call("refund", player="Wren")
        assert waiting["leftOut"] == {"still on the ground": ["5 diamond"]}
        assert "900 70 0" in waiting["note"]
        wren.position = (890.5, 70.0, 0.5)
        (drop,) = (each for each in scene.world.entities if each.type == "minecraft:item")
        drop.nbt["Age"] = 5999
        scene.world.advance()
        assert (await scene.call("refund", player="Wren"))["given"] == ["5 diamond"]


async def test_what_spills_from_a_burnt_box_is_not_in_the_copy(open_scene):
    async with open_scene() as scene:
        wren = scene.world.player("Wren")
        wren.give("shulker_box", 1, box(stack("netherite_ingot", 3), stack("diamond", 9)))
        await dies_with(scene)
        done = await scene.call("refund", player="Wren")
        assert done["leftOut"] == {"still on the ground": ["3 netherite_ingot"]}
        assert done["given"] == ["1 shulker_box (holding 9 diamond)"]


async def test_what_was_picked_up_and_put_away_is_not_paid(open_scene):
    async with open_scene() as scene:
        wren = await dies_with(scene, GRASS, diamond=5)
        wren.position = GRASS
        scene.world.advance(40)
        await scene.sample()
        wren.inventory.clear()
        wren.position = (0.5, 70.0, 0.5)
        await scene.sample()
        done = await scene.call("refund", player="Wren")
        assert (done["given"], done["leftOut"]) == ([], {"the player has it again": ["5 diamond"]})


@pytest.mark.parametrize("hiding", ["chest", "ender chest", "zombie"])
async def test_gear_that_was_put_away_at_the_last_moment_is_not_paid(open_scene, hiding):
    async with open_scene() as scene:
        wren = scene.world.player("Wren")
        wren.give("diamond_sword", 1, BITER)
        wren.give("bread", 2)
        await scene.sample()
        held = [wren.inventory.pop(0) | {"Slot": 0}, stack("bread", 9) | {"Slot": 1}]
        if hiding == "chest":
            scene.world.set_block(62, 70, 2, "chest", nbt={"Items": held})
        elif hiding == "zombie":
            scene.world.summon("zombie", GRASS, {"equipment": {"mainhand": held[0]}})
        else:
            wren.nbt["EnderItems"] = held
        await scene.dies()
        assert (await scene.call("refund", player="Wren"))["given"] == ["2 bread"]


async def test_spares_from_home_take_nothing_from_a_refund(open_scene):
    async with open_scene() as scene:
        rocket = "firework_rocket", 5, {"minecraft:fireworks": {"flight_duration": 3}}
        scene.world.player("Wren").give(*rocket)
        wren = await dies_with(scene, bread=9)
        await scene.sample()
        wren.give(*rocket)
        wren.give("bread", 4)
        scene.world.player("Moss").give("bread", 20)
        await scene.sample()
        assert (await scene.call("refund", player="Wren"))["given"] == ["5 firework_rocket", "9 bread"]


@pytest.mark.parametrize("then", ["stays", "hides it", "logs out"])
async def test_what_a_friend_was_handed_just_before_is_not_paid(open_scene, then):
    async with open_scene() as scene:
        wren, moss = scene.world.players
        moss.position = GRASS
        wren.give("diamond", 5)
        wren.give("bread", 2)
        await scene.sample()
        moss.give("shulker_box", 1, box(wren.inventory.pop(0)))
        if then == "logs out":
            await scene.happens(scene.world.remove_player, "Moss")
        await scene.dies()
        if then == "hides it":
            await scene.sample()
            moss.inventory.clear()
        run = await scene.run_for()
        ask = await scene.ask_of(run, player="Wren")
        assert "Others who got some: Moss" in ask["summary"]
        await scene.call("approve", id=ask["id"])
        done = await run.call("refund", player="Wren")
        assert (done["given"], done["leftOut"]) == (["2 bread"], {"another player got it": ["5 diamond"]})
        assert "Moss" not in json.dumps(done)


async def test_a_yes_does_not_cover_what_was_picked_up_since(open_scene):
    async with open_scene() as scene:
        wren, run = await dies_with(scene, diamond=5), await scene.run_for()
        await scene.call("approve", id=(await scene.ask_of(run, player="Wren"))["id"])
        wren.position = GRASS
        wren.give("diamond", 2)
        assert "3 diamond" in (await scene.ask_of(run, player="Wren"))["summary"]


async def test_nothing_is_paid_where_the_rule_or_a_plugin_keeps_it(open_scene):
    async with open_scene() as scene:
        wren = await dies_with(scene, diamond=5)
        wren.give("diamond", 5)  # as a plugin does at the respawn
        assert not (await scene.call("refund", player="Wren"))["given"]
        run_command(scene.world, "gamerule keep_inventory true")
        await dies_with(scene)
        wren.inventory.clear()
        assert "keep their inventory" in (await scene.call("refund", player="Wren"))["note"]


async def test_one_sample_pays_one_death_and_an_earlier_one_can_be_named(open_scene):
    async with open_scene() as scene:
        wren = await dies_with(scene, diamond=5)
        wren.position = LAVA
        await scene.dies(how="drowned")
        assert not (await scene.call("refund", player="Wren"))["given"]
        assert (await scene.call("refund", player="Wren", earlier=1))["given"] == ["5 diamond"]
        assert not (await scene.call("refund", player="Wren", earlier=2))["found"]


@pytest.mark.parametrize("respawn", [False, True])
async def test_a_sample_from_after_the_death_is_not_taken_for_the_last(open_scene, monkeypatch, respawn):
    async with open_scene() as scene:
        wren = scene.world.player("Wren")
        wren.give("diamond", 5)
        await scene.sample()
        with monkeypatch.context() as patch:  # the log is slow
            patch.setattr(scene.world, "_listeners", [])
            scene.world.kill("Wren", respawn=respawn)
        await scene.sample()
        await scene.happens(scene.server.log.write, "Wren tried to swim in lava")
        if not respawn:
            with refused("busy", "respawn first"):
                await scene.call("refund", player="Wren")
            scene.world.respawn("Wren")
        assert (await scene.call("refund", player="Wren"))["given"] == ["5 diamond"]


async def test_a_stack_that_changes_hands_during_a_sample_is_seen_once(open_scene, monkeypatch):
    async with open_scene() as scene:
        wren = scene.world.player("Wren")
        wren.give("elytra")

        class Swapping(list):
            def append(self, command):
                if "equipment" in command and wren.inventory:
                    wren.equipment["offhand"] = wren.inventory.pop(0)

        monkeypatch.setattr(scene.world, "commands", Swapping())
        await dies_with(scene)
        assert (await scene.call("refund", player="Wren"))["given"] == ["1 elytra"]


async def test_a_crash_repeats_no_stack_and_the_rest_is_paid_later(open_server, monkeypatch):
    async with open_server() as daemon:
        async with daemon() as scene:
            wren = await dies_with(scene, diamond=5, emerald=6, bread=7)
            store = scene.core.registry.operations["refund"].plugin.state.records._store
            at_the_crash = []

            class Crashing(list):
                def append(self, command):
                    if command.startswith("give") and "emerald" in command:
                        at_the_crash.extend(store.items())

            monkeypatch.setattr(scene.world, "commands", Crashing())
            await scene.call("refund", player="Wren")
            del wren.inventory[2]  # all after that moment is undone, in the game and in the store
            for key, value in at_the_crash:
                store.set(key, value)
        async with daemon() as scene:
            assert (await scene.call("refund", player="Wren"))["given"] == ["7 bread"]
            assert not (await scene.call("refund", player="Wren"))["given"]
        assert has(wren) == {"diamond": 5, "emerald": 6, "bread": 7}


async def test_two_calls_at_once_pay_once_and_a_refused_stack_stays_due(open_scene):
    async def refund():
        with contextlib.suppress(ToolkitError):
            await scene.call("refund", player="Wren")

    async with open_scene() as scene:
        wren = await dies_with(scene, diamond=5, bread=7)
        scene.world.script(re.compile("give .*diamond"), "No player was found")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(refund)
            nursery.start_soon(refund)
        assert has(wren) == {"bread": 7}
        scene.world._scripts.clear()
        await refund()
        assert has(wren) == {"bread": 7, "diamond": 5}


async def test_a_huge_inventory_is_left_alone_and_an_old_sample_pays_nothing(open_scene):
    async with open_scene() as scene:
        wren = scene.world.player("Wren")
        wren.give("diamond", 5)
        await scene.sample()
        wren.inventory = {0: stack("book", 1, {"minecraft:lore": ["x" * 60_000] * 9})}
        scene.world.commands.clear()
        for _ in range(6):
            await scene.sample()
        assert sum('"Wren"' in each for each in scene.world.commands) == 1
        await scene.dies()
        assert "not seen in the minute" in (await scene.call("refund", player="Wren"))["note"]


async def test_the_owner_can_run_the_ask(open_scene):
    async with open_scene() as scene:
        wren = await dies_with(scene, diamond=5)
        await scene.call(
            "approve", id=(await scene.ask_of(await scene.run_for(), player="Wren"))["id"], run=True
        )
        assert has(wren) == {"diamond": 5}


async def test_nothing_is_paid_while_the_ground_cannot_be_checked(open_scene):
    async with open_scene() as scene:
        await dies_with(scene, GRASS, diamond=5)
        await scene.call("command", command="save-off")
        with refused("busy", "ground cannot be checked"):
            await scene.call("refund", player="Wren")


async def test_sampling_twenty_players_is_cheap_and_leaves_no_trace(open_scene):
    async with open_scene(players=[f"Player{number}" for number in range(20)]) as scene:
        for player in scene.world.players:
            player.inventory = {slot: stack("diamond_sword", 1, BITER) for slot in range(36)}
        run_command(scene.world, "op Player0")
        await scene.sample()
        operator, log = scene.world.player("Player0"), scene.server.log.path.read_bytes()
        operator.messages.clear()
        scene.world.commands.clear()
        audit, events = await scene.call("audit"), scene.core.events.last_seq
        await scene.sample()
        assert 40 < len(scene.world.commands) <= 48
        assert (operator.messages, scene.server.log.path.read_bytes()) == ([], log)
        assert (await scene.call("audit"), scene.core.events.last_seq) == (audit, events)
        assert not scene.core.registry.operations["refund"].plugin.state.records._store.items()


def asked(world):
    """Less the link's own signs of life."""
    return [each for each in world.commands if not each.startswith(("time query", "tick query"))]


async def test_an_empty_server_is_asked_nothing_until_someone_joins(open_scene):
    async with open_scene(players=["Wren"]) as scene:
        await scene.sample()
        await scene.happens(scene.world.remove_player, "Wren")
        scene.world.commands.clear()
        await scene.sample()
        await scene.sample()
        assert asked(scene.world) == []
        await scene.happens(scene.world.add_player, "Wren")
        assert has(await dies_with(scene, diamond=1)) == {}
        assert (await scene.call("refund", player="Wren"))["given"] == ["1 diamond"]


async def test_a_plugins_test_and_the_mod_see_none_of_it(tmp_path):
    async with open_sandbox({"link": "rcon"}) as sandbox:
        sandbox.world.kill("Wren")
        await sandbox.ring_timers()
        assert not [each for each in sandbox.world.commands if re.search("modify|LastDeath|gamerule", each)]
    async with open_linked_game(tmp_path, "mod", World(spawn_chunks=None)) as game, game.daemon() as rig:
        with refused("unsupported", "rcon link"):
            await rig.call("inventory", player="Wren", before_death=True)


@pytest.mark.parametrize("past", [{"enabled": False}, {"players": False}, {"days": 0.0001}])
async def test_the_settings_of_the_past_hold(open_server, past):
    async with open_server() as daemon:
        async with daemon() as scene:
            await dies_with(scene, diamond=5)
            scene.clock.ahead += 10
        async with daemon({"past": past}) as scene:
            scene.world.commands.clear()
            await scene.sample()
            assert any("Inventory" in each for each in scene.world.commands) == ("days" in past)
            assert not scene.core.registry.operations["refund"].plugin.state.records._store.items()


async def test_a_player_is_forgotten_by_name_or_uuid(open_scene):
    async with open_scene() as scene:
        moss = scene.world.player("Moss")
        moss.position = GRASS
        wren = await dies_with(scene, GRASS, diamond=5)
        scene.world.advance(40)
        await scene.sample()
        store = scene.core.registry.operations["refund"].plugin.state.records._store
        assert moss.uuid in str(store.items())
        assert await scene.call("deaths_forget", player="moss") == {"deaths": 0}
        assert not re.search(f"Moss|{moss.uuid}", str(store.items()))
        assert not (await scene.call("refund", player="Wren"))["given"]
        assert await scene.call("deaths_forget", player=wren.uuid) == {"deaths": 1}
        assert (store.items(), (await scene.call("refund", player="Wren"))["found"]) == ([], False)


def test_of_two_like_boxes_the_one_that_was_found_is_left_out():
    dirt, gems = (stack("shulker_box", 1, box(stack(name, 9))) for name in ("dirt", "diamond"))
    assert stacks.subtract([dirt, gems], stacks.tally([gems])) == ([dirt], [gems])


@pytest.mark.skipif(not SAVES.is_dir(), reason="the sample saves are absent")
def test_real_stacks_arrive_whole():
    world = World(spawn_chunks=None)
    wren = world.add_player("Wren")
    death = type("Death", (), {"uuid": wren.uuid})
    saves = [SavedWorld(each.parent) for each in SAVES.glob("*/[15]/world/level.dat")]
    real = {
        dumps(s): s
        for save in saves
        for who in save.players()
        for s in stacks.stacks_of(save.player(who).nbt)
    }
    whole = 0
    for each in real.values():
        if "tag" not in each and "Count" not in each and "minecraft:" in each["id"]:
            for command in gifts.commands_for(copy.deepcopy(each), death, "Wren", 400):
                run_command(world, command)
            world.advance()
            assert stacks.tally(wren.inventory.values()) == stacks.tally([each])
            assert wren.inventory.pop(0).get("components") == each.get("components")
            whole += 1
    assert whole > 100
