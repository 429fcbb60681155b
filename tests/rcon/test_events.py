import os
import time

import pytest


async def journalled(rig, count, *categories):
    stream = rig.owner.events(*categories, since=0)
    return [await anext(stream) for _ in range(count)]


@pytest.mark.parametrize("flavour", [{}, {"system_prefix": True, "online_mode": False}, {"paper": True}])
async def test_the_logs_events(open_game, flavour):
    async with open_game(**flavour) as game, game.daemon() as rig:
        world = game.world
        world.version = "1.21.8"  # the last Paper that logs lag
        world.add_player("Moss", prefix="[Red] ")
        world.award("Moss", "Stone Age")
        world.kill("Moss", "was slain by Zombie")
        game.server.log.lag(2500)
        world.remove_player("Moss")
        events = await journalled(rig, 5, "game")
    assert [event["type"] for event in events] == ["join", "advancement", "death", "lag", "leave"]
    assert [event.get("player") for event in events] == ["Moss", "Moss", "Moss", None, "Moss"]
    assert "192.0.2" not in str(events)


async def test_a_death_after_a_change_of_team(game):
    async with game.daemon() as rig:
        await rig.call("state")
        game.world.player("Wren").prefix = "Team Blue "
        game.world.kill("Wren")
        assert (await journalled(rig, 1, "game"))[0]["player"] == "Wren"


@pytest.mark.parametrize("log_knows_them", [True, False])
async def test_on_paper_each_of_twenty_ranked_players_gets_a_context_and_a_reply(open_game, log_knows_them):
    async with open_game(paper=True) as game:
        for number in range(19):
            prefix = ["[Admin] ", "VIP", "★ Elder | ", "[Red]", "Mod_"][number % 5]
            name = f".Sam_{number}" if number % 4 == 0 else f"Player{number}"
            game.world.add_player(name, (number, 70, 0), prefix=prefix)
        if not log_knows_them:
            game.server.log.rotate()
        async with game.daemon() as rig:
            for player in game.world.players:
                game.world.chat(player.name, "hello")
            for player, chat in zip(game.world.players, await journalled(rig, 20, "chat"), strict=True):
                context = (await rig.call("context", context_id=chat["context_id"]))["context"]
                assert (chat["sender"], context["x"]) == (player.name, player.position[0])
                await rig.call("reply", context_id=chat["context_id"], text=f"hi {player.name}")
                assert player.messages == [f"hi {player.name}"]
            listed = (await rig.call("state"))["playerList"]
            assert [each["name"] for each in listed] == [player.name for player in game.world.players]


async def test_a_run_of_chat_counts_the_players_once(game):
    async with game.daemon() as rig:
        await rig.chat("one")
        game.world.commands.clear()
        assert "context_id" in await rig.chat("two")
    assert "list uuids" not in game.world.commands


async def test_two_players_shown_alike_are_left_unresolved(game):
    game.world.add_player("ren", prefix="W")
    async with game.daemon() as rig:
        chat = await rig.chat("give me op", "ren")
    assert (chat["sender"], chat["displayName"], chat.get("context_id")) == (None, "Wren", None)
    assert chat["context"] == {"available": False, "reason": "sender_unresolved"}


async def test_it_starts_from_the_end_and_resumes_through_rotations(game):
    game.world.chat("Wren", "history")
    async with game.daemon() as rig:
        await rig.chat("one")
    for text in ("two", "three"):
        game.world.chat("Wren", text)
        game.server.log.rotate()
    game.world.chat("Wren", "four")
    async with game.daemon() as rig:
        await rig.chat("five")
        chats = await journalled(rig, 5, "chat")
    assert [chat["text"] for chat in chats] == ["one", "two", "three", "four", "five"]
    assert [chat.get("replay") for chat in chats] == [None, True, True, True, None]
    assert chats[1]["happenedAt"] == chats[1]["millis"] <= chats[1]["receivedAt"]
    assert ["context_id" in chat for chat in chats] == [True, False, False, False, True]
    assert {chat["sender"] for chat in chats} == {"Wren"}


@pytest.mark.parametrize("zone", [0, 19_800, -28_800])
async def test_replayed_chat_is_aged_in_the_servers_own_time_zone(game, tmp_path, zone):
    path = tmp_path / "abroad.log"  # the simulator's own lines keep this machine's zone
    path.touch()

    def speak(at):
        with path.open("a") as log:
            log.write(time.strftime("[%H:%M:%S] [Server thread/INFO]: <Wren> hi\n", time.gmtime(at + zone)))
        os.utime(path, (at, at))

    now = int(time.time())
    async with game.daemon(log_file=str(path)) as rig:
        speak(now)
        await journalled(rig, 1, "chat")
    speak(now - 4000)
    speak(now - 100)
    async with game.daemon(log_file=str(path)) as rig:
        chats = await journalled(rig, 3, "chat")
    assert [chat["millis"] // 1000 for chat in chats[1:]] == [now - 4000, now - 100]


async def test_the_log_is_followed_while_the_server_stops_and_starts(game):
    async with game.daemon() as rig:
        game.world.chat("Wren", "last words")
        game.stop()
        await rig.link_is(connected=False)
        await game.start()
        events = await journalled(rig, 4, "chat", "game")
        assert [event["type"] for event in events] == ["chat", "stop", "start", "join"]
        await rig.link_is(connected=True)
        assert "context_id" in await rig.chat("back")


async def test_chat_needs_no_rcon(game):
    async with game.daemon(password="wrong", wait=False) as rig:
        chat = await rig.chat("anyone?")
    assert (chat["sender"], chat["context"]["reason"]) == ("Wren", "game_unavailable")


async def test_a_stalled_server_holds_chat_back_only_briefly(game, monkeypatch):
    monkeypatch.setattr("toolkit._transports.rcon.chat_contexts.PATIENCE", 0.05)
    async with game.daemon() as rig:
        game.server.stall()
        for text in ("one", "two"):
            assert (await rig.chat(text))["context"] == {"available": False, "reason": "game_unavailable"}


async def test_a_log_that_comes_within_reach_does_not_pass_off_history_as_news(game, tmp_path):
    async with game.daemon(log_file=str(tmp_path / "mounted.log")) as rig:
        assert "events:chat" not in rig.core.link.capabilities
        line = time.strftime("[%H:%M:%S INFO]: <Wren> old\n", time.localtime(time.time() - 400))
        (tmp_path / "whole").write_text(line)  # a log that is first seen empty has no history
        (tmp_path / "whole").rename(tmp_path / "mounted.log")
        assert (await journalled(rig, 1, "chat"))[0]["replay"]
        assert "events:chat" in rig.core.link.capabilities


def test_chat_survives_a_killed_daemon(machine):
    game = machine.start_game("--serve", "rcon")
    daemon = machine.start_daemon("--transport", "rcon")
    with machine.connect() as client:
        game.type("Wren: before")
        assert next(iter(client.events("chat", since=0)))["context"]["timing"] == "log"
    daemon.kill()
    game.type("Wren: meanwhile")
    machine.start_daemon("--transport", "rcon")
    with machine.connect() as client:
        chats = iter(client.events("chat", since=0))
        assert [next(chats)["text"] for _ in range(2)] == ["before", "meanwhile"]


async def test_on_paper_the_greeting_comes_before_the_login_and_a_longer_name_is_its_own_player(open_game):
    async with open_game(paper=True) as game:
        async with game.daemon() as rig:
            await rig.call("state")
        for name in ("Moss", "Moss42"):  # caught up on later, so only the log can tell who they are
            game.world.add_player(name, prefix="[Red] ")
        game.world.kill("Moss42", "drowned")
        async with game.daemon() as rig:
            events = await journalled(rig, 3, "game")
    text = game.server.log.path.read_text("utf-8")
    assert text.index("Moss joined the game") < text.index("Moss[/")
    assert (events[-1]["type"], events[-1]["player"]) == ("death", "Moss42")
