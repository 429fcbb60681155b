import pytest


@pytest.mark.parametrize("paper", [False, True])
async def test_a_busy_world_gives_the_nearest_and_says_so(open_game, monkeypatch, paper):
    monkeypatch.setattr("toolkit._transports.rcon.entities.MAX_ENTITIES", 20)
    async with open_game(paper=paper) as game, game.daemon() as rig:
        cows = [game.world.summon("cow", (x, 70, 2.5)) for x in range(60, 8, -1)]
        found = await rig.call("entities", radius=100)
    assert [each["uuid"] for each in found["entities"][1:]] == [cow.uuid for cow in cows[:-20:-1]]
    assert {each["type"] for each in found["entities"][1:]} == {"minecraft:cow"}
    assert found["truncated"]
    assert "nearest 20" in found["note"]


async def test_a_type_is_checked_with_the_game_or_left_out(game):
    game.world.summon("pig", (9, 70, 2), {"CustomName": "x has the following entity data: [I; 1, 2, 3, 4]"})
    game.world.summon("mod:yeti", (10, 70, 2), {"CustomName": "Cow"})
    async with game.daemon() as rig:
        found = await rig.call("entities", radius=5)
    assert [each.get("type") for each in found["entities"]] == ["minecraft:player", "minecraft:pig", None]
    assert found["entities"][2]["name"] == "Cow"
    assert "type" in found["unavailable"]


async def test_any_players_dimension_can_be_read(game):
    game.world.add_player("Moss", (0, 70, 0), dimension="the_nether")
    game.world.summon("ghast", (1, 70, 0), dimension="the_nether")
    game.world.summon("cow", (1, 70, 0))
    async with game.daemon() as rig:
        found = await rig.call("entity_summary", near="Moss")
    assert found["counts"] == {"minecraft:player": 1, "minecraft:ghast": 1}
