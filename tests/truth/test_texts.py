"""The game's own texts, from 1.20 to 26.1. Their kinds are model-labelled."""

import json
import re

import pytest
from support.command_trees import GAME, needs_trees
from toolkit._transports.rcon.lines import read_player_events

from toolkit._minecraft.replies import tick_status
from toolkit.formats import is_failure

pytestmark = needs_trees


def texts(kind, *, first="7", prefix=""):
    """With `first` for a text's leading name, and a number for every other argument."""
    rows = map(json.loads, (GAME / "texts.jsonl").read_text(encoding="utf-8").splitlines())
    chosen = [row["text"] for row in rows if row["kind"] == kind and row["key"].startswith(prefix)]
    assert chosen
    return [re.sub(r"%(\d\$)?s", "7", re.sub(r"^%(1\$)?s", first, text)) for text in chosen]


ON_TEAMS = ["[Red] Wren", "<Red> Wren", "* Wren [AFK]"]


@pytest.mark.parametrize("name", ["7", *ON_TEAMS])
def test_every_error_is_a_failure(name):
    errors = [text for text in texts("error", first=name) if name == "7" or "required test" not in text]
    assert [text for text in errors if not is_failure([text])] == []


@pytest.mark.parametrize("name", ["7", "Wren", "Unknown", "Invalid", "Expected", *ON_TEAMS])
def test_no_success_is_a_failure(name):
    counts = re.compile(r"\D+ (biome entry|force loaded|waypoint\(s\))")  # these begin with a number
    successes = [text for text in texts("success", first=name) if not counts.match(text)]
    assert [text for text in successes if is_failure([text])] == []


def test_every_status_of_the_tick_is_known():
    assert all(map(tick_status, texts("success", prefix="commands.tick.status")))


def test_every_death_is_one():
    def is_death(text):
        return any((each.kind, each.display) == ("death", "Wren") for each in read_player_events(text))

    deaths = [text for text in texts("death", first="Wren") if "Wren" in text]  # the rest are parts of others
    assert [text for text in deaths if not is_death(text)] == []
