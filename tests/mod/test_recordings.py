"""Frames recorded from a real game, played through a socket."""

import json
from collections import defaultdict

import pytest
from support.processes import SHARED
from support.rig import until

RECORDINGS = SHARED / "samples" / "game-recordings.jsonl"
A, B = (f"00000000-0000-4000-8000-00000000000{last}" for last in "ab")

pytestmark = pytest.mark.skipif(not RECORDINGS.exists(), reason="the recordings are not beside this checkout")


@pytest.fixture
def recorded():
    replies = defaultdict(list)
    for record in map(json.loads, RECORDINGS.read_text(encoding="utf-8").splitlines()):
        if isinstance(record["reply"], dict) and "type" in record["reply"]:
            replies[(record["request"] or "event").replace("CONTEXT_GET", "CONTEXT")].append(record["reply"])
    return replies


async def test_the_server_s_state_and_players(scripted, recorded):
    async with scripted(recorded, greeting=recorded["CAPS"][0] | {"type": "hello"}) as rig:
        assert {"player", "context", "reply"} <= set((await rig.call("capabilities"))["surface"]["supported"])
        saved = await rig.call("save")
        assert (saved["tick"], saved["players"], saved["worldDirExistsOnBridgeHost"]) == (455, 2, False)
        found = [await rig.call("player", uuid=uuid) for uuid in (A, B, A, B)]
        assert [each["name"] for each in found] == ["PlayerA", "PlayerB"] * 2
        block, entity, nearer, miss = (each["player"]["view"]["target"] for each in found)
        assert (block["block"]["id"], block["distance"], nearer["distance"]) == (
            "minecraft:dispenser",
            3.5,
            1.5,
        )
        assert (entity["entity"]["type"], miss["type"]) == ("minecraft:armor_stand", "miss")
        for nobody in ("nobody_here", "11111111-2222-3333-4444-555555555555"):
            reply = await rig.call("player", player=nobody)
            assert (reply["found"], reply["error"]) == (False, f"no online player matches {nobody}")


async def test_a_chat_and_its_context(scripted, recorded):
    async with scripted(recorded) as rig:
        chats = rig.owner.events("chat")
        await rig.server.broadcast(recorded["event"][0])
        chat = await anext(chats)
        assert (chat["sender"], chat["text"], "echo" in chat) == (
            "PlayerA",
            "hello from the fake player",
            False,
        )
        await until(lambda: rig.core.contexts.find(chat["contextId"])["source"] == "journal")
        context = (await rig.call("context", id=chat["contextId"]))["context"]
        assert (context["uuid"], context["tick"], context["view"]["pos"]) == (A, 478, [0, 101, 4])


async def test_a_client_connects_and_opens_to_lan(scripted, recorded):
    async with scripted(recorded, greeting={"instance": "client", "capabilities": ["connect", "lan"]}) as rig:
        assert (await rig.call("connect", address="127.0.0.1:54421"))["detail"] == "127.0.0.1:54421"
        assert (await rig.call("lan", port=25565, mode="offline"))["detail"].endswith("online=false")
