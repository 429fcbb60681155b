"""Real histories, against what an independent reader found in them."""

import collections
import json
import random

import numpy as np
import pytest
import trio
from support.processes import SHARED
from support.rig import open_daemon
from toolkit._operations.sight.then import written

from toolkit.gamedata import BlockState
from toolkit.worlds import SavedWorld

SAVES = SHARED / "samples" / "saves"
pytestmark = pytest.mark.skipif(not SAVES.is_dir(), reason="the sample saves are absent")


def saved(name, number):
    return SavedWorld(SAVES / name / str(number) / "world")


def daemon_on(tmp_path, world):
    return open_daemon(tmp_path, settings={"link": "files", "world": str(world.folder), "server_dir": None})


def differences(old, new):
    heights = min(old.min_y, new.min_y), max(old.max_y, new.max_y)
    for y in range(heights[0], heights[1] + 1):
        layers = [
            np.array(each.palette, object)[each.ids[y - each.min_y]]
            if 0 <= y - each.min_y < len(each.ids)
            else np.full((16, 16), "minecraft:air", object)
            for each in (old, new)
        ]
        differs = layers[0] != layers[1]
        for pair in zip(layers[0][differs], layers[1][differs], strict=True):
            yield tuple(BlockState.parse(state).id for state in pair)


def recorded_changes(live, *saves):
    """Between the times of two saves, in the chunks that are whole in both."""
    counted = collections.Counter()
    for name in {*saves[0].dimensions()} & {*saves[1].dimensions()}:
        lands = [each.dimension(name) for each in saves]
        thens = [live.dimension(name).as_of(each.saved_at() + 1) for each in saves]
        for at in {*lands[0].saved_chunks()} & {*lands[1].saved_chunks()}:
            if all(each.chunk(*at).known for each in lands):
                counted.update(differences(*(each.chunk(*at) for each in thens)))
    return counted


@pytest.mark.parametrize("name", ["spigot-1.21.7", "vanilla-1.19", "vanilla-1.21.3"])
async def test_every_pair_of_saves_is_matched_through_as_of(tmp_path, name):
    pairs = json.loads((SAVES / "truth.json").read_text("utf-8"))[name]
    last = pairs[-1]["to"]
    async with daemon_on(tmp_path, saved(name, last)) as rig:
        for number in random.Random(name).sample(range(1, last), last - 1):
            await rig.call("past_import", folder=str(SAVES / name / str(number)))
        for pair in pairs:
            worlds = [saved(name, pair[end]) for end in ("from", "to")]
            moments = [each.saved_at() for each in worlds]
            for sample in pair["samples"]:
                place = dict(zip("xyz", sample["at"], strict=True), dimension=sample["dimension"])
                seen = [await rig.call("block", **place, as_of=written(each + 1)) for each in moments]
                assert [each["state"] for each in seen] == [sample["old"], sample["new"]]
            counted = await trio.to_thread.run_sync(recorded_changes, rig.core.link.files.world, *worlds)
            assert counted == {(each["old"], each["new"]): each["count"] for each in pair["byName"]}


@pytest.mark.parametrize(
    ("name", "went", "is_mined"),
    [
        ("vanilla-1.21.3", {"oak_log": 4, "birch_log": 3}, True),
        ("vanilla-1.19", {"oak_planks": 13, "oak_fence": 15}, False),  # of a mineshaft, beside flowing lava
    ],
)
async def test_what_went_is_told_and_fits_a_player_only_if_they_mined_it(tmp_path, name, went, is_mined):
    samples = json.loads((SAVES / "truth.json").read_text("utf-8"))[name][0]["samples"]
    at = next(each["at"] for each in samples if next(iter(went)) in each["old"])
    async with daemon_on(tmp_path, saved(name, 2)) as rig:
        await rig.call("past_import", folder=str(SAVES / name / "1" / "world"))
        episodes = (await rig.call("changes", at=at, radius=128, limit=50))["episodes"]
    timber = [each for each in episodes if went.keys() & each.get("went", {}).keys()]
    assert {block: sum(each["went"].get(block, 0) for each in timber) for block in went} == went
    assert {"fits" in each for each in timber} == {is_mined}
    assert not any("near" in each or "lava" in each.get("came", ()) for each in episodes)
