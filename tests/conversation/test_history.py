import pytest
from support.rig import open_daemon, open_game, open_linked_game, open_rig, refused

from toolkit._base.values import encode
from toolkit._features.conversation.history import History


async def lines(client, **filters):
    return (await client.call("history", **filters))["lines"]


async def test_it_holds_chat_replies_joins_and_deaths(tmp_path):
    async with open_linked_game(tmp_path, "rcon") as game, game.daemon() as rig:
        bot = await rig.agent()
        game.world.add_player("Moss")
        game.world.kill("Moss", "drowned")
        asked = await rig.chat("@agent which wood?")
        await bot.call("reply", context_id=asked["context_id"], text="1. oak\n2. birch")
        await bot.call("reply", everyone=True, text="Mind the river.")
        await bot.call("reply", player="Nobody", text="never shown")
        assert await lines(rig.owner) == [
            "now * Moss joined the game",
            "now * Moss drowned",
            "now Wren: @agent which wood?",
            "now bot to Wren: 1. oak 2. birch",
            "now bot to all: Mind the river.",
        ]


async def test_filters_and_a_restart(tmp_path, clock):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game, clock=clock) as rig:
            rig.world.add_player("Moss")
            await rig.chat("Die STRASSE ist 100% da")
            clock.ahead += 4 * 3600
            await rig.chat("Привет", "Moss")
            clock.ahead += 600
            await rig.chat("bye")
        async with open_daemon(tmp_path, game, clock=clock) as rig:
            first, second, third = await lines(rig.owner)
            assert [line.split()[0] for line in (first, second, third)] == ["4h", "10m", "now"]
            for filters, expected in (
                ({"player": " wren"}, [first, third]),
                ({"since": "1h"}, [second, third]),
                ({"since": "1 hour 30 min ago", "until": "5m"}, [second]),
                ({"since": "2001-01-01"}, [first, second, third]),
                ({"contains": "straße"}, [first]),
                ({"contains": "ПРИВЕТ"}, [second]),
                ({"contains": "%"}, [first]),
            ):
                assert await lines(rig.owner, **filters) == expected
            assert await rig.call("history", limit=2) == {"lines": [second, third], "more": True}


@pytest.mark.parametrize("since", ["yesterday", "10", "5 parsecs", "-5m", "0001-01-01", "2030-13-01"])
async def test_a_time_that_cannot_be_read_shows_the_forms(rig, since):
    with refused("bad_request", "since must be a span such as 20m"):
        await rig.call("history", since=since)


async def test_a_line_costs_little_more_than_its_words(rig):
    rig.core.events.publish([{"type": "chat", "sender": "Wren", "text": "x" * 40}] * 300)
    assert len(encode(await rig.call("history", limit=300))) < 300 * (40 + 14)


async def test_a_search_reaches_far_back_and_a_long_answer_keeps_the_newest(rig):
    rig.core.events.publish(
        {"type": "chat", "sender": "Wren", "text": f"{n}: {'x' * 99}"} for n in range(4500)
    )
    rig.core.events.publish({"type": "chat", "sender": "Moss", "text": "hi"} for _ in range(2001))
    found = await rig.call("history", player="Wren", limit=1000)
    assert found["more"]
    assert found["lines"][-1].startswith("now Wren: 4499: ")
    assert len(encode(found)) < 25_000


async def test_nobody_passes_for_another_and_odd_text_is_kept(rig):
    rig.core.events.publish(
        [
            {"type": "chat", "sender": None, "displayName": "bot to Wren: x", "text": "a\nnow Moss: b"},
            {"type": "chat", "sender": ["Wren"], "text": "c"},
            {"type": "chat", "sender": "Wren", "text": {"not": "text"}},
        ]
    )
    assert await lines(rig.owner) == ["now ?bot to Wren x: a now Moss: b", "now ?: c"]
    rig.core.parts[History].record_reply("bot", None, "\ud800")
    assert (await lines(rig.owner))[-1] == "now bot to all: ?"


async def test_lines_go_with_age_and_number(tmp_path, clock, monkeypatch):
    async with open_rig(tmp_path, clock=clock) as rig:
        await rig.chat("old")
        clock.ahead += 8 * 86400
        for text in "abc":
            await rig.chat(text)
        rig.core.parts[History].prune()
        assert len(await lines(rig.owner)) == 3
        monkeypatch.setattr("toolkit._features.conversation.history.MAX_LINES", 2)
        rig.core.parts[History].prune()
        assert await lines(rig.owner) == ["now Wren: b", "now Wren: c"]


async def test_context_has_the_speakers_last_lines_unless_history_is_withheld(rig):
    await rig.agent()
    rig.world.add_player("Moss")
    first = await rig.chat("@agent which wood?")
    await rig.woken(first).call("reply", context_id=first["context_id"], text="Oak or birch.")
    await rig.chat("not Wren's", "Moss")
    second = await rig.chat("the second one, please")

    context = await rig.woken(second).call("context", context_id=second["context_id"])
    assert context["conversation"] == [
        "now Wren: @agent which wood?",
        "now bot to Wren: Oak or birch.",
        "now Wren: the second one, please",
    ]
    await rig.call("agent_set", name="bot", tools=["context"])
    assert "conversation" not in await rig.woken(second).call("context", context_id=second["context_id"])
