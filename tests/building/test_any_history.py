"""Random builds, undos and finishes over sand, water and chests, while the game and the daemon are killed."""

import contextlib
import itertools
import random
from collections import Counter

import pytest
from support.building import box, differences, snapshot

from toolkit import ToolkitError

SITE = (-7, 66, -7, 6, 75, 6)  # in four chunks
COLOURS = "white orange magenta yellow lime pink gray cyan purple blue brown green red black light_blue"
AT = [0, 70, 0]
LIVES, ACTS = 3, 4  # of the daemon; and in each life, before it is killed


def furnish(world):
    """A dune, a pond, a tank beside redstone, and chests in which each stack is the only one of its kind."""
    for corners, block in (
        ((-5, 69, -5, -2, 72, -2), "sand"),
        ((1, 68, 1, 3, 69, 4), "water"),
        ((1, 70, -5, 4, 71, -3), "glass"),
        ((2, 70, -4, 3, 71, -4), "water"),
    ):
        for at in itertools.product(*(range(corners[axis], corners[axis + 3] + 1) for axis in range(3))):
            world.set_block(*at, block)
    names = (f'"{number:060}"' for number in itertools.count())
    # The second is too long for one command.
    for at, slots in (((-1, 70, 0), 2), ((0, 70, -1), 20), ((-3, 70, 3), 3)):
        stacks = [
            {"Slot": slot, "id": "minecraft:diamond", "count": 1, "Count": 1}
            | {"tag": {"display": {"Name": name}}, "components": {"minecraft:custom_name": name}}
            for slot, name in zip(range(slots), names, strict=False)
        ]
        world.set_block(*at, "chest", nbt={"Items": stacks})


def settled(world):
    world.advance(80)
    return snapshot(world, *SITE)


def name_of(stack):
    return str(stack.get("tag") or stack["components"])


def stacks_in(blocks):
    return Counter(name_of(stack) for _, data in blocks.values() for stack in (data or {}).get("Items", ()))


def random_steps(chance, wool):
    def corners():
        return [chance.randrange(*span) for span in ((-6, 6), (-3, 4), (-6, 6)) * 2]

    return [box(*corners(), block=block) for block in (wool, *chance.sample([wool, "air", "air", "sand"], 2))]


@contextlib.contextmanager
def mishap(rig, chance, kind):
    """At some command of what follows, or else just after it. The game has saved some of its chunks."""
    left, world = chance.randrange(1, 30), rig.world

    def strike():
        if kind == "daemon":
            rig.core.journal.write("PRAGMA query_only=ON")  # as after `kill -9`, nothing more is recorded
        elif kind == "game":
            rig.server.kill()
            raise ToolkitError("not_connected", "The game has died.")

    def check(_):
        nonlocal left
        if kind == "game" and chance.random() < 0.2 and world._blocks.unsaved:
            world._disk._queue_chunks([chance.choice(list(world._blocks.unsaved))])
            world._disk.finish()
        if (left := left - 1) == 0:
            strike()

    rig.core.gate.checks.append(check)
    try:
        yield
        if left > 0:
            strike()
    except ToolkitError:
        if not kind:
            raise
    finally:
        rig.core.gate.checks.remove(check)


class History:
    def __init__(self, world, seed):
        self.world, self.chance = world, random.Random(seed)
        self.wools = (f"minecraft:{colour}_wool" for colour in COLOURS.split())
        self.builds, self.left_out = {}, Counter()  # by edit: its wool and its size; what Finish kept
        self.building = None  # the latest
        self.edits, self.pocket, self.overtaken = [], Counter(), set()
        self.first = self.now = settled(world)

    @property
    def unfinished(self):
        return [edit["edit"] for edit in self.edits if edit.get("canFinish")]

    def take_an_item(self):
        there = snapshot(self.world, *SITE)
        if chests := [at for at, (_, data) in there.items() if data and data.get("Items")]:
            at = self.chance.choice(chests)
            was_known = self.now[at] == there[at]
            self.pocket[name_of(self.world.take_item(*at, there[at][1]["Items"][0]["Slot"]))] += 1
            if was_known:
                self.now[at] = self.now[at][0], self.world.block_data(*at)

    async def act(self, rig, kind):
        chance, unfinished = self.chance, self.unfinished
        self.world._disk.save_all(flush=True)  # an autosave, of which the daemon knows nothing
        if unfinished and chance.random() < 0.6:
            operation, params = "edit_finish", {"edit": chance.choice(unfinished)}
        elif self.edits and chance.random() < 0.5:
            operation, params = "undo", {"edit": chance.choice(self.edits)["edit"]}
        else:
            wool = next(self.wools)
            operation, params = "build", {"at": AT, "steps": random_steps(chance, wool), "replace": "all"}
            self.building = wool, (await rig.call("build", preview=True, **params))["changed"]
        with mishap(rig, chance, kind):
            done = await rig.call(operation, **params)
            if operation == "edit_finish":
                self.left_out[done["edit"]] = done["kept"]

    async def check(self, rig):
        before, known = self.now, {edit["edit"]: edit["changed"] for edit in self.edits}
        unfinished = self.unfinished
        self.now, self.edits = settled(self.world), (await rig.call("edits", limit=100))["edits"]
        # An undo and what it uncovers may each change the same block.
        counts = {edit["edit"]: edit["changed"] - known.get(edit["edit"], 0) for edit in self.edits}
        changed = len(differences(before, self.now))
        assert changed == (total := sum(counts.values())) or (
            changed < total and sum(map(bool, counts.values())) > 1
        )
        assert max((stacks_in(self.now) + self.pocket).values()) == 1
        shown = Counter(state for state, _ in self.now.values())
        for edit in (edit for edit in self.edits if edit["operation"] == "build"):
            wool, size = self.builds.setdefault(edit["edit"], self.building)
            if edit["edit"] in unfinished and any(
                count for number, count in counts.items() if number != edit["edit"]
            ):
                self.overtaken.add(edit["edit"])  # so another may have set some of its blocks
            if edit["state"] == "done" and edit["edit"] not in self.overtaken:
                assert edit["changed"] == size - self.left_out[edit["edit"]], edit
            assert edit["state"] != "cut short" or edit["changed"] < size, edit
            assert edit["state"] != "undone" or shown[wool] <= edit.get("kept", 0), edit


@pytest.mark.parametrize(("version", "seed"), [("1.20.4", 2), ("1.20.4", 41), ("26.2", 9)])
async def test_no_item_is_lost_or_doubled_and_every_record_is_true(server, version, seed):
    async with server(version=version, paper=True) as game:
        game.world.player("Wren").position = (12.5, 70.0, 0.5)
        furnish(game.world)
        history = History(game.world, seed)
        for _ in range(LIVES):
            async with game.daemon() as rig:
                await history.check(rig)
                for kind in history.chance.choices([None, "game"], k=ACTS):
                    history.take_an_item()
                    start = rig.core.link.game_start
                    await history.act(rig, kind)
                    while kind and rig.core.link.game_start == start:
                        await rig.core.changed.wait()
                    await history.check(rig)
                await history.act(rig, "daemon")
            history.take_an_item()  # before the daemon can look at what it left
        async with game.daemon() as rig:
            await history.check(rig)
            for edit in history.chance.sample(sorted(history.builds), len(history.builds)):
                await rig.call("undo", edit=edit)
            listed = (await rig.call("edits", limit=100))["edits"]
        first, last = history.first, settled(game.world)
        assert stacks_in(last) + history.pocket == stacks_in(first)
        assert not [at for at, (was, now) in differences(first, last).items() if was[0] != now[0]]
        for edit in (edit for edit in listed if edit["edit"] in history.builds and edit["changed"]):
            assert edit["state"] == "undone"


def random_new_steps(chance):
    def corners():
        return [chance.randrange(*span) for span in ((-4, 4), (-1, 4), (-4, 4)) * 2]

    shapes = ("cone", "dome", "arch", "hip_roof", "spiral")
    block = "60%oak_stairs,40%stone_brick_stairs"
    ground = chance.choice(["on_ground", "down_to_ground"])
    choices = [
        {"shape": chance.choice(shapes), "box": corners(), "block": block, ground: True},
        {"shape": "tree", "box": corners()[:3], "on_ground": True},
        {"shape": "level", "box": [-3, chance.randrange(-2, 2), -3, 0, 3, 0]},
        {"shape": "path", "points": [corners()[:3:2] for _ in range(3)], "width": 2},
        {"shape": "copy", "box": [-3, 0, -1, 0, 1, 3], "to": corners()[:3]},
        box(*corners(), block="oak_planks", only=chance.choice(["sand", "chest", "grass_block"])),
    ]
    window = box(2, 1, 0, block="oak_fence", name="post")
    return [*chance.sample(choices, 3), window, {"shape": "again", "name": "post", "turns": [1, 2]}]


@pytest.mark.parametrize("seed", [1, 2, 3])
async def test_new_steps_and_their_revisions_are_undone_in_any_order(live, seed):
    chance, site = random.Random(seed), (-16, 65, -16, 16, 80, 16)
    async with live(paper=True) as rig:
        rig.world.player("Wren").position = (28.5, 70.0, 0.5)
        furnish(rig.world)
        first = snapshot(rig.world, *site)
        edits = [(await rig.call("build", at=AT, steps=random_new_steps(chance), replace="all"))["edit"]]
        changes = [
            {"move": [chance.randrange(1, 4), 0, chance.randrange(-3, 3)]},
            {"swap": {"oak": "spruce"}},
            {"facing": "east"},
            {"steps": random_new_steps(chance)},
        ]
        for change in chance.sample(changes, 3):
            replace = chance.choice(["all", "natural"])
            edits.append((await rig.call("build", revise=edits[0], replace=replace, **change)).get("edit"))
            assert max(stacks_in(snapshot(rig.world, *SITE)).values(), default=1) == 1
        for edit in filter(None, chance.sample(edits, len(edits))):
            await rig.call("undo", edit=edit)
        rig.world.advance(80)
        assert not differences(first, snapshot(rig.world, *site))
