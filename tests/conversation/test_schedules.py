import contextlib
from datetime import UTC, datetime

import pytest
import trio
from support.rig import refused

from toolkit._core.game.connection import NoLink
from toolkit._core.lifecycle import open_core
from toolkit._settings.loading import settings_from

HOOK = {"url": "http://127.0.0.1:9/", "secret": "x"}
MORNING = {"cron": "0 8 * * *", "timezone": "UTC", "receiver": "helper", "prompt": "Report on the night."}
HOUR = 3600


def settings_with(folder, **changes):
    receivers = {
        "helper": HOOK | {"events": ["chat"], "pattern": "@agent"},
        "other": HOOK | {"events": ["*"]},
    }
    return settings_from({"receivers": receivers, "schedules": {"morning": MORNING | changes}}, home=folder)


@contextlib.asynccontextmanager
async def daemon_at(folder, moment, *, speed=1, **changes):
    """`speed` is of the wall clock against Trio's, whose hours would each take seconds."""
    start, began = datetime.fromisoformat(moment).timestamp(), trio.current_time()
    settings = settings_with(folder, **changes)
    async with open_core(
        settings, link=NoLink, clock=lambda: start + (trio.current_time() - began) * speed
    ) as core:
        await trio.sleep(1)
        yield core.client("test")


async def fired(owner):
    events = (await owner.call("events", category="schedule"))["events"]
    return [datetime.fromtimestamp(each["millis"] / 1000, UTC).strftime("%d %H:%M") for each in events]


async def test_it_wakes_its_receiver_alone_with_the_prompt(tmp_path, autojump_clock):
    async with daemon_at(tmp_path, "2030-05-01T07:59Z") as owner:
        assert (await owner.call("status"))["schedules"]["morning"]["next"] == "2030-05-01T08:00:00+00:00"
        await trio.sleep(60)
        (delivery,) = await owner.call("deliveries")
        assert (delivery["receiver"], delivery["event"]["text"]) == ("helper", "Report on the night.")


async def test_it_goes_on_at_each_time(tmp_path, autojump_clock):
    async with daemon_at(tmp_path, "2030-05-01T07:59Z", cron="* * * * *") as owner:
        await trio.sleep(180)
        assert await fired(owner) == ["01 08:00", "01 08:01", "01 08:02"]


async def test_a_restart_repeats_nothing_and_makes_up_only_for_what_is_still_fresh(tmp_path, autojump_clock):
    for moment, expected in (
        ("2030-05-01T08:05Z", []),  # a new one starts from now
        ("2030-05-04T08:10Z", ["04 08:00"]),
        ("2030-05-04T08:11Z", ["04 08:00"]),
        ("2030-05-04T07:59:59.5Z", ["04 08:00"]),  # the clock was set back
        ("2030-05-05T15:00Z", ["04 08:00"]),
    ):
        async with daemon_at(tmp_path, moment) as owner:
            assert await fired(owner) == expected
    async with daemon_at(tmp_path, "2030-05-05T15:20Z", cron="10 15 * * *") as owner:
        assert await fired(owner) == ["04 08:00"]


@pytest.mark.parametrize(
    ("start", "expected"), [("2030-03-30T23:00Z", ["31 01:00"]), ("2030-10-26T23:00Z", ["27 00:30"])]
)
async def test_an_hour_that_is_skipped_or_comes_twice_wakes_once(tmp_path, autojump_clock, start, expected):
    async with daemon_at(tmp_path, start, speed=30, cron="30 2 * * *", timezone="Europe/Berlin") as owner:
        await trio.sleep(4 * HOUR / 30)
        assert await fired(owner) == expected


async def test_a_start_in_the_repeated_hour_makes_up_for_its_first_time(tmp_path, autojump_clock):
    for moment, expected in (("2030-10-27T00:00Z", []), ("2030-10-27T01:05Z", ["27 00:50"])):
        async with daemon_at(tmp_path, moment, cron="50 2 * * *", timezone="Europe/Berlin") as owner:
            assert await fired(owner) == expected


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cron": "daily"}, "schedules.morning is wrong: cron takes a minute"),
        ({"cron": "* * * * * *"}, "cron takes a minute"),
        ({"cron": "0 25 * * *"}, "Bad hour"),
        ({"cron": "0 0 30 2 *"}, "cron takes a minute"),
        ({"timezone": "Mars/Olympus"}, "'Mars/Olympus' is not known"),
        ({"timezone": "../etc"}, "is not known"),
        ({"prompt": " "}, "prompt is empty"),
        ({"receiver": "helpr"}, "Did you mean 'helper'"),
    ],
)
def test_a_wrong_one_stops_the_start(tmp_path, change, words):
    with refused("bad_request", words):
        settings_with(tmp_path, **change)
