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
from toolkit._settings.phrases import Phrases

MAX_SHOWN = 400  # characters; nobody may say yes to what the chat could not show whole
ONCE, ALWAYS, NO = "once", "always", "no"
_COLOURS = {ONCE: "green", ALWAYS: "aqua", NO: "red"}
ASKS_FOR_FORM = 1  # the score after a bare `/trigger`, which is no code and answers nothing
TRIGGER = f"/trigger {OBJECTIVE}"


def choices(ask: Ask, *, may_destroy: bool) -> list[str]:
    """None for an ask that stays with the console."""
    if len(_what(ask)) > MAX_SHOWN or (_is_destructive(ask) and not may_destroy):
        return []
    return [ONCE, ALWAYS, NO] if _always(ask) else [ONCE, NO]


def description(phrases: Phrases, ask: Ask, *, has_buttons: bool) -> str:
    say = phrases.say
    lines = [say("asks", agent=ask.agent, keys=clipped(_keys(ask), 120), id=ask.id)]
    if speaker := ask.speaker:
        player = say("not_sure", player=speaker.name) if speaker.doubt else speaker.name
        said = "said_in_private" if speaker.is_private else "said"
        lines.append(say(said, player=player, words=clipped(speaker.words, 120)))
    if has_buttons:
        lines.append(say("would_run", call=_what(ask)))
        lines += [say("always_covers", grant=always)] if (always := _always(ask)) else []
    else:
        lines.append(say("too_long" if len(_what(ask)) > MAX_SHOWN else "destructive"))
    return "\n".join(map(printable, lines))


def label(phrases: Phrases, ask: Ask, choice: str) -> str:
    """Short however it was reworded, since all the buttons go in one command."""
    return clipped(phrases.say(choice, player=_speaker(ask)), 48)


def heading(phrases: Phrases, ask: Ask) -> str:
    """Buttons name their ask again, since an agent's words could come between the description and them."""
    keys, name = clipped(_keys(ask), 60), _speaker(ask)
    return clipped(phrases.say("heading", keys=keys, player=name), 110) if name else f"{keys}:"


def button_line(phrases: Phrases, ask: Ask, codes: dict[str, int]) -> str:
    parts = [json.loads(text_component(heading(phrases, ask)))]
    for choice, code in codes.items():
        command = f"{TRIGGER} set {code}"
        # The first spelling is read up to 1.21.4, and the second since.
        click = {
            "clickEvent": {"action": "run_command", "value": command},
            "click_event": {"action": "run_command", "command": command},
        }
        button = text_component(f" [{label(phrases, ask, choice)}]", color=_COLOURS[choice])
        parts.append(json.loads(button) | click)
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


def commands_to_type(phrases: Phrases, ask: Ask, codes: Mapping[str, int], *, has_more: bool) -> str:
    """`codes` are by label. This serves where no form opens, as before 1.21.6."""
    lines = [heading(phrases, ask), *(f"{label}: {TRIGGER} set {code}" for label, code in codes.items())]
    return "\n".join(lines + [phrases.say("next_ask", command=TRIGGER)] * has_more)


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
