"""`toolkit skill`."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from toolkit._base.errors import SetupError
from toolkit._base.files import read_text, typed_path
from toolkit._base.prompts import SKILL_NAME, skill_text
from toolkit._base.values import Record
from toolkit.cli.output import command_line, say

skill = typer.Typer(help="The Skill that teaches an agent to use the Toolkit.", no_args_is_help=True)


class Installation(Record, frozen=True):
    dir: str
    path: str
    install: str  # the command that does it


def skill_path(skills: Path) -> Path:
    return skills / SKILL_NAME / "SKILL.md"


def describe_skill(skills: Path) -> Installation:
    command = command_line("toolkit", "skill", "install", "--dir", str(skills))
    return Installation(str(skills), str(skill_path(skills)), command)


def is_current(path: Path) -> bool:
    try:
        return read_text(path) == skill_text()
    except SetupError:
        return False


@skill.command()
def install(
    skills: Annotated[Path, typer.Option("--dir", help="The harness's skills folder.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace a Skill that differs, keeping it as a backup.")
    ] = False,
) -> None:
    """Write DIR/minecraft-toolkit/SKILL.md."""
    path = skill_path(typed_path(skills).absolute())
    if is_current(path):
        return say(f"{path} is up to date.")
    try:
        if path.exists():
            if not force:
                raise SetupError(
                    f"{path} was edited, or is from another version, so it is left as it is. "
                    "--force replaces it and keeps a backup."
                )
            backups = (path.with_name(f"SKILL.md.{number}.bak") for number in itertools.count(1))
            say(f"Kept the old one as {path.rename(next(name for name in backups if not name.exists()))}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(skill_text(), encoding="utf-8", newline="\n")
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None
    return say(f"Installed {path}. Restart the harness so that it finds the Skill.")
