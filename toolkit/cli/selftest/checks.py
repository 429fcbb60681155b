"""What the selftest tries: commands, then what only a player can prove, then a build in empty sky."""

import contextlib
import json
import math
import secrets
import time
from collections import Counter
from collections.abc import Iterator

from attrs import Factory, frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._minecraft.places import OVERWORLD
from toolkit._minecraft.text import player_target
from toolkit.cli.selftest.trial import NotTriedError, SurpriseError, Trial, expect

_NOBODY = "@a[tag=toolkit_selftest]"
_STORAGE = "storage toolkit:selftest text"
_WORDS = "n\N{LATIN SMALL LETTER E WITH ACUTE} \N{SNOWMAN} \N{CJK UNIFIED IDEOGRAPH-4E2D}"
_LONGEST_OVER_RCON = 1446
_LONGEST_ON_PAPER = 1416

_OBJECTIVE = "toolkit_selftest"
_POLL_SECONDS = 0.25

_HEIGHTS = (245, 225, 205)  # under the top of the oldest worlds
_SIGN_TEXT = ["Toolkit", 'self\'s "test"', "", ""]
_ITEM = "minecraft:light_gray_stained_glass_pane"  # a barrel full of these is too long for one command
_SLOTS = range(27)
_STEPS = [
    {"shape": "box", "box": [0, -1, 0, 4, -1, 3], "block": "stone"},
    {"shape": "box", "box": [0, 0, 0], "block": "barrel"},
    {"shape": "box", "box": [1, 0, 0], "block": "oak_sign", "text": _SIGN_TEXT},
    {"shape": "box", "box": [3, 0, 0], "block": "oak_door"},
    {"shape": "box", "box": [0, 0, 3, 1, 0, 3], "block": "oak_fence"},
]
_BUILT = {
    (3, 1, 0): "oak_door[half=upper]",
    (0, 0, 3): "oak_fence[east=true,west=false]",
    (4, -1, 3): "stone",
}


def commands(trial: Trial) -> Iterator[str]:
    for prefix in ("", "/", "execute in minecraft:overworld run "):
        trial.says(f"{prefix}execute unless entity {_NOBODY}", "Test passed")
    yield "They run, also with a slash and inside `execute`."
    trial.says("toolkit_selftest_has_no_such_command", fails=True)
    trial.says("execute if block 0 0 0 minecraft:no_such_block", "Unknown block type", fails=True)
    yield "Their errors are recognised."
    for prefix in ("", "execute in minecraft:overworld run "):
        trial.says(f"{prefix}give {_NOBODY} minecraft:stone", "No player was found", fails=True)
        trial.says(f"{prefix}tp {_NOBODY} 0 0 0", "No entity was found", fails=True)
    yield "No plugin runs in place of the game's `give` or `tp`."


def long_texts(trial: Trial) -> Iterator[str]:
    setting = f'data modify {_STORAGE} set value "{{}}"'
    has_plugins = trial.status.rcon.plugins
    filler = "x" * (
        (_LONGEST_ON_PAPER if has_plugins else _LONGEST_OVER_RCON) - len(setting.format(_WORDS).encode())
    )
    try:
        trial.says(setting.format(_WORDS))
        trial.says(f"data get {_STORAGE}", _WORDS)
        yield "Other alphabets pass both ways."
        trial.says(setting.format(_WORDS + filler))
        trial.says(f"data get {_STORAGE}", filler)
        trial.call("command", command="help")  # which takes many packets
        trial.says(f"execute unless entity {_NOBODY}", "Test passed")
        yield "The longest command arrives whole, and a long answer leaves the next one intact."
    finally:
        trial.call("command", command=f"data remove {_STORAGE}")


def time_and_health(trial: Trial) -> Iterator[str]:
    state = trial.call("state", sky=True)
    if "timeOfDay" not in state or not isinstance(state.get("tick"), int):
        raise SurpriseError("`state` could not read the time from the server.")
    yield "The tick and the time of day are read."
    health = trial.call("health")
    if not health["known"]:
        raise (NotTriedError if "has no `tick query`" in health["reason"] else SurpriseError)(
            health["reason"]
        )
    yield "The tick rate is read."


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
            raise NotTriedError("The rest needs --player.")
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


@frozen
class _Patch:
    trial: Trial
    origin: tuple[int, int, int]
    edits: list[int] = Factory(list)

    def at(self, dx: int, dy: int, dz: int) -> tuple[int, int, int]:
        return self.origin[0] + dx, self.origin[1] + dy, self.origin[2] + dz

    def counts(self) -> Json:
        box = [*self.at(-2, -3, -2), *self.at(6, 3, 5)]
        return dict(self.trial.call("blocks", box=box, layers=False, dimension=OVERWORLD)["counts"])

    def block(self, *offset: int) -> Json:
        place = dict(zip("xyz", self.at(*offset), strict=True))
        return dict(self.trial.call("block", dimension=OVERWORLD, **place))

    def build(self, steps: list[Json], replace: str) -> Json:
        try:
            built: Json = self.trial.call(
                "build", at=self.origin, steps=steps, replace=replace, dimension=OVERWORLD
            )
        except ToolkitError as error:
            self.edits.extend(filter(None, [error.details.get("edit")]))
            raise
        self.edits.extend(filter(None, [built.get("edit")]))
        expect(f"What the build skipped ({built.get('error', 'with no error')})", built["skipped"], 0)
        return built

    def stock(self, item: str) -> None:
        barrel = "execute in {} run item replace block {} {} {}".format(OVERWORLD, *self.origin)
        self.trial.call("commands", commands=[f"{barrel} container.{slot} with {item}" for slot in _SLOTS])

    def check_contents(self, when: str) -> None:
        items = [(each["id"], each["count"]) for each in self.block(0, 0, 0).get("items", ())]
        expect(f"The barrel's stacks {when}", dict(Counter(items)), {(_ITEM, 2): len(_SLOTS)})
        expect(f"The sign's text {when}", self.block(1, 0, 0).get("sign", {}).get("front"), _SIGN_TEXT)

    def clear(self) -> None:
        for edit in reversed(self.edits):
            with contextlib.suppress(ToolkitError):
                self.stock("minecraft:air")
                self.trial.call("undo", edit=edit)
        if self.edits and self.counts().keys() != {"minecraft:air"}:
            raise SurpriseError("Blocks are left in the sky. `toolkit edits` shows where.")


def building(trial: Trial) -> Iterator[str]:
    if not trial.status.offers("world_files"):
        raise NotTriedError("The world's files are out of reach.")
    patch = _empty_sky(trial)
    yield "The world's files are read."
    forced = trial.call("command", command="forceload query")["output"]
    try:
        yield from _build_and_undo(patch)
    finally:
        patch.clear()
    expect("The forced chunks", trial.call("command", command="forceload query")["output"], forced)
    yield "The sky is empty again, and no chunk is left loaded."


def _build_and_undo(patch: _Patch) -> Iterator[str]:
    trial, built = patch.trial, patch.build(_STEPS, "air")
    for offset, state in _BUILT.items():
        trial.says(
            "execute in {} if block {} {} {} {}".format(OVERWORLD, *patch.at(*offset), state), "Test passed"
        )
    yield f"A build of {built['changed']} blocks is in the game, with its door whole and its fence joined."
    patch.stock(f"{_ITEM} 2")
    patch.check_contents("in the files")
    yield "New items and sign text reach the files."
    over = patch.build([{"shape": "box", "box": [0, 0, 0, 1, 0, 0], "block": "stone"}], "all")
    expect("The blocks put back", trial.call("undo", edit=over["edit"])["restored"], 2)
    patch.check_contents("after an undo")
    yield f"An undo brings back items and sign text. A flush held the game for {over['flushMillis']:,} ms."
    kept = trial.call("undo", edit=built["edit"])["kept"]
    expect("The blocks kept by an undo, of a filled barrel and its floor", kept, 21)
    yield "An undo keeps a container that has been filled since, and its floor."


def _empty_sky(trial: Trial) -> _Patch:
    here = (each for each in trial.online if each.get("dimension") == OVERWORLD and "x" in each)
    players = sorted(here, key=lambda each: each["name"] != trial.player)
    if not (trial.column or players):
        raise NotTriedError(
            "Nobody is in the overworld, so no chunk is sure to be loaded. Join, or give --at."
        )
    x, z = trial.column or (math.floor(players[0]["x"]) + 8, math.floor(players[0]["z"]) + 8)
    for patch in (_Patch(trial, (x, y, z)) for y in _HEIGHTS):
        if "unknown" in (counts := patch.counts()):
            raise SurpriseError(
                f"The world could not be read there. {patch.block(0, 0, 0).get('reason', '')}"
            )
        if counts.keys() == {"minecraft:air"}:
            return patch
    raise NotTriedError("The sky there is not empty. Give --at.")


CHECKS = (commands, long_texts, time_and_health, chat, buttons, building)
