"""Limits, order, and writes whose reply was lost."""

import functools

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from support.rig import refused, until
from toolkit._transports.control.protocol import Unpacker, conclude, pack

from toolkit._interfaces.link import LinkError, Request


def sent(game, op):
    return sum(request.startswith(f"{op} ") for request in game.server.requests)


@pytest.mark.parametrize("limit", [1, 4, 32])
async def test_a_batch_beyond_the_server_s_limit_runs_whole_and_in_order(open_game, limit):
    commands = [f"setblock {x} 80 0 stone" for x in range(100)]
    async with open_game(max_pending=limit) as game, game.daemon() as rig:
        result = await rig.call("commands", commands=commands)
        assert (result["counts"]["run"], result["counts"]["failed"]) == (100, 0)
        assert game.world.commands == commands


async def test_an_agent_has_no_more_ahead_of_others_than_the_server_takes(open_game):
    async with open_game(max_pending=8) as game, game.daemon() as rig:
        greedy, other = await rig.agent("greedy", role="observer"), await rig.agent("other")
        game.server.stall()
        queues = rig.core.gate._queues  # an agent may be paused on its way there
        async with trio.open_nursery() as nursery:
            for _ in range(100):
                nursery.start_soon(greedy.request, "command", {"command": "seed"})
            await until(lambda: len(queues["greedy"]._queued) + queues["greedy"]._sent.total() == 100)
            nursery.start_soon(other.request, "command", {"command": "say hi"})
            await until(queues["other"]._sent.total)
            game.server.resume()
        assert game.world.commands.index("say [other] hi") == 8


async def test_waits_starve_nobody_and_outlast_the_request_timeout(open_game):
    async with open_game(tick_seconds=None, max_pending=8) as game, game.daemon() as rig:
        ended = []

        async def wait():
            await rig.call("wait", ticks=7000)  # the mod would time it out after 6,000
            ended.append(game.world.tick)

        async with trio.open_nursery() as nursery:
            for _ in range(10):
                nursery.start_soon(wait)
            await until(lambda: sent(game, "wait") == 3)
            assert (await rig.call("command", command="seed"))["output"]
            assert (await rig.call("wait", ticks=0))["type"] == "wait_ack"
            while len(ended) < 10:
                game.world.advance(200)
                await rig.call("state")
        assert min(ended) >= 7000
        assert {line for line in game.server.requests if line.startswith("wait")} == {'wait {"ticks": 200}'}


async def test_an_idle_link_keeps_its_connection(open_game):
    async with open_game(idle_seconds=0.6) as game, game.daemon() as rig:
        await until(lambda: sent(game, "ping") >= 4)
        assert not (await rig.call("events", category="error"))["events"]


@pytest.mark.parametrize("hang_up", [True, False])
async def test_a_write_whose_reply_was_lost_is_settled_and_runs_once(game, hang_up):
    async with game.daemon() as rig:
        game.server.lose_reply(hang_up=hang_up)
        reply = await rig.call("command", command="give Wren stone")
        assert reply["output"] == ["Gave 1 [Stone] to Wren"]
        assert (game.world.commands, sent(game, "command")) == (["give Wren stone"], 1)
        (echo,) = (await rig.call("events", category="game", since=0, wait=5))["events"]
        assert echo["echo"] is True


async def test_a_write_that_is_running_when_the_link_drops_is_waited_for(game):
    async with game.daemon() as rig:
        game.server.stall_in_write()
        write = rig.core.link.submit(Request("command", {"command": "time set day"}, changes=True))
        behind = rig.core.link.submit(Request("command", {"command": "time set night"}, changes=True))
        read = rig.core.link.submit(Request("state", {}))
        await until(lambda: sent(game, "state") and game.world._thread.stalled)
        game.server.drop_connections()
        with refused("not_connected"):
            await read.result()
        with refused("result_unknown", "no record"):
            await behind.result()
        assert not write.done
        game.server.resume()
        assert (await write.result())["detail"] == "time set day"
        await rig.call("state")
        assert game.world.commands == ["time set day"]


@pytest.mark.parametrize("fault", ["restart", "stop"])
async def test_a_write_that_no_ledger_knows_is_unknown_and_never_resent(game, fault):
    async with game.daemon() as rig, trio.open_nursery() as nursery:

        async def write():
            with refused("result_unknown"):
                await rig.call("command", command="give Wren stone")

        game.server.stall()
        nursery.start_soon(write)
        await until(lambda: sent(game, "command"))
        game.server.restart() if fault == "restart" else game.stop()
    assert sent(game, "command") == 1


async def test_a_result_too_large_for_the_mod_to_send_does_not_keep_the_link_down(game):
    game.world.script("flood", ["x" * 500_000] * 9)
    async with game.daemon() as rig:
        with refused("result_unknown"):
            await rig.call("command", command="flood")
        await rig.link_is(connected=True)
        assert (await rig.chat("still there?"))["text"] == "still there?"
        assert game.world.commands == ["flood"]


async def test_a_queued_write_whose_caller_gave_up_is_never_sent(open_game):
    async with open_game(max_pending=2) as game, game.daemon() as rig:
        game.server.stall()
        ahead = rig.core.link.submit(Request("state", {}))
        with refused("timeout"):
            await rig.owner.request("command", {"command": "give Wren stone"}, timeout=0.05)
        game.server.resume()
        await ahead.result()
        await rig.call("state")
        assert not sent(game, "command")


async def test_frames_over_the_limit_fail_alone(open_game):
    async with open_game(max_frame_bytes=4096) as game, game.daemon() as rig:
        with refused("too_large", "at most 4,096"):
            await rig.call("command", command="say " + "x" * 4096)
        for _ in range(30):
            game.world.summon("cow")
        with refused("too_large"):
            await rig.call("entities")
        assert (await rig.call("status"))["lastError"] is None


@pytest.mark.parametrize("version", ["0.8.0", "0.9.0"])
async def test_entities_and_snapshots_on_either_version(open_game, version):
    async with open_game(version=version) as game, game.daemon() as rig:
        game.world.summon("cow", (10.5, 70, 2.5))
        game.world.summon("pig", (60.5, 70, 2.5))
        for near in (None, "Wren"):
            summary = await rig.call("entity_summary", radius=5, types="cow,pig", near=near)
            assert [(each["type"], each["x"]) for each in summary["shown"]] == [("minecraft:cow", 10.5)]
        take = functools.partial(Request, "snapshot", changes=True)
        ack = await rig.core.link.submit(take({"radius": 5, "name": "2031"})).result()
        expected = ("2031", 2, True) if version == "0.9.0" else ("2031", 1, False)
        assert (ack["id"], ack["entities"], "schema" in ack) == expected
        with refused("game_error", "no such dimension"):
            await rig.core.link.submit(take({"dimension": "moon"})).result()


def test_a_failure_passed_off_as_a_result_is_an_error():
    conclude(request := Request("entities", {}), {"ok": True, "result": {"type": "error", "message": "no"}})
    assert (request.error.code, request.error.message) == ("game_error", "The game refused: no")


@given(st.lists(st.dictionaries(st.text(), st.text(), max_size=2), max_size=5), st.integers(1, 40))
def test_frames_survive_any_cut(frames, size):
    data, unpacker = b"".join(map(pack, frames)), Unpacker()
    assert [got for at in range(0, len(data), size) for got in unpacker.feed(data[at : at + size])] == frames


@pytest.mark.parametrize("data", [b"HTTP/1.1 400", b"\0\0\0\0", b"\0\0\0\2[]"])
def test_another_protocol_is_refused_at_once(data):
    with pytest.raises(LinkError):
        list(Unpacker().feed(data))
