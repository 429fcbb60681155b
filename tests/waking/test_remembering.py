import json

from support.rig import Clock, open_daemon, open_linked_game, until

from toolkit._features.runs.waker import Wakers

AGENT = """
data = json.loads(given)["data"]
if data["type"] == "schedule":
    note("scheduled", [data["text"], call("history")["result"]["lines"]])
else:
    print(len(call("context", context_id=data["context_id"])["result"]["conversation"]), "lines")
"""


async def test_a_command_hears_private_questions_follow_ups_and_schedules(tmp_path, program, monkeypatch):
    monkeypatch.setattr("toolkit._features.conversation.schedules.LOOK_EVERY", 0.02)
    settings, clock = program(AGENT, pattern="@agent", follow_up=60), Clock()
    ((name, receiver),) = settings["receivers"].items()
    yearly = {"cron": "0 0 1 1 *", "receiver": name, "prompt": "Look back."}
    receiver["max_age"] = 400 * 86400
    settings |= {"link": "rcon", "rcon": {"private_command": "ai"}, "schedules": {"yearly": yearly}}
    settings["retention"] = {"event_days": 400}
    async with (
        open_linked_game(tmp_path, "rcon", paper=True) as game,
        open_daemon(tmp_path, (game.world, game.server), settings, transports=["jsonl"], clock=clock) as rig,
    ):
        await rig.token(receiver["agent"])

        def has_run(count):
            waker = rig.core.parts[Wakers].configured[name]
            return lambda: (waker.status()["inADay"], waker.status()["running"]) == (count, 0)

        game.server.log.write("Wren issued server command: /ai where is my base?")
        await until(has_run(1))
        game.world.chat("Wren", "and my bed?")
        await until(has_run(2))
        assert [line.partition(": ")[2] for line in (await rig.call("history"))["lines"]] == [
            "where is my base?",
            "1 lines",
            "and my bed?",
            "3 lines",
        ]

        clock.ahead += 366 * 86400
        await until((tmp_path / "scheduled").exists)
    assert json.loads((tmp_path / "scheduled").read_text()) == ["Look back.", ["366d Wren: and my bed?"]]
