"""The checker that holds our commands to the game's trees can tell right from wrong."""

import pytest
from support.command_trees import VERSIONS, assert_parses, needs_trees, numbers, refusal

pytestmark = needs_trees
UUID = "069a79f4-44e9-4726-a5be-fca90e38aaf5"


@pytest.mark.parametrize(
    "command",
    [
        "/time set day",
        "tp Wren ~ ~1.5 ~",
        'setblock 1 -2 3 minecraft:chest[facing=south,type=single]{Items:[{Slot:0b,id:"stone"}]}',
        "execute in minecraft:the_end run fill 0 0 0 1 1 1 air replace #minecraft:logs[axis=y]",
        "execute as @e[type=!player,distance=..5.5,limit=3,tag=a,nbt={a:1b}] at @s if block ^ ^ ^2 air",
        'data modify storage a:b c."d e"[0].f[{g:1}] set from block 1 2 3',
        "data modify block 1 2 3 {} merge from storage a:b c",
        f'execute as {UUID} run tellraw @s ["",{{"text":"a \\"b\\"","color":"gray","bold":true}}]',
        "summon pig 0.5 64 .5 {UUID:[I;1,2,3,-4],Pos:[1.0d,2.0d,3.5E7d]}",
        "forceload add -16 0 15 31",
    ],
)
def test_every_version_takes(command):
    assert_parses(command)


@pytest.mark.parametrize(
    "command",
    [
        "",
        "tps",
        "seed ",
        "time set",
        "execute run",
        "setblock 1.5 2 3 stone",
        "setblock ^ ~ ^ stone",
        "setblock 1 2 3 Stone",
        "setblock 1 2 3 #logs",
        "setblock 1 2 3 chest[facing=south,facing=north]",
        "setblock 1 2 3 chest{Items:[}",
        "tp Wren 1e-05 0 0",
        "data get entity @e Pos",
        "data get entity @s a..b",
        "kill @e[distance=-1..]",
        "kill @e[colour=red]",
        "kill @a[type=pig]",
        "kill ANameOfSeventeen_",
        f'tellraw {UUID} "a"',
        "tellraw @a []",
        'tellraw @a {"text":"a","color":"pink"}',
        "give Wren stone 0",
        "say " + "a" * 257,
    ],
)
def test_no_version_takes(command):
    assert all(refusal(command, version) for version in VERSIONS)


@pytest.mark.parametrize(
    ("command", "since"),
    [
        ("tick query", "1.20.3"),
        ("give Wren stick[damage=1]", "1.20.5"),
        ("fill 0 0 0 1 1 1 air replace stone strict", "1.21.5"),
        ("tellraw @a {text:'a'}", "1.21.5"),
        ('data merge storage a:b {c:"\\n"}', "1.21.5"),
        ("data merge storage a:b {c:[1,2b]}", "1.21.5"),
    ],
)
def test_only_later_versions_take(command, since):
    taken = [version for version in VERSIONS if not refusal(command, version)]
    assert taken == [version for version in VERSIONS if numbers(version) >= numbers(since)]
