"""Reminders that come again, and a player's own list of them."""

import os
import time
from datetime import datetime

import pytest
from support.rig import open_rig, refused, until

from toolkit._features.conversation.reminders import Reminder, Reminders

SURE = {"policy": {"trust_names_that_can_be_faked": True}}


def rung(rig, name="Wren"):
    return [each for each in rig.world.player(name).messages if "Reminder" in each]


async def test_it_repeats_once_for_all_that_were_missed_until_it_is_cancelled(tmp_path, clock):
    async with open_rig(tmp_path, SURE, clock=clock) as rig:
        await rig.token()
        wren, waiting = rig.woken(await rig.chat("hi")), rig.core.parts[Reminders]
        made = await wren.call("remind", when="now", every="hour", text="feed the cows")
        await until(lambda: waiting.all()[0].tries == 1)
        first = waiting.all()[0].due_at
        clock.ahead += 5.5 * 3600
        later = await wren.call("remind", when="2d", text="later")
        await until(lambda: waiting.all()[0].tries == 2)
        assert (len(rung(rig)), waiting.all()[0].due_at - first) == (2, 5 * 3600_000)

        listed = (await wren.call("remind"))["reminders"]
        assert [(each["text"], each.get("everySeconds")) for each in listed] == [
            ("feed the cows", 3600),
            ("later", None),
        ]
        left = await wren.call("remind", cancel=made["id"])
        assert (left["cancelled"], [each["id"] for each in left["reminders"]]) == (1, [later["id"]])
        assert await wren.call("remind", cancel="All") == {"reminders": [], "cancelled": 1}


@pytest.fixture
async def rig(tmp_path):
    async with open_rig(tmp_path, SURE) as opened:
        yield opened


async def test_nobody_lists_cancels_or_repeats_for_another(rig):
    await rig.token()
    rig.world.add_player("Moss")
    wren, moss = rig.woken(said := await rig.chat("hi")), rig.woken(await rig.chat("hi", "Moss"))
    faker = rig.woken(dict(said) | {"displayName": "~Moss"})
    made = await wren.call("remind", when="1h", text="mine")
    await rig.call("remind", player="Wren", when="1h", text="the owner's")
    for given in ({}, {"cancel": "all"}, {"text": "pest", "every": "1m"}, {"text": "x", "when": "visitor"}):
        with refused("forbidden", "only for the player whom it serves"):
            await moss.call("remind", player="Wren", **given)
        with refused("forbidden", "under a nickname"):
            await faker.call("remind", **given)
    with refused("bad_request", "Moss has no reminder"):
        await moss.call("remind", cancel=made["id"])
    assert (await wren.call("remind", cancel="all"))["cancelled"] == 1
    assert [each["text"] for each in await rig.call("reminders")] == ["the owner's"]


async def test_one_that_an_earlier_release_stored_still_rings(tmp_path):
    stored = {"id": "0123456789", "agent": None, "player": "Wren", "uuid": None, "text": "old"}
    async with open_rig(tmp_path) as rig:
        rig.core.store("reminders").set("0123456789", stored | {"dueAt": 1, "misses": 2, "version": 1})
    async with open_rig(tmp_path) as rig:
        await until(lambda: not rig.core.parts[Reminders].all())
        assert rung(rig) == ["Reminder: old"]


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be set")
def test_an_evening_stays_the_evening_when_the_clocks_change():
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(os.environ, "TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
            time.tzset()
            for eve, day in (("03-30", "03-31"), ("10-26", "10-27")):
                due = datetime.fromisoformat(f"2030-{eve}T18:00").timestamp()
                daily = Reminder(None, "Wren", None, "x", int(due * 1000), every=86400)
                for now in (due, due + 23 * 3600 - 1):
                    assert str(datetime.fromtimestamp(daily.next_after(now))) == f"2030-{day} 18:00:00"
    finally:
        time.tzset()
