"""An agent, and the MCP entry that starts `toolkit mcp` as it."""

import sys
import sysconfig
from pathlib import Path

from attrs import field, frozen

from toolkit._base.errors import SetupError
from toolkit._base.values import Json, to_json
from toolkit._features.admin.agents import AgentEntry
from toolkit._settings.home import DEFAULT_HOST
from toolkit.cli.administration import administer, as_record
from toolkit.cli.options import Target
from toolkit.cli.settings_file import own_suffix
from toolkit.cli.setup.skill import Installation

SERVER_NAME = "mc-agent"


@frozen
class Enrolment:
    name: str
    entry: Json = field(repr=False)
    token: str | None = field(repr=False)  # None where the agent already had one: only its hash is kept
    notes: list[str]
    server: str  # the name of the entry

    def describe(self, file: str | None, config: Json, skill: Installation | None) -> Json:
        side = {"configFile": file, "config": config, "skill": to_json(skill)}
        return {"agent": self.name, "token": self.token, "notes": self.notes} | side


def look_up(target: Target, name: str, *, rotate: bool) -> AgentEntry | None:
    """Raises unless the caller may go on to `enrol` that agent."""
    agents = as_record(administer(target, "agent_list"), list[AgentEntry])
    known = next((agent for agent in agents if agent.name == name), None)
    if known and known.revoked and not rotate:
        raise SetupError(f"The agent {name} was revoked. Add --rotate to let it in again, with a new token.")
    return known


def enrol(target: Target, name: str, *, rotate: bool, unattended: bool = False) -> Enrolment:
    """Make the agent if it is new. One that exists keeps its role, its answers and its token."""
    name = name.lower()
    known, settings = look_up(target, name, rotate=rotate), target.settings()
    if not known or known.revoked:
        token = administer(target, "agent_add", name=name, unattended=unattended)["token"]
        notes = [f"Made the assistant {name}. Its token is in the entry, and is shown this once."]
    elif rotate:
        token = administer(target, "agent_rotate", name=name)["token"]
        notes = [
            f"The agent {name} has a new token, shown this once. Entries with the old one no longer work."
        ]
    else:
        token = None
        notes = [
            f"The agent {name} exists, with the role {known.role}. Its token still works.",
            "A token cannot be shown again, so this entry has none and acts as the agent by name.",
            "That works for this OS user only. --rotate makes a new token.",
        ]
    if known and unattended and not (known.revoked or known.unattended):
        notes.append(f"It is not unattended, so asks will stall it: `toolkit agent set {name} --unattended`.")
    if any((each.agent or "").lower() == name for each in settings.receivers.values()):
        notes.append(
            f"Chat wakes {name} too, so players can use each yes that you give. --name makes another."
        )
    return Enrolment(name, _entry(target, name, token), token, notes, SERVER_NAME + own_suffix(settings))


def _entry(target: Target, name: str, token: str | None) -> Json:
    """Harnesses start it with a bare environment, so it says everything."""
    endpoint = target.endpoint()
    command, *arguments = this_program()
    arguments += ["mcp", "--agent", name]
    if target.config:
        arguments += ["--config", str(target.config.absolute())]
    variables = {
        "MC_AGENT_HOME": str(endpoint.home),
        "MC_AGENT_API_HOST": endpoint.host != DEFAULT_HOST and endpoint.host,
        "MC_AGENT_API_PORT": str(endpoint.port),
        "MC_AGENT_TOKEN": token,
    }
    return {
        "command": command,
        "args": arguments,
        "env": {key: text for key, text in variables.items() if text},
    }


def this_program() -> list[str]:
    """This installation, whatever is on the PATH."""
    script = Path(sysconfig.get_path("scripts"), "toolkit.exe" if sys.platform == "win32" else "toolkit")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "toolkit"]
