"""Carpet's `/player` commands, built so that no value can leave its slot. No I/O."""

import re
from collections.abc import Sequence

from toolkit import ToolkitError, player_target, resource_id
from toolkit._base.errors import clipped, did_you_mean
from toolkit._minecraft.text import check_line

from ..._minecraft.text import decimals

_CHAT_LENGTH = 256
_NAME = re.compile(r"[A-Za-z0-9_.+-]{1,16}")
_NUMBER = r"-?(?:[0-9]{1,9}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})"
_COORDINATE = rf"(?:~|~?{_NUMBER})"
_ANGLES = f"{_COORDINATE} {_COORDINATE}"
_RHYTHM = "|once|continuous|interval [1-9][0-9]{0,8}"
_RHYTHM_USAGE = "once | continuous | interval TICKS"

# What may follow each action, and how to say so. `spawn`, `kill` and `shadow` are not actions.
_ACTIONS = {
    **dict.fromkeys(("stop", "sneak", "unsneak", "sprint", "unsprint", "dismount"), ("", "")),
    **dict.fromkeys(("use", "jump", "attack", "swapHands"), (_RHYTHM, f"[{_RHYTHM_USAGE}]")),
    **dict.fromkeys(
        ("drop", "dropStack"),
        (
            f"{_RHYTHM}|all|mainhand|offhand|[1-3]?[0-9]|40",
            f"[{_RHYTHM_USAGE} | all | mainhand | offhand | 0-40]",
        ),
    ),
    "mount": ("|anything", "[anything]"),
    "hotbar": ("[1-9]", "1-9"),
    "look": (
        f"north|south|east|west|up|down|at {_ANGLES} {_COORDINATE}|{_ANGLES}",
        "north | south | east | west | up | down | at X Y Z | YAW PITCH",
    ),
    "turn": (f"left|right|back|{_ANGLES}", "left | right | back | YAW PITCH"),
    "move": ("|forward|backward|left|right", "[forward | backward | left | right]"),
}
_BY_LOWER_CASE = {verb.lower(): verb for verb in _ACTIONS}
_SELECTOR = re.compile("@(?=[aenprs])")


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ToolkitError(
            "bad_request",
            f"{clipped(name)!r} cannot name a body. Use 1 to 16 letters, digits and underscores.",
        )
    return player_target(name)  # which refuses 1-2-3-4-5, a UUID to the game


def spawn_command(
    name: str, position: Sequence[float], facing: Sequence[float], dimension: str, gamemode: str
) -> str:
    """Carpet takes a game mode only after everything else, and left to itself picks creative."""
    where = f"at {decimals(position)} facing {decimals(facing)} in {resource_id(dimension)}"
    return f"player {check_name(name)} spawn {where} in {gamemode}"


def action_command(name: str, action: str) -> str:
    first, *rest = check_line(action, "action").lower().split() or [""]
    if not (verb := _BY_LOWER_CASE.get(first)):
        raise ToolkitError(
            "bad_request",
            f"{clipped(first)!r} is not an action.{did_you_mean(first, _ACTIONS)} "
            f"The actions are {', '.join(sorted(_ACTIONS))}.",
        )
    form, usage = _ACTIONS[verb]
    if not re.fullmatch(form, " ".join(rest)):
        raise ToolkitError(
            "bad_request", f"Carpet cannot do {clipped(action)!r}. Write it as: {verb} {usage}".strip()
        )
    # Carpet measures `~` from whoever runs the command.
    origin = f"execute at {check_name(name)} run " if "~" in action else ""
    return origin + " ".join(["player", check_name(name), verb, *rest])


def say_command(name: str, text: str) -> str:
    # `say` would turn @a into everyone's names, and @e into every entity's.
    words = _SELECTOR.sub("\N{FULLWIDTH COMMERCIAL AT}", check_line(text, "text").strip())
    if not 0 < len(words.encode("utf-16-le")) // 2 <= _CHAT_LENGTH:
        raise ToolkitError("bad_request", f"A body says 1 to {_CHAT_LENGTH} characters at a time.")
    return f"execute as {check_name(name)} run say {words}"


def kill_command(name: str) -> str:
    return f"player {check_name(name)} kill"
