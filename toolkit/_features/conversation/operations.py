"""Answering a player, now or later, and what has been said."""

import contextlib
import functools
import math
import re
from datetime import datetime
from typing import Annotated, Literal

from toolkit import Effect, Param, ToolkitError, operation
from toolkit._base.moments import parse_moment
from toolkit._base.values import Json, Record
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.people import Account
from toolkit._features.conversation.feature import Conversation
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.replies import is_failure
from toolkit._minecraft.text import tellraw_commands

MAX_TEXT = 20_000
MAX_HISTORY_CHARACTERS = 24_000  # an MCP result any longer would be cut, and lose its newest lines
MAX_DAYS_AHEAD = 366
# A proxy marks a Bedrock player's name, which may have spaces, with a dot or a star.
_PLAYER = re.compile(
    r"[!-~]{1,16}|[.*]\w[\w ]{0,15}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE
)
_SELECTOR = re.compile(r"@[aenprs](\[.*)?")
_ASKS_NOTHING = ("notice", "reminder")  # a follow-up to "that failed" would fail too, again and again

Short = Annotated[str | None, Param(max_length=256)]


class Replied(Record, frozen=True):
    type: Literal["reply"]
    found: bool
    delivered: bool
    to: Account | Literal["everyone"] | None = None
    messages: int | None = None
    error: str | None = None


class Lines(Record, frozen=True):
    lines: list[str]
    more: bool


class Reminded(Record, frozen=True):
    id: str
    player: str
    due: str
    offline: bool = False


class Waiting(Record, frozen=True):
    id: str
    agent: str | None
    player: str
    text: str
    due_at: int


async def _reply_listing(call: RunningCall) -> bool | str:
    return (
        "context" in call.link.capabilities or "Show plain text in the game's chat. Give player or everyone."
    )


@operation(
    effect=Effect.SPEAK,
    requires=["command"],
    vantage="server",
    listing=_reply_listing,
    aliases={"contextId": "context_id"},
)
async def reply(
    call: RunningCall,
    text: Annotated[str, Param(max_length=MAX_TEXT)],
    context_id: Short = None,
    player: Short = None,
    everyone: bool = False,
) -> Replied:
    """Show plain text in the game's chat, to just one of: context_id's speaker, player, everyone."""
    if sum(map(bool, (context_id, player, everyone))) != 1:
        raise ToolkitError("bad_request", "reply: give exactly one of context_id, player and everyone.")
    game, target = call.game, None
    if context_id:
        frozen = await _context(call, context_id)
        if not (player := (frozen["context"] or {}).get("uuid")):
            return _undelivered(f"The context {context_id} is {frozen['status']}, so its speaker is unknown.")
    if player and not (target := await call.unscoped_game.online(player)):
        return _undelivered(f"No online player matches {player}.")
    lines = tellraw_commands(
        text,
        uuid=target["uuid"] if target else None,
        name=target.get("name") if target else None,
        max_bytes=call.link.max_command_bytes,
        signature=call.signature,
    )
    to = Account(target.get("name"), target["uuid"]) if target else None
    if run := call.permit.run:
        call.ledger.on_change = functools.partial(run.replying, to)
    for line in lines:
        if is_failure(output := await game.command(line), line):
            if output == ["No player was found"]:
                return _undelivered(f"{player} has left." if target else "Nobody is online.")
            raise ToolkitError("game_error", f"The game did not show the message: {' '.join(output)}")
    _remember(call, to, text)
    return Replied("reply", found=True, delivered=True, to=to or "everyone", messages=len(lines))


async def _context(call: RunningCall, context_id: str) -> Json:
    """Only its speaker is used. So an agent whose ticket has expired can still answer."""
    return await (call.game if call.origin else call.unscoped_game).context(context_id)


def _remember(call: RunningCall, to: Account | None, text: str) -> None:
    parts, caller = Conversation.of(call), call.caller
    with contextlib.suppress(ToolkitError):  # it was shown, whatever the journal has logged
        parts.history.record_reply(caller.name, to, text)
    if run := call.permit.run:
        run.replied(text, to)
    answered = to.name if to else caller.serves and caller.serves.player
    if answered and call.request.connection.transport not in _ASKS_NOTHING:
        parts.deliveries.answered(answered)


def _undelivered(why: str) -> Replied:
    return Replied("reply", found=False, delivered=False, error=f"{why} Nothing was sent.")


async def _history_listing(call: RunningCall) -> bool | str:
    """Only a server's log tells of joins and deaths."""
    if call.config.vantage == "server" and "events:chat" not in call.link.capabilities:
        return False
    return call.link.name == "rcon" or "Earlier chat and agents' replies."


@operation(effect=Effect.READ, listing=_history_listing)
async def history(
    call: RunningCall,
    player: Short = None,
    since: Annotated[str | None, Param(max_length=64, description="10m, 2h or an ISO date")] = None,
    until: Annotated[str | None, Param(max_length=64)] = None,
    contains: Short = None,
    limit: Annotated[int, Param(ge=1, le=1000)] = 30,
) -> Lines:
    """Earlier chat, agents' replies, joins and deaths."""
    Conversation.of(call).access.check(call.agent, call.operation)  # for when `context` invokes it
    now, player = call.now(), (player or "").strip() or None
    first = parse_moment("since", since, now, ahead=False) if since else 0
    last = parse_moment("until", until, now, ahead=False) if until else math.inf
    words = " ".join((contains or "").split())
    found = await Conversation.of(call).history.search(call.audience, player, first, last, words, limit + 1)
    lines, room = [], MAX_HISTORY_CHARACTERS
    for line in found[:limit]:
        if (room := room - len(shown := line.shown(now)) - 3) < 0:
            break
        lines.append(shown)
    return Lines(lines[::-1], more=len(found) > len(lines))


@operation(
    effect=Effect.SPEAK,
    requires=["command", "state"],
    vantage="server",
    aliases={"contextId": "context_id"},
)
async def remind(
    call: RunningCall,
    text: Annotated[str, Param(min_length=1, max_length=500)],
    when: Annotated[
        str, Param(max_length=64, description="Such as 20m, 1h30m, 18:00 or an ISO date and time")
    ],
    context_id: Short = None,
    player: Short = None,
) -> Reminded:
    """Show a player a message once, later. If they are offline then, it waits. Give context_id or player."""
    parts, agent, now = Conversation.of(call), call.agent, call.now()
    due = parse_moment("when", when, now, ahead=True)
    if not now <= due <= now + MAX_DAYS_AHEAD * 86400:
        raise ToolkitError(
            "bad_request", f"when must lie within the next {MAX_DAYS_AHEAD} days. It is now {_iso(now)}."
        )
    if not text.strip():
        raise ToolkitError("bad_request", "remind: the text is empty.")
    parts.access.check(agent, parts.registry.find("reply"))  # which will send it
    name, uuid = await _addressee(call, context_id, (player or "").strip())
    call.record(f"remind {name} at {_iso(due)}")
    sender = None if agent.role in (Role.OWNER, Role.SCRIPT) else agent.name
    reminder = parts.reminders.add(sender, name, uuid, text, due)
    return Reminded(reminder.id, name, _iso(due), offline=not uuid)


async def _addressee(call: RunningCall, context_id: str | None, player: str) -> tuple[str, str | None]:
    """A name, and a UUID unless the player was named and is offline."""
    if bool(context_id) == bool(player):
        raise ToolkitError("bad_request", "remind: give exactly one of context_id and player.")
    if context_id:
        frozen = await _context(call, context_id)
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
        Waiting(each.id, each.agent, each.player, each.text, each.due_at)
        for each in Conversation.of(call).reminders.all()
    ]


@operation(effect=Effect.WRITE, owner_only=True, aliases={"id": "reminder"})
async def reminder_cancel(
    call: RunningCall, reminder: Annotated[str, Param(max_length=64)]
) -> dict[str, bool]:
    """Drop a reminder that still waits, by its id."""
    return {"found": Conversation.of(call).reminders.cancel(reminder)}
