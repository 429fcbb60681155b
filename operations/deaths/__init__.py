"""What a player carried before they died, and giving it back."""

import contextlib
import logging
import math
from collections.abc import AsyncIterator

from toolkit import Call, Effect, Event, Plugin, ToolkitError, every, on, operation
from toolkit._base.values import Record

from .. import inventory
from ..players import Who
from .records import Records
from .refunds import Earlier, refund
from .watch import PERIOD, Watch, is_watching, watch_of

__all__ = [
    "deaths_forget",
    "deaths_inventory",
    "deaths_note",
    "deaths_sample",
    "hear",
    "lifespan",
    "look",
    "refund",
]

log = logging.getLogger("toolkit.deaths")


class Forgotten(Record, frozen=True):
    deaths: int


@contextlib.asynccontextmanager
async def lifespan(plugin: Plugin) -> AsyncIterator[Watch]:
    watch = Watch(Records(plugin.store))
    _prune(plugin, watch)
    yield watch


def _prune(plugin: Plugin, watch: Watch) -> None:
    past = plugin.config.past
    watch.records.prune(plugin.now() - past.days * 86400 if past.enabled and past.players else math.inf)


@every(PERIOD)
async def look(plugin: Plugin) -> None:
    watch: Watch = plugin.state
    _prune(plugin, watch)
    if is_watching(plugin) and plugin.link.connected and (watch.online or watch.samples):
        await _quietly(plugin, "deaths_sample")


@on("join", "leave", "death", "stop")
async def hear(plugin: Plugin, event: Event) -> None:
    watch: Watch = plugin.state
    if not is_watching(plugin):
        return
    if not event.player:
        watch.online.clear()
    elif event.type == "leave":
        watch.online.discard(event.player)
    elif event.type == "join":
        watch.online.add(event.player)
    elif event.uuid:
        told = {"uuid": event.uuid, "at": event.happened_at, "cause": event.text or "died"}
        await _quietly(plugin, "deaths_note", name=event.player, **told)


async def _quietly(plugin: Plugin, name: str, /, **params: object) -> None:
    """The link logs its own troubles, and the next round may fare better."""
    try:
        await plugin.invoke(name, **params)
    except ToolkitError as error:
        log.debug("%s failed: %s", name, error)


@operation(effect=Effect.READ, requires=["command"], owner_only=True, timeout=50)
async def deaths_sample(call: Call) -> None:
    """Look at what everyone carries now, as the daemon does every ten seconds."""
    watch = watch_of(call)
    async with watch.turn:
        watch.count_time(await watch.sample(call))


@operation(effect=Effect.READ, owner_only=True, timeout=600)
async def deaths_note(call: Call, name: str, uuid: str, at: float, cause: str) -> None:
    """Put a death on record, as the daemon does when it hears of one."""
    watch = watch_of(call)
    async with watch.turn:
        await watch.note_death(call, name, uuid, at, cause)


@operation(effect=Effect.READ, tool=False)
async def deaths_inventory(call: Call, player: Who, earlier: Earlier = 0) -> inventory.Inventory:
    """What `inventory` gives with `before_death`."""
    call.scope.check_player(player)
    records, serves = watch_of(call).records, call.caller.serves
    who = player if call.scope.is_whole or not serves else serves.uuid or player  # a name can change hands
    if not (death := records.find(who, earlier)):
        return inventory.Inventory(False, error="No such death is on record.")
    held = inventory.contents(death.name, death.uuid, records.carried(death))
    age = None if death.seen_at is None else round(death.at - death.seen_at)
    older = len(records.of(who)) - earlier - 1
    when = int(death.at * 1000), round(call.now() - death.at)
    told = inventory.Death(*when, death.cause, age, death.is_kept, death.is_paid, older)
    if age is None:
        return inventory.Inventory(
            False, held.name, held.uuid, death=told, note="They were not seen in time."
        )
    return inventory.Inventory.of(held, death=told)


@operation(effect=Effect.STORE, owner_only=True)
async def deaths_forget(call: Call, player: Who) -> Forgotten:
    """Erase a player's deaths and what they carried. A death that is not on record cannot be refunded."""
    watch: Watch = call.state
    async with watch.turn:
        return Forgotten(watch.forget(player))
