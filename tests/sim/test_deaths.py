"""What a death leaves, and where a player comes back."""

import pytest

from toolkit.formats import parse_data
from toolkit.sim import World, run_command


def lying(world):
    return sorted(each.nbt["Item"]["id"][10:] for each in world.entities if each.type == "minecraft:item")


def data(world, path):
    return parse_data("".join(run_command(world, f"data get entity Wren {path}")))[0].value


def test_drops_wait_two_seconds_for_whoever_stands_there(world):
    world.player("Wren").give("diamond", 5)
    world.player("Wren").give("bow", 1, {"minecraft:enchantments": {"minecraft:vanishing_curse": 1}})
    moss = world.add_player("Moss", world.player("Wren").position)
    world.kill("Wren", respawn=False)
    world.advance(39)
    assert (lying(world), data(world, "Inventory")) == (["diamond"], [])
    world.advance()
    assert (lying(world), moss.inventory) == ([], {0: {"id": "minecraft:diamond", "count": 5}})


def test_drops_age_only_while_their_chunk_is_loaded(world):
    wren = world.player("Wren")
    wren.position = (900.5, 70, 0.5)
    wren.give("diamond")
    world.kill("Wren")
    world.advance(6000)
    wren.position = (890.5, 70, 0.5)
    world.advance(5999)
    assert lying(world) == ["diamond"]
    world.advance()
    assert lying(world) == []


def test_lava_leaves_only_netherite(world):
    held = [{"slot": n, "item": {"id": f"minecraft:{x}_ingot"}} for n, x in enumerate(("iron", "netherite"))]
    world.player("Wren").give("shulker_box", 1, {"minecraft:container": held})
    world.set_block(8, 70, 2, "lava")
    world.kill("Wren")
    assert lying(world) == ["netherite_ingot"]


@pytest.mark.parametrize(("version", "rule"), [("1.20.1", "keepInventory"), ("26.2", "keep_inventory")])
def test_the_game_rule_keeps_everything(version, rule):
    world = World(version=version)
    world.add_player("Wren").give("diamond")
    run_command(world, f"gamerule {rule} true")
    world.kill("Wren")
    assert (lying(world), len(data(world, "Inventory"))) == ([], 1)


def test_a_gift_on_the_death_screen_is_lost_and_one_that_does_not_fit_falls(world):
    world.kill("Wren", respawn=False)
    run_command(world, "give Wren dirt 2305")
    assert lying(world) == ["dirt"]
    world.respawn("Wren")
    assert world.player("Wren").inventory == {}


def test_an_old_game_has_old_stacks_and_armour_among_them():
    world = World(version="1.20.1")
    world.add_player("Wren").equipment["head"] = {"id": "minecraft:iron_helmet", "count": 1}
    run_command(world, "give Wren bow{Damage:3}")
    assert data(world, "Inventory") == [
        {"id": "minecraft:bow", "Count": 1, "tag": {"Damage": 3}, "Slot": 0},
        {"id": "minecraft:iron_helmet", "Count": 1, "Slot": 103},
    ]


@pytest.mark.parametrize(
    ("version", "path", "saved"), [("1.21.4", "SpawnZ", 9), ("1.21.5", "respawn.pos", [5, 70, 9])]
)
def test_a_player_respawns_at_their_point_unless_its_bed_is_gone(version, path, saved):
    world = World(version=version)
    wren = world.add_player("Wren")
    run_command(world, "spawnpoint Wren 5 70 9")
    world.kill("Wren")
    assert (wren.position, data(world, path)) == ((5.5, 70, 9.5), saved)
    world.place_block(20, 70, 20, "red_bed")
    world.set_respawn("Wren", 20, 70, 20)
    world.kill("Wren")
    assert wren.position == (20.5, 71, 20.5)
    world.break_block(20, 70, 20)
    world.kill("Wren")
    assert wren.position == (0.5, 70, 0.5)
