import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkit.sim import World, _commands
from toolkit.sim._commands.reader import Source

UUID = "00000000-0000-0001-0000-000000000002"
WITH_UUID = "{UUID:[I;0,1,0,2]}"


def run(world, command):
    return _commands.run(Source(world), command)


@pytest.mark.parametrize(
    ("command", "first"),
    [
        ("fly", "Unknown or incomplete command. See below for error"),
        ("Seed", "Unknown or incomplete command. See below for error"),
        ("minecraft:seed", "Unknown or incomplete command. See below for error"),
        ("seed now", "Incorrect argument for command"),
        ("time query daytime", "Incorrect argument for command"),
        ("give Moss apple", "No player was found"),
        ("give wren apple 0", "Integer must not be less than 1: found 0"),
        ("give @p apple 3", "Gave 3 [Apple] to Wren"),
        ("kill @s", "No entity was found"),
        (
            "data get entity @a Pos",
            "Only one entity is allowed, but the provided selector allows more than one",
        ),
        ("data get entity Wren Pos[]", "This argument accepts a single NBT value"),
        ("data get entity Wren equipment.head", "Found no elements matching equipment"),
        ("data get entity Wren Pos[0] 10", "Pos[0] on Wren after scale factor of 10.00 is 85"),
        ("data merge entity Wren {Air:1s}", "Unable to modify player data"),
        ("setblock 9000 70 0 stone", "That position is not loaded"),
        ("setblock 0 69 0 grass_block", "Could not set the block"),
        ("fill 0 70 0 31 101 31 stone", "Successfully filled 32768 block(s)"),
        (
            "fill 0 70 0 32 101 31 stone",
            "Too many blocks in the specified area (maximum 32768, but specified 33792)",
        ),
        ("fill 0 70 0 2 72 2 stone outline", "Successfully filled 26 block(s)"),
        ("fill 0 68 0 1 70 1 sand replace dirt", "Successfully filled 4 block(s)"),
        ("tp Wren ~1 80 -3", "Teleported Wren to 1.000000, 80.000000, -2.500000"),
        ("tick step", "Unable to step the game - the game must be frozen first"),
        ("say " + "x" * 257, "Chat message was too long (257 > maximum 256 characters)"),
        ('tellraw Wren {"color":"red"}', "Invalid chat component: No matching codec found"),
        ("execute unless entity Moss", "Test passed"),
        ("player Wren kill", "Only fake players can be killed"),
        ("player Wren hotbar 10", "Integer must not be more than 9: found 10"),
    ],
)
def test_the_games_texts(world, command, first):
    assert run(world, command)[0] == first


def test_a_syntax_error_points_at_the_fault_and_nothing_runs(world):
    assert run(world, "weather rain 5 later")[1] == "...er rain 5 later<--[HERE]"
    assert world.weather == "clear"


def test_tellraw_refuses_a_bare_uuid(world):
    wren, shown = world.player("Wren"), []
    world.on_message.append(lambda player, text: shown.append((player, text)))
    assert run(world, f'tellraw {wren.uuid} "no"')[0].startswith("Only players may be affected")
    assert run(world, f'execute as {wren.uuid} run tellraw @s [{{"text":"a"}},{{text:\'b\'}}]') == []
    assert shown == [(wren, "ab")]
    assert run(world, f'execute as {UUID} run tellraw @s "nobody"') == []


def test_a_player_called_like_a_selector_needs_quotes(world):
    odd = world.add_player("@a")
    run(world, 'tellraw "@a" "one"')
    run(world, 'tellraw @a "all"')
    assert (odd.messages, world.player("Wren").messages) == (["one", "all"], ["all"])


def test_selectors_filter_sort_and_limit(world):
    for x, name in ((1, "far"), (7, "near"), (8, "untagged")):
        world.summon("cow", (x, 70, 2), {"CustomName": name, "Tags": [] if x == 8 else ["herd"]})
    run(
        world,
        "execute at Wren run say @e[type=cow,tag=herd,distance=..9,sort=nearest]; @e[tag=!herd,limit=1]",
    )
    assert world.player("Wren").messages == ["[Server] near, far; Wren"]


def test_a_summon_in_an_unloaded_chunk_is_reported_and_lost(world):
    assert run(world, "summon cow 9000 70 0") == ["Summoned new Cow"]
    run(world, "forceload add 9000 0")
    assert run(world, "kill @e[type=cow]") == ["No entity was found"]


def test_a_killed_mob_keeps_its_uuid_until_the_world_has_run(world):
    summon = f"summon cow 0 70 0 {WITH_UUID}"
    for command in (summon, "tick freeze", f"kill {UUID}"):
        run(world, command)
    world.advance(40)
    assert run(world, summon) == ["Unable to summon entity due to duplicate UUIDs"]
    run(world, "tick unfreeze")
    world.advance(20)
    assert run(world, summon) == ["Summoned new Cow"]


@pytest.mark.parametrize("value", ["1", "[1]", "[{}]", '"x"'])
def test_saved_data_of_the_wrong_type_is_ignored(world, value):
    fields = ",".join(f"{key}:{value}" for key in ("active_effects", "Tags", "Items", "Health", "Motion"))
    run(world, f"summon cow 0 70 0 {{{fields}}}")
    assert run(world, "effect give @e[type=cow,tag=!a] speed") == ["Applied effect Speed to Cow"]


def test_give_stacks_and_clear_counts(world):
    run(world, "give Wren apple 60")
    run(world, "give Wren apple 10")
    assert [stack["count"] for stack in world.player("Wren").inventory.values()] == [64, 6]
    assert run(world, "clear Wren apple 0") == ["Found 70 matching item(s) on player Wren"]
    assert run(world, "clear Wren") == ["Removed 70 item(s) from player Wren"]


def test_scripts_answer_in_place_of_the_game(world):
    world.script("/weather rain", "No.")
    world.script(re.compile("locate "), ["a", "b"])
    assert (run(world, "/weather rain"), run(world, "locate biome")) == (["No."], ["a", "b"])
    assert (world.weather, world.commands) == ("clear", ["weather rain", "locate biome"])


def test_a_fake_player_comes_late_and_in_creative(world):
    assert run(world, "player Bot spawn at -3 70 2") == []
    assert run(world, "player Bot jump") == ["Can only manipulate existing players"]
    world.advance(3)
    assert (world.player("Bot").game_mode, world.player("Bot").position) == ("creative", (-2.5, 70, 2.5))
    run(world, "player Bot kill")
    assert [player.name for player in world.players] == ["Wren"]
    assert run(World(), "player Bot spawn")[0].startswith("Unknown or incomplete command")


def test_carpet_drives_real_players_too(world):
    run(world, "player Wren look east")
    run(world, "player Wren move forward")
    world.advance(10)
    run(world, "player Wren stop")
    world.advance(10)
    assert world.player("Wren").position == pytest.approx((10.6585, 70, 2.5))


def test_a_saved_world_opens_again(tmp_path):
    world = World(directory=tmp_path)
    world.set_block(-600, 70, 2, "barrel")
    cart = world.summon("minecart", (1, 70, 1), '{Passengers:[{id:"pig"}]}')
    assert World(directory=tmp_path).entities == []
    run(world, "save-all flush")
    again = World(directory=tmp_path)
    assert again.block(-600, 70, 2) == "minecraft:barrel"
    assert [entity._save() for entity in again.entities] == [each._save() for each in cart._with_riders()]
    assert {"session.lock", "region", "entities", "playerdata"} <= {path.name for path in tmp_path.iterdir()}


def test_a_real_world_is_left_alone(tmp_path):
    (tmp_path / "level.dat").write_bytes(b"\x1f\x8b")
    with pytest.raises(ValueError, match="did not write"):
        World(directory=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["level.dat"]


WORDS = (
    'Wren @a @e[ @s ] ~ 1 -2.5 1e9 " { {} {Tags:1} stone as run if block entity get merge add spawn at give'
)


@given(st.sampled_from([*_commands.VANILLA, "player"]), st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_any_command_gives_text(verb, words):
    world = World(carpet=True)
    world.add_player("Wren")
    assert all(isinstance(line, str) for line in run(world, " ".join([verb, *words])))


def test_importing_the_world_loads_no_server():
    check = "import sys, toolkit.sim; sys.exit('toolkit.sim._server' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
