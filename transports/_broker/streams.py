"""The broker's streams: each server's events, and each receiver's offers of work."""

import contextlib
from collections.abc import Mapping, Sequence

from coredis import PureToken
from coredis.exceptions import StreamDuplicateConsumerGroupError

from toolkit import Event

from .broker import BLOCK_SECONDS, KEPT_SECONDS, Broker

MAX_EVENTS = 10_000
_MAX_OFFERS = 1000
_PAGE = 500
_FIELD = b"sealed"
_GROUP = "workers"


def events_of(broker: Broker, server: str, journal: str) -> str:
    """An entry's id is its event's `seq`, so the broker refuses a second copy. A new journal counts anew."""
    return broker.seal.place("events", server.lower(), journal)


async def last_copied(broker: Broker, stream: str) -> int:
    """A stream whose end is not ours is begun again, since a forged id could block every later one."""
    with broker.exchange():
        for entry in await broker.redis.xrevrange(stream, count=1):
            if event := _opened(broker, stream, entry.identifier, entry.field_values):
                return event.seq
        await broker.redis.delete([stream])
        return 0


async def append_events(broker: Broker, stream: str, events: Sequence[Event]) -> None:
    with broker.exchange():
        async with broker.redis.pipeline(transaction=True) as pipeline:
            for event in events:
                sealed = {_FIELD: broker.seal.close(stream, event)}
                pipeline.xadd(stream, sealed, identifier=f"{event.seq}-0")
            pipeline.xtrim(stream, PureToken.MAXLEN, MAX_EVENTS)
            pipeline.expire(stream, KEPT_SECONDS)


async def events_after(broker: Broker, stream: str, seq: int) -> list[Event]:
    """In order. It waits a while for one, and leaves out whatever is forged or repeated."""
    with broker.exchange():
        found = await broker.redis.xread({stream: f"{seq}-0"}, _PAGE, BLOCK_SECONDS * 1000)
        entries = [entry for listed in (found or {}).values() for entry in listed]
        events = filter(
            None, (_opened(broker, stream, each.identifier, each.field_values) for each in entries)
        )
        newer = {event.seq: event for event in events if event.seq > seq}
        if entries and not newer:
            raise ValueError("it holds entries that no daemon wrote")
        return [newer[each] for each in sorted(newer)]


async def offer(broker: Broker, receiver: str, server: str) -> None:
    """It only says where to ask. The daemon hands a delivery out, so a lost or repeated one is harmless."""
    stream = broker.seal.place("offers", receiver)
    with broker.exchange():
        async with broker.redis.pipeline(transaction=False) as pipeline:
            pipeline.xadd(stream, {_FIELD: broker.seal.close(stream, {"server": server})})
            pipeline.xtrim(stream, PureToken.MAXLEN, _MAX_OFFERS)
            pipeline.expire(stream, KEPT_SECONDS)


async def next_offer(broker: Broker, receiver: str) -> str | None:
    """The server that has work. Of the workers that wait, the consumer group tells one."""
    stream = broker.seal.place("offers", receiver)
    with broker.exchange():
        with contextlib.suppress(StreamDuplicateConsumerGroupError):
            await broker.redis.xgroup_create(stream, _GROUP, "0", mkstream=True)
            await broker.redis.expire(stream, KEPT_SECONDS)
        found = await broker.redis.xreadgroup(
            _GROUP, "any", {stream: ">"}, 1, BLOCK_SECONDS * 1000, noack=True
        )
        for (entry,) in (found or {}).values():
            if offered := broker.seal.open(stream, entry.field_values.get(_FIELD)):
                return str(offered["server"])
    return None


def _opened(
    broker: Broker, stream: str, identifier: str | bytes, fields: Mapping[str | bytes, object]
) -> Event | None:
    event = Event(broker.seal.open(stream, fields.get(_FIELD)) or {})
    return event if event and identifier == f"{event.seq}-0".encode() else None
