"""A slow game, a long queue, a long backlog, and a daemon that stood still."""

import hashlib
import itertools
import threading

import pytest
import trio
from support.rig import Clock, open_daemon, refused, until
from toolkit._transports.rcon.follower import Follower

from toolkit.links import Op, Request

CHAT = "[12:00:00] [Server thread/INFO]: <Wren> {}\n"


@pytest.fixture
def patient(monkeypatch):
    """For tests that count commands, however slow the machine is."""
    monkeypatch.setattr("toolkit._transports.rcon.chat_contexts.PATIENCE", 30)
    monkeypatch.setattr("toolkit._transports.rcon.chat_contexts._LATE", 30)


async def chats(rig, count, *categories):
    stream = rig.owner.events("chat", *categories, since=0)
    return [await anext(stream) for _ in range(count)]


@pytest.mark.parametrize("paper", [False, True])
async def test_sixty_speakers_cost_as_few_commands_as_one(open_game, patient, paper):
    async with open_game(paper=paper) as game, game.daemon() as rig:
        await rig.call("state")
        players = [game.world.add_player(f"P{n}", (n, 70, 0), prefix="[Red] ") for n in range(60)]
        game.server.requests.clear()
        for player in players:
            game.world.chat(player.name, "hi")
        assert [chat["context"]["x"] for chat in await chats(rig, 60)] == list(range(60))
        assert len(game.server.requests) <= 7


async def test_speakers_who_are_shown_alike_meanwhile_get_their_own_place(game, patient):
    other = game.world.add_player("ren", (1, 70, 0))
    game.world.add_player("Moss", (2, 70, 0))
    async with game.daemon() as rig:
        await rig.call("state")
        other.prefix = "W"
        for name in ("Wren", "Moss"):
            game.world.chat(name, "hi")
        assert [chat["context"]["x"] for chat in await chats(rig, 2)] == [8.5, 2]


async def test_chats_in_a_row_are_not_held_back_in_turn(game, mock_clock):
    mock_clock.rate = 1
    async with game.daemon() as rig:
        await rig.call("state")
        game.server.stall()
        follower = rig.core.link.driver._follower
        for text in "abc":
            game.world.chat("Wren", text)
            await follower.login_of("Wren")  # the line has been read
        mock_clock.jump(1.5)
        mock_clock.rate = 0  # any further wait would last for ever
        assert [chat.get("context_id") for chat in await chats(rig, 3)] == [None] * 3
        mock_clock.rate = 1


async def test_a_reply_does_not_ask_what_its_speaker_looked_at(game, patient):
    async with game.daemon() as rig:
        await rig.call("state")  # waits for the count of players that follows connecting
        chat = await rig.chat("hi")
        game.server.requests.clear()
        assert (await rig.call("reply", context_id=chat["context_id"], text="Hello."))["delivered"]
        assert [command.split()[0] for command in game.server.requests] == ["data", "data", "tellraw"]


async def test_a_context_goes_ahead_of_queued_work(game, patient):
    async with game.daemon() as rig:
        await rig.call("state")
        game.server.stall()
        game.server.requests.clear()
        queued = [rig.core.link.submit(Request(Op.COMMAND, {"command": "seed"})) for _ in range(50)]
        game.world.chat("Wren", "hi")
        await rig.core.link.driver._follower.login_of("Wren")
        game.server.resume()
        await queued[-1].result()
        assert "context_id" in (await chats(rig, 1))[0]
        assert list(game.server.requests)[5:] == ["seed"] * 49


async def test_endless_chat_does_not_starve_callers(game):
    async def ask_for_ever():
        with console.going_first():
            while True:
                await console.ask("list")

    async with game.daemon() as rig, trio.open_nursery() as nursery:
        console = rig.core.link.driver.queries.console
        nursery.start_soon(ask_for_ever)
        await rig.call("commands", commands=["seed"] * 20)
        nursery.cancel_scope.cancel()
    assert game.world.commands.count("list") < 100


@pytest.mark.parametrize(
    ("read", "params"), [("state", {}), ("player", {"player": "Wren"}), ("entities", {})]
)
async def test_an_abandoned_read_asks_no_more(game, read, params):
    async with game.daemon() as rig:
        await rig.call("state")
        game.server.stall()
        game.server.requests.clear()
        with refused("timeout"):
            await rig.owner.request(read, params, timeout=0.1)
        game.server.resume()
        for _ in range(3):
            await rig.call("command", command="seed")
    assert list(game.server.requests)[1:] == ["seed"] * 3


@pytest.mark.parametrize(("seconds", "reason"), [(10, "late"), (70, "replayed")])
async def test_a_chat_read_after_a_suspension_has_no_context(game, seconds, reason):
    async with open_daemon(
        game.folder, (game.world, game.server), {"link": "rcon"}, clock=(clock := Clock())
    ) as rig:
        assert (await rig.chat("fresh"))["context"]["delayMillis"] < 1500
        await rig.core.link.driver._follower.login_of("Wren")
        game.world.chat("Wren", "stale")
        clock.ahead = seconds
        stale = (await chats(rig, 2))[1]
    assert stale["context"] == {"available": False, "reason": reason}
    assert stale["receivedAt"] - stale["millis"] >= seconds * 1000


async def test_a_suspension_while_the_game_is_asked_leaves_no_context(game):
    async with open_daemon(
        game.folder, (game.world, game.server), {"link": "rcon"}, clock=(clock := Clock())
    ) as rig:
        await rig.call("state")
        game.server.stall()
        game.world.chat("Wren", "hi")
        await until(lambda: game.server.requests[-1].endswith(" Pos") and rig.core.link.stalled_seconds())
        clock.ahead = 70
        game.server.resume()
        assert (await chats(rig, 1))[0]["context"] == {"available": False, "reason": "late"}


async def test_a_backlog_is_caught_up_on_in_order_behind_a_daemon_that_answers(game, monkeypatch):
    monkeypatch.setattr("toolkit._transports.rcon.follower._START_SECONDS", 0)
    monkeypatch.setattr("toolkit._transports.rcon.tail._STEP", 256)
    async with game.daemon() as rig:
        await rig.chat("first")
    with game.server.log.path.open("a") as log:
        log.writelines(map(CHAT.format, range(2000)))
    read, reads, may_go_on = Follower._read, itertools.count(), threading.Event()
    monkeypatch.setattr(
        Follower, "_read", lambda self: (next(reads) < 3 or may_go_on.wait(30)) and read(self)
    )
    async with game.daemon() as rig:
        assert (await rig.call("status"))["connected"]
        assert rig.core.events.last_seq < 2000
        game.world.chat("Wren", "last")
        may_go_on.set()
        found = await chats(rig, 2002)
    assert [chat["text"] for chat in found] == ["first", *map(str, range(2000)), "last"]
    assert [chat.get("replay") for chat in found] == [None, *[True] * 2000, None]


async def test_history_is_no_news_however_soon_the_daemon_starts(game, monkeypatch):
    monkeypatch.setattr("toolkit._transports.rcon.follower._START_SECONDS", 0)
    monkeypatch.setattr("toolkit._transports.rcon.tail._STEP", 256)
    for number in range(200):
        game.world.chat("Wren", str(number))
    async with game.daemon(wait=False) as rig:
        game.world.chat("Wren", "news")
        assert (await chats(rig, 1, "game"))[0]["text"] == "news"


async def test_a_log_renamed_under_the_server_is_followed_and_a_lost_one_is_a_gap(game):
    path = game.server.log.path
    async with game.daemon() as rig:
        await rig.chat("one")
        with path.rename(f"{path}.1").open("a", buffering=1) as renamed:
            for count, text in enumerate(["two", "three"], 2):
                renamed.write(CHAT.format(text))
                await chats(rig, count)
        await rig.chat("four")
    path.write_text(CHAT.format("five"))
    async with game.daemon() as rig:
        events = await chats(rig, 6, "error")
    assert [each.get("text", each["type"]) for each in events] == [
        "one",
        "two",
        "three",
        "four",
        "event_gap",
        "five",
    ]


@pytest.mark.parametrize("rolls", [0, 2])
async def test_a_place_stored_in_the_first_format_resumes(game, rolls):
    path = game.server.log.path
    game.server.log.rotate()
    async with game.daemon() as rig:
        await rig.chat("read")
        stored, data = rig.core.link.store.get("rcon"), path.read_bytes()
    digest = hashlib.sha256(data[-1024:]).hexdigest()[:32]
    place = {"offset": len(data), "fingerprint": digest, "modified": path.stat().st_mtime_ns}
    async with open_daemon(
        game.folder, settings={"link": "rcon", "rcon": {"host": "127.0.0.1"}}, wait=False
    ) as rig:
        rig.core.link.store.set("rcon", stored | {"format": 1, "place": place})
    for number in range(rolls):
        game.world.chat("Wren", str(number))
        game.server.log.rotate()
    game.world.chat("Wren", "last")
    async with game.daemon() as rig:
        found = await chats(rig, rolls + 2, "error")
    assert [chat["text"] for chat in found] == ["read", *map(str, range(rolls)), "last"]
