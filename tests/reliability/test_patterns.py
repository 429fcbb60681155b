"""No pattern of an owner's holds up the daemon, and each means what it means to `re`."""

import re
import warnings

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.rig import open_linked_game, open_rig

from toolkit.helpers import BoundedPattern

SLOW, BAIT = r"(a|aa)+$", "a" * 80 + "!"
SYNTAX = r"""
    \w \W \s \S \d \b \B \A \Z \1 \. \\ \] \x41 a B e é ß 1 _ . ^ $ | * + ? *? ++ {2} {,2} {1,} { } {e} {e<=1}
    {} , - # & && ~~ || -- : [ [^ ] [\w-] [^\W\d] [[:alpha:]] [a&&b] []a] [^]] [+--] [\b] [a-e] [\S] ( ) (a)
    (?: (?= (?<!a) (?> (?#[) (?x: (?-i: (?s:
"""
PIECES = [*SYNTAX.split(), " ", "\n", "\xa0", r"\N{DIGIT ONE}"]
TEXTS = st.text("aAbBeé1_ ß²\u0301\ufe0f\x1c\xa0\n{}[]&-:,#你", min_size=1, max_size=6)


@settings(max_examples=400)
@given(st.sampled_from(["", "(?i)", "(?x)", "(?a)"]), st.lists(st.sampled_from(PIECES), max_size=5), TEXTS)
@example("(?i)", [r"(?<!\w)@agent\b"], "❤️@Agent️")
@example("(?i)", ["ss"], "ß")
@example("(?x)", ["a # [\n", r"\b]"], "a]")
def test_a_pattern_means_what_it_does_to_re(flags, pieces, text):
    pattern = flags + "".join(pieces)
    with warnings.catch_warnings(action="ignore"):
        try:
            expected = re.search(pattern, text)
        except re.error:
            return
        bounded = BoundedPattern("it", pattern)
    found = bounded.search(text)
    assert bounded.error is None
    assert (found and (found.span(), found.groups())) == (expected and (expected.span(), expected.groups()))


def test_a_pattern_too_large_to_compile_is_reported():
    pattern = BoundedPattern("it", "(?:(?:a{1000}){1000}){1000}")
    assert pattern.search("a") is None
    assert "repeats something" in pattern.error


@pytest.mark.parametrize(
    ("pattern", "bait", "wanted", "error"),
    [
        (r"(\w+\s?)+\?$", "does anyone have some spare iron for my new farm", "any iron?", None),
        (SLOW, BAIT, "aaa", "receiver hook took too long on 500"),
    ],
)
async def test_a_flood_of_slow_chat_holds_up_no_other(tmp_path, caplog, pattern, bait, wanted, error):
    async with open_rig(tmp_path) as rig:
        await rig.call("delivery_next", receiver="hook", wanted={"pattern": pattern})
        rig.core.events.publish([{"type": "chat", "text": text} for text in [bait] * 500 + [wanted]])
        assert [each["event"]["text"] for each in await rig.call("deliveries")] == [wanted]
        reported = (await rig.call("status"))["receivers"]["hook"]["patternError"]
    if error:
        assert error in reported
        assert caplog.text.count("took too long") == 1


@pytest.mark.parametrize(
    ("setting", "pattern", "line"),
    [
        ("chat_pattern", r"(?P<sender>Wren) died (?P<text>(a|aa)+)", f"[12:00:00 INFO]: Wren died {BAIT}"),
        ("log_header", r"(a|aa)+$|\[.*?\]: ", BAIT),
    ],
)
async def test_a_log_line_that_a_pattern_gives_up_on_is_skipped(tmp_path, setting, pattern, line):
    async with open_linked_game(tmp_path, "rcon") as game, game.daemon(**{setting: pattern}) as rig:
        with game.server.log.path.open("a") as log:
            log.write(f"{line}\n" * 100)
        assert (await rig.chat("still here"))["text"] == "still here"
        assert (await rig.call("events", since=0, category="game"))["events"] == []
        assert f"rcon.{setting} took too long on 100" in (await rig.call("status"))["rcon"]["patternError"]
