"""Awkward bytes, and which reply answers which."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.rig import refused, until
from toolkit._transports.mod.protocol import Matcher

from toolkit._interfaces.link import LinkError, Request

STATE = {
    "type": "state",
    "tick": 1,
    "playerList": [{"name": "Wren", "dimension": "d", "x": 0, "y": 0, "z": 0}],
}


async def test_java_s_numbers_are_read(scripted):
    entities = (
        b'{"type":"entities","radius":NaN,"entities":[{"type":"a","x":NaN,"y":-Infinity,"z":0.0},'
        b'{"type":"b","x":1.0E-5,"y":-0.0,"z":3.0}]}\r\n'
    )
    async with scripted({"STATE": [STATE], "ENTITIES": [entities]}) as rig:
        assert (await rig.call("entities"))["entities"][0] == {"type": "a", "x": None, "y": None, "z": 0}
        shown = (await rig.call("entity_summary", radius=0, limit=2))["shown"]
        assert shown == [{"type": "b", "x": 0, "y": 0, "z": 3, "distance": 3}, {"type": "a", "z": 0}]


async def test_a_reply_of_16_mib_arrives_whole(scripted):
    async with scripted({"CMD list": [{"type": "cmd_ack", "output": ["x" * (16 << 20)]}]}) as rig:
        assert len((await rig.call("command", command="list"))["output"][0]) == 16 << 20


async def test_a_reply_past_the_limit_names_it(scripted, monkeypatch):
    monkeypatch.setattr("toolkit._transports.mod.link.MAX_LINE_BYTES", 1 << 20)
    async with scripted({"STATE": [{"type": "state", "pad": "x" * (2 << 20)}]}) as rig:
        with refused("too_large", "over 1 MiB"):
            await rig.call("state")


async def test_events_before_the_greeting_are_kept_once(scripted):
    before = b'{"type":"hello","text":"started","event":true}\r\n{"type":"chat","text":"hi","event":true}\n'
    async with scripted({}, before=before) as rig:
        greeting, *events = (await rig.call("events", since=0))["events"]
        assert (greeting["protocol"], [event["text"] for event in events]) == (1, ["started", "hi"])


async def test_another_program_on_a_stale_port_is_not_taken_for_the_mod(scripted):
    async with scripted({}, before=b"SSH-2.0-OpenSSH\r\n", wait=False) as rig:
        await until(lambda: rig.core.link.last_error)
        assert "does not speak its protocol" in rig.core.link.last_error


async def test_a_reply_that_does_not_fit_goes_to_nobody(scripted):
    replies = [{"type": "cmd_ack", "detail": detail, "output": []} for detail in ("seed", "list")]
    async with scripted({"CMD list": replies}) as rig:
        with refused("not_connected", "does not answer the oldest"):
            await rig.call("command", command="list")
        assert (await rig.call("command", command="list"))["detail"] == "list"


KINDS = {
    "state": (None, "state", None),
    "command": ("command", "cmd_ack", "detail"),
    "player": ("player", "player", "query"),
}
FATES = st.sampled_from(["answered", "answered", "abandoned", "refused", "unparsed", "thrown"])


@given(st.lists(st.tuples(st.sampled_from(sorted(KINDS)), FATES), max_size=12), st.booleans(), st.randoms())
async def test_no_reply_ever_reaches_another_request(plan, is_client, random):
    matcher, requests, replies = Matcher(), [], []
    for number, (op, fate) in enumerate(plan):
        parameter, kind, repeated = KINDS[op]
        requests.append(request := Request(op, {parameter: f"w{number}"}))
        request.abandoned = fate == "abandoned"
        matcher.in_flight += [request, Request("barrier", {})] if is_client else [request]
        if fate == "unparsed":  # the reader thread answers it, ahead of any number of others
            error = {"type": "error", "message": f"bad command: #{number}#"}
            replies.insert(random.randint(0, len(replies)), error)
        elif fate == "refused":
            replies.append({"type": "error", "message": f"task failed: #{number}#"})
        elif not (fate == "thrown" and is_client):
            replies.append({"type": kind, repeated: f"w{number}", "number": number})
        replies += [{"type": "capabilities"}] * is_client
    try:
        for reply in replies:
            matcher.take(reply)
    except LinkError:
        assert any(fate == "unparsed" for _, fate in plan)
    else:
        assert all(request.done for request in requests)
    for number, (request, (_, fate)) in enumerate(zip(requests, plan, strict=True)):
        if request.reply:
            assert request.reply["number"] == number
        elif request.error:
            assert ("inside the game client" if fate == "thrown" else f"#{number}#") in request.error.message


def test_a_reply_that_nobody_asked_for_ends_the_connection():
    with pytest.raises(LinkError, match="nobody asked"):
        Matcher().take(STATE)
