"""What a builder meets: the block commands, and all that follows from them."""

import gzip
import json
from pathlib import Path

import pytest

from toolkit.formats import snbt
from toolkit.sim import World, _commands
from toolkit.sim._commands.reader import Source
from toolkit.sim._shapes import SIDES, reshaped, rules_of
from toolkit.worlds import SavedWorld

SAMPLES = Path(__file__).parents[3] / "shared" / "samples"
AIR = "minecraft:air"
CHEST = "chest{Items:[{Slot:0b,id:diamond,count:5}]}"
UNCHANGED = "Nothing changed. The specified properties already have these values"


def run(world, *commands):
    """The last command's first message. Unlike `run_command`, this leaves background work to the ticks."""
    replies = [_commands.run(Source(world), command) for command in commands]
    return replies[-1][0] if replies[-1] else ""


def items(world, *cell):
    return [(each["id"], each["count"]) for each in world.block_data(*cell)["Items"]]


def dropped(world):
    return [each.nbt["Item"] for each in world.entities if each.type == "minecraft:item"]


def sample(path):
    if not (SAMPLES / path).exists():
        pytest.skip("the samples are not here")
    return SAMPLES / path


def forms(node, words=()):
    """Every command that a node of the game's tree allows."""
    if node.get("executable"):
        yield " ".join(words)
    fillers = {
        "block_pos": "0 80 0",
        "block_state": "stone",
        "block_predicate": "air",
        "dimension": "overworld",
    }
    for name, child in node.get("children", {}).items():
        word = name if child["type"] == "literal" else fillers[child["parser"].removeprefix("minecraft:")]
        yield from forms(child, (*words, word))


@pytest.mark.parametrize("version", ["1.20.1", "1.20.4", "1.21.1", "1.21.4", "1.21.5", "1.21.11", "26.3"])
def test_block_commands_parse_just_where_the_games_tree_has_them(version):
    def allowed(version):
        tree = json.loads(gzip.decompress(sample(f"game/commands/{version}.json.gz").read_bytes()))
        return {
            form for verb in ("setblock", "fill", "clone") for form in forms(tree["children"][verb], [verb])
        }

    world, wrong = World(version=version), {"fill 0 80 0 0 80 0 stone strict replace air"}
    tried = allowed("26.3") | allowed(version) | wrong
    parsed = {form for form in tried if "<--[HERE]" not in _commands.run(Source(world), form)[-1]}
    assert parsed == allowed(version)


@pytest.mark.parametrize(
    ("version", "block", "is_known"),
    [
        ("26.2", "oak_plank", False),
        ("26.2", "create:shaft", False),
        ("1.20.1", "grass", True),
        ("1.20.1", "short_grass", False),
        ("1.21.8", "chain[axis=x]", True),
        ("1.21.9", "chain", False),
    ],
)
def test_blocks_are_known_by_version(version, block, is_known):
    reply = run(World(version=version), f"setblock 0 70 0 {block}")
    assert reply.startswith("Changed the block" if is_known else "Unknown block type")


def test_a_mods_block_can_be_added(world):
    world.add_block_type("create:shaft", axis="yxz")
    assert "does not accept 'q'" in run(world, "setblock 0 70 0 create:shaft[axis=q]")
    run(world, "setblock 0 70 0 create:shaft")
    assert world.block_state(0, 70, 0) == "create:shaft[axis=y]"


@pytest.mark.parametrize(
    ("version", "rule", "but"),
    [("1.21.4", "commandModificationBlockLimit", ""), ("1.21.11", "max_block_modifications", "but ")],
)
def test_the_limit_is_on_volume_and_follows_its_rule(version, rule, but):
    world = World(version=version)
    assert run(world, f"gamerule {rule}") == f"Gamerule {rule} is currently set to: 32768"
    run(world, f"gamerule {rule} 7")
    for command in ("fill 0 80 0 1 81 1 stone replace dirt", "clone 0 60 0 1 61 1 0 80 0"):
        assert run(world, command) == f"Too many blocks in the specified area (maximum 7, {but}specified 8)"


def test_forced_chunks_take_ticks_to_load_and_heights_go_by_dimension(world):
    nether = "execute in the_nether run "
    run(world, nether + "forceload add 0 0 255 255")
    assert run(world, nether + "setblock 0 80 0 stone") == "That position is not loaded"
    world.advance(3)
    assert run(world, "execute in the_nether if loaded 0 0 0") == "Test passed"
    assert run(world, "execute in the_nether if loaded 255 0 255") == "Test failed"
    assert run(world, nether + "setblock 0 256 0 stone") == "That position is out of this world!"
    world.advance(15)
    assert run(world, nether + "setblock 255 255 255 stone") == "Changed the block at 255, 255, 255"


@pytest.mark.parametrize(
    ("test", "passes"),
    [
        ("chest[facing=north]{Items:[{id:'minecraft:diamond'}]}", True),
        ("chest{Items:[]}", False),
        ("chest{Items:[{Slot:0}]}", False),
        ("chest{Items:[{Slot:0b},{count:5}]}", False),
        ("chest{keepPacked:0b}", False),
    ],
)
def test_data_matches_as_a_subset_with_its_types(world, test, passes):
    run(world, f"setblock 0 70 0 {CHEST}")
    assert run(world, f"execute if block 0 70 0 {test}") == ("Test passed" if passes else "Test failed")
    assert (run(world, f"fill 0 70 0 0 70 0 air replace {test} strict") != "No blocks were filled") == passes


def test_items_vanish_with_their_container_unless_it_is_destroyed(world):
    run(world, f"fill 0 70 0 1 70 0 {CHEST}", "setblock 0 70 0 stone")
    assert dropped(world) == []
    run(world, "setblock 1 70 0 stone destroy")
    assert dropped(world) == [{"id": "minecraft:diamond", "count": 5}]


def test_the_same_block_keeps_its_data_only_from_1_21_5():
    new, old = World(version="1.21.5"), World(version="1.21.4")
    for world in (new, old):
        assert run(world, f"setblock 0 70 0 {CHEST}", "setblock 0 70 0 chest") == "Could not set the block"
    assert (items(new, 0, 70, 0), items(old, 0, 70, 0)) == ([("minecraft:diamond", 5)], [])
    assert run(old, f"setblock 0 70 0 {CHEST}") == "Could not set the block"
    assert run(new, "setblock 0 70 0 chest{}") == "Changed the block at 0, 70, 0"
    assert items(new, 0, 70, 0) == items(old, 0, 70, 0) == []


def test_data_in_another_versions_form_is_lost():
    new, old = World(), World(version="1.20.4")
    run(new, "setblock 0 70 0 chest{Items:[{Slot:0b,id:diamond,Count:5b,tag:{Damage:1}}]}")
    assert new.block_data(0, 70, 0)["Items"] == [{"Slot": 0, "id": "minecraft:diamond", "count": 1}]
    run(old, f"setblock 0 70 0 {CHEST}", "setblock 1 70 0 oak_sign{front_text:{messages:['a b','','','']}}")
    assert old.block_data(0, 70, 0)["Items"] == []
    assert old.block_data(1, 70, 0)["front_text"]["messages"] == ['""'] * 4
    assert run(old, r'data merge storage a {a:"\n"}').startswith("Invalid escape sequence")
    assert run(old, "data merge storage a {a:[1,{}]}").startswith("Can't insert")


@pytest.mark.parametrize("strict", ["", " strict"])
@pytest.mark.parametrize(
    ("block", "change", "watched"),
    [
        ("torch", "0 69 0 air", (0, 70, 0)),
        ("wall_torch[facing=south]", "0 70 -1 air", (0, 70, 0)),
        ("poppy", "0 69 0 oak_planks", (0, 70, 0)),
        ("tall_grass", "0 70 0 stone", (0, 71, 0)),
        ("oak_door", "0 71 0 glass", (0, 70, 0)),
        ("oak_door", "0 69 0 air", (0, 71, 0)),
        ("red_bed[facing=east]", "0 70 0 air", (1, 70, 0)),
        ("sand", "0 69 0 air", (0, 70, 0)),
    ],
)
def test_what_loses_its_hold_goes_unless_the_change_is_strict(world, block, change, watched, strict):
    world.set_block(0, 70, -1, "stone")
    world.place_block(0, 70, 0, block)
    world.advance(2)
    assert (before := world.block_state(*watched)) != AIR
    run(world, f"setblock {change}{strict}")
    world.advance(2)
    assert world.block_state(*watched) == (before if strict else AIR)


def test_sand_lands_and_water_runs_outside_the_box_and_dries(world):
    run(world, "setblock 20 80 0 sand", "setblock 0 72 0 water", "setblock 40 72 0 water strict")
    world.advance(100)
    assert world.block(20, 70, 0) == "minecraft:sand"
    assert world.block(3, 70, 0).startswith("minecraft:water")
    assert world.block(12, 70, 0) == world.block(40, 71, 0) == AIR
    run(world, "setblock 0 72 0 air")
    world.advance(200)
    assert world.block(3, 70, 0) == AIR


def test_properties_that_are_not_given_come_from_the_neighbours(world):
    run(world, "fill 0 70 0 2 70 0 oak_fence", "fill 0 70 5 2 70 5 glass_pane strict")
    assert run(world, "execute if block 1 70 0 oak_fence[east=true,west=true,north=false]") == "Test passed"
    assert run(world, "execute if block 1 70 5 glass_pane[east=false,west=false]") == "Test passed"
    run(world, "setblock 3 70 0 oak_fence[north=true]")
    assert run(world, "execute if block 3 70 0 oak_fence[north=true,west=true]") == "Test passed"
    assert run(world, "execute if block 2 70 0 oak_fence[east=true]") == "Test passed"


def test_the_joins_of_a_real_village_are_those_that_the_rules_give(tmp_path):
    """The game made these states. It leaves a few unsettled when it generates them."""
    world = World(directory=tmp_path / "world", copy_of=sample("worlds/1.21.11"))
    physics, saved = world._physics["minecraft:overworld"], SavedWorld(sample("worlds/1.21.11")).dimension()
    full = {place: chunk for place in saved.saved_chunks() if not (chunk := saved.chunk(*place)).why_unknown}
    asked, changed = 0, []
    for (cx, cz), chunk in full.items():
        numbers = [n for n, state in enumerate(chunk.palette) if rules_of(state) and "snow" not in state]
        for number in numbers:
            for y, z, x in zip(*(chunk.ids == number).nonzero(), strict=True):
                if 0 < x < 15 and 0 < z < 15:
                    cell, asked = (16 * cx + int(x), int(y) + chunk.min_y, 16 * cz + int(z)), asked + 1
                    state = physics.state(cell)
                    if any(reshaped(state, side, physics._around(cell)) != state for side in SIDES):
                        changed.append(state)
    assert asked > 500
    assert len(changed) < asked / 50, changed


def test_clone_copies_data_and_keeps_to_its_modes(world):
    run(world, f"setblock 0 70 0 {CHEST}", "setblock 6 70 0 stone")
    assert run(world, "clone 0 70 0 1 70 0 1 70 0") == "The source and destination areas cannot overlap"
    assert run(world, "clone 0 70 0 1 70 0 900 70 0") == "That position is not loaded"
    assert run(world, "clone 0 70 0 1 70 0 5 70 0 filtered dirt") == "No blocks were cloned"
    assert run(world, "clone 0 70 0 1 70 0 5 70 0 masked") == "Successfully cloned 1 block(s)"
    assert run(world, "execute if blocks 0 70 0 1 70 0 5 70 0 masked") == "Test passed. Count: 1"
    assert run(world, "execute if blocks 0 70 0 1 70 0 5 70 0 all") == "Test failed"
    run(world, "clone 5 70 0 6 70 0 6 70 0 strict replace move")
    assert (world.block(5, 70, 0), items(world, 6, 70, 0)) == (AIR, [("minecraft:diamond", 5)])


def test_storage_keeps_a_block_entity_and_tells_whether_it_has_changed(world):
    copy = "data modify storage t:u a.b set from block 0 70 0"
    probe = f"execute store success storage t:u changed byte 1 run {copy}"
    run(world, f"setblock 0 70 0 {CHEST}")
    assert run(world, probe) == "Modified storage t:u"
    assert run(world, probe) == UNCHANGED
    assert run(world, "data get storage t:u changed") == "Storage t:u has the following contents: 0b"
    run(world, "setblock 2 70 0 barrel", "data modify block 2 70 0 {} merge from storage t:u a.b")
    assert (world.block_data(2, 70, 0)["id"], items(world, 2, 70, 0)) == (
        "minecraft:barrel",
        items(world, 0, 70, 0),
    )
    assert world.take_item(0, 70, 0, 0) == {"id": "minecraft:diamond", "count": 5}
    assert run(world, probe, "execute if data storage t:u {changed:1b}") == "Test passed. Count: 1"
    assert run(world, "data remove storage t:u a", "data remove storage t:u a") == UNCHANGED
    assert run(world, "execute if data storage t:u a") == "Test failed"


def test_lists_and_slots_are_changed_in_place(world):
    run(
        world,
        "setblock 0 70 0 hopper",
        "data modify block 0 70 0 Items append value {Slot:1b,id:egg,count:2}",
    )
    reply = run(world, "item replace block 0 70 0 container.0 with stick 3")
    assert reply == "Replaced a slot at 0, 70, 0 with [Stick]"
    world.put_item(0, 70, 0, 4, "apple")
    run(
        world,
        "data modify block 0 70 0 Items[{Slot:1b}].count set value 9",
        "data remove block 0 70 0 Items[0]",
    )
    assert items(world, 0, 70, 0) == [("minecraft:egg", 9), ("minecraft:apple", 1)]
    assert run(world, "item replace block 0 70 0 container.5 with air") == "The target does not have slot 5"
    assert run(world, "item replace block 0 69 0 container.0 with air").endswith("is not a container")
    run(world, "item replace block 0 70 0 container.1 with air")
    world.break_block(0, 70, 0)
    assert dropped(world) == [{"id": "minecraft:apple", "count": 1}]


def test_a_real_save_keeps_types_storage_and_forced_chunks(tmp_path):
    world = World(directory=tmp_path / "world", copy_of=sample("worlds/1.21.11"))
    x, y, z = map(int, world.add_player("Wren").position)
    data = "{lit_time_remaining:3s,seed:4L,ids:[I;1],heat:0.5f}"
    run(world, "save-off", f"setblock {x} {y} {z} furnace{data}", "data merge storage t:u {a:1b}")
    run(world, f"forceload add {x} {z}", "save-all flush")
    again = World(directory=tmp_path / "world")
    assert snbt.dumps(again.block_data(x, y, z)) == snbt.dumps(world.block_data(x, y, z))
    assert run(again, f"execute if block {x} {y} {z} furnace{data}") == "Test passed"
    assert run(again, "execute if data storage t:u {a:1b}") == "Test passed. Count: 1"
