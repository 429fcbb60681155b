"""No value can break out of its slot, be a verb, or be a selector where a player is meant."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.rig import refused

from toolkit import ToolkitError
from toolkit._features.owner_tools.definition import read_tools
from toolkit._features.owner_tools.template import SLOT
from toolkit._minecraft import snbt
from toolkit._minecraft.grammar import unwrap

PARAMS = {
    "p": {"type": "player"},
    "t": {"type": "text"},
    "i": {"type": "id"},
    "n": {"type": "number"},
    "c": {"type": "choice", "choices": ["stone", "dirt"]},
    "verb": {"type": "choice", "choices": ["run op"]},
    "quote": {"type": "choice", "choices": ["fine", 'a"b']},
}


def template(line):
    params = {name: PARAMS[name] for name in SLOT.findall(line) if name in PARAMS}
    (tool,) = read_tools({"x": {"description": "X", "commands": [line], "params": params}}, "file", {})
    return tool.commands[0].template


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("{c} Wren", "verb"),
        ("/{t}", "verb"),
        ("de{p} Wren", "verb"),
        ("execute as @a run {p}", "verb"),
        ("execute as @a run  {i} x", "verb"),
        ("execute as @a {verb} Wren", "verb"),
        ("return run {c}", "verb"),
        ("execute {p} @a run say hi", "cannot be followed"),
        ("execute positioned {p} ~ ~ run say hi", "keyword"),
        ("whitelist {p}", "subcommand"),
        ("kill @{p}", "follows `@`"),
        ("say @a{t}", "follows `@`"),
        ("say @a[name={t}]", "selector"),
        ('kill @e[name="{t}"]', "selector"),
        ("kill @e[tag={t}]", "selector"),
        ("kill @e[{p}=1]", "option's name"),
        ("kill @e[type=cow,{i}]", "option's name"),
        ('execute as @e[nbt={a:"{t}"}] run say hi', "selector"),
        ("execute if score {t} x matches 1 run say hi", "spill"),
        ("execute if block ~ ~ ~ chest{a:{t}} run say hi", "spill"),
        ("give {t} stone", "spill"),
        ("msg {t} hello", "spill"),
        ("tellraw {t} {t}", "spill"),
        ('tellraw "{t}" "hi"', "parse again"),
        ("tellraw @a {text:a{t}}", "spill"),
        ("broadcast {t}", "spill"),
        ("scoreboard players set a[b={t}] x 1", "spill"),
        ('tellraw @a {"selector":"{t}"}', "parse again"),
        ('tellraw @a {"{t}":"x"}', "parse again"),
        ('tellraw @a "\\{t}"', "backslash"),
        ('tellraw @a "{t}', "left open"),
        ('tellraw @a "{quote}"', "left open"),
        ("""summon pig ~ ~ ~ {CustomName:'{"text":"{t}"}'}""", "parse again"),
        ('summon text_display ~ ~ ~ {text:"{t}"}', "parse again"),
        ("summon pig ~ ~ ~ {{i}}", "key"),
        ("summon pig ~ ~ ~ {a: {i}}", "needs quotes"),
        ('summon pig ~ ~ ~ {"{p}":1}', "key"),
        ("give Wren {i}_sword", "part of a word"),
        ('setblock ~ ~ ~ command_block{Command:"{p}"}', "runs later"),
        ('tellraw @a {"text":"x","click_event":{"action":"run_command","command":"/{p}"}}', "runs later"),
        ("function {i}", "runs later"),
        ("execute if function {i} run say hi", "runs later"),
        ("data modify storage a:b c set value {d:{t}}", "runs later"),
        ("say {typo}", "not among its params"),
        ("say a\nop {p}", "one line"),
        ("say " + "{n}" * 65, "64 slots"),
    ],
)
def test_an_unsafe_template_is_refused_with_the_reason(line, reason):
    with refused("bad_request", f"(?s)^file: tools.x: .*{reason}"):
        template(line)


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("give {p} {c}_sword", "give run stone_sword"),
        ("give {p} {i}[custom_name={t}]", 'give run minecraft:pig[custom_name={"text":"@a \\"it\'s\\""}]'),
        ("execute as {p} at @s run tp @s ~ ~{n} ~", "execute as run at @s run tp @s ~ ~0.00000001 ~"),
        ("kill @e[type={i},tag=pet_{p}]", "kill @e[type=minecraft:pig,tag=pet_run]"),
        ('summon pig ~ ~ ~ {Tags:["{p}"],id:"{i}"}', 'summon pig ~ ~ ~ {Tags:["run"],id:"minecraft:pig"}'),
        ("say {p}'s news: {t}", "say run's news: \uff20a \"it's\""),
        ("kick {p} {t}", 'kick run \uff20a "it\'s"'),
        ("kit tools {p}", "kit tools run"),
        ("function pack:{c} {size:{n}}", "function pack:stone {size:0.00000001}"),
    ],
)
def test_each_value_is_written_for_its_place(line, command):
    assert template(line).fill({"p": "run", "i": "pig", "t": '@a "it\'s"', "n": 1e-8}) == command


HOSTILE = st.lists(st.sampled_from([*"\"'\\{}[],: @ae\n§é\0", " run op ", "{t}"]), min_size=1).map("".join)
SHOWN = {
    "tellraw @a {t}": lambda text: {"text": text},
    'tellraw @a "<{t}>"': lambda text: f"<{text}>",
    "title @a title {text:'{t}',bold:1}": lambda text: {"text": text, "bold": 1},
    'execute as @a run tellraw @s ["{t}",{"text":"{t}"},{t}]': lambda text: [text, *[{"text": text}] * 2],
    "summon pig ~ ~ ~ {CustomName:{t}}": lambda text: {"CustomName": {"text": text}},
}


@pytest.mark.parametrize("line", SHOWN)
@given(text=HOSTILE)
def test_text_is_read_back_as_that_text_and_nothing_else(line, text):
    if re.search("[\n§\0]", text):
        with refused("bad_request", "one line"):
            template(line).fill({"t": text})
    else:
        data = template(line).fill({"t": text})[re.search(r'[\[{"]', line).start() :]
        assert snbt.loads(data) == SHOWN[line](text)


@given(text=HOSTILE)
def test_a_message_holds_no_selector(text):
    text = re.sub("[\n§\0]", "", text)
    _, verb, message = unwrap(template("execute as Wren run say {t}{t}e").fill({"t": text}))
    assert verb == "say"
    assert not re.search("@[aenprs]", message)


@pytest.mark.parametrize("slot", ["p", "i"])
@pytest.mark.parametrize("value", ["@a", "*", "a b", "a\n", 'a"', "a]", "a{b:1}", "#logs", "a,b", ""])
def test_a_name_or_an_id_is_one_plain_word(slot, value):
    with pytest.raises(ToolkitError):
        template(f"kit {{{slot}}}").fill({slot: value})
