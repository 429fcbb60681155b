"""Answering a player, and what has been said."""

import contextlib
import functools
import math
from typing import Annotated, Literal

from toolkit import Effect, Param, ToolkitError, operation
from toolkit._base.moments import parse_moment
from toolkit._base.values import Json, Record
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.people import Account
from toolkit._features.conversation.feature import Conversation
from toolkit._minecraft.replies import is_failure
from toolkit._minecraft.text import tellraw_commands

MAX_TEXT = 20_000
MAX_HISTORY_CHARACTERS = 24_000  # an MCP result any longer would be cut, and lose its newest lines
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


class ShownReply(Record, frozen=True):
    at: int  # in milliseconds since 1970
    agent: str | None
    to: str | None  # None for everyone
    text: str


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
        frozen = await speakers_context(call, context_id)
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


async def speakers_context(call: RunningCall, context_id: str) -> Json:
    """Only its speaker is used. So an agent whose ticket has expired can still answer."""
    return await (call.game if call.origin else call.unscoped_game).context(context_id)


def _remember(call: RunningCall, to: Account | None, text: str) -> None:
    parts, caller, transport = Conversation.of(call), call.caller, call.request.connection.transport
    with contextlib.suppress(ToolkitError):  # it was shown, whatever the journal has logged
        parts.history.record_reply("Toolkit" if transport == "notice" else caller.name, to, text)
    if run := call.permit.run:
        run.replied(text, to)
    answered = to.name if to else caller.serves and caller.serves.player
    if answered and transport not in _ASKS_NOTHING:
        parts.deliveries.answered(answered)


def _undelivered(why: str) -> Replied:
    return Replied("reply", found=False, delivered=False, error=f"{why} Nothing was sent.")


@operation(effect=Effect.READ, owner_only=True)
async def replies(call: RunningCall, limit: Annotated[int, Param(ge=1, le=1000)] = 100) -> list[ShownReply]:
    """The latest replies that players were shown, oldest first. They are no events, as they wake nobody."""
    lines = reversed(Conversation.of(call).history.replies(limit))
    return [ShownReply(int(line.at * 1000), line.author, line.player, line.text) for line in lines]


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
