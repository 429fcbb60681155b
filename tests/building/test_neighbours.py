"""What a standing yes to building does not cover at another player's home, and what it still does."""

import contextlib
import json
import re
from importlib.resources import files

import pytest
from support.building import asked, box, differences, name_at, snapshot
from support.rig import refused

AT = [0, 70, 0]
HUT = [
    box(-3, -1, 0, 3, 3, 6, block="stone_bricks", hollow=True),
    box(0, 0, 0, block="iron_door[facing=south]"),
]


@pytest.fixture
def street(live):
    """Wren has had a hut built, in which nobody lives yet."""
    hook = {"url": "http://127.0.0.1:9", "secret": "unused", "agent": "bot", "events": ["chat"]}

    @contextlib.asynccontextmanager
    async def opened():
        async with live("rcon", {"receivers": {"hook": hook}}, paper=True) as rig:
            rig.world.add_player("Moss", position=(30.5, 70.0, -20.5))
            await rig.agent()
            await rig.call("allow", agent="bot", key="build", max=2000)
            wren = rig.woken(await rig.chat("@agent a hut please"))
            yield rig, wren, (await wren.call("build", at=AT, steps=HUT))["edit"]

    return opened()


def settle(world, name, *bed):
    world.set_block(*bed, "red_bed[part=head]")
    world.set_respawn(name, *bed)


@pytest.mark.parametrize("her_bed", [(21, 70, 4), (4, 70, 3)], ids=["next door", "against his wall"])
async def test_a_neighbours_house_and_doorstep_need_a_destructive_yes_that_names_him(street, her_bed):
    async with street as (rig, wren, edit):
        settle(rig.world, "Moss", 1, 70, 4)
        settle(rig.world, "Wren", *her_bed)
        before = snapshot(rig.world)
        for operation, call in (
            ("undo", {"edit": edit}),
            ("build", {"revise": edit, "move": [0, 0, 20]}),
            ("build", {"revise": edit, "steps": [{"shape": "remove", "name": "2"}]}),
            ("build", {"revise": edit, "swap": {"iron_door": "oak_door"}}),
            ("build", {"at": AT, "steps": [box(-2, -25, -4, 2, 3, -1, block="air")]}),
            ("build", {"at": [-4, 70, 2], "steps": [{"shape": "level", "box": [-3, -3, -3, 3, 3, 6]}]}),
        ):
            with refused("approval_required") as raised:
                await wren.call(operation, **call)
            assert "Moss" not in f"{raised.value.message} {raised.value.details}"
            ask = await rig.call("ask", id=raised.value.details["ask"])
            assert (operation, "destructive") in [(each["key"], each["effect"]) for each in ask["needs"]]
            assert "It is at the place of Moss." in ask["summary"]
        assert not differences(before, snapshot(rig.world))
        assert (await wren.call("build", revise=edit, swap={"iron_door": "oak_door"}, preview=True))[
            "changed"
        ]
        await rig.call("zone_add", name="plot", kind="free", box=[-9, 60, -9, 9, 80, 9])
        await wren.call("undo", edit=(await wren.call("build", at=AT, steps=[box(0, 0, -3)]))["edit"])


@pytest.mark.parametrize(("own", "other"), [(None, (21, 70, 4)), ((1, 70, 4), (12, 70, 4))])
async def test_an_empty_hut_and_ones_own_stay_easy_beside_a_neighbour(street, own, other):
    async with street as (rig, wren, edit):
        settle(rig.world, "Moss", *other)
        if own:
            settle(rig.world, "Wren", *own)
        revised = await wren.call("build", revise=edit, swap={"iron_door": "oak_door"})
        assert name_at(rig.world, 0, 70, 0) == "oak_door"
        for each in (revised["edit"], edit):
            assert (await wren.call("undo", edit=each))["restored"]


async def test_a_copy_says_whose_place_it_copies_and_shows_no_more_than_blocks(street):
    async with street as (rig, wren, _):
        settle(rig.world, "Moss", 1, 70, 4)
        settle(rig.world, "Wren", 21, 70, 4)
        rig.world.set_block(2, 70, 2, "diamond_block")
        call = {"at": AT, "steps": [{"shape": "copy", "box": [-3, 0, 0, 3, 3, 6], "to": [20, 0, 12]}]}
        summary = (await asked(rig, wren, "build", **call))["summary"]
        assert "COPY of what lies between -3 70 0 and 3 73 6" in summary
        assert "What it copies is at the place of Moss." in summary
        listed = (await wren.call("build", preview=True, **call))["materials"]
        seen = (await wren.call("blocks", box=[-3, 70, 0, 3, 73, 6]))["counts"]
        assert "diamond_block" in listed
        assert {f"minecraft:{name}" for name in listed} <= seen.keys()


async def test_the_skills_hut_and_a_bridge_have_no_faults_but_a_sheer_arch_has(live):
    skill = files("toolkit").joinpath("skills/minecraft-toolkit/SKILL.md").read_text(encoding="utf-8")
    hut = json.loads(re.search(r"```json\n(\[.*?)```", skill, re.S)[1])
    arch = {"shape": "arch", "box": [-2, -1, 0, 2, 4, 22], "block": "stone_bricks"}
    async with live() as rig:
        assert "faults" not in await rig.call("build", at=AT, steps=hut, preview=True)
        (fault,) = (await rig.call("build", at=AT, steps=[arch], preview=True))["faults"]
        assert "Nobody can walk onto step 1" in fault
        rig.world.set_block(0, 76, 11, "oak_leaves[distance=1]")
        assert "faults" not in await rig.call("build", at=AT, steps=[arch | {"block": "stone_brick_stairs"}])
        assert [name_at(rig.world, 0, y, 11) for y in (73, 74, 76)] == ["air", "stone_bricks", "air"]
