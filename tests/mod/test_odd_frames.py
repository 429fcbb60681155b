"""No frame from the mod ends the daemon, or keeps later chat from a receiver."""

import pytest
from support.rig import refused, until

from toolkit._interfaces.link import Request

CHAT = {"type": "chat", "event": True, "sender": "Wren", "text": "odd"}
BUNDLE = {"type": "context", "status": "ok", "context_id": "c", "context": {"name": "Wren"}}
STATE = {"STATE": [{"type": "state"}]}


def nested(depth):
    return b'{"type":"chat","event":true,"text":' + b"[" * depth + b"]" * depth + b"}\n"


@pytest.mark.parametrize(
    "frame",
    [
        CHAT | {"replay": True, "ageMillis": 10**400, "context_id": "old"},
        CHAT | {"replay": True, "millis": -(10**400)},
        CHAT | {"type": ["chat"], "category": {}, "context_id": [], "context": 5},
        CHAT | {"text": None, "sender": {}, "context_id": "old", "context": []},
        CHAT | {"context_id": "one\nCMD stop"},
        CHAT | {"context_id": " "},
        nested(600),
    ],
    ids=["age", "millis", "type", "text", "two lines", "blank", "nested"],
)
async def test_an_odd_event_keeps_no_later_chat_from_a_receiver(scripted, receiver, frame):
    replies = STATE | {
        "CONTEXT c": [BUNDLE | {"ageMillis": "soon"}],
        "CONTEXT old": [BUNDLE | {"context_id": None}],
    }
    async with scripted(replies, settings=receiver.settings(), transports=["forwarder"]) as rig:
        await rig.server.broadcast(frame)
        await rig.server.broadcast(CHAT | {"text": "next", "context_id": "c", "context": {}})
        await until(lambda: any(post.text == "next" for post in receiver.posts))
        await until(lambda: rig.core.contexts.find("c")["source"] == "journal")
        status = await rig.call("status")
        assert (status["transports"]["forwarder"]["restarts"], status["journalError"]) == (0, None)
        assert len((await rig.call("events", since=0))["events"]) == 3


async def test_an_event_that_cannot_be_kept_is_reported_in_its_place(scripted):
    async with scripted(STATE) as rig:
        errors = rig.owner.events("error")
        await rig.server.broadcast(nested(65))
        assert (await anext(errors))["type"] == "event_error"


@pytest.mark.parametrize("output", [None, 5])
async def test_an_ack_with_odd_output_keeps_the_link(scripted, output):
    async with scripted(STATE | {"CMD list": [{"type": "cmd_ack", "output": output}]}) as rig:
        request = Request("command", {"command": "list"}, before_send=rig.core.link.echoes.sending)
        await rig.core.link.submit(request).result()
        await rig.call("state")
        assert (await rig.call("events", category="error"))["events"] == []


async def test_a_reply_that_cannot_be_read_fails_its_call_and_the_link_comes_back(scripted, caplog):
    unreadable = {"type": "entities", "schema": "entity-nbt/1", "entities": None}
    async with scripted(STATE | {"ENTITIES": [unreadable]}) as rig:
        with refused("not_connected", "TypeError"):
            await rig.core.link.submit(Request("entities", {})).result()
        assert (await rig.call("state"))["type"] == "state"
    assert "Traceback" in caplog.text


async def test_an_odd_greeting_is_named_in_status(scripted):
    async with scripted({}, greeting={"capabilities": 5}, wait=False) as rig:
        await until(lambda: rig.core.link.last_error)
        assert "TypeError" in (await rig.call("status"))["lastError"]


async def test_a_client_with_no_tick_fails_the_wait_alone(scripted):
    replies = STATE | {"CAPS": [{"type": "capabilities"}]}
    async with scripted(replies, greeting={"instance": "client"}) as rig:
        with refused("not_connected"):
            await rig.call("wait", ticks=2)
        await rig.call("state")
