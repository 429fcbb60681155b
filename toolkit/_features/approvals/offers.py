"""An ask as an approver sees it in chat, or in a Bedrock form. No I/O.

Geyser passes on no click in chat, but it turns a dialog into a form. A Bedrock player with a linked account
looks like any other, so every approver can ask for one.
"""

import json
from collections.abc import Mapping

from toolkit import Effect, text_component
from toolkit._base.errors import clipped, printable
from toolkit._core.policy.asks import Ask
from toolkit._core.policy.people import Whom
from toolkit._features.approvals.approvers import OBJECTIVE

MAX_SHOWN = 400  # characters; nobody may say yes to what the chat could not show whole
ONCE, ALWAYS, NO = "once", "always", "no"
_COLOURS = {ONCE: "green", ALWAYS: "aqua", NO: "red"}
ASKS_FOR_FORM = 1  # the score after a bare `/trigger`, which is no code and answers nothing
HOW_TO_ANSWER = f"To answer, type /trigger {OBJECTIVE}"
HINT = f"If you cannot click, as on Bedrock, type /trigger {OBJECTIVE}"


def choices(ask: Ask, *, may_destroy: bool) -> list[str]:
    """None for an ask that stays with the console."""
    if len(_what(ask)) > MAX_SHOWN or (_is_destructive(ask) and not may_destroy):
        return []
    return [ONCE, ALWAYS, NO] if _always(ask) else [ONCE, NO]


def description(ask: Ask, *, has_buttons: bool) -> str:
    lines = [f"{ask.agent} asks for {clipped(_keys(ask), 120)} (ask {ask.id})."]
    if speaker := ask.speaker:
        words = "asked in private." if speaker.is_private else f'said: "{clipped(speaker.words, 120)}"'
        lines.append(f"{speaker.name}{' (not sure)' if speaker.doubt else ''} {words}")
    if has_buttons:
        lines.append(f"It would run: {_what(ask)}")
        lines += [f"Always: {always}"] if (always := _always(ask)) else []
    else:
        why = "too long to show here" if len(_what(ask)) > MAX_SHOWN else "destructive"
        lines.append(f"It is {why}, so only the owner can answer it, in the console.")
    return "\n".join(map(printable, lines))


def labels(ask: Ask) -> dict[str, str]:
    return {ONCE: "Once", ALWAYS: f"Always for {_speaker(ask)}", NO: "No"}


def heading(ask: Ask) -> str:
    """Buttons name their ask again, since an agent's words could come between the description and them."""
    name = _speaker(ask)
    return f"{clipped(_keys(ask), 60)}{f' for {name}' if name else ''}:"


def button_line(ask: Ask, codes: dict[str, int]) -> str:
    parts = [json.loads(text_component(heading(ask)))]
    for choice, code in codes.items():
        command = f"/trigger {OBJECTIVE} set {code}"
        # The first spelling is read up to 1.21.4, and the second since.
        click = {
            "clickEvent": {"action": "run_command", "value": command},
            "click_event": {"action": "run_command", "command": command},
        }
        parts.append(json.loads(text_component(f" [{labels(ask)[choice]}]", color=_COLOURS[choice])) | click)
    return json.dumps(parts, ensure_ascii=False, separators=(",", ":"))


def _always(ask: Ask) -> str | None:
    """What that button would cover, if there can be one."""
    if not (ask.speaker and ask.speaker.sure_uuid and all(need.lasts for need in ask.needs)):
        return None
    words = ask.if_allowed(Whom(ask.speaker.sure_uuid, ask.speaker.name))
    return words if len(words) <= MAX_SHOWN else None


def _speaker(ask: Ask) -> str | None:
    return clipped(printable(ask.speaker.name), 24) if ask.speaker else None


def _keys(ask: Ask) -> str:
    return ", ".join(need.key for need in ask.needs)


def _what(ask: Ask) -> str:
    if ask.summary:
        return printable(f"{ask.operation}. {ask.summary}")
    if ask.operation == "command" and ask.params.keys() == {"command"}:
        return printable(ask.params["command"])
    return f"{ask.operation} {ask.arguments_text}"


def _is_destructive(ask: Ask) -> bool:
    return any(need.effect is Effect.DESTRUCTIVE for need in ask.needs)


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
