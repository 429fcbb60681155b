import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._minecraft import snbt
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.text import (
    check_line,
    player_target,
    resource_id,
    selector,
    strip_colours,
    tellraw_commands,
    text_component,
    to_snbt,
)

UUID = "0a0b0c0d-1111-4222-8333-444444444444"
AWKWARD = [
    *"\"'\\\n\r\0\x1b\x7f\x85\u2028 {}[]😀我",
    *["@e", " run op x ", "command_block", "run_command", '","clickEvent":{', r"\u0043", r"\N{", "w" * 300],
]
TEXTS = st.lists(
    st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8", exclude_characters="§"))
).map("".join)


def shown(commands):
    return [json.loads(command[command.index("{") :])["text"] for command in commands]


@pytest.mark.parametrize("bad", ["\n", "\r", "\0", "\ud800"])
def test_a_line_cannot_be_broken(bad):
    with pytest.raises(ToolkitError, match=r"The mark has .* at position 1"):
        check_line(f"a{bad}b", "mark")
    assert check_line("a\u2028😀") == "a\u2028😀"


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("Wren_2", "Wren_2"),
        (".Wren", ".Wren"),
        ("*Wren", '"*Wren"'),
        ("@a", '"@a"'),
        ('a"b\\', r'"a\"b\\"'),
        ("'", '"\'"'),
    ],
)
def test_a_name_is_only_a_name(name, target):
    assert player_target(name) == target


@pytest.mark.parametrize("uuid", [UUID, UUID.replace("-", ""), "1-2-3-4-5"])
def test_a_uuid_is_refused_as_a_player(uuid):
    with pytest.raises(ToolkitError, match="Pass the player's name"):
        player_target(uuid)


@given(st.text(st.characters(min_codepoint=33, max_codepoint=126), min_size=1, max_size=16), TEXTS)
def test_no_value_leaves_its_slot(name, tag):
    assert classify(f"execute as {player_target(name)} run seed") == {"command:seed": Effect.READ}
    target = selector("@e", name=name, nbt={tag: [tag]})
    assert classify(f"execute as {target} run seed") == {"command:seed": Effect.READ}


def test_selectors():
    assert selector("@a") == "@a"
    assert selector("@e", type="cow", distance="..5", limit=1, x=1e-5, tag=["a", "!b"]) == (
        "@e[type=cow,distance=..5,limit=1,x=0.00001,tag=a,tag=!b]"
    )
    assert selector("@a", name="!x]", scores={"d": "1.."}, advancements={"story/root": True}) == (
        '@a[name="!x]",scores={d=1..},advancements={story/root=true}]'
    )


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: player_target(""),
        lambda: player_target("a b"),
        lambda: player_target("a\n"),
        lambda: player_target("a" * 17),
        lambda: selector("@a[tag=x]"),
        lambda: selector("@e", typo="cow"),
        lambda: selector("@e", type="cow] run op x"),
        lambda: selector("@e", type=None),
        lambda: selector("@e", tag=[]),
        lambda: selector("@e", x=math.nan),
        lambda: selector("@e", name="a\nb"),
        lambda: selector("@e", scores={"a}": 1}),
        lambda: selector("@e", nbt="{}"),
        lambda: resource_id("stone{a:1}"),
        lambda: resource_id("stone\n"),
        lambda: text_component("a", color="mauve"),
        lambda: text_component("a", bold="yes"),
        lambda: text_component("a", clickEvent="x"),
        lambda: to_snbt({"a": None}),
        lambda: to_snbt({"a": (math.inf,)}),
        lambda: to_snbt("\ud800"),
        lambda: to_snbt(snbt.loads("[1, <...>]")),
        lambda: tellraw_commands("a", uuid="@a"),
        lambda: tellraw_commands("a", uuid=None, max_bytes=25),
    ],
)
def test_bad_input_is_a_bad_request(attempt):
    with pytest.raises(ToolkitError) as refused:
        attempt()
    assert refused.value.code == "bad_request"


def test_good_input_is_written_plainly():
    assert resource_id("minecraft:oak_log") == "minecraft:oak_log"
    assert (
        to_snbt({"NoAI": True, "Tags": ["a b"], "Pos": (1.0, 2.5)})
        == '{NoAI: 1b, Tags: ["a b"], Pos: [1.0d, 2.5d]}'
    )
    assert text_component("é", color="gold", bold=True) == '{"text":"é","color":"gold","bold":true}'
    assert tellraw_commands("hi", uuid=UUID) == [f'execute as {UUID} run tellraw @s {{"text":"hi"}}']
    assert tellraw_commands("", uuid=None) == ['tellraw @a {"text":""}']
    assert strip_colours("§6Wren§r: §x§f§f§0§0§0§0hi§") == "Wren: hi"


def test_what_the_game_cannot_draw_gets_a_stand_in():
    assert shown(tellraw_commands("§kab \ud800 \ud83d\ude00", uuid=None)) == ["⸹kab \ufffd 😀"]


def test_long_text_is_cut_after_a_line_or_else_a_word():
    line = "word " * 40 + "\n"
    assert shown(tellraw_commands(line * 2, uuid=None)) == [line, line]
    assert shown(tellraw_commands("seven77 " * 40, uuid=None, max_bytes=190)) == [
        "seven77 " * 21,
        "seven77 " * 19,
    ]


@given(TEXTS)
def test_a_component_reads_alike_as_json_and_snbt(text):
    component = text_component(text)
    assert json.loads(component) == snbt.loads(component) == {"text": text}


@given(TEXTS, st.sampled_from([None, UUID]), st.sampled_from([None, 100, 1446]))
def test_any_text_arrives_whole_as_speech_within_the_limits(text, uuid, max_bytes):
    commands = tellraw_commands(text, uuid=uuid, max_bytes=max_bytes)
    assert "".join(shown(commands)) == text.replace("\r\n", "\n")
    assert all(len(message) <= 256 for message in shown(commands))
    for command in commands:
        assert check_line(command).splitlines() == [command]
        assert len(command.encode()) <= (max_bytes or math.inf)
        assert classify(command) == {"command:tellraw": Effect.SPEAK}
