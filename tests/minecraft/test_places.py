import pytest

from toolkit._minecraft.places import changed_areas

OVER, END = "minecraft:overworld", "minecraft:the_end"
ANYWHERE = [(None, None)]


@pytest.mark.parametrize(
    ("command", "areas"),
    [
        ("give Wren stone", []),
        ("data get block 1 2 3", []),
        ("execute if block 1 2 3 stone", []),
        ("/minecraft:setblock 1 -2 3 stone", [(OVER, (1, -2, 3, 1, -2, 3))]),
        ("fill 5 0 -1 1 2 -3 air", [(OVER, (1, 0, -3, 5, 2, -1))]),
        ("fill ~ 0 0 1 2 3 air", [(OVER, None)]),
        ("setblock ^ ^ ^1 stone", [(OVER, None)]),
        ("setblock 1 2", [(OVER, None)]),
        ("execute in the_end run setblock 1 2 3 stone", [(END, (1, 2, 3, 1, 2, 3))]),
        ("execute at Wren run setblock 1 2 3 stone", [(None, (1, 2, 3, 1, 2, 3))]),
        (
            "execute positioned 10 64 -10 run setblock ~.5 ~-.5 ~-1 stone",
            [(OVER, (11, 63, -11, 11, 63, -11))],
        ),
        ("execute positioned 1 1 1 positioned as Wren run setblock ~ ~ ~ stone", [(OVER, None)]),
        ("execute positioned 1 1 1 in the_end run setblock ~ ~ ~ stone", [(END, None)]),
        ("clone 2 2 2 0 0 0 10 10 10", [(OVER, (10, 10, 10, 12, 12, 12))]),
        (
            "clone from the_end 0 0 0 1 1 1 to overworld 5 5 5 replace move",
            [(OVER, (5, 5, 5, 6, 6, 6)), (END, (0, 0, 0, 1, 1, 1))],
        ),
        ("data merge block 1 2 3 {}", [(OVER, (1, 2, 3, 1, 2, 3))]),
        ("item replace block 1 2 3 container.0 with air", [(OVER, (1, 2, 3, 1, 2, 3))]),
        ("loot insert 1 2 3 loot a:b", [(OVER, (1, 2, 3, 1, 2, 3))]),
        ("execute store result block 1 2 3 a int 1 run seed", [(OVER, (1, 2, 3, 1, 2, 3))]),
        ("execute in :the_end run setblock 1 2 3 stone", [(END, (1, 2, 3, 1, 2, 3))]),
        ("return run setblock 1 2 3 stone", [(OVER, (1, 2, 3, 1, 2, 3))]),
        ("setblock 1 2 3 chain_command_block", [(OVER, (1, 2, 3, 1, 2, 3)), *ANYWHERE]),
        ("setblock 1 2 3 air replace command_block", [(OVER, (1, 2, 3, 1, 2, 3))]),
        ("data modify block 1 2 3 Command set value 'a'", [(OVER, (1, 2, 3, 1, 2, 3)), *ANYWHERE]),
        ("summon ender_dragon 1 2 3", ANYWHERE),
        ('summon pig 1 2 3 {Passengers: [{id: "\\x74nt"}]}', ANYWHERE),
        ("function a:b", ANYWHERE),
        ("execute if function a:b", ANYWHERE),
        ("place feature oak 1 2 3", ANYWHERE),
        ("worldedit:set stone", ANYWHERE),
        ("execute nonsense", ANYWHERE),
    ],
)
def test_the_blocks_that_a_command_changes(command, areas):
    assert [(area.dimension, area.box) for area in changed_areas(command)] == areas
