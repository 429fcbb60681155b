"""An agent is not woken by its own words, and is by everyone else's."""

import pytest
import trio
from support.rig import open_rig, refused, until

from toolkit._core.game import echoes
from toolkit._features.deliveries.letters import Letters
from toolkit._interfaces.link import Request


async def next_events(stream, count):
    return [await anext(stream) for _ in range(count)]


async def as_another_client(rig, line):
    async with await trio.open_tcp_stream("127.0.0.1", rig.server.port) as stream:
        await stream.send_all(f"{line}\n".encode())
        await until(lambda: rig.server.requests and rig.server.requests[-1] == line)


async def test_our_output_is_an_echo_whichever_side_of_its_ack_it_comes(rig):
    events = rig.owner.events("game")
    await rig.call("commands", commands=["seed", "list"] * 50)
    assert all(event["echo"] for event in await next_events(events, 100))
    await as_another_client(rig, "CMD seed")
    assert "echo" not in await anext(events)


async def test_another_client_s_output_amid_ours_is_not_an_echo(rig):
    events = rig.owner.events("game")
    rig.server.stall()
    await as_another_client(rig, "CMD seed")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: rig.call("command", command="list"))
        await until(lambda: "CMD list" in rig.server.requests)
        rig.server.resume()
    heard = [(event["text"][:4], event.get("echo")) for event in await next_events(events, 2)]
    assert heard == [("Seed", None), ("Ther", True)]


async def test_our_mark_is_an_echo_and_another_client_s_same_mark_is_not(rig):
    events = rig.owner.events("mark")
    await rig.call("mark", text=" here ")
    await as_another_client(rig, "MARK here")
    assert [event.get("echo") for event in await next_events(events, 2)] == [True, None]


@pytest.mark.parametrize("words", ["hello", "hello @a", "/slash"])
async def test_speech_that_we_ran_is_an_echo_and_a_player_s_same_words_are_not(rig, words):
    rig.world.add_player("Moss")
    events = rig.owner.events("chat")
    await rig.call("command", command=f"execute as @a run say {words}")
    ours = await next_events(events, 2)
    assert [(event["sender"], event["echo"]) for event in ours] == [("Wren", True), ("Moss", True)]
    assert "echo" not in await rig.chat(ours[0]["text"])


async def test_a_snapshot_that_failed_is_not_awaited_as_an_echo_for_ever(rig, monkeypatch):
    monkeypatch.setattr(echoes, "_GRACE", -1)
    request = Request(
        "snapshot", {"name": "mill", "dimension": "no:where"}, before_send=rig.core.link.echoes.sending
    )
    with refused("game_error"):
        await rig.core.link.submit(request).result()
    events = rig.owner.events("other")
    await as_another_client(rig, "SNAPSHOT 0 mill")
    assert "echo" not in await anext(events)


async def test_a_receiver_gets_no_echo(tmp_path):
    receivers = {"agent": {"url": "http://127.0.0.1:9/", "secret": "s" * 32}}
    async with open_rig(tmp_path, {"receivers": receivers}) as rig:
        marks = rig.owner.events("mark")
        await rig.call("commands", commands=["seed", "execute as Wren run say hello"])
        await rig.call("mark", text="here")
        await anext(marks)
        await rig.chat("hello")
        waiting = [row.event for row in rig.core.parts[Letters].list("agent", None, 10)]
        assert [(event["type"], event["context"]["timing"]) for event in waiting] == [("chat", "receipt")]
