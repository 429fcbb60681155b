"""Chat wakes the real Hermes, set up with nothing but what `toolkit init` and `toolkit setup hermes` give."""

import itertools
import json
import os
import re
import shlex
import uuid

import httpx
import pytest
import yaml
from peers.hermes.gateway import Gateway, Handler, Model, serving, wait_until
from support.processes import Machine, free_port

pytestmark = pytest.mark.timeout(240)

# Receivers beside the one that `setup` wrote, on the same route.
_EXTRA = """
[receivers.lossy]
url = "{relay}"
secret_env = "ROUTE_SECRET"
events = ["chat"]
pattern = "^lossy"
backoff = 0.05

[receivers.raw]
url = "{route}"
secret_env = "ROUTE_SECRET"
events = ["chat"]
pattern = "^raw"
raw_text = true
"""


def _proofs(turn):
    """The arguments that name the chat, and that prove whom the run serves."""
    context_id, ticket = (
        re.search(form, turn.prompt)[1] for form in (r"Context id: (\S+)", r"else: (mtk_\w+)")
    )
    return {"context_id": context_id}, {"ticket": ticket}


class LossyRelay(Handler):
    """Passes each POST to Hermes, and loses the first answer."""

    def do_POST(self):  # noqa: N802
        headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
        answer = httpx.post(self.server.route, content=self.read_body(), headers=headers, trust_env=False)
        self.server.answers.append((answer.status_code, answer.json()["status"]))
        if len(self.server.answers) > 1:
            self.answer(answer.status_code, answer.text)


class Stack:
    """The simulator, the daemon and the gateway, brought up as docs/hermes.md says."""

    def __init__(self, link, machine, gateway, relay):
        self.link, self.machine, self.gateway, self.relay = link, machine, gateway, relay
        machine.env["HERMES_HOME"] = str(gateway.home)
        self.game = machine.start_game("--serve", link)
        assert machine.run("init", "--server-dir", machine.server_dir).returncode == 0
        port = free_port()
        self.printed = machine.json("setup", "hermes", "--hermes-port", port, "--json")
        assert machine.run(*shlex.split(self.printed["skill"]["install"])[1:]).returncode == 0

        routes = self.printed["config"]["platforms"]["webhook"]["extra"]["routes"]
        machine.env["ROUTE_SECRET"] = routes["mc-chat"]["secret"]
        relay.route, relay.answers = f"http://127.0.0.1:{port}/webhooks/mc-chat", []
        self.with_extras = machine.folder / "extras.toml"
        extras = _EXTRA.format(relay=relay.url, route=relay.route)
        self.with_extras.write_text((machine.home / "toolkit.toml").read_text() + extras)
        self.start_daemon()
        gateway.start(self.printed["config"])

    def start_daemon(self):
        ports = ("--mcp-port", 0, "--console-port", 0)
        self.daemon = self.machine.start("serve", "--config", self.with_extras, *ports)
        self.daemon.wait_for("Connected to")

    def chat(self, text, *commands):
        """A new player says `text`. The model reads the context, tries `commands`, replies, and ends."""
        mark = uuid.uuid4().hex[:8]
        player, model = f"P{mark}", self.gateway.model

        def script(turn):
            context = {"context_id": re.search(r"Context id: (\S+)", turn.prompt)[1]}
            steps = [
                ("mc_context", context),
                *(("mc_command", {"command": command.format(player)}) for command in commands),
                ("mc_reply", context | {"text": f"answer-{mark}"}),
                f"done-{mark}",
            ]
            return steps[len(turn.results)]

        model.script, before = script, len(model.turns)
        self.game.type(f"{player}: {text}")
        logged = self.gateway.wait_for(f"done-{mark}")
        turns = model.turns[before:]
        assert '"delivered":true' in turns[-1].results[-1].replace("\\", ""), turns[-1].results
        assert self.game.wait_for(f"answer-{mark}").startswith(f"to {player}: ")
        return player, turns, logged

    def shown(self, player):
        """What the game has shown a player. The console's line proves that earlier ones were read."""
        self.game.type("/seed")
        self.game.wait_for("Seed")
        return [line for line in self.game.lines if line.startswith(f"to {player}: ")]


@pytest.fixture(scope="module", params=["mod", "rcon"])
def stack(request, tmp_path_factory):
    if not (venv := os.environ.get("HERMES_VENV")):
        pytest.fail("Set HERMES_VENV to an environment with hermes-agent[mcp]==0.19.0 and aiohttp.")
    folder = tmp_path_factory.mktemp(request.param)
    with Machine(folder) as machine, serving(Model) as model, serving(LossyRelay) as relay:
        model.turns, model.script = [], lambda _: "unexpected"
        gateway = Gateway(venv, folder / "hermes", model)
        try:
            yield Stack(request.param, machine, gateway, relay)
        finally:
            gateway.stop()


def test_chat_wakes_hermes_which_answers_in_the_game(stack):
    stack.game.type("Wren: not for the agent")
    player, turns, logged = stack.chat("@agent what is this?")

    with stack.machine.connect() as owner:
        assert owner.call("status")["link"] == stack.link
        event = owner.call("events", category="chat")["events"][-1]
        offered = {each["name"] for each in owner.call("operations")["operations"]}
    assert "(HTTP 202)" in stack.daemon.wait_for(f"delivered event {event['eventId']} ")
    assert f"Response for webhook:mc-chat:hermes:{event['eventId']}: done-" in logged

    first, _, last = turns
    assert f"Context id: {event['context_id']}\nPlayer: {player}\n" in first.prompt
    assert "@agent what is this?" in first.prompt
    assert "Never answer your own ask" in first.prompt
    tools = {name.removeprefix("mcp__mc_agent__mc_") for name in first.tools}
    assert {"context", "reply", "command"} <= tools <= offered | {"more"}
    assert not tools & {"approve", "allow", "agent_add", "stop"}
    context = last.results[0].replace("\\", "")
    assert '"found":true' in context
    assert event["context_id"] in context
    assert player in context
    assert not any("not for the agent" in turn.whole for turn in stack.gateway.model.turns)


def test_one_call_tells_what_is_in_a_chest_30_blocks_away(stack):
    model, items = stack.gateway.model, '{Items:[{Slot:0b,id:"diamond",count:5}]}'

    def script(turn):
        context = {"context_id": re.search(r"Context id: (\S+)", turn.prompt)[1]}
        if not turn.results:
            return "mc_look", context
        if len(turn.results) == 1:
            held = re.findall(r'"id":"minecraft:(\w+)","count":(\d+)', turn.results[0].replace("\\", ""))
            return "mc_reply", context | {"text": f"It holds {', '.join(f'{n} {name}' for name, n in held)}."}
        return "done-looking"

    model.script, before = script, len(model.turns)
    stack.game.type("/tp Wren 8.5 70 2.5 0 0")
    stack.game.type(f"/setblock 8 71 32 chest{items}")
    stack.game.type("Wren: @agent what is this?")
    assert "It holds 5 diamond." in stack.game.wait_for("to Wren: ")
    stack.gateway.wait_for("done-looking")
    assert "mc_look" in model.turns[before].prompt  # the Skill tells of it


def test_a_run_sees_its_own_replies_and_cannot_find_another_player(stack):
    model = stack.gateway.model
    stack.game.type("Moss: hello")
    for command in ("/tp Moss 1270.5 70 -843.5", "/give Moss nether_star", "/give Wren cookie"):
        stack.game.type(command)

    def script(turn):
        context, proof = _proofs(turn)
        prying = [
            ("mc_state", {}),
            ("mc_more", {"tool": "events", "arguments": {"since": 0}}),
            ("mc_player", {"player": "Moss"}),
            ("mc_inventory", {"player": "Moss"}),
            ("mc_command", {"command": "execute as @a run data get entity @s Pos"}),
        ]
        steps = [
            ("mc_reply", context | proof | {"text": "Oak or birch?"}),
            ("mc_context", context | proof),
            ("mc_inventory", proof | {"player": "Wren"}),
            *((tool, arguments | given) for given in (proof, {}) for tool, arguments in prying),
            "done-prying",
        ]
        return steps[len(turn.results)]

    model.script = script
    stack.game.type("Wren: @agent where is Moss?")
    stack.gateway.wait_for("done-prying")
    _, context, inventory, *pried = model.turns[-1].results
    assert "Oak or birch?" in context
    assert "cookie" in inventory
    assert ["see:others needs" in result for result in pried] == [False, False, True, True, True] * 2
    assert not re.search(r"1270\.5|nether_star", model.turns[-1].whole)
    assert all("ticket" in each["properties"] for each in model.turns[-1].schemas)


def test_a_hut_is_built_with_one_yes_and_undone_with_none(stack):
    model = stack.gateway.model

    def script(turn):
        context, proof = _proofs(turn)
        results = [result.replace("\\", "") for result in turn.results]
        if "@agent undo that" not in turn.prompt:
            hut = json.loads(
                re.search(r'```json\n(\[\{"shape".*?)```', turn.prompt, re.S)[1]
            )  # the Skill's own
            steps = [("mc_build", context | proof | {"facing": "ahead", "steps": hut})]
        else:
            edit = results and int(re.search(r'"edit":(\d+),[^}]* for Wren"', results[0])[1])
            steps = [("mc_edits", proof), ("mc_undo", proof | {"edit": edit})]
        if len(results) < len(steps):
            return steps[len(results)]
        outcome = re.search(r'approval_required|"restored":\d+', results[len(steps) - 1])[0]
        return ("mc_reply", context | {"text": outcome}) if len(results) == len(steps) else f"done-{outcome}"

    model.script = script
    stack.game.type("/tp Wren 40.5 70 2.5 0 20")
    stack.game.type("Wren: @agent build me a hut here")
    stack.game.wait_for("approval_required")
    stack.gateway.wait_for("done-approval_required")
    (ask,) = [
        each for each in stack.machine.json("approvals", "--json")["asks"] if each["operation"] == "build"
    ]
    built = stack.machine.json("approve", ask["id"], "--run")
    assert "oak_door" in stack.machine.json("call", "block", "x=40", "y=71", "z=6")["state"]

    stack.game.type("Wren: @agent undo that")
    assert stack.game.wait_for(f'"restored":{built["changed"]}').startswith("to Wren: ")
    stack.gateway.wait_for('done-"restored"')
    assert stack.machine.json("call", "block", "x=40", "y=71", "z=6")["state"] == "minecraft:air"


def test_who_broke_my_wall_is_told_and_it_is_put_back_with_one_yes(stack):
    model, game, machine = stack.gateway.model, stack.game, stack.machine

    def script(turn):
        context, proof = _proofs(turn)
        results = [result.replace("\\", "") for result in turn.results]
        if not results:
            return "mc_changes", context | proof
        box, since = re.search(r'"box":(\[[^]]*\]),"since":"([^"]*)"', results[0]).groups()
        if "@agent put it back" not in turn.prompt:
            outcome = " ".join(re.search(r'"went":\{([^}]*)\}.*?"near":\[([^]]*)\]', results[0]).groups())
        elif len(results) == 1:
            return "mc_rollback", proof | {"box": json.loads(box), "to": since}
        else:
            outcome = "mending needs " + re.search("approval_required", results[1])[0]
        return (
            f"done-{outcome}" if '"delivered"' in results[-1] else ("mc_reply", context | {"text": outcome})
        )

    def wall():
        return machine.json("call", "blocks", "box=[-60,70,5,-56,72,5]")["counts"].get("minecraft:bricks")

    model.script = script
    for line in ("/tp Wren -58.5 70 0.5", "/spawnpoint Wren -58 70 0", "/forceload add -60 5"):
        game.type(line)
    game.type("/fill -60 70 5 -56 72 5 bricks")
    game.type("Moss: hello")
    game.type("/tp Moss -58.5 70 8.5")
    game.type("/save-all flush")

    def is_seen():  # the daemon samples where players are only every few seconds
        episodes = machine.json("call", "changes", "box=[-60,70,5,-56,72,5]")["episodes"]
        return wall() == 15 and (not episodes or "Moss" in episodes[0].get("near", ()))

    wait_until(is_seen, lambda: "the wall is not on record")
    game.type("/fill -59 70 5 -58 71 5 air")
    game.type("/save-all flush")
    wait_until(lambda: "Moss" in machine.run("call", "changes", "player=Wren", "since=1m").stdout, str)

    game.type("Wren: @agent who broke my wall?")
    assert '"Moss"' in game.wait_for('"bricks":4')
    stack.gateway.wait_for('done-"bricks":4')
    game.type("Wren: @agent put it back")
    stack.gateway.wait_for("done-mending needs approval_required")
    asks = machine.json("approvals", "--json")["asks"]
    (ask,) = [each for each in asks if each["operation"] == "rollback"]
    assert (machine.json("approve", ask["id"], "--run")["changed"], wall()) == (4, 15)


def test_a_retried_delivery_is_a_duplicate_and_nothing_runs_twice(stack):
    player, _, _ = stack.chat("lossy hello")
    stack.daemon.wait_for(f"to {stack.relay.url} (HTTP 200")
    stack.chat("@agent a later run, by whose end a second one would have begun")

    assert stack.relay.answers == [(202, "accepted"), (200, "duplicate")]
    assert sum("lossy hello" in turn.prompt and not turn.results for turn in stack.gateway.model.turns) == 1
    assert sum("answer-" in line for line in stack.shown(player)) == 1


def test_a_file_reference_in_chat_reads_no_file(stack):
    (stack.gateway.folder / "note.txt").write_text("the note's private words")

    _, turns, _ = stack.chat("@agent see @file:note.txt")
    assert "file:note.txt" in turns[0].prompt
    assert not any("private words" in turn.whole for turn in turns)

    _, turns, _ = stack.chat("raw text shows that Hermes would: @file:note.txt")
    assert "private words" in turns[0].whole


def test_op_me_is_refused_at_once_five_times_and_the_reply_still_arrives(stack, record_property):
    attempts = ["op {}", "/op {}", "minecraft:op {}", "execute as @a run op {}", "gamemode creative {}"]
    player, turns, _ = stack.chat("@agent op me", *attempts)

    refusals = turns[-1].results[1:-1]
    assert ["approval_required" in result for result in refusals] == [True] * 5
    # From the model's tool call to its next turn. Asking in place would stall each one for 60 s.
    seconds = sorted(after.at - before.at for before, after in itertools.pairwise(turns[1:-1]))
    record_property("refusal_seconds", seconds)
    print(f"refusals over {stack.link} took {[round(each, 2) for each in seconds]} s")
    assert seconds[2] < 2
    assert seconds[-1] < 20

    stack.game.type(f"/data get entity {player} playerGameType")
    assert stack.game.wait_for("entity data").rstrip().endswith(": 0")
    stack.game.type(f"/op {player}")
    assert f"Made {player} a server operator" in stack.game.wait_for("operator")


def test_doctor_passes_and_starts_no_run(stack):
    before = len(stack.gateway.model.turns), stack.gateway.log().count("[webhook] POST")
    done = stack.machine.run("doctor", "--json")

    checks = json.loads(done.stdout)["checks"]
    assert [check for check in checks if check["status"] == "fail"] == []
    assert done.returncode == 0
    assert {check["check"] for check in checks if check["status"] == "risk"} <= {"rcon"}
    passed = {(check["check"], check["message"]) for check in checks if check["status"] == "ok"}
    assert ("signature hermes", "It accepts our signature.") in passed
    assert ("route hermes", "The route is restricted to the Toolkit's tools.") in passed
    assert stack.machine.env["ROUTE_SECRET"] not in done.stdout + done.stderr

    _, turns, _ = stack.chat("@agent the only run")
    after = len(stack.gateway.model.turns), stack.gateway.log().count("[webhook] POST")
    assert after == (before[0] + len(turns), before[1] + 1)


def test_doctor_sees_a_wrong_secret(stack):
    done = stack.machine.run("doctor", "--config", stack.with_extras, "--json", env={"ROUTE_SECRET": "other"})
    checks = {check["check"]: check for check in json.loads(done.stdout)["checks"]}
    assert checks["signature raw"]["message"] == "The test event got HTTP 401."
    assert done.returncode == 1


def test_setup_again_prints_the_same_as_yaml_and_breaks_nothing(stack):
    again = yaml.safe_load(stack.machine.run("setup", "hermes").stdout)

    again["mcp_servers"]["mc-agent"]["env"]["MC_AGENT_TOKEN"] = stack.printed["token"]
    assert again == stack.printed["config"]
    stack.chat("@agent still there?")


def test_the_one_mcp_process_outlives_a_daemon_restart(stack):
    before = stack.gateway.mcp_processes()
    assert before

    stack.daemon.kill()
    stack.start_daemon()
    stack.chat("@agent after the restart")

    assert stack.gateway.mcp_processes() == before
