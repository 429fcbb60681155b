"""What a run shows its player by a game command, such as `say` or `tellraw`, is part of its answer."""

import re
from typing import Any

from toolkit._core.gate.gate import Change
from toolkit._features.runs.records import Run
from toolkit._interfaces.link import Op, Request
from toolkit._minecraft import snbt
from toolkit._minecraft.grammar import after_entity, unwrap
from toolkit._minecraft.replies import is_failure
from toolkit._minecraft.verbs import MESSAGES

_SHOWN_TITLE = re.compile("(?:title|subtitle|actionbar) +(.+)")


def note_speech(change: Change) -> None:
    """A check for the gate that refuses nothing. `reply` keeps its own words, which are whole."""
    run, request = change.call.permit.run, change.request
    if not isinstance(run, Run) or change.call.operation.name == "reply":
        return
    if not (speech := _speech_in(change)):
        return
    target, words = speech
    words = words.removeprefix(f"[{change.call.signature}] ")
    if run.serves.player and target.strip('"').lower() not in ("@a", run.serves.player.lower()):
        if not target.startswith("@"):
            return
        words = f"To {target}: {words}"  # only the game knows who that was

    def keep(done: Request) -> None:
        if done.reply is not None and not is_failure(done.reply.get("output") or (), change.command or ""):
            run.said(words)

    request.on_done.append(keep)


def _speech_in(change: Change) -> tuple[str, str] | None:
    """To whom it speaks, and the words."""
    if not change.command:
        return ("@a", change.request.params["message"]) if change.request.op == Op.CHAT else None
    try:
        _, verb, arguments = unwrap(change.command)
        if verb not in ("msg", "tellraw", "title"):
            return ("@a", arguments) if verb in MESSAGES else None
        message = after_entity(arguments)
        target = arguments.removesuffix(message).strip()
        if verb == "title":
            title = _SHOWN_TITLE.match(message)
            return title and (target, _plain(snbt.loads(title[1])))
        return target, message if verb == "msg" else _plain(snbt.loads(message))
    except ValueError:  # nor can the game read it
        return None


def _plain(component: Any) -> str:
    if isinstance(component, dict):  # the game fills in a score, a selector or a translation
        return _plain([component.get("text", "…"), component.get("extra", "")])
    return "".join(map(_plain, component)) if isinstance(component, list) else str(component)
