"""`toolkit setup`. It prints a harness's side and never edits it; standard output is valid configuration."""

import os
import sys
import textwrap
from pathlib import Path
from typing import Annotated, Literal

import tomlkit
import typer

from toolkit._base.errors import printable
from toolkit._base.values import Json, to_json
from toolkit.cli.options import AsJson, Target, with_target
from toolkit.cli.output import print_json, say
from toolkit.cli.setup import hermes
from toolkit.cli.setup.entry import Enrolment, enrol, look_up
from toolkit.cli.setup.skill import Installation, describe_skill
from toolkit.cli.setup.waking import CLAUDE_CODE, CODEX, Waking, prepare_waking
from toolkit.cli.survey import deaf_link

setup = typer.Typer(help="Make an agent for a harness, and print that harness's side.", no_args_is_help=True)

Name = Annotated[str, typer.Option(help="The agent's name.")]
Rotate = Annotated[bool, typer.Option("--rotate", help="Make new credentials. The old ones stop working.")]
Wake = Annotated[bool, typer.Option("--wake", help="Let chat that says @agent start it, and print no entry.")]
OwnName = Annotated[str | None, typer.Option(help="The agent's name; the harness's by default.")]

Channel = Literal["telegram", "discord", "signal"]


@setup.command("hermes")
@with_target
def for_hermes(
    target: Target,
    hermes_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Hermes's webhook port; 8644 by default.")
    ] = None,
    home_channel: Annotated[
        Channel | None,
        typer.Option(case_sensitive=False, help="Send asks, and scheduled jobs' answers, to you there."),
    ] = None,
    rotate: Rotate = False,
    as_json: AsJson = False,
) -> None:
    """Let chat that says @agent wake an unattended Hermes."""
    look_up(target, hermes.NAME, rotate=rotate)
    # Nothing may fail between making a token and showing it, so the receiver comes first.
    destination, notes = hermes.prepare_receiver(target, hermes.NAME, hermes_port, rotate=rotate)
    destinations, warnings = {hermes.NAME: destination}, [hermes.TOOLSET_WARNING, *deaf_link(target)]
    for name in (hermes.JOBS, hermes.ASKS) if home_channel else ():
        port = hermes.route_of(destination)[0]
        destinations[name], more = hermes.prepare_receiver(target, name, port, rotate=rotate)
        notes = [note for note in notes if note not in more] + more
    settings = target.settings()
    if home_channel and not settings.console.public_url:
        warnings.append("An ask's link works only on this machine until you set public_url under [console].")
    agent, home = enrol(target, hermes.NAME, rotate=rotate, unattended=True), hermes.hermes_home()
    config = hermes.hermes_config(agent, destinations, settings.receivers, home_channel)
    skill, file = describe_skill(home / "skills"), home / "config.yaml"
    notes = [*agent.notes, *notes]
    if as_json:
        return print_json(agent.describe(str(file), config, skill) | {"notes": notes, "warnings": warnings})
    _comment(
        *notes,
        "",
        f"1. Install the Skill: {skill.install}",
        f"2. Merge the YAML below into {file}, and keep that file private.",
        "3. Write your own task and rules in the route's prompt.",
        "4. Start `toolkit serve`, and start or restart `hermes gateway run`. Then run `toolkit doctor`.",
        "",
        *(line for warning in warnings for line in textwrap.wrap(f"Warning: {warning}", 110)),
    )
    return say(hermes.as_yaml(config))


@setup.command("claude-code")
@with_target
def for_claude_code(
    target: Target, name: OwnName = None, wake: Wake = False, rotate: Rotate = False, as_json: AsJson = False
) -> None:
    """Print the entry for Claude Code's .mcp.json, or let chat wake it."""
    if wake:
        return _show_waking(prepare_waking(target, CLAUDE_CODE, name, rotate=rotate), as_json)
    agent = enrol(target, name or "claude-code", rotate=rotate)
    config = {"mcpServers": {agent.server: {"type": "stdio", **agent.entry}}}
    skills = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude", "skills")
    return _show_json(agent, config, as_json, ".mcp.json", describe_skill(skills))


@setup.command("codex")
@with_target
def for_codex(
    target: Target, name: OwnName = None, wake: Wake = False, rotate: Rotate = False, as_json: AsJson = False
) -> None:
    """Print the entry for Codex's config.toml, or let chat wake it."""
    if wake:
        return _show_waking(prepare_waking(target, CODEX, name, rotate=rotate), as_json)
    agent = enrol(target, name or "codex", rotate=rotate)
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    skill, file = describe_skill(Path.home() / ".agents" / "skills"), str(home / "config.toml")
    config = {"mcp_servers": {agent.server: agent.entry}}
    if as_json:
        return print_json(agent.describe(file, config, skill))
    _comment(*agent.notes, *_steps(file, skill))
    return say(f"\n{tomlkit.dumps(config).rstrip()}")


@setup.command("json")
@with_target
def for_any_client(
    target: Target, name: Name = "mcp-client", rotate: Rotate = False, as_json: AsJson = False
) -> None:
    """Print an mcpServers entry, which most other MCP clients take."""
    agent = enrol(target, name, rotate=rotate)
    _show_json(agent, {"mcpServers": {agent.server: agent.entry}}, as_json, None, None)


def _show_waking(made: Waking, as_json: bool) -> None:
    if as_json:
        return print_json(to_json(made))
    warnings = (f"Warning: {warning}" for warning in made.warnings)
    risks = (f"Risk: {risk} Remove the receiver, and run this again." for risk in made.risks)
    then = "Next: start `toolkit serve`, and say `@agent hello`. `toolkit doctor` checks each hop."
    return say("\n".join([*made.notes, *warnings, *risks, then]))


def _show_json(
    agent: Enrolment, config: Json, as_json: bool, file: str | None, skill: Installation | None
) -> None:
    if as_json:
        return print_json(agent.describe(file, config, skill))
    for line in (*agent.notes, *_steps(file, skill)):  # JSON has no comments
        print(printable(line), file=sys.stderr)
    return print_json(config)


def _steps(file: str | None, skill: Installation | None) -> list[str]:
    return [
        f"Add the entry to {file or 'the MCP settings of your client'}, and keep it out of version control.",
        f"Install the Skill: {skill.install if skill else 'toolkit skill install --dir SKILLS_FOLDER'}",
    ]


def _comment(*lines: str) -> None:
    say("\n".join(f"# {printable(line)}".rstrip() for line in lines))
