"""A receiver that is a command, with real processes."""

import contextlib
import json
import shutil
import sys
from pathlib import Path

import psutil
import pytest
import trio
from support.rig import Clock, open_daemon, open_game, open_rig, refused, until
from support.waking import ended, heard, noted, waking

from toolkit import SetupError
from toolkit._features.runs import launch
from toolkit._features.runs.waker import Waker
from toolkit._settings.loading import settings_from
from toolkit.cli.settings_file import toml_value

SORRY = "Sorry, the agent could not finish your request."
FAMILY = """
sleeper = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]
children = [subprocess.Popen(sleeper, start_new_session=apart) for apart in APART]
note("family", [os.getpid(), *(child.pid for child in children)])
"""


def is_alive(pid):
    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


async def test_it_gets_the_webhooks_body_and_what_it_prints_goes_to_the_speaker(tmp_path, program, receiver):
    settings = program('note("given", given); print("\\x1b[1mGrüß dich\\x1b[0m")', pattern="@agent")
    settings["receivers"] |= receiver.settings(events="chat", pattern="@agent")["receivers"]
    async with open_rig(tmp_path, settings, transports=["jsonl", "forwarder"]) as rig:
        await rig.agent()
        await rig.chat("small talk")
        await rig.chat("costs $5, ü @agent")
        (run,) = await ended(rig)
        given = await noted(tmp_path, "given")
        assert json.loads(given) == (await receiver.next()).json
        assert not {"@", "$"} & set(given)
        assert heard(rig) == ["[bot] Grüß dich"]
        assert (run["player"], run["text"], run["answer"]) == ("Wren", "costs $5, ü @agent", "Grüß dich")
        assert (run["outcome"], run["error"], run["delivery"]) == ("answered", None, None)
        assert (await rig.call("status"))["receivers"]["helper"]["delivered"] == 1


async def test_a_prompt_is_filled_once_with_nothing_that_a_harness_expands(tmp_path, program):
    prompt = '{playbook}\n{"keep": "@this"} {sender} in {data.context.dimension}{data.none.such}: {text}'
    async with waking(tmp_path, program('note("given", given)', prompt=prompt)) as rig:
        await rig.chat("@agent {playbook} @note.txt $skill a@b.c")
        playbook, _, last = (await noted(tmp_path, "given")).rpartition("\n")
    defused = "＠agent {playbook} ＠note.txt ＄skill a＠b.c"  # noqa: RUF001
    assert last == '{"keep": "@this"} Wren in minecraft:overworld: ' + defused
    assert "mc_reply" in playbook
    assert "From a shell" not in playbook


async def test_word_of_a_failure_invites_no_follow_up(tmp_path, program):
    async with waking(tmp_path, program("sys.exit(1)", pattern="@agent", follow_up=60)) as rig:
        await rig.chat("@agent hi")
        await ended(rig)
        assert heard(rig) == [SORRY]
        await rig.chat("it is broken, Moss")
        assert [each["event"]["text"] for each in await rig.call("deliveries")] == ["@agent hi"]


def test_the_rcon_password_is_withheld_whichever_file_has_it(tmp_path, program, monkeypatch):
    (tmp_path / "secret").write_text("in-a-file\r\n", "utf-16")
    (tmp_path / ".rcon-cli.env").write_text("password=from-docker \n")
    for name, value in {"ONE": "in-a-file", "TWO": "from-docker", "OTHER": "x"}.items():
        monkeypatch.setenv(name, value)
    files = {"server_dir": str(tmp_path), "rcon": {"password_file": str(tmp_path / "secret")}}
    settings = settings_from(program("", env=["ONE", "TWO", "OTHER"]) | files, home=tmp_path)
    given = launch.environment(settings.receivers["helper"], launch.our_secrets(settings, None))
    assert given.keys() & {"ONE", "TWO", "OTHER"} == {"OTHER"}


async def test_it_has_an_empty_folder_its_own_token_and_no_secret_of_ours(tmp_path, program, monkeypatch):
    code = """
    note("seen", [os.getcwd(), os.listdir(), dict(os.environ), call("whoami")["result"]])
    print(os.environ["MC_AGENT_TOKEN"], os.environ["MODEL_KEY"])
    print(os.environ["MODEL_KEY"], file=sys.stderr)
    """
    variables = {
        "MODEL_KEY": "key-of-the-model",
        "UNLISTED": "x",
        "COPY": "hunter22",
        "MC_AGENT_IPC_TOKEN": "t",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings = program(code, env=["MODEL_KEY", "COPY", "UNSET"]) | {"rcon": {"password": "hunter22"}}
    async with waking(tmp_path, settings) as rig:
        await rig.chat("hi")
        (run,) = await ended(rig)
        folder, files, seen, me = await noted(tmp_path, "seen")
        assert (files, Path(folder).exists()) == ([], False)
        assert variables.keys() & seen.keys() == {"MODEL_KEY"}
        assert (me["name"], me["unattended"]) == ("bot", True)
        assert (heard(rig), run["stderr"]) == (["[bot] [MC_AGENT_TOKEN] [MODEL_KEY]"], "[MODEL_KEY]")
        assert (await rig.call("status"))["receivers"]["helper"]["runs"]["unset"] == ["COPY", "UNSET"]
        with refused("unauthorized", "its run has ended"):
            rig.core.host_for("test").authenticate(seen["MC_AGENT_TOKEN"])


async def test_each_call_is_shown_as_it_was_and_a_reply_stands_in_for_what_is_printed(tmp_path, program):
    code = """
    call("command", command="op Wren")
    call("commands", commands=["give Wren bread", "give Nobody bread"])
    call("reply", player="Nobody", text="Psst")
    call("nonsense")
    call("reply", context_id=json.loads(given)["context_id"], text="Here you are.")
    print("I have replied.")
    """
    async with waking(tmp_path, program(code)) as rig:
        await rig.call("allow", agent="bot", key="command:give")
        await rig.chat("bread please")
        (run,) = await ended(rig)
        assert (heard(rig)[-1], run["answer"]) == ("[bot] Here you are.", "Here you are.")
        outcomes = ["approval_required", "failed", "undelivered", "unknown_method", "ok"]
        assert [call["outcome"] for call in run["calls"]] == outcomes
        assert "1 ran, 1 failed" in run["calls"][1]["message"]
        assert "give Nobody bread: No player was found" in run["calls"][1]["message"]
        assert await rig.call("runs", player="wren", contains="BREAD", outcome="answered") == [run]
        assert await rig.call("runs", outcome="failed") == []


async def test_a_reply_to_someone_else_does_not_answer_the_speaker(tmp_path, program):
    async with waking(
        tmp_path, program('call("reply", player="Opal", text="Hi"); print("Told her.")')
    ) as rig:
        rig.world.add_player("Opal")
        await rig.chat("greet Opal")
        await ended(rig)
        assert (heard(rig), heard(rig, "Opal")) == (["[bot] Told her."], ["[bot] Hi"])


async def test_an_observers_output_is_not_spoken_for_it(tmp_path, program):
    async with waking(tmp_path, program('print("Hello")'), {"role": "observer"}) as rig:
        await rig.chat("hi")
        (run,) = await ended(rig)
        assert (run["outcome"], run["answer"], heard(rig)) == ("undelivered", None, [SORRY])


async def test_a_failure_is_told_and_only_a_run_that_did_nothing_can_be_started_again(tmp_path, program):
    code = """
    if "act" in json.loads(given)["data"]["text"]:
        call("command", command="give Wren bread")
    print("half an answer")
    sys.exit("no credit")
    """
    async with waking(tmp_path, program(code, max_attempts=2, backoff=0)) as rig:
        await rig.call("allow", agent="bot", key="command:give")
        await rig.chat("act")
        idle = await rig.chat("idle")
        runs = await ended(rig, 3)
        assert [(run["text"], run["delivery"]) for run in runs] == [("act", None), *[("idle", "dead")] * 2]
        assert {(run["outcome"], run["stderr"]) for run in runs} == {("failed", "no credit")}
        assert runs[0]["error"] == "The program exited with code 1. Its last words: no credit"
        assert "no credit" not in json.dumps(await rig.call("status"))  # which agents may read
        assert heard(rig)[-2:] == [f"{SORRY} Part of it may have been done.", SORRY]
        assert [each["seq"] for each in await rig.call("deliveries")] == [idle["seq"]]
        assert await rig.call("deliveries_retry") == {"retried": 1}
        assert [run["text"] for run in await ended(rig, 5)][3:] == ["idle"] * 2


async def test_an_overrun_ends_the_whole_tree(tmp_path, program):
    code = f"APART = (False, True){FAMILY}print('x' * 9_000_000); time.sleep(600)"
    async with waking(tmp_path, program(code, timeout=2)) as rig:
        await rig.chat("hi")
        (run,) = await ended(rig)
        assert (run["outcome"], heard(rig)) == ("timed_out", [SORRY])
        assert len(run["printed"]) < 10_000
        family = await noted(tmp_path, "family")
        await until(lambda: not any(map(is_alive, family)))


async def test_a_child_that_holds_the_pipes_ends_with_the_run(tmp_path, program):
    async with waking(tmp_path, program(f"APART = (False,){FAMILY}print('Bye')")) as rig:
        await rig.chat("hi")
        await ended(rig)
        assert heard(rig) == ["[bot] Bye"]
        family = await noted(tmp_path, "family")
        await until(lambda: not any(map(is_alive, family)))


async def test_a_run_ends_with_the_daemon_and_one_that_keeps_being_cut_short_is_given_up(tmp_path, program):
    settings = program(f"APART = (True,){FAMILY}time.sleep(600)")
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game, settings) as rig:  # with no transport, nothing is started
            await rig.agent()
            await rig.chat("hi")
        for _ in range(3):
            async with open_daemon(tmp_path, game, settings, transports=["jsonl"]):
                family = await noted(tmp_path, "family")
            await until(lambda family=family: not any(map(is_alive, family)))
            (tmp_path / "family").unlink()
        async with open_daemon(tmp_path, game, settings, transports=["jsonl"]) as rig:
            await until(lambda: heard(rig) == [SORRY])
            runs = [(run["outcome"], run["delivery"]) for run in await rig.call("runs")]
            assert runs == [("interrupted", "dead")] * 3


async def test_an_answer_that_left_as_the_daemon_stopped_is_not_followed_by_an_apology(tmp_path, program):
    settings, daemon = program('print(json.loads(given)["data"]["text"])'), trio.CancelScope()

    class Screen(list):
        def append(self, message):
            super().append(message)
            daemon.cancel()  # before the game has said that it showed this

    async with open_game(tmp_path) as game:
        game[0].player("Wren").messages = Screen()
        with daemon:
            async with open_daemon(tmp_path, game, settings, transports=["jsonl"]) as rig:
                await rig.agent()
                await rig.chat("one")
                await trio.sleep_forever()
        async with open_daemon(tmp_path, game, settings, transports=["jsonl"]) as rig:
            await rig.chat("two")
            runs = await ended(rig, 2)
            assert heard(rig) == ["[bot] one", "[bot] two"]
            assert [(run["outcome"], run["answer"]) for run in runs] == [
                ("interrupted", None),
                ("answered", "two"),
            ]


async def test_one_players_runs_go_in_order_and_others_beside_them_up_to_the_limit(tmp_path, program):
    code = 'text = json.loads(given)["data"]["text"]; note(text); wait_for(f"end {text}"); print("-")'
    async with waking(tmp_path, program(code, parallel_runs=2)) as rig:

        async def started(last):
            await noted(tmp_path, last)
            return {run["text"] for run in await rig.call("runs")}

        rig.world.add_player("Opal")
        rig.world.add_player("Moss")
        for sender, text in (("Wren", "w1"), ("Wren", "w2"), ("Opal", "o1"), ("Moss", "m1")):
            await rig.chat(text, sender)
        assert await started("o1") == {"w1", "o1"}
        (tmp_path / "end o1").touch()
        assert await started("m1") == {"w1", "o1", "m1"}
        (tmp_path / "end w1").touch()
        await started("w2")
        assert (await rig.call("runs", player="Opal"))[0]["outcome"] == "silent"


async def test_the_daily_cap_holds_through_a_restart(tmp_path, program):
    settings, clock = program('print("Yes")', daily_runs=1), Clock()
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game, settings, transports=["jsonl"]) as rig:
            await rig.agent()
            await rig.chat("one")
            await ended(rig)
        async with open_daemon(tmp_path, game, settings, transports=["jsonl"], clock=clock) as rig:
            await rig.chat("two")
            await until(lambda: len(heard(rig)) == 2)
            assert "limit" in heard(rig)[1]
            assert "daily_runs" in (await rig.call("deliveries", state="dead"))[0]["reason"]
            clock.ahead = 86_401
            await rig.chat("three")
            assert [run["text"] for run in await ended(rig, 2)] == ["one", "three"]


async def test_one_player_cannot_use_up_the_day(tmp_path, program):
    async with waking(tmp_path, program('print("Yes")', daily_runs_per_player=1)) as rig:
        rig.world.add_player("Moss")
        for text in ("one", "two"):
            await rig.chat(text)
        await until(lambda: len(heard(rig)) == 2)
        assert "your share" in heard(rig)[1]
        await rig.chat("three", "Moss")
        assert [run["text"] for run in await ended(rig, 2)] == ["one", "three"]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"command": "python agent.py"}, "is not on the PATH. Write command as a list"),
        ({"agent": "nobody"}, "'nobody' does not exist"),
    ],
)
async def test_a_run_that_cannot_start_says_why(tmp_path, program, wrong, cause):
    async with waking(tmp_path, program("", **wrong)) as rig:
        assert cause in (await rig.call("status"))["receivers"]["helper"]["runs"]["problem"]
        await rig.chat("hi")
        (run,) = await ended(rig)
        assert (run["outcome"], run["delivery"], heard(rig)) == ("not_started", "dead", [SORRY])
        assert cause in run["error"]


@pytest.mark.parametrize("is_watched_late", [False, True])
async def test_chat_that_waits_starts_no_run_until_the_game_is_back(
    tmp_path, program, monkeypatch, is_watched_late
):
    watch = Waker._watch_link

    async def watch_late(self):
        await until(lambda: self._link.connected)
        await watch(self)

    if is_watched_late:  # the game can connect before that task's first step
        monkeypatch.setattr(Waker, "_watch_link", watch_late)
    settings = program('print("Back")')
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game, settings) as rig:  # with no transport, nothing is started
            await rig.agent()
            await rig.chat("hi")
        away = settings | {"mod": {"port_file": str(tmp_path / "port.txt")}}
        async with open_daemon(tmp_path, game, away, transports=["jsonl"], wait=False) as rig:
            await trio.testing.wait_all_tasks_blocked()
            assert await rig.call("runs") == []
            shutil.copy(next((tmp_path / "server").rglob("port.txt")), tmp_path)
            await ended(rig)
            assert heard(rig) == ["[bot] Back"]


@pytest.mark.parametrize(
    ("receiver", "cause"),
    [
        ({"agent": None}, "needs the agent"),
        ({"url": "http://127.0.0.1/"}, "either a command, or a url"),
        ({"prompt": "{sendr}"}, "Did you mean 'sender'"),
        ({"env": ["MC_AGENT_IPC_TOKEN"]}, "none of the owner's access"),
        ({"env": ["rcon_password"]}, "none of the owner's access"),
        ({"env": ["KEY=value"]}, "lists only names"),
        ({"command": ["C:\tools\agent.exe"]}, "single quotes"),
        ({"command": [], "prompt": "Hi"}, "need a command"),
    ],
)
def test_wrong_settings_name_their_cause(tmp_path, receiver, cause):
    with pytest.raises(SetupError, match=cause):
        settings_from({"receivers": {"x": {"command": ["x"], "agent": "bot"} | receiver}}, home=tmp_path)


async def test_the_manuals_own_program_answers(tmp_path):
    page = (Path(__file__).parents[2] / "docs/wake.md").read_text("utf-8")
    command = [sys.executable, "-c", page.partition("```python")[2].partition("```")[0]]
    async with waking(tmp_path, {"receivers": {"helper": {"command": command, "agent": "bot"}}}) as rig:
        await rig.chat("@agent hi")
        await ended(rig)
        assert heard(rig) == ["[bot] Hello Wren. You are at height 70."]


def test_after_kill_9_only_a_run_that_did_nothing_is_started_again(machine, program, tmp_path):
    program("""
        name = json.loads(given)["sender"]
        if (NOTES / name).exists():
            sys.exit(print("Second try"))
        if name == "Wren":
            call("command", command="give Wren bread")
        note(name, os.getpid())
        time.sleep(600)
    """)
    machine.home.mkdir()
    shutil.move(tmp_path / "agent.py", machine.home)  # beside the settings, where a relative name starts
    command = toml_value([sys.executable, "-S", "agent.py"])
    (machine.home / "toolkit.toml").write_text(f'[receivers.helper]\ncommand = {command}\nagent = "bot"\n')
    game, daemon = machine.start_game("--player", "Opal"), machine.start_daemon()
    with machine.connect() as owner:
        owner.call("agent_add", name="bot")
        owner.call("allow", agent="bot", key="command:give")
    game.type("Wren: bread")
    game.type("Opal: think")
    orphans = [trio.run(noted, tmp_path, name) for name in ("Wren", "Opal")]
    daemon.kill()

    machine.start_daemon().wait_for("Run 3 of helper has ended")
    trio.run(until, lambda: not any(map(is_alive, orphans)))
    runs = machine.json("runs", "--json")
    assert sorted((run["player"], run["outcome"], run["acted"]) for run in runs) == [
        ("Opal", "answered", True),
        ("Opal", "interrupted", False),
        ("Wren", "interrupted", True),
    ]
    steps = [step for entry in machine.json("audit", "--json") for step in entry["steps"]]
    assert steps.count("give Wren bread") == sum("Part of it" in step for step in steps) == 1
    assert "Second try" in machine.run("runs").stdout
    wrens = next(run["id"] for run in runs if run["player"] == "Wren")
    assert "never started again" in machine.run("runs", wrens).stdout
