import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.rig import refused
from toolkit._operations.bodies.grammar import action_command, say_command, spawn_command

from toolkit import Effect, ToolkitError
from toolkit._minecraft.classifier import classify


@pytest.mark.parametrize(
    ("action", "sent"),
    [
        ("stop", "stop"),
        ("move", "move"),
        ("  Move   FORWARD ", "move forward"),
        ("swaphands once", "swapHands once"),
        ("attack interval 12", "attack interval 12"),
        ("dropStack 40", "dropStack 40"),
        ("drop all", "drop all"),
        ("mount anything", "mount anything"),
        ("hotbar 9", "hotbar 9"),
        ("look at -1.5 70 .5", "look at -1.5 70 .5"),
        ("look -90 10", "look -90 10"),
        ("turn back", "turn back"),
    ],
)
def test_an_action_is_sent_in_carpets_spelling(action, sent):
    assert action_command("Bot", action) == f"player Bot {sent}"


def test_a_relative_place_is_measured_from_the_body():
    assert action_command("Bot", "look at ~ ~1 ~-2") == "execute at Bot run player Bot look at ~ ~1 ~-2"


@pytest.mark.parametrize(
    "action",
    [
        *(" ", "kill", "shadow", "spawn at 0 0 0", "fly", "hotbar 0", "hotbar", "drop 41", "jump all"),
        *(
            "use interval 0",
            "look",
            "look at 1 2",
            "turn up",
            "stop run op Bot",
            "jump\nop Bot",
            "look 1e3 0",
        ),
    ],
)
def test_anything_else_is_refused(action):
    with refused("bad_request"):
        action_command("Bot", action)


@pytest.mark.parametrize("name", ["@a", "a b", "x" * 17, "Bot run op", "1-2-3-4-5", "Bot\n", "a'b", "Bøt"])
def test_a_name_is_only_ever_a_name(name):
    with refused("bad_request"):
        say_command(name, "hello")


def test_spawn_names_the_mode_and_keeps_whole_numbers_where_they_are():
    assert (
        spawn_command("Bot", (-3, 70, 1e-7), (0, 0), "the_nether", "survival")
        == "player Bot spawn at -3.0 70.0 0.0000001 facing 0.0 0.0 in the_nether in survival"
    )


@given(st.lists(st.sampled_from(["run ", "op Bot", "@e", "/", "\n", '"', " ", "\\", "{Command:", "hi"])))
def test_speech_is_only_ever_speech(pieces):
    try:
        command = say_command("Bot", "".join(pieces))
    except ToolkitError:
        assert "\n" in pieces or not "".join(pieces).strip()
    else:
        assert classify(command) == {"command:say": Effect.WRITE}
        assert "@e" not in command
