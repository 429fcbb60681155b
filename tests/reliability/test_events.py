import gc
import sqlite3

import trio
from support.rig import Clock, RawClient, open_bare_core, open_daemon, open_game, open_rig, refused, until

from toolkit._base.wire import Wire


def texts(page):
    return [event["text"] for event in page["events"]]


def publish(core, count, kind="chat", **fields):
    core.events.publish({"type": kind, "text": str(n), **fields} for n in range(count))


async def test_an_event_is_journalled_before_anyone_sees_it(rig):
    event = await rig.chat("hello")
    other_process = sqlite3.connect(rig.core.journal.path)
    (body,) = other_process.execute("SELECT body FROM events WHERE seq=?", [event["seq"]]).fetchone()
    other_process.close()
    assert b'"hello"' in body
    assert event["eventId"] == f"{event['streamId']}:{event['seq']}"
    assert (event["category"], event["contextId"]) == ("chat", event["context_id"])


async def test_seq_and_stream_id_survive_a_restart(tmp_path):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game) as rig:
            first = await rig.chat("before")
        async with open_daemon(tmp_path, game) as rig:
            second = await rig.chat("after")
            page = await rig.call("events", since=0, category="chat")
    assert second["streamId"] == first["streamId"]
    assert second["seq"] > first["seq"]
    assert texts(page) == ["before", "after"]


async def test_next_passed_back_as_since_yields_each_event_once(tmp_path):
    async with open_bare_core(tmp_path) as core:
        client, since, seen = core.client("test"), 0, []
        for n in range(20):
            core.events.publish([{"type": "chat", "text": str(n)}, {"type": "mark"}])
            page = await client.call("events", since=since, category="chat")
            since, seen = page["next"], seen + texts(page)
    assert seen == [str(n) for n in range(20)]


async def test_more_events_than_the_limit_skips_none(tmp_path):
    async with open_bare_core(tmp_path) as core:
        publish(core, 25)
        client, since, seen = core.client("test"), 0, []
        for _ in range(3):
            page = await client.call("events", since=since, limit=10)
            since, seen = page["next"], seen + texts(page)
            assert page["dropped"] is False
        assert seen == [str(n) for n in range(25)]
        assert texts(await client.call("events", limit=2)) == ["23", "24"]


async def test_a_page_is_bounded_in_bytes_from_either_end(tmp_path):
    async with open_bare_core(tmp_path) as core:
        publish(core, 5, padding="x" * 1_500_000)
        client = core.client("test")
        assert texts(await client.call("events")) == ["3", "4"]
        page = await client.call("events", since=0, category="chat,game")
        assert (texts(page), page["next"]) == (["0", "1"], 2)


async def test_a_long_poll_ends_with_the_first_matching_event(tmp_path, autojump_clock):
    async def speak_later():
        await trio.sleep(3)
        publish(core, 1, "mark")
        await trio.sleep(4)
        publish(core, 1)

    async with open_bare_core(tmp_path) as core, trio.open_nursery() as nursery:
        nursery.start_soon(speak_later)
        page = await core.client("test").call("events", since=0, category="chat", wait=50)
        assert (texts(page), trio.current_time()) == (["0"], 7)
        page = await core.client("test").call("events", since=page["next"], wait=50)
        assert (page["events"], page["next"], trio.current_time()) == ([], 2, 57)


async def test_retention_is_bounded_by_age_and_the_reader_is_told(tmp_path, autojump_clock):
    async with open_bare_core(tmp_path, {"retention": {"event_days": 0.005}}) as core:
        publish(core, 1500)
        await trio.sleep(433)
        while core.events.prune():
            pass
        page = await core.client("test").call("events", since=3)
        assert (page["events"], page["dropped"], page["next"]) == ([], True, 1500)
    async with open_bare_core(tmp_path) as core:  # an empty journal still never reuses a seq
        publish(core, 1)
        stream = core.client("test").events(since=3)
        assert (await anext(stream))["type"] == "events_dropped"
        assert (await anext(stream))["seq"] == 1501


async def test_retention_is_bounded_by_size(tmp_path):
    async with open_bare_core(tmp_path, {"retention": {"event_megabytes": 0.1}}) as core:
        publish(core, 3000, padding="x" * 900)
        while core.events.prune():
            pass
        assert 90 <= core.events.status()["buffered"] <= 100


async def test_a_cursor_from_another_journal_is_told_and_starts_over(tmp_path):
    async with open_bare_core(tmp_path) as core:
        publish(core, 3)
        for place in ({"since": 99}, {"since": 2, "stream_id": "other"}):
            page = await core.client("test").call("events", **place)
            assert (texts(page), page["dropped"]) == (["0", "1", "2"], True)


async def test_a_misspelled_category_is_named(rig):
    with refused("bad_request", "'chta'.*'chat'"):
        await rig.call("events", category="chta")


async def test_context_outlives_the_mods_cache_and_a_restart(tmp_path):
    clock = Clock()
    async with (
        open_game(tmp_path, context_cache_size=1) as game,
        open_daemon(tmp_path, game, clock=clock) as rig,
    ):
        rig.world.set_block(8, 71, 5, "minecraft:barrel")
        context_id = (await rig.chat("what is this?"))["context_id"]
        await until(lambda: rig.core.contexts.find(context_id)["source"] == "journal")
        rig.world.player("Wren").position = (100.0, 70.0, 100.0)
        await rig.chat("this evicts the first")
    clock.ahead = 3600
    async with open_daemon(tmp_path, clock=clock, wait=False) as rig:  # the game is gone too
        found = await rig.call("context", id=context_id)
        assert (found["found"], found["source"], found["context"]["x"]) == (True, "journal", 8.5)
        assert found["context"]["view"]["block"] == "minecraft:barrel"
        assert found["ageMillis"] >= 3_600_000
        clock.ahead = 25 * 3600
        rig.core.contexts.prune()
        expired = await rig.call("context", id=context_id)
        assert (expired["found"], expired["status"], expired["context"]) == (False, "expired", None)


async def test_a_bundle_that_the_mod_dropped_first_still_says_who_and_where(tmp_path):
    async with open_rig(tmp_path, game={"context_cache_size": 1}) as rig:
        stream = rig.owner.events("chat")
        rig.world.chat("Wren", "one")
        rig.world.chat("Wren", "two")
        found = await rig.call("context", id=(await anext(stream))["context_id"])
        assert (found["found"], found["source"], found["context"]["name"]) == (True, "event", "Wren")
        assert (await rig.call("context", id="ctx-unheard-of"))["status"] == "not_found"


async def test_a_refused_subscription_is_in_the_audit_log(rig):
    client = await RawClient.connect(rig.port())
    answer = await client.ask({"method": "subscribe", "auth": await rig.token(tools=["state"])})
    entry = (await rig.call("audit"))[-1]
    assert (entry["agent"], entry["operation"], entry["outcome"]) == ("bot", "events", answer["code"])


async def test_a_subscriber_that_stops_reading_costs_bounded_memory_and_resumes(rig):
    stalled, healthy = await RawClient.connect(rig.port()), await RawClient.connect(rig.port())
    subscribe = {"id": 1, "method": "subscribe", "params": {"events": ["chat"]}, "auth": rig.core.owner_token}
    for client in (stalled, healthy):
        assert (await client.ask(subscribe))["result"]["subscribed"] == ["chat"]
    publish(rig.core, 4000, padding="x" * 10_000)  # 40 MB, far more than the sockets hold
    assert [(await healthy.receive())["data"]["text"] for _ in range(4000)] == [str(n) for n in range(4000)]

    unsent = [len(wire._unsent) for wire in gc.get_objects() if type(wire) is Wire]
    assert 0 < max(unsent) < 5 << 20
    last = (await stalled.receive())["data"]
    await stalled.stream.aclose()
    again = await RawClient.connect(rig.port())
    await again.ask(subscribe | {"params": {"events": "chat", "since": last["seq"]}})
    assert (await again.receive())["data"]["seq"] == last["seq"] + 1
