"""Reminders that wait for something at a player's own place."""

from unittest.mock import AsyncMock

import pytest
from support.rig import refused, until

from toolkit._features.conversation.reminders import Reminders
from toolkit._features.conversation.watches import Watches

BASE, FURNACE = (-20, 70, 5), (8, 71, 6)


@pytest.fixture(autouse=True)
def _look_only_when_told(monkeypatch):
    monkeypatch.setattr(Watches, "run", AsyncMock())


async def has_rung(hamlet):
    """After one more look."""
    waiting = hamlet.core.parts[Reminders]
    await hamlet.core.parts[Watches].look()
    await until(lambda: not any(each.has_happened for each in waiting.all()))
    return sum("Reminder" in each for each in hamlet.world.player("Wren").messages)


def light(hamlet, at):
    hamlet.world.set_block(*at, "furnace[lit=true]")
    hamlet.world.put_item(*at, 0, "raw_iron", 8)


@pytest.mark.parametrize("link", ["rcon", "mod"])
async def test_the_furnace_that_they_look_at_is_done(open_hamlet, link):
    async with open_hamlet(link) as hamlet:
        await hamlet.call("save")  # the mod tells where the world's files are
        wren = await hamlet.run_for()
        with refused("game_error", "No furnace burns"):
            await wren.call("remind", when="furnace", text="iron")
        light(hamlet, FURNACE)
        light(hamlet, (9, 70, 2))
        assert (await wren.call("remind", when="furnace", text="iron"))["furnace"] == list(FURNACE)
        assert not await has_rung(hamlet)

        hamlet.world.take_item(*FURNACE, 0)  # it burns on
        hamlet.move("Wren", (150, 70, 2))
        sent = len(hamlet.world.commands)
        assert not await has_rung(hamlet)
        assert not [each for each in hamlet.world.commands[sent:] if "block" in each]
        hamlet.move("Wren", (30, 70, 2))
        assert await has_rung(hamlet)
        assert await hamlet.call("reminders") == []


async def test_a_visitor_is_told_of_without_a_name_and_not_again_at_once(hamlet):
    hamlet.sleep("Wren", (-22, 70, 5))
    wren = await hamlet.run_for(at=BASE)
    await wren.call("note", name="base", here=True)
    await wren.call("remind", when="visitor", place="Base", every="1h", text="Someone is at your base.")
    assert not await has_rung(hamlet)
    hamlet.move("Moss", (-12, 70, 5))
    hamlet.world.player("Moss").game_mode = "spectator"
    assert not await has_rung(hamlet)
    hamlet.world.player("Moss").game_mode = "survival"
    assert (await has_rung(hamlet), await has_rung(hamlet)) == (1, 1)
    assert hamlet.world.player("Wren").messages[-1] == "[bot] Reminder: Someone is at your base."
    hamlet.clock.ahead += 3601
    assert await has_rung(hamlet) == 2
    hamlet.clock.ahead += 31 * 86400
    assert (await has_rung(hamlet), await hamlet.call("reminders")) == (2, [])


async def test_it_is_no_way_to_watch_another_or_their_home(hamlet):
    hamlet.sleep("Moss", (10, 70, 2))
    light(hamlet, FURNACE)
    wren = await hamlet.run_for()
    await wren.call("note", name="theirs", here=True)
    for given in ({"when": "visitor", "place": "theirs"}, {"when": "visitor"}, {"when": "furnace"}):
        with refused("forbidden"):
            await wren.call("remind", text="x", **given)

    hamlet.sleep("Wren", BASE)  # hidden beside the path to their door
    for _ in range(3):
        await wren.call("remind", when="visitor", text="x")
    with refused("too_large", "already has 3 watches"):
        await wren.call("remind", when="visitor", text="x")
    hamlet.move("Moss", BASE)
    assert not await has_rung(hamlet)


async def test_a_watch_ends_quietly_once_the_place_is_no_longer_theirs(hamlet):
    wren = await hamlet.run_for()
    await wren.call("note", name="base", here=True)
    with refused("forbidden", "need a claim there, or a bed"):
        await wren.call("remind", when="visitor", place="base", text="x")
    hamlet.sleep("Wren", (10, 70, 2))
    light(hamlet, FURNACE)
    await wren.call("remind", when="furnace", text="x")
    await wren.call("remind", when="visitor", place="base", every="1m", text="x")
    hamlet.world.set_block(10, 70, 2, "air")
    hamlet.sleep("Moss", (6, 70, 2))
    hamlet.move("Moss", (6, 70, 3))
    hamlet.world.take_item(*FURNACE, 0)
    await hamlet.core.link.saves.refresh(hamlet.core.link.files.world, 0)
    assert (await has_rung(hamlet), await hamlet.call("reminders")) == (0, [])
