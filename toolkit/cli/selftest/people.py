"""The log, replies and buttons. Only a player can prove these."""

import json
import secrets
import time
from collections.abc import Iterator

from toolkit._minecraft.text import player_target
from toolkit.cli.selftest.trial import NotTriedError, SurpriseError, Trial, expect

_OBJECTIVE = "toolkit_selftest"
_NEEDS_PLAYER = "The rest needs --player."
_POLL_SECONDS = 0.25


def chat(trial: Trial) -> Iterator[str]:
    rcon = trial.status.rcon
    if error := rcon.log_error or (not trial.player and rcon.chat_error):  # a player proves more
        raise SurpriseError(error)
    if not trial.status.offers("events:chat"):
        raise NotTriedError("This link does not hear chat. `toolkit doctor` says why.")
    if not trial.player:
        raise NotTriedError("It needs --player.")
    number, deadline = _new_number(), time.monotonic() + trial.patience
    since = trial.call("status")["events"]["lastSeq"]
    sent = trial.call("reply", player=trial.player, text=f"Toolkit selftest: please say {number} in chat.")
    expect("A reply's `delivered`", sent.get("delivered"), True)
    heard = None
    while not heard:
        if (left := deadline - time.monotonic()) <= 0:
            raise SurpriseError(
                "The player's number was not heard. Either the reply was not shown, or chat is not read. "
                "`toolkit doctor` may offer a pattern."
            )
        page = trial.call("events", since=since, category="chat", wait=min(left, 20))
        since, heard = page["next"], next((each for each in page["events"] if number in each["text"]), None)
    yield "A reply is shown to the player, and their chat is heard."
    expect("The speaker", heard.get("sender"), trial.player)
    context = trial.call("context", context_id=heard.get("context_id") or "none").get("context") or {}
    expect("What the chat's context lacks", sorted({"x", "yaw", "dimension"} - context.keys()), [])
    yield "The chat has its speaker, and where they stood."


def buttons(trial: Trial) -> Iterator[str]:
    trial.call("command", command=f"scoreboard objectives remove {_OBJECTIVE}")  # of a run that was killed
    trial.says(f"scoreboard objectives add {_OBJECTIVE} trigger")
    try:
        who = player_target(trial.player or "toolkit_selftest")
        trial.says(f"scoreboard players enable {who} {_OBJECTIVE}")
        score = f"scoreboard players get {who} {_OBJECTIVE}"
        trial.says(score, " has 0 ")
        yield "A trigger can be enabled, and its score read."
        if not trial.player:
            raise NotTriedError(_NEEDS_PLAYER)
        number, deadline = _new_number(), time.monotonic() + trial.patience
        trial.says(f"execute run tellraw {who} {_button(f'/trigger {_OBJECTIVE} set {number}')}")
        while f" has {number} " not in trial.says(score):
            if time.monotonic() > deadline:
                raise SurpriseError(
                    "The player's click did not set their score. A plugin may forbid /trigger."
                )
            time.sleep(_POLL_SECONDS)
        yield "A player's click sets their score."
    finally:
        trial.call("command", command=f"scoreboard objectives remove {_OBJECTIVE}")


def _new_number() -> str:
    return str(1000 + secrets.randbelow(9000))


def _button(command: str) -> str:
    """With the keys from before 1.21.5 and since. Each version ignores the other's."""
    clicks = {
        "clickEvent": {"action": "run_command", "value": command},
        "click_event": {"action": "run_command", "command": command},
    }
    text = f"Toolkit selftest: please [click here], or on Bedrock type {command}"
    return json.dumps({"text": text, "color": "green", **clicks})


CHECKS = (chat, buttons)
