"""Each policy of docs/rules.md, run as it stands, against players who try to get round it."""

import json
import re
import shlex
from pathlib import Path

from support.building import box
from support.hamlet import UUIDS
from support.rig import refused

PAGE = (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8")
ASKS = "approval_required"


async def adopt(home, heading):
    lines = re.search(rf"## {heading}\n.*?```\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()
    assert len(lines) <= 6
    for line in lines:
        assert (await home.run(*shlex.split(line)[1:])).err == ""
    return await home.run_for("Wren"), await home.run_for("Moss")


async def all_are_refused(home, run, code, *commands):
    for command in commands:
        with refused(code):
            await run.call("command", command=command)
        home.core.asks.close_for("claude-code")  # a player may have only ten


def floor(run, x, size=3, block="oak_planks", height=1):
    steps = [box(0, 0, 0, size - 1, height - 1, size - 1, block=block)]
    return run.call("build", at=[x, 70, 10], steps=steps)


async def test_a_server_of_friends(open_home):
    async with open_home() as home:
        wren, moss = await adopt(home, "A server of friends")
        for item in ("bread 16", "minecraft:cooked_beef 8", "cake", "apple", "cookie"):
            await moss.call("command", command=f"give Moss {item}")
        await wren.call("command", command="give Wren bread")
        await all_are_refused(home, moss, ASKS, "give Moss bread", "give Wren bread")
        await all_are_refused(
            home,
            wren,
            ASKS,
            *(f"give Wren {item}" for item in ("diamond", "golden_apple", "golden_carrot", "bread 17")),
            'give Wren bread[use_remainder={id:"diamond"}]',
            "give @a bread",
            "execute as @a run give Wren bread",
            "item replace entity Wren weapon.mainhand with diamond",
            'summon item 8 70 2 {Item:{id:"diamond"}}',
            "setblock 8 70 4 diamond_block",
            "loot give Wren loot chests/end_city_treasure",
            "defaultgamemode creative",
            "op Wren",
        )
        await all_are_refused(
            home, wren, "denied", "gamemode creative Wren", "execute as Wren run minecraft:gamemode creative"
        )

        home.sleep("Wren", (20, 70, 20))
        await wren.call("travel", to="bed")
        assert home.where() == (20, 71, 20)
        await wren.call("travel", to="spawn")
        await wren.call("note", name="bed", here=True)
        for to in ("death", "bed"):  # a saved place is no bed, whatever it is called
            with refused(ASKS):
                await wren.call("travel", to=to)

        await all_are_refused(
            home, wren, ASKS, "tp Wren Moss", "data get entity Moss Pos", "tp Wren 308 70 2"
        )
        with refused(ASKS):
            await wren.call("player", player="Moss")

        assert (await floor(wren, 30))["changed"] == 9
        for attempt in (
            lambda: floor(moss, 320),
            lambda: floor(wren, 40, size=13, height=12),
            lambda: floor(wren, 40, block="diamond_block"),
        ):
            with refused(ASKS):
                await attempt()
        await home.run("group", "add", "Builders", "Moss")
        await home.run("group", "remove", "builders", "wren")
        assert (await floor(moss, 320))["changed"] == 9
        with refused(ASKS):
            await floor(wren, 40)

        assert (await home.call("status"))["receivers"]["claude-code"]["runs"]["dailyRuns"] == 10
        shown = (await home.run("agent", "show", "claude-code")).out
        for words in (
            "Chat can start 10 runs a day, and one player 3 of them. That is at most about 5 dollars a day.",
            "For anyone, it may use /give, only food, at most 16 at a time, on the player who asks, 5 times",
            "For anyone, it may use travel, only bed or spawn.",
            "For builders (opal, moss), it may use build, at most 2,000 at a time.",
            "It may not use /gamemode for anyone.",
            "far places and ore are hidden",
        ):
            assert words in shown

        assert {each["player"] for each in (await home.run("audit", "--player", "moss", "--json")).json} == {
            "Moss"
        }
        assert "claude-code for Wren" in (await home.run("audit")).out
        assert [each["for"] for each in (await home.run("edits", "--player", "moss", "--json")).json] == [
            "Moss"
        ]


async def test_a_public_server(open_home, machine):
    async with open_home() as home:
        (machine.server_dir / "ops.json").write_text(json.dumps([{"uuid": UUIDS["Wren"], "name": "Wren"}]))
        wren, moss = await adopt(home, "A public server")
        await all_are_refused(home, moss, "denied", "give Moss bread", "gamemode creative Moss")
        assert (await wren.call("player", player="Moss"))["found"]
        assert (await floor(wren, 30))["changed"] == 9
        for attempt in (
            lambda: moss.call("player", player="Wren"),
            lambda: floor(moss, 320),
            lambda: moss.call("travel", to="bed"),
        ):
            with refused(ASKS):
                await attempt()
        await moss.call("travel", to="spawn")
        assert abs(home.where("Moss")[0]) < 20


async def test_a_creative_server(open_home):
    async with open_home() as home:
        wren, moss = await adopt(home, "A creative server")
        for command in ("give Moss diamond_block 64", "gamemode creative Moss"):
            await moss.call("command", command=command)
        assert (await moss.call("player", player="Wren"))["found"]
        await all_are_refused(
            home,
            moss,
            ASKS,
            "gamemode survival Wren",
            "give Moss command_block",
            "kill Wren",
            "tp Wren 0 -99 0",
        )
        home.world.set_block(30, 70, 10, "chest")
        await floor(moss, 30)
        assert "chest" in home.world.block_state(30, 70, 10)
        assert (await floor(wren, 40, size=13, height=12))["changed"] == 2028


async def test_a_plain_yes_to_one_kind_of_travel_covers_no_other(open_home):
    async with open_home() as home:
        wren = await home.run_for("Wren")
        assert (
            "takes bed, death"
            in (await home.run("allow", "claude-code", "travel", "--only", "home", code=1)).err
        )
        with refused(ASKS):
            await wren.call("travel", to="spawn")
        await home.call("approve", id=(await home.call("approvals"))["asks"][0]["id"])
        await wren.call("travel", to="spawn")
        with refused(ASKS):
            await wren.call("travel", to="death")
