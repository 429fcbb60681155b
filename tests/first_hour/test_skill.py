import re
import shlex

import typer
import yaml

from toolkit._base.prompts import skill_text
from toolkit.cli import app

SKILL = skill_text()


def test_it_is_in_the_agent_skills_format():
    before, head, body = SKILL.split("---\n", 2)
    fields = yaml.safe_load(head)
    assert before == ""
    assert fields["name"] == "minecraft-toolkit"
    assert 0 < len(fields["description"]) <= 1024
    assert "](" not in body  # a restricted run can open no other file
    assert not re.search(r"@(file|folder|git|url|diff|staged)", body)  # Hermes would expand it


async def test_every_tool_and_parameter_that_it_names_exists(rig):
    offered = (await rig.core.client("test", "local-test").call("operations"))["operations"]
    parameters = {each["name"]: set(each["schema"].get("properties", ())) for each in offered}

    named = set(re.findall(r"\bmc_(\w+)", SKILL)) - {"more"}  # which is MCP's own
    assert {"context", "reply", "history", "remind"} <= named <= parameters.keys()
    assert {"text", "context_id", "player", "everyone"} <= parameters["reply"]
    assert "near" in parameters["entities"]
    assert "since" in parameters["events"]


def test_every_command_that_it_names_exists():
    named = set(re.findall(r"(?:`|^)toolkit (\w+)", SKILL, re.M))
    group = typer.main.get_group(app)
    assert "call" in named
    assert named <= set(group.list_commands(None))


def test_its_shell_examples_run(cli, machine):
    game = machine.start_game()
    machine.start_daemon()
    cli("agent", "add", "helper")
    game.type("Wren: what is this?")
    (event,) = cli("call", "events", "category=chat", "since=0", "wait=20").json["events"]

    for line in re.findall(r"^toolkit (.*)", SKILL, re.M):
        done = cli(*shlex.split(line.replace("NAME", "helper").replace("=ID", f"={event['context_id']}")))
        assert done.code == 0, (line, done.err)
    game.wait_for("to Wren: [helper] That is a barrel.")


def test_install_keeps_edits(cli, tmp_path):
    path = tmp_path / "skills" / "minecraft-toolkit" / "SKILL.md"
    assert cli("skill", "install", "--dir", "skills").code == 0
    assert path.read_text() == SKILL

    path.write_text(SKILL, encoding="utf-16", newline="\r\n")
    assert "up to date" in cli("skill", "install", "--dir", "skills").out

    for edit in ("first edit", "second edit"):
        path.write_text(edit)
        refused = cli("skill", "install", "--dir", "skills")
        assert (refused.code, path.read_text()) == (1, edit)
        assert "--force" in refused.err
        assert cli("skill", "install", "--dir", "skills", "--force").code == 0
        assert path.read_text() == SKILL
    assert [each.read_text() for each in sorted(path.parent.glob("*.bak"))] == ["first edit", "second edit"]


def test_install_into_a_file_says_so(cli, tmp_path):
    (tmp_path / "file").touch()
    assert cli("skill", "install", "--dir", "file").err.startswith("error: Cannot write")
