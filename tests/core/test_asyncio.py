"""`toolkit.connect` under asyncio, against a real daemon."""

import asyncio

import pytest
from support.rig import refused

import toolkit
from toolkit.testing import open_sandbox


def test_calls_events_progress_cancellation_and_a_restart(machine, monkeypatch):
    game, daemon = machine.start_game(), machine.start_daemon()
    monkeypatch.setenv("MC_AGENT_HOME", str(machine.home))

    async def main():
        async with toolkit.connect(port=machine.port) as client:
            players = await asyncio.gather(*(client.call("player", player=who) for who in ("Wren", "Ash")))
            assert [player["found"] for player in players] == [True, False]

            reports = []
            await client.request(
                "commands", {"commands": ["seed"]}, on_progress=lambda *it: reports.append(it)
            )
            assert reports == [(1, 1, "")]

            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.call("wait", ticks=72_000), 0.05)
            with refused("unknown_method"):
                await client.call("nonsense")

            async with client.events("chat") as chats:
                waiting = asyncio.create_task(anext(chats))
                daemon.kill()
                await asyncio.to_thread(machine.start_daemon)
                game.type("Wren: hello")
                assert (await waiting)["text"] == "hello"

    asyncio.run(main())


def test_a_failure_leaves_the_block_as_itself(machine):
    async def main():
        async with toolkit.connect(port=machine.port):
            pass

    with refused("not_connected"):
        asyncio.run(main())


@pytest.mark.parametrize("opening", [toolkit.open_toolkit, open_sandbox])
def test_an_embedded_toolkit_says_that_it_needs_trio(opening):
    async def main():
        async with opening({"link": "sim"}):
            pass

    with pytest.raises(toolkit.SetupError, match="needs Trio"):
        asyncio.run(main())
