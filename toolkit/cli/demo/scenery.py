"""The demo's world: a house by a pond, among wooded hills."""

import itertools
import math
import random

from toolkit.sim import World, run_command

PLAYER, VISITOR = "Wren", "Moss"
BREACH = [(x, y, 12) for x in (-5, -4, -3) for y in (70, 71, 72)]  # in the house's front
_GROUND = 70
_REACH = 72  # beyond it the world is flat
_POND = (27, 20, 11)  # x, z and radius
# x, z, radius and height
_HILLS = (
    (-26, 42, 26, 13),
    (16, 50, 20, 9),
    (50, -4, 20, 10),
    (-42, -12, 24, 8),
    (6, -44, 26, 11),
)
_SIGN = '{front_text:{messages:["","Wren\'s house","",""]}}'
_CHEST = '{Items:[{Slot:0b,id:"bread",count:12},{Slot:1b,id:"iron_pickaxe"},{Slot:2b,id:"diamond",count:3}]}'
_HOUSE = (
    "fill -6 69 12 2 70 18 cobblestone",
    "fill -6 71 12 2 73 18 oak_planks",
    "fill -5 70 13 1 73 17 air",
    "fill -5 69 13 1 69 17 spruce_planks",
    *(f"fill {x} 70 {z} {x} 73 {z} stripped_spruce_log" for x in (-6, 2) for z in (12, 18)),
    *(f"setblock {x} 71 {z} glass_pane[east=true,west=true]" for x in (-4, 0) for z in (12, 18)),
    *(f"fill {x} 71 14 {x} 72 16 glass_pane[north=true,south=true]" for x in (-6, 2)),
    *(f"fill -6 {74 + step} {13 + step} 2 {74 + step} {17 - step} oak_planks" for step in range(3)),
    *(
        f"fill -7 {73 + step} {z} 3 {73 + step} {z} dark_oak_stairs[facing={facing}]"
        for step in range(4)
        for z, facing in ((11 + step, "south"), (19 - step, "north"))
    ),
    "fill -7 77 15 3 77 15 dark_oak_slab",
    "fill 0 74 17 0 78 17 bricks",
    "setblock -2 70 12 oak_door[facing=south,half=lower]",
    "setblock -2 71 12 oak_door[facing=south,half=upper]",
    f"setblock -1 71 11 oak_wall_sign[facing=north]{_SIGN}",
    f"setblock -5 70 17 chest[facing=north]{_CHEST}",
    "setblock -4 70 17 crafting_table",
    "setblock 0 70 17 furnace[facing=north]",
    "setblock 1 70 13 red_bed[facing=north,part=head]",
    "setblock 1 70 14 red_bed[facing=north,part=foot]",
    "fill -2 69 4 -2 69 11 dirt_path",
    "fill -1 69 4 7 69 4 dirt_path",
    "setblock 8 70 5 oak_fence",
    "setblock 8 71 5 barrel",
)


def demo_world() -> World:
    world, chance = World(), random.Random(7)
    tops = {spot: _shape_ground(world, *spot) for spot in itertools.product(range(-_REACH, _REACH), repeat=2)}
    for x, z in itertools.product(range(-_REACH + 4, _REACH - 8, 9), repeat=2):
        x, z = x + chance.randrange(5), z + chance.randrange(5)
        if tops[x, z] >= _GROUND and math.hypot(x - 4, z - 6) > 22 and chance.random() < 0.45:
            _plant_tree(world, x, tops[x, z], z, chance.choice(("oak", "oak", "birch")), chance.randint(4, 6))
    for command in _HOUSE:
        run_command(world, command)
    world.commands.clear()
    world.add_player(PLAYER, position=(8.5, 70.0, 2.5))
    world.set_respawn(PLAYER, 1, 70, 13)
    for kind, east, south in (
        ("cow", 14.5, 8.5),
        ("cow", 17.5, 4.5),
        ("sheep", -6.5, 7.5),
        ("zombie", 2.5, -14.5),
    ):
        world.summon(f"minecraft:{kind}", (east, 70.0, south))
    return world


def _shape_ground(world: World, x: int, z: int) -> int:
    """Returns the height at which one would stand there, or 0 where nothing should grow."""
    wobble = 1 + 0.07 * math.sin(x / 3.1) + 0.07 * math.cos(z / 3.9 + x / 8)
    shore = math.hypot(x - _POND[0], z - _POND[1]) * wobble - _POND[2]
    if shore < 2:
        depth = min(max(math.ceil(-shore / 2), 0), 4)
        for y in range(_GROUND - 1 - depth, _GROUND):
            world.set_block(x, y, z, "water" if y >= _GROUND - depth else "sand")
        return 0
    slopes = ((math.hypot(x - east, z - south) * wobble / radius, top) for east, south, radius, top in _HILLS)
    top = _GROUND + int(sum(height * math.cos(out * math.pi / 2) ** 2 for out, height in slopes if out < 1))
    if top > _GROUND:
        for y in range(_GROUND - 1, top):
            world.set_block(x, y, z, "grass_block" if y == top - 1 else "dirt" if y > top - 5 else "stone")
    return top


def _plant_tree(world: World, x: int, y: int, z: int, wood: str, height: int) -> None:
    for east, up, south in itertools.product(range(-2, 3), range(-2, 2), range(-2, 3)):
        if abs(east) + abs(south) <= (3, 3, 2, 1)[up + 2] and (up < 0 or max(abs(east), abs(south)) < 2):
            world.set_block(x + east, y + height + up, z + south, f"{wood}_leaves[distance=1]")
    for up in range(height):
        world.set_block(x, y + up, z, f"{wood}_log")
