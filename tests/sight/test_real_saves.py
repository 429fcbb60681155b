"""Villagers, pets and light in real saves. nbtlib is the independent reader."""

import io
import math
import struct
import uuid
import zlib

import nbtlib
import numpy as np
import pytest
from support.processes import SHARED
from toolkit._operations.sight import creatures, darkness

from toolkit.worlds import Dimension, SavedWorld
from toolkit.worlds._region import Cache

SAVES = SHARED / "samples" / "saves"
pytestmark = pytest.mark.skipif(not SAVES.is_dir(), reason="the sample saves are absent")


def entities_in(folder):
    for file in folder.glob("r.*.mca"):
        data = file.read_bytes()
        for (entry,) in struct.iter_unpack(">I", data[:4096]):
            if start := (entry >> 8) * 4096:
                ahead = list(
                    nbtlib.File.parse(io.BytesIO(zlib.decompress(data[start + 5 :]))).unpack()["Entities"]
                )
                while ahead:
                    yield (entity := ahead.pop())
                    ahead += entity.get("Passengers", [])


def as_uuid(ints):
    return str(uuid.UUID(bytes=struct.pack(">4i", *ints)))


def trade_of(offer):
    def count(item):
        return item.get("count", item.get("Count", 1))

    rise = math.floor(
        np.float32(count(offer["buy"]) * offer.get("demand", 0)) * np.float32(offer.get("priceMultiplier", 0))
    )
    costs = {
        offer["buy"]["id"]: min(max(count(offer["buy"]) + max(rise, 0) + offer.get("specialPrice", 0), 1), 64)
    }
    if (second := offer.get("buyB")) and second["id"] != "minecraft:air":
        costs[second["id"]] = count(second)
    sold = offer["sell"]
    details = sold.get("tag") or sold.get("components") or {}
    levels = {
        each["id"]: each["lvl"] for key in details if key.endswith("Enchantments") for each in details[key]
    }
    for key in {"minecraft:enchantments", "minecraft:stored_enchantments"} & details.keys():
        levels = details[key].get("levels", details[key])
    return costs, sold["id"], count(sold), {name[10:]: level for name, level in levels.items()}


@pytest.mark.parametrize(
    ("save", "part"),
    [
        ("mobs-fabric", ""),
        ("mobs-fabric", "DIM-1"),
        ("mobs-fabric", "DIM1"),
        ("spigot-1.21.7/3", ""),
        ("vanilla-1.19/3", ""),
    ],
)
def test_trades_and_owners_match(save, part):
    world = SavedWorld(SAVES / save / "world")
    land = Dimension("any", world.folder / part, Cache(1 << 20))  # one of them has no blocks
    ours = {each.uuid: each for at in land.saved_chunks("entities") for each in land.creatures(*at)}
    theirs = {as_uuid(each["UUID"]): each for each in entities_in(land.folder / "entities")}
    assert ours.keys() == theirs.keys()
    trades, owners = 0, {}
    for key, entity in theirs.items():
        told = creatures.describe(ours[key], world.name_of).trades or []
        offers = entity.get("Offers", {}).get("Recipes", [])
        assert [(t.costs, t.gives.id, t.gives.count, t.gives.enchantments or {}) for t in told] == list(
            map(trade_of, offers)
        )
        trades += len(offers)
        if "Owner" in entity and "HurtTime" in entity:
            owners[key] = as_uuid(entity["Owner"])
    assert trades or owners
    assert {key: each.owner for key, each in ours.items() if each.owner} == owners
    assert {
        each.uuid: owner for owner in set(owners.values()) for some in land.pets(owner) for each in some
    } == owners


@pytest.mark.parametrize(
    ("save", "dimension"),
    [
        ("spigot-1.21.7/2", "overworld"),
        ("spigot-1.21.7/3", "overworld"),
        ("spigot-1.21.7/5", "the_end"),
        ("vanilla-1.19/3", "overworld"),
    ],
)
def test_every_torch_is_lit_and_lights_what_we_promise_and_open_sky_is_bright(save, dimension):
    land, torches = SavedWorld(SAVES / save / "world").dimension(dimension), 0
    for x, z in land.saved_chunks():
        if not (chunk := land.chunk(x, z)).known:
            continue
        block, sky = land.light(x, z, chunk.min_y, chunk.max_y)
        blocks = land.blocks((x * 16, chunk.min_y, z * 16, x * 16 + 15, chunk.max_y, z * 16 + 15))
        is_open = np.cumsum(blocks.map(lambda state: not state.endswith("air"))[::-1], axis=0)[::-1] == 0
        assert (sky[is_open] == (15 if dimension == "overworld" else 0)).all()
        for at in np.argwhere(
            blocks.map(lambda state: state.startswith(("minecraft:torch", "minecraft:wall_torch")))
        ):
            steps = darkness._steps(blocks.map(darkness.lets_light_through), [tuple(at)], 13)
            assert (block >= 14 - steps).all()
            torches += 1
    assert torches
