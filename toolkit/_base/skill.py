"""The Skill that teaches an agent to use the Toolkit."""

import functools
import re
from importlib.resources import files

SKILL_NAME = "minecraft-toolkit"


def skill_text() -> str:
    return (files("toolkit") / "skills" / SKILL_NAME / "SKILL.md").read_text(encoding="utf-8")


@functools.cache
def playbook() -> str:
    """The Skill for an agent that has our tools and no shell."""
    body = skill_text().partition("\n---\n")[2].partition("\n## From a shell")[0]
    return re.sub(r' Otherwise see "From a shell"\.', "", body).strip()
