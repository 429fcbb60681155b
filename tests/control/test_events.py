"""Events resume where they stopped."""

import json

import pytest
import trio
from support.rig import until

from toolkit._interfaces.link import Request


async def heard(rig, category):
    """Everything in that category that the game has raised so far."""
    await rig.chat("<end>")
    events = (await rig.call("events", since=0, category=category, limit=1000))["events"]
    return [event for event in events if event.get("text") != "<end>"]


async def raised(game):
    await until(lambda: not game.server._mod._events.items)
    await trio.testing.wait_all_tasks_blocked()


async def test_a_first_connection_forwards_no_history(game):
    game.world.chat("Wren", "old")
    await raised(game)
    async with game.daemon() as rig:
        await rig.chat("new")
        game.server.drop_connections()
        await rig.link_is(connected=False)
        assert [event["text"] for event in await heard(rig, "chat")] == ["new"]


async def test_chat_sent_while_the_daemon_is_down_arrives_once_with_its_age(game):
    async with game.daemon() as rig:
        await rig.chat("one")
    game.world.chat("Wren", "two")
    await raised(game)
    game.server._run._events[-1]["event"]["millis"] -= 60_000
    for _ in range(2):
        async with game.daemon() as rig:
            one, two = await heard(rig, "chat")
            assert (one["text"], "replay" in one, two["text"], two["replay"]) == ("one", False, "two", True)
            assert min(two["ageMillis"], two["receivedAt"] - two["millis"]) >= 60_000
            assert (await rig.call("context", id=two["context_id"]))["context"]["name"] == "Wren"
            assert not await heard(rig, "error")


async def test_a_buffer_that_overflowed_is_reported_before_what_is_left(open_game):
    async with open_game(event_buffer=3) as game:
        async with game.daemon():
            pass
        for number in range(10):
            game.world.chat("Wren", str(number))
        await raised(game)
        async with game.daemon() as rig:
            await rig.call("state")
            gap, *chats = await heard(rig, "error,chat")
        assert (gap["type"], gap["category"], gap["dropped"]) == ("event_gap", "error", 7)
        assert [chat["text"] for chat in chats] == ["7", "8", "9"]


@pytest.mark.parametrize("is_first", [True, False])
async def test_a_replay_too_large_for_the_mod_to_send_does_not_keep_the_link_down(game, is_first):
    if not is_first:
        async with game.daemon():
            pass
    game.world.script("flood", ["x" * 8000] * 600)
    game.server._mod.command("flood")
    game.world.chat("Wren", "latest")
    await raised(game)
    async with game.daemon() as rig:
        events = await heard(rig, "error,chat")
    expected = [] if is_first else [601 - 256, "latest"]
    assert [event.get("dropped") or event["text"] for event in events] == expected


async def test_a_restarted_game_is_a_gap_and_its_new_run_is_heard_from_the_start(game):
    async with game.daemon() as rig:
        for text in "abc":
            await rig.chat(text)
    game.server.restart()
    game.world.chat("Wren", "d")
    await raised(game)
    async with game.daemon() as rig:
        assert [event.get("text", "gap") for event in await heard(rig, "error,chat")] == [*"abc", "gap", "d"]


async def test_our_own_words_are_echoes_when_replayed_after_a_restart(game):
    async with game.daemon() as rig:
        await rig.call("state")
        rig.core.link.driver._take = lambda frame: None  # as if killed with these still on their way
        for command in ("give Wren stone", "execute as Wren run say hello"):
            rig.core.link.submit(Request("command", {"command": command}, changes=True))
        rig.core.link.submit(Request("mark", {"text": "here"}, changes=True))
        rig.core.link.submit(Request("snapshot", {"name": "mill"}, changes=True))
        await until(lambda: (game.folder / "server/mc-agent-server/snapshots/mill").exists())
    game.world.chat("Wren", "hello")
    game.server._mod.command("seed")  # someone else's
    await raised(game)
    async with game.daemon() as rig:
        events = [event for event in await heard(rig, "chat,game,mark,other") if event["replay"]]
    ours = sorted(event["type"] for event in events if event.get("echo"))
    assert ours == ["chat", "game", "mark", "snapshot", *["write"] * 4]
    assert [event["text"][:5] for event in events if not event.get("echo")] == ["hello", "Seed:"]


async def test_an_event_that_waits_for_its_verdict_is_not_lost_with_the_daemon(game):
    async with game.daemon() as rig, trio.open_nursery() as nursery:
        game.server.stall()
        nursery.start_soon(lambda: rig.call("command", command="list"))
        await until(lambda: any(line.startswith("command") for line in game.server.requests))
        game.server._mod.command("seed")
        game.world.chat("Wren", "behind it")
        await until(lambda: rig.core.link.driver.details()["control"]["lastSeq"] == 2)
        nursery.cancel_scope.cancel()
    game.server.resume()
    async with game.daemon() as rig:
        assert [event["text"][:5] for event in await heard(rig, "chat,game")][:2] == ["Seed:", "behin"]


async def test_writes_are_forgotten_once_their_echoes_are_in(game, monkeypatch):
    monkeypatch.setattr("toolkit._transports.control.link._ECHO_SECONDS", 0)
    async with game.daemon() as rig:
        await rig.call("mark", text="here")
        await until(lambda: rig.core.store("link").get("control.writes.v1") == {})


@pytest.mark.timeout(120)
def test_nothing_is_lost_or_doubled_across_kill_9(machine):
    game = machine.start_game("--serve", "rcon,control")
    arguments = ("--transport", "control")
    daemon = machine.start_daemon(*arguments)
    for number in range(300):
        game.type(f"Wren: {number}")
        if number == 150:
            daemon.kill()
    machine.start_daemon(*arguments)
    texts, since = [], 0
    with machine.connect() as client:
        while "299" not in texts:
            page = client.call("events", since=since, category="chat,error", wait=10)
            assert page["events"], texts
            texts, since = (
                texts + [event.get("text", json.dumps(event)) for event in page["events"]],
                page["next"],
            )
    assert texts == [str(number) for number in range(300)]
