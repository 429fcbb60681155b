import contextlib
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkit._minecraft import snbt
from toolkit._minecraft.snbt import Byte, ByteArray, Float, IntArray, Long, LongArray, Short, SnbtError


def signed(bits, kind):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1).map(kind)


VALUES = st.recursive(
    st.one_of(
        signed(8, Byte),
        signed(16, Short),
        signed(32, int),
        signed(64, Long),
        st.floats(allow_nan=False),
        st.integers(-99_999, 99_999).map(lambda n: Float(n / 100)),
        st.text(),
        st.text("\"'\\\n\x01<.>"),
        st.lists(signed(8, Byte)).map(ByteArray),
        st.lists(signed(32, int)).map(IntArray),
        st.lists(signed(64, Long)).map(LongArray),
    ),
    lambda values: st.lists(values) | st.dictionaries(st.text(), values),
    max_leaves=12,
)


def typed(value):
    if isinstance(value, dict):
        return {key: typed(item) for key, item in value.items()}
    return type(value), [typed(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-3b", Byte(-3)),
        ("0b", Byte(0)),
        ("300S", Short(300)),
        ("9l", Long(9)),
        ("+7", 7),
        ("1.5f", Float(1.5)),
        ("2d", 2.0),
        (".5", 0.5),
        ("2.99E7", 29_900_000.0),
        ("-Infinityf", Float(-math.inf)),
        ("true", Byte(1)),
        ("stone", "stone"),
        ("300b", "300b"),
        ("1.2.3", "1.2.3"),
        ("9" * 5000 + "L", "9" * 5000 + "L"),
        ("0x1b", 27),
        ("0xFFFFFFFF", -1),
        ("0b101", 5),
        ("1_000L", Long(1000)),
        ("255ub", Byte(-1)),
        ("-16sb", Byte(-16)),
        ("bool(4)", Byte(1)),
        ("uuid('00000001-0000-0002-0000-0003ffffffff')", IntArray([1, 2, 3, -1])),
        (r'"\x41\u00e9\U0001F600\ud83d\ude00\N{SNOWMAN}\s\n"', "Aé😀😀☃ \n"),
        ("""'{"text":"it\\'s"}'""", """{"text":"it's"}"""),
        ("[B; 1b, 2]", ByteArray([Byte(1), Byte(2)])),
        ("[L;]", LongArray()),
        ("[I, 1, 'a', {},]", ["I", 1, "a", {}]),
        (' { a.b : 1 , "c:d" : [ ] } ', {"a.b": 1, "c:d": []}),
    ],
    ids=lambda case: str(case)[:30],
)
def test_old_and_new_forms_are_read_with_their_types(text, value):
    assert typed(snbt.loads(text)) == typed(value)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "{",
        "{a}",
        "{a:}",
        "[1 2]",
        "[,]",
        '"a',
        r'"\q"',
        r'"\UFFFFFFFF"',
        "[B; 200]",
        "[I; a]",
        "1 2",
        "uuid(3)",
    ],
)
def test_broken_text_is_refused(text):
    with pytest.raises(SnbtError):
        snbt.loads(text)


@pytest.mark.parametrize("opener", ["[", "{a:", "bool("])
def test_depth_is_limited(opener):
    with pytest.raises(SnbtError, match="nested"):
        snbt.loads(opener * 100_000)


def test_both_styles_are_written_as_the_game_writes_them():
    value = {"Air": Short(300), "a:b": [2.99e7, Float(1 / 3), 1e-4, True], "U": IntArray([1, -2]), "n": 2**40}
    assert snbt.dumps(value) == (
        '{Air: 300s, "a:b": [2.99E7d, 0.33333334f, 1.0E-4d, 1b], U: [I; 1, -2], n: 1099511627776L}'
    )
    assert snbt.dumps(value, "quoted") == (
        '{"Air":300s,"a:b":[2.99E7d,0.33333334f,1.0E-4d,1b],"U":[I;1,-2],"n":1099511627776L}'
    )
    assert snbt.dumps(['"a"', 'it\'s "a"', "\x01\n"]) == r"""['"a"', "it's \"a\"", "\x01\n"]"""


@pytest.mark.parametrize("value", [None, {1: 2}, 2**63, Byte(128), Float(1e39), IntArray([0.5]), b"a"])
def test_what_snbt_cannot_hold_is_refused(value):
    with pytest.raises(SnbtError):
        snbt.dumps(value)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("[1, <...>]", [1]),
        ("[I; 1,<...>]", [1]),
        ("[B; 1b<...>]", [1]),
        ("{a: [{<...>}]}", {"a": [{}]}),
        ("{a: [<...>], b: 1}", {"a": [], "b": 1}),
        ("{a: <...>}", {"a": {}}),
    ],
)
def test_omitted_data_is_never_forgotten(text, kept):
    value = snbt.loads(text)
    assert value == kept
    assert snbt.is_folded(value)
    assert snbt.is_folded(snbt.loads(snbt.dumps(value)))


def test_a_string_that_looks_like_a_fold_is_none():
    assert not snbt.is_folded(snbt.loads('{a: ["<...>"]}'))


def test_plain_values_are_strict_json():
    value = snbt.plain(snbt.loads("{a: [NaNd, Infinityf, 1.5f], b: [B; 1b]}"))
    assert typed(value) == typed({"a": [None, None, 1.5], "b": [1]})


def test_the_recorded_quoted_form_is_written_alike(recordings):
    printed = next(r["reply"] for r in recordings if str(r["reply"]).startswith("{Motion"))
    quoted = next(r["request"] for r in recordings if str(r["request"]).startswith("/summon"))
    assert snbt.dumps(snbt.loads(printed)) == printed
    assert snbt.dumps(snbt.loads(printed), "quoted").partition('"Items"')[0] in quoted


@given(st.uuids())
def test_uuids_round_trip(uuid):
    assert snbt.uuid_from_ints(snbt.uuid_to_ints(str(uuid))) == str(uuid)


@given(VALUES, st.sampled_from(["printed", "quoted"]))
def test_values_round_trip_on_one_line(value, style):
    text = snbt.dumps(value, style)
    again, end = snbt.read(f"is: {text} and on", 4)
    assert (typed(again), end) == (typed(value), 4 + len(text))
    assert not set(text) & set("\r\n\0")


@given(
    st.lists(st.sampled_from([*"{}[]:,;\"'\\ -._01bBIeEfx()", "<...>", "bool(", "uuid(", "0x", "0b"])).map(
        "".join
    )
)
def test_any_text_gives_json_or_our_error(text):
    with contextlib.suppress(SnbtError):
        json.dumps(snbt.plain(snbt.loads(text)), allow_nan=False)
