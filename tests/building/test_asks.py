"""What a standing yes to `build` leaves out, and what the owner and the agent are each shown."""

import base64
import io

import numpy as np
import pytest
from PIL import Image
from support.building import asked, box, fills, name_at, trusted
from support.rig import refused
from support.worlds import filled
from toolkit._operations.building.keys import keys_of

AT = [0, 70, 0]


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(picture["data"]))), int)


@pytest.mark.parametrize(
    ("key", "names"),
    [
        (
            "build:treasure",
            "netherite_block iron_block deepslate_diamond_ore raw_gold_block beacon mod:tin_ore",
        ),
        ("build:treasure", "ancient_debris red_shulker_box wither_skeleton_skull dragon_egg"),
        ("build:hazards", "tnt lava[level=0] fire nether_portal powder_snow respawn_anchor"),
        ("build:creative", "bedrock barrier light vault end_portal_frame budding_amethyst"),
        ("", "stone iron_bars iron_door piston_head light_blue_wool campfire spore_blossom water red_bed"),
    ],
)
def test_which_key_a_block_needs(key, names):
    for name in names.split():
        found = keys_of(name if ":" in name else f"minecraft:{name}", "minecraft:overworld")
        assert (name, [each.name for each in found]) == (name, key.split())


async def test_each_kind_needs_a_yes_of_its_own_also_in_a_free_zone(live):
    async with live() as rig:
        await rig.call("zone_add", name="yard", kind="free", box=[0, 60, 0, 9, 80, 9])
        bot = await trusted(rig, "build")
        kinds = {"netherite_block": "build:treasure", "tnt": "build:hazards", "bedrock": "build:creative"}
        for x, (block, key) in enumerate(kinds.items()):
            call = {"at": AT, "steps": [box(x, 0, 0, block=block)]}
            assert [need["key"] for need in (await asked(rig, bot, "build", **call))["needs"]] == [key]
            await rig.call("allow", agent="bot", key=key)
            await bot.call("build", **call)
            assert name_at(rig.world, x, 70, 0) == block


async def test_a_pond_is_ordinary_but_water_that_runs_off_is_a_hazard(live):
    async with live() as rig:
        bot = await trusted(rig, "build")
        assert (await bot.call("build", at=AT, steps=[box(0, -2, 0, 3, -1, 3, block="water")]))[
            "changed"
        ] == 32
        for block in "water", "oak_fence[waterlogged=true]":
            ask = await asked(rig, bot, "build", at=AT, steps=[box(6, 4, 6, block=block)])
            assert ([need["key"] for need in ask["needs"]], "flow out" in ask["summary"]) == (
                ["build:hazards"],
                True,
            )


async def test_a_no_to_give_holds_for_treasure(live):
    async with live() as rig:
        bot = await trusted(rig, "build", "build:treasure")
        await rig.call("refuse", agent="bot", key="command:give")
        with refused("denied", "no to command:give"):
            await bot.call("build", at=AT, steps=[box(0, 0, 0, 9, 9, 9, block="netherite_block")])
        assert not fills(rig.world)
        assert (await bot.call("build", at=AT, steps=[box(0, 0, 0)]))["changed"] == 1


async def test_ore_is_named_and_drawn_for_the_owner_alone(live):
    async with live() as rig:
        call = {"at": AT, "steps": [box(0, -3, 0, 2, -3, 0, block="air")]}
        bot = await rig.agent(unattended=False)
        seen = []
        for states in (
            ("stone", "deepslate", "raw_gold_block"),
            ("iron_ore", "deepslate_diamond_ore", "raw_gold_block"),
        ):
            for x, state in enumerate(states):
                rig.world.set_block(x, 67, 0, state)
                rig.world.set_block(x, 66, 0, state)
            with refused("approval_required") as raised:
                await bot.call("build", **call, replace="all")
            same = await bot.call("build", at=AT, steps=[box(0, -3, 0)], preview=True)
            seen.append(
                (raised.value.details["question"], await bot.call("build", **call, preview=True), same)
            )
        assert seen[0] == seen[1]
        ask = await rig.call("ask", id=raised.value.details["ask"])
        assert "player-made: 1 deepslate_diamond_ore, 1 raw_gold_block." in ask["summary"]
        owners = await rig.call("build", **call, preview=True)
        assert ("iron_ore" in owners["replaced"], owners["image"] == seen[1][1]["image"]) == (True, False)


@pytest.mark.parametrize("facing", ["north", "east", "south", "west"])
async def test_the_pictures_show_a_change_inside_a_hill_at_one_scale(live, facing):
    async with live() as rig:
        for at in filled(-6, 70, -6, 6, 78, 6, None):
            rig.world.set_block(*at, "stone")
        bot = await rig.agent()
        for steps in [box(-1, 1, -1, 1, 3, 1, block="red_wool")], [box(0, 9, 0, 0, 20, 0, block="red_wool")]:
            shown = (await asked(rig, bot, "build", at=AT, steps=steps, facing=facing))["pictures"]
            before, after = pixels(shown["before"]), pixels(shown["after"])
            red = [(each[..., 0] > 2 * each[..., 1]).sum() for each in (before, after)]
            assert (before.shape, red[1] - red[0] > 40) == (after.shape, True)
            assert (before[-60:] == after[-60:]).all()  # the ruler and the ground stay put
