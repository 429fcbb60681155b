"""What the tests of building share."""

import itertools
from pathlib import Path

from toolkit._operations.building.design import Designer
from toolkit._operations.building.land import Land
from toolkit._operations.building.steps import StoredStep

from support.rig import refused
from support.worlds import filled
from toolkit.worlds import SavedWorld

NETHERITE = '{Items: [{Slot: 3b, id: "minecraft:netherite_ingot", count: 64}]}'
HUT = [
    {"shape": "box", "box": [0, -1, 0, 4, 3, 4], "block": "oak_planks", "hollow": True},
    {"shape": "box", "box": [2, 0, 0], "block": "oak_door[facing=south]"},
    {"shape": "box", "box": [0, 1, 2], "block": "glass_pane", "repeat": [2, 4, 0, 0]},
    {"shape": "box", "box": [1, 0, 2], "block": "red_bed[facing=south]"},
    {"shape": "box", "box": [3, 0, 3], "block": "chest"},
    {"shape": "box", "box": [3, 1, -1], "block": "wall_torch"},
    {"shape": "roof", "box": [-1, 4, -1, 5, 4, 5], "block": "spruce_stairs"},
]


def box(*corners, block="stone", **more):
    return {"shape": "box", "box": list(corners), "block": block, **more}


def designed(steps, dimension=None, origin=(0, 0, 0), turns=0, version=4903):
    """Only the steps that meet the ground need a dimension."""
    land = Land(dimension or SavedWorld(Path("nowhere")).dimension(), origin, version)
    return Designer(land, version, None, None).design([StoredStep(**step) for step in steps], origin, turns)


def snapshot(world, x1=-4, y1=66, z1=-4, x2=12, y2=80, z2=12):
    """Every state, and everything that a block holds."""
    cells = itertools.product(range(x1, x2 + 1), range(y1, y2 + 1), range(z1, z2 + 1))
    return {at: (world.block_state(*at), world.block_data(*at)) for at in cells}


def fill(world, *corners):
    for at, state in filled(*corners).items():
        world.set_block(*at, state)


def differences(before, after):
    return {at: (before[at], after[at]) for at in before if before[at] != after[at]}


def name_at(world, *at):
    return world.block_state(*at).partition("[")[0].removeprefix("minecraft:")


def items_at(world, *at):
    items = (world.block_data(*at) or {}).get("Items", ())
    return {item["id"].removeprefix("minecraft:"): item.get("count", item.get("Count")) for item in items}


def flushes(world):
    return list(world.commands).count("save-all flush")


def fills(world):
    return [command for command in world.commands if " run fill " in command]


async def asked(rig, client, operation, /, **params):
    """The ask that this call opens, as the owner sees it."""
    with refused("approval_required") as raised:
        await client.call(operation, **params)
    return await rig.call("ask", id=raised.value.details["ask"])


async def trusted(rig, *keys, name="bot"):
    client = await rig.agent(name)
    for key in keys:
        await rig.call("allow", agent=name, key=key)
    return client
