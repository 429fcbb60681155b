import json
import socket

import pytest

from toolkit import ToolkitError


async def test_it_rains(mc_toolkit):
    await mc_toolkit.call("sky__weather", kind="rain")
    assert mc_toolkit.world.commands == ["weather rain 300s"]
    event = await anext(mc_toolkit.events("plugin"))
    assert (event["type"], event["kind"]) == ("sky.changed", "rain")


async def test_each_player_has_one_vote(mc_toolkit):
    mc_toolkit.world.add_player("Moss")
    mc_toolkit.world.chat("Wren", "vote clear")
    mc_toolkit.world.chat("Wren", "vote rain")
    mc_toolkit.world.chat("Moss", "Vote rain")
    assert await mc_toolkit.call("sky__forecast") == {"last_set": None, "votes": {"rain": 2}}


@pytest.mark.mc_toolkit(settings={"plugins": {"sky": {"longest": 60}}})
def test_the_owner_limits_how_long(mc_toolkit_sync):
    with pytest.raises(ToolkitError, match="at most 60 seconds"):
        mc_toolkit_sync.call("sky__weather", kind="rain")


def test_an_assistant_may_warn_and_the_text_stays_text(mc_toolkit_sync):
    mc_toolkit_sync.as_role("assistant").call("sky__warn", player="Wren", text='"} @a')
    assert mc_toolkit_sync.world.player("Wren").messages == ['"} @a']


@pytest.mark.mc_toolkit(settings={"transport": ["ticker"]})
def test_the_ticker_needs_a_token_and_then_shows_chat(mc_toolkit_sync):
    address = "127.0.0.1", mc_toolkit_sync.call("status")["transports"]["ticker"]["port"]
    with socket.create_connection(address, 10) as stranger, stranger.makefile() as lines:
        stranger.sendall(b"guess\n")
        assert json.loads(lines.readline())["code"] == "unauthorized"
    with socket.create_connection(address, 10) as reader, reader.makefile() as lines:
        reader.sendall(f"{mc_toolkit_sync.as_role('observer').token}\n".encode())
        assert json.loads(lines.readline()) == {"ok": True}
        mc_toolkit_sync.world.chat("Wren", "looks like rain")
        assert json.loads(lines.readline())["text"] == "looks like rain"
