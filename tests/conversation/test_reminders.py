from datetime import datetime

import pytest
from support.rig import open_daemon, open_game, open_linked_game, open_rig, refused, until

from toolkit._base.moments import parse_moment
from toolkit._features.conversation.reminders import Reminders


async def told(rig):
    """Once none waits."""
    await until(lambda: not rig.core.parts[Reminders].all())
    return [line.partition(" ")[2] for line in (await rig.call("history", contains="Reminder"))["lines"]]


async def test_it_comes_at_its_time_as_the_agent_that_left_it(rig):
    bot, chat = await rig.agent(), await rig.chat("@agent remind me")
    later = await bot.call("remind", context_id=chat["context_id"], when="2 days", text="not yet")
    await bot.call("remind", context_id=chat["context_id"], when="in 0.05s", text="the furnace")
    await until(lambda: len(rig.core.parts[Reminders].all()) == 1)

    assert [each["id"] for each in await rig.call("reminders")] == [later["id"]]
    assert await rig.call("reminder_cancel", id=later["id"]) == {"found": True}
    assert await told(rig) == ["bot to Wren: Reminder: the furnace"]
    sent = (await rig.call("audit", agent="bot"))[-1]
    assert (sent["transport"], sent["outcome"]) == ("reminder", "ok")
    assert "the furnace" in sent["steps"][0]


@pytest.mark.parametrize("link", ["rcon", "mod"])
async def test_it_waits_through_a_restart_for_a_player_who_is_offline(tmp_path, link):
    async with open_linked_game(tmp_path, link) as game:
        async with game.daemon() as rig:
            assert (await rig.call("remind", player="moss", when="now", text="hello"))["offline"]
        async with game.daemon() as rig:
            await rig.call("remind", player="Wren", when="now", text="first")
            await until(lambda: len(rig.core.parts[Reminders].all()) == 1)
            game.world.add_player("Moss")
            if link == "mod":  # which tells of no join
                game.world.chat("Moss", "hi")
            assert await told(rig) == ["owner to Wren: Reminder: first", "owner to Moss: Reminder: hello"]


async def test_it_is_for_any_name_that_a_server_lets_in(rig):
    assert (await rig.call("remind", player=".Sam Lee", when="1h", text="x"))["offline"]
    rig.world.add_player("@a")
    assert "offline" not in await rig.call("remind", player="@a", when="1h", text="x")


async def test_a_crash_after_it_was_sent_does_not_send_it_again(tmp_path, clock):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game, clock=clock) as rig:
            await rig.call("remind", player="Wren", when="1h", text="once")
            (stored,) = rig.core.parts[Reminders].all()
        clock.ahead += 3601
        for _ in range(2):
            async with open_daemon(tmp_path, game, clock=clock) as rig:
                assert await told(rig) == ["owner to Wren: Reminder: once"]
                rig.core.store("reminders").set(stored.id, stored)  # as if it had died before the delete


async def test_a_revoked_agents_reminder_is_not_sent(tmp_path, clock, caplog):
    async with open_rig(tmp_path, clock=clock) as rig:
        await (await rig.agent()).call("remind", player="Wren", when="1h", text="rude")
        await rig.call("agent_revoke", name="bot")
        clock.ahead += 3601
        await rig.call("remind", player="Wren", when="now", text="kind")
        assert await told(rig) == ["owner to Wren: Reminder: kind"]
    assert "is given up" in caplog.text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"when": "25:00"}, "a time such as 18:00"),
        ({"when": "soon"}, "when must be a span"),
        ({"when": "2001-01-01T10:00"}, "It is now 2"),
        ({"when": "999999999w"}, "within the next 366 days"),
        ({"player": "two words"}, "not one player's name"),
        ({"player": "@a"}, "not one player's name"),
        ({"player": "@a[team=red]"}, "not one player's name"),
        ({"player": None}, "exactly one"),
        ({"player": None, "context_id": "gone"}, "speaker is unknown"),
        ({"text": " "}, "empty"),
    ],
)
async def test_a_wrong_one_is_refused(rig, change, words):
    with refused("bad_request", words):
        await rig.call("remind", **{"player": "Wren", "when": "5m", "text": "x"} | change)
    assert await rig.call("reminders") == []


async def test_it_is_no_way_round_reply_and_a_player_has_only_so_many(rig):
    with refused("forbidden", "reply is not among"):
        await (await rig.agent(tools=["remind"])).call("remind", player="Wren", when="now", text="x")
    for _ in range(20):
        await rig.call("remind", player="Wren", when="1h", text="x")
    with refused("too_large", "Wren already has 20"):
        await rig.call("remind", player="WREN", when="1h", text="x")


@pytest.mark.parametrize(
    ("text", "ahead", "expected"),
    [
        ("18:00", True, "17T18:00"),
        ("8:05", True, "18T08:05"),
        ("18:00", False, "16T18:00"),
        ("8:05", False, "17T08:05"),
    ],
)
def test_a_time_of_day_is_the_nearest_in_that_direction(text, ahead, expected):
    noon = datetime(2030, 5, 17, 12).timestamp()
    assert (
        parse_moment("when", text, noon, ahead=ahead)
        == datetime.fromisoformat(f"2030-05-{expected}").timestamp()
    )
