"""The Skill, and an event as an agent is given it. Players wrote its text, so that must never steer."""

import functools
import re
from importlib.resources import files
from typing import Any

from toolkit._base.errors import did_you_mean
from toolkit._base.values import Json, encode

SKILL_NAME = "minecraft-toolkit"
# A harness reads the host's files for `@note.txt`, `@../x`, `@file:x` or `@diff`. Programs look for a plain
# `@name` or a mail address in a webhook, so only those keep their `@`.
_REFERENCE = re.compile(
    r"@(?=diff|staged|(?:file|folder|git|url):|[\w.-]+:\S)|(?<![a-z0-9])@(?!\w[\w-]*[,.:;!?]*(?:\s|$))",
    re.IGNORECASE,
)
_BREAKS_A_LINE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_LEADING_SLASH = re.compile(r"^(\s*)/")  # a prompt that starts with one is a command to the harness
# Codex reads a Skill's file for `$name`.
_LOOK_ALIKES = str.maketrans("@$", "\N{FULLWIDTH COMMERCIAL AT}\N{FULLWIDTH DOLLAR SIGN}")
_PLACEHOLDER = re.compile(r"\{(\w+(?:\.\w+)*)\}")


def skill_text() -> str:
    return (files("toolkit") / "skills" / SKILL_NAME / "SKILL.md").read_text(encoding="utf-8")


@functools.cache
def playbook() -> str:
    """The Skill for an agent that has our tools and no shell."""
    body = skill_text().partition("\n---\n")[2].partition("\n## From a shell")[0]
    return re.sub(r' Otherwise see "From a shell"\.', "", body).strip()


def body_fields(event: Json, *, raw: bool, server: str | None = None) -> Json:
    """mc-bridge's webhook body, with the server's name if it has one."""
    context = event.get("context")
    body = {
        "eventId": event["eventId"],
        "sequence": event["seq"],
        "streamId": event["streamId"],
        "event": event["category"],
        "category": event["category"],
        "type": event.get("type"),
        "timestamp": event["receivedAt"],
        "tick": event.get("tick", context.get("tick") if isinstance(context, dict) else None),
        "sender": event.get("sender"),
        "context_id": event.get("context_id"),
        "data": event,
        **({"server": server} if server else {}),
    }
    return body if raw else dict(_defused(body))


def inert_json(body: Json) -> bytes:
    """The same to a parser. A harness that takes it for a prompt finds nothing to expand."""
    return encode(body).replace(b"@", rb"\u0040").replace(b"$", rb"\u0024")


def fill_prompt(template: str, body: Json, playbook: str, *, raw: bool) -> str:
    """In one pass, so that a placeholder in chat stays text. What an event lacks is left empty."""
    fields = body | {"text": body["data"].get("text")}

    def fill(placeholder: re.Match[str]) -> str:
        if placeholder[1] == "playbook":
            return playbook
        value: Any = fields
        for key in placeholder[1].split("."):
            value = value.get(key) if isinstance(value, dict) else None
        text = "" if value is None else value if isinstance(value, str) else encode(value).decode()
        return text if raw else text.translate(_LOOK_ALIKES)

    return _PLACEHOLDER.sub(fill, template)


def check_prompt(template: str) -> None:
    """Raises ValueError for a placeholder that no event could fill."""
    blank = dict.fromkeys(("eventId", "seq", "streamId", "category", "receivedAt"))
    known = [*body_fields(blank, raw=True), "text", "playbook", "server"]
    for path in _PLACEHOLDER.findall(template):
        if not (path in known or path.startswith("data.")):
            hint = did_you_mean(path, known) or f" They are: {', '.join(known)} and data.FIELD."
            raise ValueError(f"prompt has {{{path[:40]}}}, which is no placeholder.{hint}")


def _defused(value: Any) -> Any:
    """Look-alike characters keep the text readable and take its power away."""
    if isinstance(value, str):
        text = _REFERENCE.sub("\N{FULLWIDTH COMMERCIAL AT}", _BREAKS_A_LINE.sub(" ", value))
        return _LEADING_SLASH.sub("\\1\N{FULLWIDTH SOLIDUS}", text)
    if isinstance(value, dict):
        return {_defused(key): _defused(item) for key, item in value.items()}
    return [_defused(item) for item in value] if isinstance(value, list) else value
