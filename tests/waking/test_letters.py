"""What the owner and the player are told of requests that came to nothing."""

import pytest
from support.rig import Clock, open_daemon, open_game, open_linked_game, open_rig, until
from support.waking import ended, heard, waking

from toolkit._features.deliveries.backlog import Deliveries

DIAMOND = """
if not (NOTES / "mended").exists():
    sys.exit("no credit")
call("command", command="give Wren diamond")
sys.exit(int((NOTES / "crash").exists()))
"""


async def test_retrying_all_starts_one_run_for_a_player_who_asked_three_times(tmp_path, program):
    async with waking(tmp_path, program(DIAMOND)) as rig:
        await rig.call("allow", agent="bot", key="command:give")
        rig.world.add_player("Moss")
        await rig.chat("hello", "Moss")
        first, *_ = [await rig.chat(f"a diamond, try {number}") for number in range(3)]
        await ended(rig, 4)
        (tmp_path / "mended").touch()
        done = await rig.call("deliveries_retry", wait=30)
        assert (done["retried"], done["stale"], done["delivered"]) == (2, 2, 2)
        runs = await ended(rig, 6)
        assert {run["text"] for run in runs[4:]} == {"hello", "a diamond, try 2"}
        (old,) = [run for run in runs if run["seq"] == first["seq"]]
        assert "asked again" in old["advice"]

        assert await rig.call("deliveries_retry", seq=first["seq"]) == {"retried": 1}
        await ended(rig, 7)
        assert await rig.call("deliveries_discard") == {"discarded": 1}
        assert await rig.call("deliveries") == []


async def test_an_old_request_is_stale_but_a_relays_event_is_not(tmp_path, program, receiver):
    receiver.status, clock = 404, Clock()
    settings = {"receivers": program(DIAMOND)["receivers"] | receiver.settings(events="chat")["receivers"]}
    async with open_rig(tmp_path, settings, transports=["jsonl", "forwarder"], clock=clock) as rig:
        await rig.agent()
        chat = await rig.chat("a diamond")
        await ended(rig)
        await until(lambda: rig.core.parts[Deliveries].status()["hook"]["deadLetters"])
        assert await rig.call("deliveries_discard") == {"discarded": 0}
        clock.ahead = 1801
        stale = {each["receiver"]: each.get("stale") for each in await rig.call("deliveries")}
        assert stale == {"helper": "It is older than max_age.", "hook": None}
        done = await rig.call("deliveries_retry", seq=chat["seq"], wait=30)  # both have that seq
        assert (done["retried"], done["stale"], done["failed"]) == (1, 1, 1)
        assert await rig.call("deliveries_discard", everything=True) == {"discarded": 2}


async def test_a_retried_run_that_acts_and_crashes_is_a_failure_even_after_a_restart(tmp_path, program):
    settings = program(DIAMOND)
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game, settings, transports=["jsonl"]) as rig:
            await rig.agent()
            await rig.call("allow", agent="bot", key="command:give")
            await rig.chat("a diamond")
            await ended(rig)
            (tmp_path / "mended").touch()
            (tmp_path / "crash").touch()
            done = await rig.call("deliveries_retry", wait=30)
            assert (done["delivered"], done["failed"]) == (0, 1)
            assert "toolkit runs 2" in done["reason"]
            assert (await rig.call("status"))["receivers"]["helper"]["delivered"] == 0
        async with open_daemon(tmp_path, game, settings, transports=["jsonl"]) as rig:
            assert (await rig.call("status"))["receivers"]["helper"]["lastError"] == done["reason"]
            (tmp_path / "crash").unlink()
            await rig.chat("a diamond")
            await ended(rig, 3)
            assert (await rig.call("status"))["receivers"]["helper"]["lastError"] is None


@pytest.mark.parametrize("link", ["mod", "rcon"])
async def test_what_a_run_says_by_a_command_is_its_answer(tmp_path, program, link):
    commands = [
        "say Hello all",
        'tellraw Wren ["Your ",{"text":"bed","extra":[" is near"]}]',
        "msg Opal Psst",
        'tellraw Wren {"text":',
        'tellraw @a[tag=nobody] "Unheard"',
        'execute as Wren run tellraw @s "Yours"',
        "msg wren Bye",
    ]
    settings = program(f"for command in {commands!r}: call('command', command=command)")
    async with open_linked_game(tmp_path, link) as game:
        server = game.world, game.server
        async with open_daemon(tmp_path, server, settings | {"link": link}, transports=["jsonl"]) as rig:
            await rig.agent()
            await rig.call("allow", agent="bot", key="see:others")
            rig.world.add_player("Opal")
            await rig.chat("hi")
            (run,) = await ended(rig)
    assert (run["outcome"], run["advice"]) == ("answered", None)
    assert run["answer"].split("\n") == ["Hello all", "Your bed is near", "To @s: Yours", "Bye"]


async def test_who_asks_too_fast_is_told_once_and_the_owner_learns_of_it(tmp_path, receiver):
    relay = receiver.settings("relay", sender_rate=1)["receivers"]
    agents = {name: relay["relay"] | {"pattern": "@agent"} for name in ("one", "two")}
    settings, clock = {"receivers": relay | agents, "phrases": {"language": "de"}}, Clock()

    async def told(player):
        """Notices go in order, so one to a last player shows that all before it have gone."""
        for text in ("@agent a", "@agent b"):
            await rig.chat(text, player)
        await until(lambda: heard(rig, player))
        return heard(rig)

    async with open_rig(tmp_path, settings, clock=clock) as rig:
        for name in ("Moss", "Opal", "Fern"):
            rig.world.add_player(name)
        for text in ("no request", "nor this", "@agent first"):
            await rig.chat(text)
        assert await told("Moss") == []
        for number in range(5):
            await rig.chat(f"@agent again {number}")
        (notice,) = await told("Opal")
        assert notice.startswith("Du fragst zu schnell")
        state = (await rig.call("status"))["receivers"]["one"]
        assert (state["rateLimited"], state["overRate"]) == (7, ["Moss", "Wren", "Opal"])

        clock.ahead = 3601
        assert (await rig.call("status"))["receivers"]["one"]["overRate"] == []
        for text in ("@agent later", "@agent too soon"):
            await rig.chat(text)
        assert await told("Fern") == [notice] * 2
