"""Reading the events and the audit log."""

from typing import Annotated

import msgspec
import trio

from toolkit import Effect
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.events.fields import parse_categories
from toolkit._core.features import MAX_POLL
from toolkit._core.policy.verdicts import AuditEntry
from toolkit._features.admin.feature import Admin
from toolkit._interfaces.operation import Declaration, Param

DEFAULT_LIMIT = 200
MAX_LIMIT = 10_000


async def _listing(call: RunningCall) -> bool | str:
    hears_chat = call.config.vantage == "client" or "events:chat" in call.link.capabilities
    return hears_chat or "Events, oldest first. This link hears no chat. Pass `next` back as `since`."


@Declaration(
    listing=_listing,
    effect=Effect.READ,
    aliases={"streamId": "stream_id"},
    timeout=lambda arguments: min(arguments["wait"], MAX_POLL) + 10,
)
async def events(
    call: RunningCall,
    since: Annotated[int | None, Param(ge=0, le=2**62)] = None,
    limit: Annotated[int, Param(ge=0)] = DEFAULT_LIMIT,
    category: Annotated[str | None, Param(description="Such as chat,game")] = None,
    wait: Annotated[float, Param(ge=0, description=f"Seconds, up to {MAX_POLL}")] = 0,
    stream_id: str | None = None,
) -> Json:
    """The newest events. Pass back `next` as `since`, and `streamId`, to get each once."""
    journal, categories = Admin.of(call).events, parse_categories(category)
    audience = call.audience
    limit = min(limit or DEFAULT_LIMIT, MAX_LIMIT)
    if since is None:
        page = journal.newest(categories, limit, audience)
    elif stream_id in (None, journal.stream_id):
        page = journal.after(since, categories, limit, audience)
    else:
        page = journal.after(0, categories, limit, audience)._replace(dropped=True)
    if wait:
        with trio.move_on_after(min(wait, MAX_POLL)):
            while not (page.rows or page.dropped):
                await journal.arrived.wait()
                page = journal.after(page.next, categories, limit, audience)
    found = _events_for(call, [body for _, _, body in page.rows])
    return {"next": page.next, "dropped": page.dropped, "events": found, "streamId": journal.stream_id}


def _events_for(call: RunningCall, bodies: list[bytes]) -> list[object]:
    """Decoded, a page takes six times the memory. So one that is only to be sent on is just checked."""
    decode = Admin.of(call).journal.decode
    is_for_wire = call.request.connection.is_wire and call.operation is call.permit.operation
    if not is_for_wire or call.ledger.claim:  # any caller can join a keyed call
        return [decode(body) for body in bodies]
    for body in bodies:
        decode(body)
    return [msgspec.Raw(body) for body in bodies]


@Declaration(effect=Effect.READ, owner_only=True)
async def audit(
    call: RunningCall,
    limit: Annotated[int, Param(ge=1, le=1000)] = 50,
    agent: str | None = None,
    player: Annotated[str | None, Param(max_length=64, description="Whose requests")] = None,
    before: Annotated[
        int | None, Param(ge=1, le=2**62, description="Only entries older than this id")
    ] = None,
    steps: Annotated[
        int, Param(ge=0, le=10_000, description="How many of each entry's changes and faults to show")
    ] = 20,
    outcome: Annotated[str | None, Param(max_length=64, description="Or not_ok, for all but ok")] = None,
    contains: Annotated[
        str | None, Param(max_length=256, description="In its call, changes or message")
    ] = None,
    id: Annotated[int | None, Param(ge=1, le=2**62, description="Only this entry")] = None,  # noqa: A002
) -> list[AuditEntry]:
    """The newest changes and refusals: who, what and the outcome."""
    wanted = {
        "id": id,
        "agent": agent and agent.strip().lower(),
        "player": player and player.strip(),
        "outcome": outcome and outcome.strip().lower().replace(" ", "_"),
        "contains": contains,
    }
    return await Admin.of(call).audit.search(wanted, id + 1 if id else before, limit, steps)
