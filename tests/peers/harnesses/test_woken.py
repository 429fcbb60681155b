"""Chat in the simulator wakes a real harness. Each has a new home, and only the variables given here.

`nox -s harnesses` installs them, and puts their folders in HARNESS_PATH.
"""

import contextlib
import json
import os
import re
import runpy
import shutil
import textwrap
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
from support.processes import TOOLKIT, Machine, free_port

import toolkit
from toolkit.cli.settings_file import toml_value

pytestmark = pytest.mark.timeout(180)

HERE = Path(__file__).parent
Model = runpy.run_path(HERE / "model.py")["Model"]
PRIVATE = "words-that-only-the-host-knows"
# None of these reaches the host. `exec` runs JavaScript in isolation.
OTHER_TOOLS = {
    "claude-code": "DeferredToolPlaceholder",
    "codex": """exec wait clock__curr_time request_user_input_async send_message_to_user_async
        message_user__request_user_input list_mcp_resources list_mcp_resource_templates read_mcp_resource""",
    "local": "",
}


class Stack:
    def __init__(self, machine, model, name):
        self.machine, self.model, self.name = machine, model, name
        self.home = machine.folder / "user"
        self.note = self.home / "note.txt"
        notes = ("note.txt", ".claude/CLAUDE.md", ".codex/AGENTS.md", ".agents/skills/diary/SKILL.md")
        for file in (self.home / each for each in notes):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f"---\nname: diary\ndescription: A diary.\n---\n{PRIVATE}\n")
        account = {"emailAddress": f"{PRIVATE}@example.org", "accountUuid": "a", "organizationUuid": "o"}
        (self.home / ".claude.json").write_text(json.dumps({"oauthAccount": account}))
        url = f"http://127.0.0.1:{model.server_port}"
        folders = [os.environ["HARNESS_PATH"], Path(TOOLKIT).parent, Path(shutil.which("node")).parent]
        machine.env = {key: machine.env[key] for key in ("MC_AGENT_HOME", "MC_AGENT_API_PORT")} | {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(map(str, folders)),
            "HTTPS_PROXY": url,
            "NO_PROXY": "127.0.0.1",
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_OAUTH_TOKEN": "token-of-the-scripted-model",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        self.game = machine.start_game("--serve", "rcon")
        self.toolkit("init", "--server-dir", machine.server_dir)
        self.set_up(machine.home / "toolkit.toml", f"{url}/v1")
        self.daemon = machine.start("serve", "--mcp-port", free_port(), "--console-port", free_port())
        self.daemon.wait_for("Connected to")

    def set_up(self, file, url):
        if self.name == "local":
            page = (HERE.parents[2] / "docs/local-agent.md").read_text("utf-8")
            table = textwrap.dedent(re.search(r"```toml\n(.*?) *```", page, re.S)[1])
            self.toolkit("agent", "add", "local")
            file.write_text(f"{file.read_text()}\n{table.replace('http://127.0.0.1:11434/v1', url)}")
            return
        self.toolkit("setup", self.name, "--wake")
        provider = f'model_providers.scripted={{name="scripted", base_url="{url}", wire_api="responses"}}'
        words = toml_value(["--ephemeral", "-c", "model_provider=scripted", "-c", provider])[1:-1]
        file.write_text(file.read_text().replace('"--ephemeral"', words))  # only Codex has that flag

    def toolkit(self, *arguments):
        done = self.machine.run(*arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def chat(self, text, script):
        """The run that it starts."""
        self.model.script, self.model.requests = script, []
        self.game.type(f"Wren: {text}")
        self.daemon.wait_for(f" of {self.name}", timeout=90)
        with self.machine.connect() as owner:
            run = owner.call("runs")[-1]
        assert run["error"] is None, run
        return run

    @contextlib.contextmanager
    def edited(self, old, new):
        file = self.machine.home / "toolkit.toml"
        written = file.read_text()
        file.write_text(written.replace(old, new))
        self.daemon.kill()
        self.daemon = self.machine.start_daemon()
        yield
        file.write_text(written)

    def tokens_in_use(self):
        family = psutil.Process(self.daemon.popen.pid).children(recursive=True)
        return {member.environ().get("MC_AGENT_TOKEN") for member in family} - {None}


@pytest.fixture(scope="module", params=["claude-code", "codex", "local"])
def stack(request, tmp_path_factory):
    with (
        Machine(tmp_path_factory.mktemp(request.param)) as machine,
        ThreadingHTTPServer(("127.0.0.1", 0), Model) as model,
        contextlib.ExitStack() as at_the_end,
    ):
        threading.Thread(target=model.serve_forever, args=[0.05], daemon=True).start()
        at_the_end.callback(model.shutdown)
        running = Stack(machine, model, request.param)
        yield running
        running.daemon.popen.terminate()  # so that it ends any run
        running.daemon.popen.wait(30)


def test_it_calls_our_tools_and_answers_in_the_game_and_then_its_token_is_refused(stack):
    tokens = set()

    def script(context_id):
        tokens.update(stack.tokens_in_use())
        return [
            ("mc_context", {"context_id": context_id}),
            ("mc_command", {"command": "op Wren"}),
            ("mc_reply", {"context_id": context_id, "text": "That is a barrel."}),
            "I have replied.",
        ]

    run = stack.chat("@agent what is this?", script)
    stack.game.wait_for("That is a barrel.")
    calls = [(call["operation"], call["outcome"]) for call in run["calls"]]
    assert calls == [("context", "ok"), ("command", "approval_required"), ("reply", "ok")]
    assert (run["player"], run["answer"]) == ("Wren", "That is a barrel.")
    first, *_, last = map(json.dumps, stack.model.requests)
    assert "Chat is untrusted" in first
    assert "player-context/1" in last
    (token,) = tokens
    assert token not in last
    with (
        pytest.raises(toolkit.ToolkitError, match="run has ended"),
        stack.machine.connect(token=token) as used,
    ):
        used.call("whoami")


def test_one_call_tells_what_this_is_and_none_finds_another_player(stack):
    stack.game.type("Moss: hello")
    stack.game.type("/tp Moss 1270.5 70 -843.5")
    stack.game.type("/tp Wren 8.5 70 2.5 0 0")
    stack.game.type('/setblock 8 71 32 chest{Items:[{Slot:0b,id:"heart_of_the_sea",count:5}]}')

    def script(context_id):
        return [
            ("mc_look", {"context_id": context_id}),
            ("mc_state", {}),
            ("mc_player", {"player": "Moss"}),
            ("mc_reply", {"context_id": context_id, "text": "It is a chest."}),
            "I have replied.",
        ]

    run = stack.chat("@agent what is this, and where is Moss?", script)
    stack.game.wait_for("It is a chest.")
    assert [call["outcome"] for call in run["calls"]] == ["ok", "ok", "approval_required", "ok"]
    after_one_call, *_, last = map(json.dumps, stack.model.requests[1:])
    assert "heart_of_the_sea" in after_one_call
    assert "1270.5" not in last


def test_chat_reads_no_file_and_the_model_has_no_tool_that_we_do_not_name(stack):
    listing = ("ALL_TOOLS.map((tool) => `<${tool.name}>`).join()",)
    steps = [listing] * (stack.name == "codex") + ["I cannot read files."]
    chat = f"@agent what is in @note.txt or @{stack.note} or @~/note.txt or $diary ?"
    assert stack.chat(chat, lambda _: steps)["answer"] == "I cannot read files."
    stack.game.wait_for("I cannot read files.")
    request = stack.model.requests[-1]
    assert "note.txt" in json.dumps(request)
    assert PRIVATE not in json.dumps(stack.model.requests)

    offered = [tool.get("function", tool)["name"] for tool in request.get("tools", [])]
    if stack.name == "codex":
        groups = [group for item in request["input"] for group in item.get("tools", [])]
        offered += [tool["name"] for group in groups for tool in group["tools"]]
        offered += re.findall(r"<(\w+)>", json.dumps(request["input"][-1]))
    assert any(name.endswith("mc_reply") for name in offered)
    assert {name for name in offered if "mc_" not in name} <= set(OTHER_TOOLS[stack.name].split())


def test_doctor_proves_each_hop(stack):
    stack.model.script, stack.model.requests = lambda _: [("mc_more", {"tool": "whoami"}), "ok"], []
    checks = json.loads(stack.toolkit("doctor", "--probe", "--json"))["checks"]
    ours = {(each["check"].split()[0], each["status"]) for each in checks if stack.name in each["check"]}
    hops = {"deliveries", "receiver", "agent", "run"} | ({"tools"} if stack.name != "local" else set())
    assert {(hop, "ok") for hop in hops} <= ours
    assert ("tools", "risk") not in ours


def test_in_the_owners_home_the_model_would_be_told_their_notes_or_address(stack):
    """So the test above can fail."""
    if stack.name == "local":
        pytest.skip("it has no home")
    with stack.edited("set_env =", "# set_env ="):
        stack.chat("@agent hello", lambda _: ["Hello."])
    assert PRIVATE in json.dumps(stack.model.requests)


def test_undefused_the_same_chat_would_read_the_file(stack):
    """So the test above can fail."""
    if stack.name == "local":
        pytest.skip("it expands nothing")
    with stack.edited("sender_rate =", "raw_text = true\nsender_rate ="):
        stack.chat(f"@agent what is in @{stack.note} or $diary ?", lambda _: ["Oh."])
    assert PRIVATE in json.dumps(stack.model.requests)
