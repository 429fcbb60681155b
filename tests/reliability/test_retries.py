"""Hours of retries on a virtual clock."""

import contextlib
import email.utils
import itertools
import json
import time

import httpx
import pytest
import trio
from support.rig import open_bare_core
from toolkit._transports._shared.sender import Sender

from toolkit._features.deliveries import backlog
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._features.deliveries.letters import Letters
from toolkit.webhooks import Destination


@contextlib.asynccontextmanager
async def open_courier(folder, answer, **options):
    """Yields the core, and a list that fills with (virtual time, chat text, status)."""
    tries = []

    async def handle(request):
        response = await answer()
        tries.append((trio.current_time(), json.loads(request.content)["data"]["text"], response.status_code))
        return response

    async with (
        open_bare_core(folder, {"receivers": {"hook": options}}) as core,
        httpx.AsyncClient(transport=httpx.MockTransport(handle)) as http,
    ):
        destination = Destination("http://127.0.0.1/", "secret")
        sender = Sender(http, "hook", core.settings.receivers["hook"], destination)
        await core.daemon.nursery.start(sender.run, core.client("test"), 1)
        yield core, tries


def always(status, **headers):
    async def answer():
        return httpx.Response(
            status, headers={name.replace("_", "-"): value for name, value in headers.items()}
        )

    return answer


def chat(core, *texts, **fields):
    core.events.publish({"type": "chat", "text": text, **fields} for text in texts)


async def test_retries_back_off_with_jitter_until_the_event_is_too_old(tmp_path, autojump_clock):
    async with open_courier(tmp_path, always(500)) as (core, tries):
        chat(core, "hello")
        await trio.sleep(7200)
        (letter,) = core.parts[Letters].list(None, None, 10)
    pauses = [later[0] - earlier[0] for earlier, later in itertools.pairwise(tries)]
    assert all(
        limit / 2 <= pause <= limit for pause, limit in zip(pauses, (1, 2, 4, 8, 16, 30, 30), strict=False)
    )
    assert len(set(pauses[6:])) > 10
    assert 1770 <= tries[-1][0] <= 1800
    assert (letter.state, letter.attempts) == ("dead", len(tries))
    assert letter.reason == "too old to act on; HTTP 500"


async def test_max_attempts_ends_the_tries_sooner(tmp_path, autojump_clock):
    async with open_courier(tmp_path, always(429), max_attempts=3) as (core, tries):
        chat(core, "a", "b")
        await trio.sleep(600)
    assert [text for _, text, _ in tries] == list("aaabbb")


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_is_honoured(tmp_path, autojump_clock, as_date):
    value = email.utils.formatdate(time.time() + 600, usegmt=True) if as_date else "600"
    async with open_courier(tmp_path, always(503, Retry_After=value)) as (core, tries):
        chat(core, "hello")
        await trio.sleep(700)
    assert [moment for moment, _, _ in tries] == [0, pytest.approx(600, abs=60)]


async def test_retries_ride_out_thirty_a_minute(tmp_path, autojump_clock):
    async def as_hermes_does():
        recent = [
            moment for moment, _, status in tries if status == 202 and moment > trio.current_time() - 60
        ]
        return httpx.Response(202 if len(recent) < 30 else 429)

    texts = [str(n) for n in range(300)]
    async with open_courier(tmp_path, as_hermes_does) as (core, tries):
        chat(core, *texts)
        await trio.sleep(1800)
    assert [text for _, text, status in tries if status == 202] == texts


async def test_a_receiver_that_never_answers_is_tried_again(tmp_path, autojump_clock):
    async with open_courier(tmp_path, trio.sleep_forever) as (core, _):
        chat(core, "hello")
        await trio.sleep(25)
        (waiting,) = core.parts[Letters].list(None, None, 10)
    assert (waiting.attempts, waiting.reason) == (2, "no answer within 10 s")


async def test_a_full_disk_neither_repeats_a_delivery_nor_miscounts_a_rate(tmp_path, autojump_clock):
    async def fill_the_disk_once():
        core.journal.read(f"PRAGMA query_only={not tries}")
        return httpx.Response(202)

    async with open_courier(tmp_path, fill_the_disk_once, sender_rate=2) as (core, tries):
        chat(core, "first", sender="Wren")
        await trio.sleep(1)
        for n in range(5):
            chat(core, str(n), sender="Moss")
            await trio.sleep(20 if n == 4 else 0)
        for n in range(5, 8):
            await trio.sleep(61)
            chat(core, str(n), sender="Moss")
        core.journal.read("PRAGMA query_only=false")
        await trio.sleep(20)
        assert core.parts[Deliveries].status()["hook"]["rateLimited"] == 3
    assert [text for _, text, _ in tries] == ["first", "0", "1", "5", "6", "7"]


async def test_a_delivery_damaged_in_the_journal_blocks_nothing(tmp_path, autojump_clock):
    async with open_courier(tmp_path, always(202)) as (core, tries):
        chat(core, "damaged", "whole")
        core.journal.write("UPDATE deliveries SET body=x'a5a5' WHERE seq=1")
        await trio.sleep(1)
        assert "corrupt" in core.journal.error
    assert [text for _, text, _ in tries] == ["whole"]


async def test_replayed_chat_is_aged_from_when_it_was_spoken(tmp_path, autojump_clock):
    async with open_courier(tmp_path, always(202)) as (core, tries):
        chat(core, "stale", replay=True, millis=(core.now() - 1900) * 1000)
        chat(core, "recent", replay=True, millis=(core.now() - 60) * 1000)
        await trio.sleep(1)
        assert core.parts[Deliveries].status()["hook"]["deadLetters"] == 1
    assert [text for _, text, _ in tries] == ["recent"]


async def test_retention_spares_what_a_receiver_waits_for_up_to_the_hard_cap(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BACKLOG", 5)
    settings = {"receivers": {"hook": {}}, "retention": {"event_megabytes": 1e-6}}
    async with open_bare_core(tmp_path, settings) as core:
        chat(core, *"abcdefg")
        core.events.prune()
        core.parts[Deliveries].prune()
        assert core.events.status()["buffered"] == 1
        listed = [(each.event["text"], each.state) for each in core.parts[Letters].list(None, None, 10)]
    assert listed == [(text, "dead") for text in "ab"] + [(text, "waiting") for text in "cdefg"]
