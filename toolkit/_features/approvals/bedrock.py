"""Answers without a click. Geyser passes on no click in chat, but it turns a dialog into a Bedrock form.

A Bedrock player with a linked account looks like any other, so every approver can ask for these. No I/O.
"""

import json
from collections.abc import Mapping

from toolkit._features.approvals.approvers import OBJECTIVE
from toolkit._minecraft.text import text_component

ASKS_FOR_FORM = 1  # the score after a bare `/trigger`, which is no code and answers nothing
HOW_TO_ANSWER = f"To answer, type /trigger {OBJECTIVE}"
HINT = f"If you cannot click, as on Bedrock, type /trigger {OBJECTIVE}"


def is_floodgates(uuid: str) -> bool:
    return uuid.startswith("00000000-0000-0000-")


def commands_to_type(heading: str, codes: Mapping[str, int], *, has_more: bool) -> str:
    """`codes` are by label. This serves where no form opens, as before 1.21.6."""
    lines = [heading, *(f"{label}: /trigger {OBJECTIVE} set {code}" for label, code in codes.items())]
    return "\n".join(lines + [f"For the next ask: /trigger {OBJECTIVE}"] * has_more)


def form_command(target: str, description: str, codes: Mapping[str, int]) -> str:
    """It has no action for closing, which Geyser would also run when another form takes its place."""
    actions = [
        {
            "label": _text(label),
            "action": {"type": "run_command", "command": f"trigger {OBJECTIVE} set {code}"},
        }
        for label, code in codes.items()
    ]
    body = {"type": "plain_message", "contents": _text(description), "width": 320}
    form = {"type": "multi_action", "title": "Toolkit", "body": body, "columns": 1, "actions": actions}
    return f"dialog show {target} {json.dumps(form, ensure_ascii=False, separators=(',', ':'))}"


def _text(words: str) -> object:
    return json.loads(text_component(words))
