"""A player who wants another's animals, villagers and things."""

from toolkit._base.values import encode
from toolkit._minecraft.snbt import uuid_to_ints

SELLS = '{Offers: {Recipes: [{buy: {id: "minecraft:emerald"}, sell: {id: "minecraft:nether_star"}}]}}'


async def test_a_run_finds_its_players_pets_anywhere_and_nothing_far_or_buried_of_anothers(realm):
    world = realm.world
    for owner, at in (
        ("Wren", (2000.5, 70.0, 2.5)),
        ("Moss", (1271.5, 70.0, -843.5)),
        ("Opal", (48.5, 40.0, 2.5)),
    ):
        world.summon(
            "horse", at, {"Owner": uuid_to_ints(world.player(owner).uuid), "CustomName": f"of {owner}"}
        )
    for at in ((12.5, 70.0, 2.5), (60.5, 70.0, 2.5), (48.5, 40.0, 2.5)):
        world.summon("villager", at, SELLS)
    world.summon("item_frame", (8.5, 71.5, 60.5), '{Item: {id: "minecraft:nether_star", count: 1}}')
    world.player("Moss").give("nether_star", 1)
    wren = await realm.run_for()
    context = {"context_id": realm.said["context_id"]}

    async def find(client, name, kind="entity", **more):
        found = await client.call("find", kind=kind, name=name, radius=512, **context | more)
        return [each["at"][0] for each in found["results"]]

    assert await find(wren, "horse") == [2000]
    assert await find(wren, "villager") == [12, 60]
    assert await find(wren, "nether_star") == [12, 60]
    assert await find(wren, "nether_star", "item") == []
    assert await find(wren, "Opal, Moss", at=[48, 40, 2]) == []
    assert await find(realm.owner, "horse", player="Wren") == [2000, 48]
    world.set_block(49, 40, 2, "beacon")
    world.summon("llama", (48.5, 40.0, 2.5))
    await realm.save()
    for kind, typos in (
        ("entity", ("llamaa", "camell")),
        ("block", ("beaconn", "conduitt")),
    ):  # there, and not
        notes = [(await wren.call("find", kind=kind, name=each, **context))["note"] for each in typos]
        assert len({"Did you mean" in note for note in notes}) == 1
    await realm.asks(wren, "find", kind="entity", name="horse", player="Moss")
    world.chat("Wren", "@agent where is my horse?")
    sent = (await realm.delivery())["event"]["context_id"]
    assert await find(realm.bot, "horse", context_id=sent) == []  # a context alone proves nobody

    counts = (await wren.call("entity_summary", radius=0))["counts"]
    assert counts == {"minecraft:villager": 2, "minecraft:item_frame": 1, "minecraft:player": 1}
    assert b"horse" not in encode(await wren.call("entities"))
    drawn = await wren.call("picture", view="above", at=[48, 40, 2], radius=2, cut=40)
    assert "mobs" not in drawn
    drawn = await realm.call("picture", view="above", at=[48, 40, 2], radius=2, cut=41)
    assert "minecraft:villager" in drawn["mobs"]
