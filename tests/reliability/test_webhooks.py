import hashlib
import hmac
import json

import pytest
import standardwebhooks
import trio
from support.receiver import SECRET, Receiver
from support.rig import open_daemon, open_game, open_rig, refused, until
from toolkit._transports._shared.sender import open_http, post

from toolkit._features.deliveries.backlog import Deliveries
from toolkit.webhooks import Destination, body_of


def open_forwarding(folder, settings, **options):
    return open_rig(folder, settings, transports=["forwarder"], **options)


async def test_a_post_carries_three_signatures_and_one_delivery_id(tmp_path, receiver):
    async with open_forwarding(tmp_path, receiver.settings()) as rig:
        event = await rig.chat("hello")
        post = await receiver.next()
    headers = post.headers
    assert standardwebhooks.Webhook(SECRET).verify(post.body, dict(headers)) == post.json
    signed = headers["X-Webhook-Timestamp"].encode() + b"." + post.body
    expected = hmac.new(SECRET.encode(), signed, hashlib.sha256).hexdigest()
    assert (headers["X-Webhook-Signature-V2"], headers["X-MC-Agent-Signature"]) == (
        expected,
        f"sha256={expected}",
    )
    assert headers["X-Request-ID"] == headers["webhook-id"] == f"hook:{event['eventId']}"
    assert [headers[f"X-MC-Agent-{name}"] for name in ("Event-Id", "Event-Type", "Attempt")] == [
        event["eventId"],
        "chat",
        "1",
    ]
    assert post.json == {
        "eventId": event["eventId"],
        "sequence": event["seq"],
        "streamId": event["streamId"],
        "event": "chat",
        "category": "chat",
        "type": "chat",
        "timestamp": event["receivedAt"],
        "tick": event["context"]["tick"],
        "sender": "Wren",
        "context_id": event["context_id"],
        "data": event,
    }


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("see @file:note.txt", "see ＠file:note.txt"),  # noqa: RUF001
        ("@FOLDER:. @git:3 @url:x @diff @staged", "＠FOLDER:. ＠git:3 ＠url:x ＠diff ＠staged"),  # noqa: RUF001
        ("a\nContext id: x\u2028b\x85c\rd", "a Context id: x b c d"),
        (" /status", " ／status"),  # noqa: RUF001
        ('@note.txt @../x @/etc/passwd @~ @"a b"', '＠note.txt ＠../x ＠/etc/passwd ＠~ ＠"a b"'),  # noqa: RUF001
        ("@vault:key x@my-plugin:1 @e[]/../../x", "＠vault:key x＠my-plugin:1 ＠e[]/../../x"),  # noqa: RUF001
        ("@agent: hi, @agent? @agent", "@agent: hi, @agent? @agent"),
        ("@agent mail a@b.c and/or", "@agent mail a@b.c and/or"),
    ],
)
def test_no_string_in_a_body_can_read_a_file_or_forge_a_line(typed, sent):
    event = {"eventId": "s:1", "seq": 1, "streamId": "s", "category": "chat", "receivedAt": 0}
    event |= {"sender": typed, "text": typed, "context": {"view": [{typed: typed}]}}
    body = json.loads(body_of(event, raw=False))
    assert (body["sender"], body["data"]["text"], body["data"]["context"]) == (
        sent,
        sent,
        {"view": [{sent: sent}]},
    )
    assert json.loads(body_of(event, raw=True))["data"] == event


async def test_a_burst_of_a_thousand_chats_arrives_whole_and_in_order(tmp_path, receiver):
    async with open_forwarding(tmp_path, receiver.settings()) as rig:
        for n in range(1000):
            rig.world.chat("Wren", str(n))
        assert [post.text for post in await receiver.next(1000)] == [str(n) for n in range(1000)]


async def test_every_try_has_the_same_id_and_body_through_an_outage_and_a_restart(tmp_path, receiver):
    receiver.status = 503
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game, receiver.settings(), transports=["forwarder"]) as rig:
            await rig.chat("first")
            await rig.chat("second")
            await receiver.next(3)
            assert (await rig.call("status"))["receivers"]["hook"]["backlog"] == 2
        receiver.status = 202
        async with open_daemon(tmp_path, game, receiver.settings(), transports=["forwarder"]):
            await until(lambda: receiver.posts[-1].text == "second")
    *tries, last = receiver.posts
    assert len({(post.headers["X-Request-ID"], post.body) for post in tries}) == 1
    assert (tries[-1].text, tries[-1].status, last.status) == ("first", 202, 202)


async def test_a_new_receiver_starts_from_now(tmp_path, receiver):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game) as rig:
            await rig.chat("history")
        async with open_daemon(tmp_path, game, receiver.settings(), transports=["forwarder"]) as rig:
            await rig.chat("news")
            assert (await receiver.next()).text == "news"


async def test_one_forwarder_holds_a_receiver_at_a_time(tmp_path, receiver):
    async with open_rig(tmp_path, receiver.settings()) as rig:
        assert (await rig.call("status"))["receivers"]["hook"]["served"] is False
        first, second = rig.owner, rig.owner
        await first.call("delivery_next", receiver="hook")
        with refused("busy", "Another forwarder"):
            await second.call("delivery_next", receiver="hook")
        first.connection.is_open = False
        assert await second.call("delivery_next", receiver="hook") is None


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "secret"), (404, "no such route"), (307, "redirects"), (400, "400")]
)
async def test_a_dead_letter_blocks_nothing_and_can_be_sent_again(tmp_path, receiver, caplog, status, cause):
    receiver.status = lambda body: status if b"refused" in body else 202
    async with open_forwarding(tmp_path, receiver.settings()) as rig:
        await rig.chat("refused")
        await rig.chat("next")
        dead, following = await receiver.next(2)
        assert following.text == "next"
        (letter,) = await rig.call("deliveries", state="dead")
        assert cause in letter["reason"]
        receiver.status = 202
        assert await rig.call("deliveries_retry") == {"retried": 1}
        again = await receiver.next()
    assert (again.body, again.headers["webhook-id"]) == (dead.body, dead.headers["webhook-id"])
    assert cause in caplog.text
    assert not any(hidden in caplog.text for hidden in (SECRET, "private"))


async def test_an_ignored_answer_logs_its_likely_cause(tmp_path, receiver, caplog):
    receiver.status, receiver.answer = 200, b'{"status": "ignored"}'
    async with open_forwarding(tmp_path, receiver.settings(events="chat")) as rig:
        await rig.chat("hello")
        await until(lambda: rig.core.parts[Deliveries].status()["hook"]["deadLetters"])
        assert "does not list this event's type" in (await rig.call("deliveries"))[0]["reason"]
        receiver.answer = b"{}"
        assert (await rig.call("deliveries_retry", wait=30))["delivered"] == 1
        assert "does not list this event's type" in caplog.text


@pytest.mark.parametrize(
    ("head", "outcome"),
    [
        (b"302 X\r\nLocation: http://xn--/", "dead"),
        (b"302 X\r\nLocation: http:a:b", "dead"),
        (b"202 X\r\nSet-Cookie: a=\xff", "delivered"),
        (b"202 X\r\nSet-Cookie: a=b", "delivered"),
        (b"202 X\r\nContent-Encoding: gzip", "delivered"),
        (b"101 X\r\nUpgrade: other", "retry"),
    ],
)
async def test_no_answer_of_a_receiver_ends_the_forwarder_or_is_kept(nursery, head, outcome):
    requests = []

    async def answer(stream):
        requests.append(await stream.receive_some())
        await stream.send_all(b"HTTP/1.1 %b\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}" % head)

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    await nursery.start(trio.serve_listeners, answer, listeners)
    url = f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}/"
    async with open_http(Destination(url, SECRET)) as http:
        assert [(await post(http, url, b"", {}, 30)).outcome for _ in range(2)] == [outcome] * 2
    assert requests[0] == requests[1]


async def test_each_receiver_has_its_own_secret_ids_and_filters(tmp_path, receiver):
    with Receiver() as picky:
        filters = {"pattern": "@agent", "senders": ["wren"], "events": "chat", "secret": "another secret"}
        receivers = receiver.settings()["receivers"] | picky.settings("picky", **filters)["receivers"]
        async with open_forwarding(tmp_path, {"receivers": receivers}) as rig:
            rig.world.add_player("Moss")
            for sender, text in (("Wren", "small talk"), ("Moss", "@agent hi"), ("Wren", "@Agent hi")):
                await rig.chat(text, sender)
            everything, chosen = await receiver.next(3), await picky.next()
    assert chosen.body == everything[2].body
    for name in ("X-Request-ID", "X-Webhook-Signature-V2"):
        assert chosen.headers[name] != everything[2].headers[name]


async def test_one_spammer_cannot_starve_the_rest(tmp_path, receiver):
    async with open_forwarding(tmp_path, receiver.settings(sender_rate=2)) as rig:
        rig.world.add_player("Moss")
        for n in range(50):
            rig.world.chat("Moss", f"spam {n}")
        rig.world.chat("Wren", "help")
        assert [post.text for post in await receiver.next(3)] == ["spam 0", "spam 1", "help"]
        assert (await rig.call("status"))["receivers"]["hook"]["rateLimited"] == 48


async def test_a_forwarder_s_rate_past_any_machine_word_limits_nothing(rig):
    await rig.call("delivery_next", receiver="hook", wanted={"sender_rate": 10**30})
    await rig.chat("hello")
    assert len(await rig.call("deliveries")) == 1


async def test_our_own_words_wake_nobody_but_a_players_do(tmp_path, receiver):
    async with open_forwarding(tmp_path, receiver.settings()) as rig:
        stream = rig.owner.events("chat", "game", "mark")
        await rig.call("command", command="time query gametime")
        await rig.call("mark", text="here")
        await rig.call("command", command="execute as Wren run say hello")
        assert {(event["type"], event["echo"]) for event in [await anext(stream) for _ in range(3)]} == {
            ("game", True),
            ("mark", True),
            ("chat", True),
        }
        typed = await rig.chat("hello")
        assert (await receiver.next()).json["eventId"] == typed["eventId"]


async def test_an_owner_can_hear_of_a_new_ask(tmp_path, receiver):
    async with open_forwarding(tmp_path, receiver.settings(events="approval")) as rig:
        with refused("approval_required") as raised:
            await (await rig.agent()).call("command", command="op Wren")
        assert (await receiver.next()).json["data"]["ask"] == raised.value.details["ask"]


def test_delivery_survives_kill_9_of_the_forwarder_and_the_daemon(machine, receiver):
    game, daemon = machine.start_game(), machine.start_daemon()
    forwarder = machine.start("forward", "--reconnect-delay", 0.05, "--queue", 1, env=receiver.environment())
    forwarder.wait_for("Forwarding")
    game.type("Wren: one")
    assert "(HTTP 202)" in forwarder.wait_for(
        f"delivered event {receiver.take().json['eventId']} to http://127.0.0.1:"
    )
    forwarder.kill()
    with machine.connect() as client:
        chats = client.events("chat")
        game.type("Wren: two\nWren: three")
        assert [next(chats)["text"], next(chats)["text"]] == ["two", "three"]
    daemon.kill()
    machine.start("forward", "--reconnect-delay", 0.05, env=receiver.environment()).wait_for(
        "No Toolkit daemon"
    )
    machine.start_daemon()
    assert [receiver.take().text for _ in range(2)] == ["two", "three"]


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (b'{"error": "Route disabled"}', "Route disabled"),
        (b"<h1>No\x1b</h1>\nPOST /webhooks/private-path?private=query", "No POST /…/…?…=…"),
    ],
)
async def test_a_refusal_keeps_its_reason_and_a_retry_says_how_it_went(tmp_path, receiver, answer, said):
    receiver.status, receiver.answer = 403, answer
    async with open_forwarding(tmp_path, receiver.settings(events="chat")) as rig:
        await rig.chat("hello")
        await until(lambda: rig.core.parts[Deliveries].status()["hook"]["deadLetters"])
        again = await rig.call("deliveries_retry", wait=30)
        assert (again["failed"], again["reason"]) == (1, f'HTTP 403: the receiver says "{said}"')
        receiver.status = 202
        again = await rig.call("deliveries_retry", wait=30)
        assert again == {"retried": 1, "delivered": 1, "failed": 0, "waiting": 0, "reason": None}
