"""Reading the world, building and undoing, in a patch of empty sky."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit.cli.selftest.trial import NotTriedError, SurpriseError, Trial, expect

_HEIGHTS = (245, 225, 205)  # under the top of the oldest worlds
_OVERWORLD = "minecraft:overworld"
_WORDS = ["Toolkit", 'self\'s "test"', "", ""]
_ITEM = "minecraft:light_gray_stained_glass_pane"  # a barrel full of these is too long for one command
_SLOTS = range(27)
_STEPS = [
    {"shape": "box", "box": [0, -1, 0, 4, -1, 3], "block": "stone"},
    {"shape": "box", "box": [0, 0, 0], "block": "barrel"},
    {"shape": "box", "box": [1, 0, 0], "block": "oak_sign", "text": _WORDS},
    {"shape": "box", "box": [3, 0, 0], "block": "oak_door"},
    {"shape": "box", "box": [0, 0, 3, 1, 0, 3], "block": "oak_fence"},
]
_BUILT = {
    (3, 1, 0): "oak_door[half=upper]",
    (0, 0, 3): "oak_fence[east=true,west=false]",
    (4, -1, 3): "stone",
}


class _Patch:
    def __init__(self, trial: Trial, origin: tuple[int, int, int]) -> None:
        self.trial = trial
        self.origin = origin
        self.edits: list[int] = []

    def at(self, dx: int, dy: int, dz: int) -> tuple[int, int, int]:
        return self.origin[0] + dx, self.origin[1] + dy, self.origin[2] + dz

    def counts(self) -> Json:
        box = [*self.at(-2, -3, -2), *self.at(6, 3, 5)]
        return dict(self.trial.call("blocks", box=box, layers=False, dimension=_OVERWORLD)["counts"])

    def block(self, *offset: int) -> Json:
        place = dict(zip("xyz", self.at(*offset), strict=True))
        return dict(self.trial.call("block", dimension=_OVERWORLD, **place))

    def build(self, steps: list[Json], replace: str) -> Json:
        try:
            built: Json = self.trial.call(
                "build", at=self.origin, steps=steps, replace=replace, dimension=_OVERWORLD
            )
        except ToolkitError as error:
            self.edits += filter(None, [error.details.get("edit")])
            raise
        self.edits += filter(None, [built.get("edit")])
        expect(f"What the build skipped ({built.get('error', 'with no error')})", built["skipped"], 0)
        return built

    def stock(self, item: str) -> None:
        barrel = "execute in {} run item replace block {} {} {}".format(_OVERWORLD, *self.origin)
        self.trial.call("commands", commands=[f"{barrel} container.{slot} with {item}" for slot in _SLOTS])

    def check_contents(self, when: str) -> None:
        items = [(each["id"], each["count"]) for each in self.block(0, 0, 0).get("items", ())]
        expect(f"The barrel's stacks {when}", dict(Counter(items)), {(_ITEM, 2): len(_SLOTS)})
        expect(f"The sign's text {when}", self.block(1, 0, 0).get("sign", {}).get("front"), _WORDS)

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
            "execute in {} if block {} {} {} {}".format(_OVERWORLD, *patch.at(*offset), state), "Test passed"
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
    here = (each for each in trial.online if each.get("dimension") == _OVERWORLD and "x" in each)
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


CHECKS = (building,)
