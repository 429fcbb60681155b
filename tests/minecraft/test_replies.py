import attrs
import pytest

from toolkit._minecraft import snbt
from toolkit._minecraft.replies import (
    DataReply,
    ListedPlayer,
    ReplyError,
    TickReport,
    Truncated,
    parse_data,
    parse_list,
    parse_tick_query,
)

UUID = "0a0b0c0d-1111-4222-8333-444444444444"
HAS = " has the following entity data: "


@pytest.mark.parametrize(
    ("text", "players", "complete"),
    [
        ("There are 0 of a max of 20 players online: ", [], True),
        ("There are 2 of a max 20 players online: [Red] Wren, @a", [("[Red] Wren",), ("@a",)], True),
        ("There are 2/20 players online:\nWren, .Moss", [("Wren",), (".Moss",)], True),
        (f"There are 1 of a max of 20 players online: Wren ({UUID})", [("Wren", UUID)], True),
        (f"There are 2 of a max of 20 players online: Wren ({UUID}), Moss (...", [("Wren", UUID)], False),
        (f"There are 2 of a max of 20 players online: Wren ({UUID})...", [("Wren", UUID)], False),
        ("There are 9 of a max of 20 players online: Wren, ...", [("Wren",)], False),
        ("§6There are §c1§6 out of maximum §c20§6 players online.\n§6admins§r: ~Wren\n", [], False),
    ],
)
def test_list(text, players, complete):
    listed = parse_list(text)
    assert (listed.players, listed.complete, listed.max) == (
        tuple(ListedPlayer(*p) for p in players),
        complete,
        20,
    )


@pytest.mark.parametrize(
    ("text", "replies"),
    [
        ("", []),
        (f"Wren{HAS}20.0fdan{HAS}1.5f", [("Wren", 20.0), ("dan", 1.5)]),
        (f"Wren{HAS}20sam{HAS}7", [("Wren", 20), ("sam", 7)]),
        (f"Wren{HAS}20sam{HAS}7s", [("Wren", 20), ("am", 7)]),
        (f"Wren{HAS}20.Moss{HAS}7", [("Wren", 20), (".Moss", 7)]),
        (f"[Red] Wren{HAS}[1.0d]\nMoss{HAS}[]\n", [("[Red] Wren", [1.0]), ("Moss", [])]),
        (f'Wren{HAS}"Moss{HAS}1..."', [("Wren", f"Moss{HAS}1...")]),
        ("1, 2, 3 has the following block data: {a: 1b}", [("1, 2, 3", {"a": 1})]),
        ("Storage a:b has the following contents: {}", [("Storage a:b", {})]),
    ],
)
def test_data(text, replies):
    assert parse_data(text) == [DataReply(*reply) for reply in replies]


@pytest.mark.parametrize("value", ['[{count: 1, id: "a:b", Pos: [1.5d, -2.0E7d]}]', "20.5f", '"a:b"'])
@pytest.mark.parametrize("after", ["", f'Moss{HAS}[{{id: "a"}}]', f'Moss{HAS}"a:b"Kit{HAS}"a:b"'])
def test_a_cut_anywhere_gives_no_value(value, after):
    for end in range(len(value)):
        with pytest.raises(Truncated):
            parse_data(f"Wren{HAS}{value[:end]}...{after}")


@pytest.mark.parametrize("parse", [parse_list, parse_data, parse_tick_query])
@pytest.mark.parametrize(
    "text", ["No entity was found", "Unknown item...ve a b<--[HERE]", f"Wren{HAS}[<...>"]
)
def test_another_answer_is_a_game_error_that_quotes_it(parse, text):
    with pytest.raises(ReplyError) as raised:
        parse(text)
    assert (type(raised.value), raised.value.code) == (ReplyError, "game_error")
    assert text in raised.value.message


def test_tick_query_with_decimal_commas():
    assert parse_tick_query(
        "The game is running, but can't keep up with the target tick rateTarget tick rate: 20,0 per second.\n"
        "Average time per tick: 61,5ms (Target: 50,0ms)"
        "Percentiles: P50: 60,0ms P95: 70,1ms P99: 99,9ms, sample: 100"
    ) == TickReport("lagging", 20, 61.5, 60, 70.1, 99.9, 100)


def test_tick_query_while_sprinting():
    assert parse_tick_query(
        "The game is sprinting\nTarget tick rate: 20.0 per second (ignored, reference only).\n"
        "Average time per tick: 0.4ms"
    ) == TickReport("sprinting", 20, 0.4)


def reading_of(command, reply):
    try:
        if command.startswith("list"):
            listed = parse_list(reply)
            players = [attrs.asdict(p, filter=lambda _, value: value) for p in listed.players]
            return {"online": listed.online, "max": listed.max, "players": players}
        (data,) = parse_data(reply)
    except Truncated:
        return {"truncated": True}
    except ReplyError:
        return {"unparseable": True}
    reading = {"entity": data.name, "value": snbt.plain(data.value)}
    if "UUID" in data.value:
        reading["uuid"] = snbt.uuid_from_ints(data.value["UUID"])
    return reading | ({"folded": True} if snbt.is_folded(data.value) else {})


def test_public_samples(sample_replies):
    assert sample_replies
    for sample in sample_replies:
        expected = {"truncated": True} if "truncated" in sample["parse"] else sample["parse"]
        assert reading_of(sample["command"], sample["reply"]) == expected, sample["id"]


def test_recorded_replies(recordings):
    def answers_to(words):
        return [r["reply"] for r in recordings if r["via"] == "rcon" and words in r["request"]]

    assert [(p.online, p.max, p.complete) for p in map(parse_list, answers_to("list"))] == [
        (0, 8, True),
        (1, 8, True),
    ]
    assert list(map(parse_tick_query, answers_to("tick query"))) == [
        TickReport("running", 20, 3.5, 0, 1, 47.2, 100),
        TickReport("frozen", 20, 1.9, 0, 1.2, 47.2, 100),
    ]
    position, rotation, uuid, full, empty = (
        d.value for text in answers_to("data get") for d in parse_data(text)
    )
    assert (position, rotation) == ([11.5, -53.6, -24.5], [0, 50.5055])
    assert snbt.uuid_from_ints(uuid) == "9b0166a1-8eb2-4fd0-aa2b-4b92afb705a5"
    assert (full, empty) == ([{"count": 1, "Slot": 0, "id": "minecraft:stone"}], [])
