import pytest
from building.test_claims import CLAIMS, claim_file, write
from support.hamlet import UUIDS
from support.rig import refused

from toolkit._features.edits import zones

BASE, FAR = (200, 70, 40), (-100, 70, 0)


async def away_from_base(hamlet, name="Wren"):
    await (await hamlet.run_for(name, BASE)).call("note", name="base", here=True)
    return await hamlet.run_for(name, FAR)


@pytest.mark.parametrize(
    ("link", "version", "game"),
    [("rcon", "1.20.1", {}), ("rcon", "26.2", {"paper": True}), ("mod", "26.2", {})],
)
async def test_to_a_place_the_bed_the_last_death_and_the_spawn(open_hamlet, link, version, game):
    async with open_hamlet(link, version=version, game=game) as hamlet:
        await hamlet.call("save")  # the mod tells where the world's files are
        wren = await away_from_base(hamlet)
        for to, words in (("bed", "no bed"), ("death", "no death")):
            with refused("game_error", words):
                await wren.call("travel", to=to)
        spawn = hamlet.world._spawn
        hamlet.world.kill("Wren")
        hamlet.sleep("Wren", (190, 70, 40))
        goals = {"Base": BASE, "bed": (190, 71, 40), "death": FAR, "spawn": tuple(map(int, spawn))}
        for to, goal in goals.items():
            assert tuple((await wren.call("travel", to=to))["at"]) == hamlet.where() == goal
        hamlet.world.set_block(190, 70, 40, "air")
        with refused("game_error", "it is gone"):
            await wren.call("travel", to="bed")


async def test_it_needs_a_yes_which_is_not_asked_in_vain_and_tells_no_place(hamlet):
    await hamlet.call("withdraw", agent="bot", key="travel")
    wren = await away_from_base(hamlet)
    with refused("bad_request", "no place 'mine'. They have: 'base'"):
        await wren.call("travel", to="mine")
    with refused("approval_required"):
        await wren.call("travel", to="base")
    (ask,) = (await hamlet.call("approvals"))["asks"]
    assert "200" not in ask["summary"]
    await hamlet.call("approve", id=ask["id"], run=True)
    assert hamlet.where() == BASE


async def test_never_into_harm_nor_through_a_wall(hamlet):
    wren, (x, y, z) = await away_from_base(hamlet), BASE
    harms = [
        ((x, y, z), "stone"),  # to be put down beside it would be a way through any wall
        ((x, y, z), "iron_door"),
        ((x, y + 1, z), "water"),
        ((x + 1, y, z), "lava"),
        ((x, y - 1, z), "magma_block"),
        ((x, y, z), "stone_pressure_plate"),
        ((x, y, z), "nether_portal"),
    ]
    for cell, block in harms:
        before = hamlet.world.block_state(*cell)
        hamlet.world.set_block(*cell, block)
        with refused("game_error", "blocked or dangerous.*303 blocks east"):
            await wren.call("travel", to="base")
        hamlet.world.set_block(*cell, before)
    creeper = hamlet.world.summon("creeper", (x + 3.0, y + 0.0, z + 0.0))
    with refused("game_error", "dangerous"):
        await wren.call("travel", to="base")
    assert hamlet.where() == FAR

    hamlet.world.kill(creeper)
    hamlet.world.set_block(x, y - 1, z, "white_carpet")  # the floor has been lowered
    await wren.call("travel", to="base")
    assert hamlet.where() == (x, y - 1, z)


async def test_not_on_old_files(open_hamlet):
    async with open_hamlet(settings={"refresh_world": False}) as hamlet:
        await hamlet.call("command", command="save-all")
        with refused("busy", "refresh_world"):
            await (await away_from_base(hamlet)).call("travel", to="base")


async def test_a_guest_cannot_come_back_into_anothers_home(hamlet):
    moss = await away_from_base(hamlet, "Moss")
    hamlet.sleep("Wren", (203, 70, 40))
    hamlet.sleep("Moss", (185, 70, 40))  # outside the wall
    with refused("forbidden", "another's home"):
        await moss.call("travel", to="base")
    hamlet.move("Moss", BASE)
    hamlet.world.kill("Moss")
    with refused("forbidden", "another's home"):
        await moss.call("travel", to="death")
    with refused("approval_required", "see:others"):
        await moss.call("home", uuid=UUIDS["Moss"], dimension="minecraft:overworld", at=BASE)
    hamlet.sleep("Moss", (203, 70, 42))  # now they share it
    await moss.call("travel", to="base")
    assert hamlet.where("Moss") == BASE


async def test_claims_and_protected_zones_keep_strangers_out(hamlet, monkeypatch):
    monkeypatch.setattr(zones, "FRESH_SECONDS", 0)
    wren, moss = await away_from_base(hamlet), await away_from_base(hamlet, "Moss")
    await hamlet.call("zone_add", name="vault", kind="protect", box=[195, 60, 35, 205, 80, 45])
    with refused("forbidden", "protected"):
        await wren.call("travel", to="base")
    claim = claim_file("195;65;35 205;65;45", UUIDS["Wren"])
    write(hamlet.core.settings.server_dir, {f"{CLAIMS}/1.yml": claim})
    hamlet.sleep("Moss", (203, 70, 40))
    with refused("forbidden", "another's home"):
        await moss.call("travel", to="base")
    await wren.call("travel", to="base")
    assert (hamlet.where(), hamlet.where("Moss")) == (BASE, FAR)
