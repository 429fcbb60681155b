"""Leaving, listing and cancelling reminders."""

import re
from datetime import datetime
from typing import Annotated

from toolkit import Effect, Param, ToolkitError, operation
from toolkit._base.moments import parse_moment, parse_span
from toolkit._base.values import Record
from toolkit._core.calls.call import RunningCall
from toolkit._features.conversation.feature import Conversation
from toolkit._features.conversation.operations import Short, speakers_context
from toolkit._features.conversation.reminders import Reminder
from toolkit._features.conversation.watches import furnace_watch, visitor_watch
from toolkit._interfaces.plugin import Role
from toolkit.gamedata import Position

MAX_DAYS_AHEAD = 366
# A proxy marks a Bedrock player's name, which may have spaces, with a dot or a star.
_PLAYER = re.compile(
    r"[!-~]{1,16}|[.*]\w[\w ]{0,15}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE
)
_SELECTOR = re.compile(r"@[aenprs](\[.*)?")

Brief = Annotated[str | None, Param(max_length=64)]


class Reminded(Record, frozen=True):
    id: str
    player: str
    due: str  # a time, or what it waits for
    offline: bool = False
    text: str | None = None
    every_seconds: float | None = None
    until: str | None = None  # when it stops waiting for that
    furnace: Position | None = None


class Pending(Record, frozen=True):
    reminders: list[Reminded]
    cancelled: int | None = None


class Waiting(Record, frozen=True):
    id: str
    agent: str | None
    player: str
    text: str
    due_at: int
    every_seconds: float | None = None
    waits_for: str | None = None


@operation(
    effect=Effect.SPEAK,
    requires=["command", "state"],
    vantage="server",
    aliases={"contextId": "context_id"},
)
async def remind(
    call: RunningCall,
    text: Annotated[str | None, Param(min_length=1, max_length=500)] = None,
    when: Annotated[
        str | None,
        Param(max_length=64, description="20m, 18:00, an ISO time, furnace, or visitor (at place)"),
    ] = None,
    context_id: Short = None,
    player: Short = None,
    every: Annotated[str | None, Param(max_length=64, description="Such as 1d")] = None,
    place: Brief = None,
    cancel: Annotated[str | None, Param(max_length=64, description="An id, or all")] = None,
) -> Reminded | Pending:
    """Tell a player something later. With no text, list theirs."""
    parts, agent, is_new = Conversation.of(call), call.agent, any((text, when, every, place))
    if is_new and (cancel or not (text and text.strip() and (when or every))):
        raise ToolkitError(
            "bad_request", "remind: a new one takes when, text that is not empty, and no cancel."
        )
    name, uuid = await _addressee(call, context_id, (player or "").strip())
    sender = None if agent.role in (Role.OWNER, Role.SCRIPT) else agent.name
    if not text:
        _check_own(call, uuid or name)
        return _pending(call, sender, name, uuid, (cancel or "").strip().lower())

    parts.access.check(agent, parts.registry.find("reply"))  # which will send it
    condition, period, watch, due = (when or "").strip().lower(), _period(every), None, call.now()
    if (place and condition != "visitor") or (period and condition == "furnace"):
        raise ToolkitError("bad_request", "remind: place is only for a visitor, and a furnace is done once.")
    if period or condition in ("furnace", "visitor"):  # or one player could pester another without end
        _check_own(call, uuid or name)
    if condition not in ("furnace", "visitor"):
        due = _due(when or every or "", call.now())
    elif not uuid:
        raise ToolkitError("bad_request", f"{name} is not online, so nothing of theirs can be watched.")
    else:
        watch = await (
            furnace_watch(call, uuid) if condition == "furnace" else visitor_watch(call, uuid, place)
        )
    call.record(f"remind {name} at {condition if watch else _iso(due)}")
    reminder = Reminder(sender, name, uuid, text, int(due * 1000), every=period, watch=watch)
    parts.reminders.add(reminder)
    return _shown(reminder, is_offline=not uuid)


def _check_own(call: RunningCall, player: str) -> None:
    call.scope.check_speaker(player)
    if call.origin and (doubt := call.origin.doubt):
        raise ToolkitError(
            "forbidden", f"This chat may not be that player's: {doubt}. It can only leave a single reminder."
        )


def _due(when: str, now: float) -> float:
    due = parse_moment("when", when, now, ahead=True)
    if not now <= due <= now + MAX_DAYS_AHEAD * 86400:
        raise ToolkitError(
            "bad_request", f"when must lie within the next {MAX_DAYS_AHEAD} days. It is now {_iso(now)}."
        )
    return due


def _period(every: str | None) -> float | None:
    if not every:
        return None
    period = parse_span(every) or parse_span(f"1 {every}")  # such as "day"
    if not (period and 60 <= period <= MAX_DAYS_AHEAD * 86400):
        raise ToolkitError(
            "bad_request",
            f"every must be a span from 1m to {MAX_DAYS_AHEAD}d. For each evening: when 18:00, every 1d.",
        )
    return period


def _pending(call: RunningCall, sender: str | None, name: str, uuid: str | None, cancel: str) -> Pending:
    """An agent has no say over what the owner or another agent has left."""
    waiting = Conversation.of(call).reminders
    theirs = [
        each
        for each in waiting.all()
        if each.is_for(name, uuid) and sender in (None, each.agent) and not each.is_notice
    ]
    gone = [each for each in theirs if cancel in ("all", each.id)]
    if cancel not in ("", "all") and not gone:
        raise ToolkitError("bad_request", f"{name} has no reminder {cancel!r}. Give no cancel to list them.")
    for each in gone:
        call.record(f"cancel the reminder {each.id} of {name}")
        waiting.cancel(each.id)
    kept = [_shown(each, text=each.text) for each in theirs if each not in gone]
    return Pending(kept, len(gone) if cancel else None)


def _shown(reminder: Reminder, *, is_offline: bool = False, text: str | None = None) -> Reminded:
    watch = reminder.watch
    return Reminded(
        reminder.id,
        reminder.player,
        watch.kind if watch else _iso(reminder.due_at / 1000),
        is_offline,
        text,
        reminder.every,
        until=_iso(watch.until) if watch else None,
        furnace=watch.at if watch and watch.kind == "furnace" else None,
    )


async def _addressee(call: RunningCall, context_id: str | None, player: str) -> tuple[str, str | None]:
    """A name, and a UUID unless the player was named and is offline."""
    player = player or ("" if context_id else call.caller.user or "")
    if bool(context_id) == bool(player):
        raise ToolkitError("bad_request", "remind: give exactly one of context_id and player.")
    if context_id:
        frozen = await speakers_context(call, context_id)
        if not (known := frozen["context"] or {}).get("uuid"):
            raise ToolkitError(
                "bad_request", f"The context is {frozen['status']}, so its speaker is unknown. Give player."
            )
    elif not (known := await call.unscoped_game.online(player) or {}):
        if _SELECTOR.fullmatch(player) or not _PLAYER.fullmatch(player):  # it would wait for good
            raise ToolkitError("bad_request", f"{player[:40]!r} is not one player's name or UUID.")
        known = {"name": player, "uuid": None}
    return known.get("name") or known["uuid"], known["uuid"]


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


@operation(effect=Effect.READ, owner_only=True)
async def reminders(call: RunningCall) -> list[Waiting]:
    """The reminders that wait for their time or their player, the soonest first."""
    return [
        Waiting(
            each.id,
            each.agent,
            each.player,
            each.text,
            each.due_at,
            each.every,
            each.watch.kind if each.watch else None,
        )
        for each in Conversation.of(call).reminders.all()
    ]


@operation(effect=Effect.WRITE, owner_only=True, aliases={"id": "reminder"})
async def reminder_cancel(
    call: RunningCall, reminder: Annotated[str, Param(max_length=64)]
) -> dict[str, bool]:
    """Drop a reminder that still waits, by its id."""
    return {"found": Conversation.of(call).reminders.cancel(reminder)}
