import pytest
from support.hamlet import UUIDS
from support.rig import plugin, refused
from toolkit._operations.notes.notebook import way_to
from toolkit._operations.notes.places import PlaceName, find_place

from toolkit import Call, Effect, operation

OVERWORLD = "minecraft:overworld"


@pytest.mark.parametrize("link", ["rcon", "mod"])
async def test_a_place_is_where_they_spoke_and_the_way_is_from_where_they_are(open_hamlet, link):
    async with open_hamlet(link) as hamlet:
        wren = await hamlet.run_for(at=(-20, 70, 5))
        spoken = hamlet.said["context_id"]
        await wren.call("context", context_id=spoken)
        hamlet.move("Wren", (10, 80, 45))
        await wren.call("note", name="My  Base", here=True, context_id=spoken)
        await wren.call("note", name="my base", text="The key is under the mat.")
        await wren.call("note", name="wood", text="Prefers birch.")
        assert (await wren.call("note"))["notes"] == [
            {
                "name": "My Base",
                "text": "The key is under the mat.",
                "dimension": OVERWORLD,
                "at": [-20, 70, 5],
                "way": "50 blocks north-west, 10 down",
            },
            {"name": "wood", "text": "Prefers birch."},
        ]
        assert (await wren.call("context", context_id=spoken))["notes"] == ["My Base", "wood"]
        assert (await wren.call("note", name="MY BASE", forget=True))["removed"]["at"] == [-20, 70, 5]
        with refused("bad_request", "no note 'base'. They have: 'wood'"):
            await wren.call("note", name="base")


@pytest.mark.parametrize(
    ("at", "way"),
    [
        ((0, 70, -9), "9 blocks north"),
        ((9, 70, 1), "9 blocks east"),
        ((-1, 70, 9), "9 blocks south"),
        ((-30, 90, 40), "50 blocks south-west, 20 up"),
        ((1, 71, 0), "here"),
    ],
)
def test_the_way(at, way):
    player = {"dimension": OVERWORLD, "x": 0.5, "y": 70.0, "z": 0.5}
    assert way_to(OVERWORLD, at, player) == way
    assert way_to("minecraft:the_end", at, player) == "in another dimension"


async def test_no_other_run_reads_or_writes_them_whatever_it_may_see(hamlet):
    await (await hamlet.run_for()).call("note", name="vault", here=True)
    wrens = hamlet.said["context_id"]
    await hamlet.call("allow", agent="bot", key="see:others")
    moss, unproven = await hamlet.run_for("Moss"), hamlet.core.client("test", "bot")
    assert (await moss.call("note", context_id=wrens))["notes"] == []
    assert "notes" not in await moss.call("context", context_id=wrens)
    with refused("bad_request", "where its own player stands"):
        await moss.call("note", name="loot", here=True, context_id=wrens)
    for client, given in ((moss, {"player": "Wren"}), (unproven, {"player": "Wren"}), (unproven, {})):
        for name, more in (("note", {}), ("notes", {}), ("travel", {"to": "vault"})):
            with refused("forbidden", "only for the player whom it serves"):
                await client.call(name, **given, **more)


async def test_a_faked_name_opens_nothing(hamlet):
    await (await hamlet.run_for()).call("note", name="vault", here=True)
    faker = hamlet.woken(dict(hamlet.said) | {"displayName": "~Moss"})
    for name, given in (
        ("note", {}),
        ("note", {"name": "vault", "forget": True}),
        ("travel", {"to": "spawn"}),
    ):
        with refused("forbidden", "trust_names_that_can_be_faked"):
            await faker.call(name, **given)
    assert "notes" not in await faker.call("context", context_id=hamlet.said["context_id"])


async def test_the_owner_reads_them_and_a_plugin_finds_a_place(open_hamlet):
    @operation(effect=Effect.READ)
    async def where(call: Call, place: PlaceName) -> list[object]:
        return list(await find_place(call, place))

    async with open_hamlet(plugins={"lab": plugin(where)}) as hamlet:
        wren = await hamlet.run_for()
        await wren.call("note", name="base", here=True)
        assert await wren.call("lab__where", place="Base") == [OVERWORLD, [8, 70, 2]]
        hamlet.world.remove_player("Wren")
        for who in ("wren", UUIDS["Wren"]):
            assert [each["name"] for each in (await hamlet.call("note", player=who))["notes"]] == ["base"]


async def test_what_is_wrong_or_too_much_is_refused(hamlet, monkeypatch):
    monkeypatch.setattr("toolkit._operations.notes.notebook.MAX_NOTES", 1)
    wren = await hamlet.run_for()
    for given in ({"text": "x"}, {"name": " ", "here": True}, {"name": "a", "text": "x", "forget": True}):
        with refused("bad_request"):
            await wren.call("note", **given)
    await wren.call("note", name="a", text="x")
    assert (await wren.call("note", name="a", text="y"))["removed"]["text"] == "x"
    with refused("too_large", "Forget one first"):
        await wren.call("note", name="b", text="x")
    hamlet.world.player("Wren").game_mode = "spectator"
    with refused("forbidden", "spectator"):
        await wren.call("note", name="a", here=True)
