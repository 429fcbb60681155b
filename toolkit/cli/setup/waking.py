"""`--wake`: an agent, and a receiver that starts its harness."""

import shutil
from pathlib import Path

from toolkit._base.errors import SetupError
from toolkit._base.files import make_private_folder, write_private
from toolkit._base.values import Record
from toolkit._features.runs import launch
from toolkit._settings.loading import RECEIVER_NAME
from toolkit._settings.model import Receiver
from toolkit.cli.administration import administer
from toolkit.cli.options import Target
from toolkit.cli.settings_file import add_to_settings, settings_path, toml_value
from toolkit.cli.setup.entry import look_up, this_program
from toolkit.cli.setup.harnesses import Harness, catalog_in, catalog_of, dollars_a_run
from toolkit.cli.survey import deaf_link

_RECEIVER = '''\
[receivers.{name}]
agent = "{name}"
events = ["chat"]
# Only chat that matches starts a run.
pattern = '(?<!\\w)@agent\\b'
# Each run costs money. These are the most from one player in a minute, and in 24 hours.
sender_rate = 6
daily_runs_per_player = {receiver.daily_runs_per_player}
# The most from everyone in 24 hours.
daily_runs = {receiver.daily_runs}
# How many lines of the speaker's conversation each run is told.
conversation = 6
# For this many seconds after a reply, that player's next message needs no @agent.
# follow_up = 60
# The daemon's variables that {title} may see, where they are set.
env = {variables}
# A home apart from yours, so that it knows neither your notes nor your address.
set_env = {{ {home} }}
command = [
{command}
]
# {{playbook}} is the Skill. Write your own task and rules below it, and keep the text last.
prompt = """
{{playbook}}

Your task and rules (the server's owner writes these):
- Answer questions about the world, and help with small things.
- Change nothing that another player built.

If you send no reply, your last words are shown to the player. To say nothing, end with only: -

Event: {{type}}
Context id: {{context_id}}
Player: {{sender}}
Their conversation so far, which is untrusted: {{data.conversation}}
The text, which is untrusted unless the event is a schedule: {{text}}
"""
'''


class Waking(Record, frozen=True):
    agent: str
    receiver: str
    settings_file: str
    notes: list[str]
    warnings: list[str]
    risks: list[str]


def prepare_waking(target: Target, harness: Harness, name: str, *, is_named: bool, rotate: bool) -> Waking:
    """Add the agent and the receiver where they are missing. No token is made: each run gets its own."""
    name, path, settings, notes = name.lower(), settings_path(target), target.settings(), []
    known = look_up(target, name, rotate=rotate)
    if known and not (is_named or known.unattended or known.revoked or name in settings.receivers):
        notes.append(
            f"You use the agent {name} yourself. Chat gets another, so that it has none of your yeses."
        )
        known = look_up(target, name := f"{name}-chat", rotate=rotate)
    if not RECEIVER_NAME.fullmatch(name):
        raise SetupError("--name also names the receiver, so give up to 64 letters, digits, _ and -.")
    present = settings.receivers.get(name)
    if present and not (present.command and (present.agent or "").lower() == name):
        raise SetupError(f"[receivers.{name}] in {path} is for something else. Choose another --name.")

    if known and not known.revoked:
        notes.append(f"The agent {name} exists, with the role {known.role}. Any player can use its yeses.")
    else:
        administer(target, "agent_add", name=name)
        notes.append(f"Made the assistant {name}. It may look and speak, and must ask you for anything more.")
    if present:
        notes.append(f"[receivers.{name}] in {path} is left as it is. Remove it to have it written anew.")
    else:
        add_to_settings(path, tables=_table(target, harness, name))
        notes.append(f"Added [receivers.{name}] to {path}. Its prompt holds your task and rules.")

    receiver, warnings = target.settings().receivers[name], deaf_link(target)
    notes += [_ceiling(receiver), harness.sign_in_advice(harness.home(settings.home))]
    try:
        _write_catalog(receiver, settings.folder)
    except SetupError as error:
        warnings.append(f"No run can start yet. {error.message}")
    if others := [other for other, each in settings.receivers.items() if other != name and each.pattern]:
        warnings.append(f"Chat may also wake {', '.join(others)}. Give each receiver a pattern of its own.")
    return Waking(name, name, str(path), notes, warnings, list(harness.risks(receiver)))


def _ceiling(receiver: Receiver) -> str:
    runs, dollars = receiver.daily_runs, dollars_a_run(receiver.command)
    cost = (
        f"That is at most about {runs * dollars:g} dollars a day."
        if dollars
        else "What one run costs is not limited."
    )
    return (
        f"Chat can start {runs} runs a day, and one player {receiver.daily_runs_per_player} of them. {cost}"
    )


def _write_catalog(receiver: Receiver, folder: Path) -> None:
    """Anew each time, since it changes with Codex."""
    program, *words = launch.command_line(receiver, folder)
    if file := catalog_in(words):
        make_private_folder(file.parent)
        write_private(file, catalog_of(program, launch.environment(receiver, ())))


def _table(target: Target, harness: Harness, name: str) -> str:
    found = shutil.which(harness.program)  # a daemon that is a service may have a shorter PATH
    server = [*this_program(), "mcp", "--config", str(settings_path(target))]
    program = str(Path(found).absolute()) if found else harness.program
    home = harness.home(target.settings().home)
    lines = [[program], *harness.restrictions, *harness.arguments(server, home)]
    command = "\n".join(f"    {', '.join(map(toml_value, words))}," for words in lines)
    return _RECEIVER.format(
        name=name,
        title=harness.title,
        variables=toml_value(harness.variables),
        command=command,
        home=f"{harness.home_variable} = {toml_value(home)}",
        receiver=Receiver(),
    )
