import pytest

NETHER = "minecraft:the_nether"


def add_herd(rig):
    rig.world.add_player("Moss", position=(100.5, 70.0, 2.5))
    for kind, x in [("cow", 11.5), ("cow", 104.5), ("sheep", 101.5), ("cow", 110.5), ("pig", 111.5)]:
        rig.world.summon(kind, (x, 70.0, 2.5))


async def test_the_radius_is_measured_from_the_named_player_or_else_the_first(rig):
    add_herd(rig)
    first, named = await rig.call("entities", radius=10), await rig.call("entities", radius=10, near="moss")
    assert (first["origin"]["player"], [each["x"] for each in first["entities"]]) == ("Wren", [8.5, 11.5])
    assert named["origin"]["player"] == "Moss"
    assert [each["x"] for each in named["entities"]] == [100.5, 104.5, 101.5, 110.5]
    assert len((await rig.call("entities", radius=None))["entities"]) == 7


async def test_the_summary_counts_all_and_shows_the_nearest(rig):
    add_herd(rig)
    summary = await rig.call("entity_summary", near="Moss", types="Cow, minecraft:sheep", limit=2)
    assert summary["counts"] == {"minecraft:cow": 2, "minecraft:sheep": 1}
    assert [each["distance"] for each in summary["shown"]] == [1, 4]
    assert (summary["total"], summary["truncated"]) == (3, True)


@pytest.mark.parametrize("operation", ["entities", "entity_summary"])
async def test_what_cannot_be_read_is_said_and_not_replaced(rig, operation):
    rig.world.add_player("Moss", position=(8.5, 70.0, 2.5), dimension=NETHER)
    elsewhere, nobody = await rig.call(operation, near="Moss"), await rig.call(operation, near="Fern")
    assert (elsewhere["readable"], elsewhere["origin"]["dimension"], nobody["found"]) == (
        False,
        NETHER,
        False,
    )
    assert not any(reply.get("entities") or reply.get("total") for reply in (elsewhere, nobody))


async def test_with_nobody_online_there_is_no_origin(rig):
    rig.world.remove_player("Wren")
    rig.world.summon("cow")
    summary = await rig.call("entity_summary")
    assert (summary["origin"], summary["total"], "Nobody is online" in summary["note"]) == (None, 1, True)
