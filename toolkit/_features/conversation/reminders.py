"""Messages that wait for their time and for their player. Each is sent as the agent that left it."""

import contextlib
import itertools
import logging
import secrets
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec
import trio
from msgspec.structs import replace

from toolkit import ToolkitError
from toolkit._base.tasks import Signal
from toolkit._base.values import Record
from toolkit._core.dispatch.dispatcher import Dispatcher, owner_client
from toolkit._core.events.log import Events
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._minecraft.players import listed_players
from toolkit._settings.model import Settings
from toolkit.gamedata import Position

log = logging.getLogger("toolkit.reminders")

MAX_WAITING = 2000
MAX_FOR_A_PLAYER = 20
LOOK_EVERY = 30.0  # for a join that the link does not tell of, and a clock that was put forward
SETTLE_SECONDS = 2.0  # a player who has just joined is still loading the world
MAX_WATCHES = 100
MAX_WATCHES_FOR_A_PLAYER = 3
_DAY = 86400


class Watch(Record, frozen=True):
    kind: Literal["furnace", "visitor"]
    dimension: str
    at: Position
    until: float
    block: str = ""  # the furnace's id
    residents: list[str] = []  # who are no visitors


class Reminder(Record, frozen=True, omit_defaults=False):
    agent: str | None  # None for the owner
    player: str
    uuid: str | None
    text: str
    due_at: int  # with a watch, when to begin looking
    every: float | None = None
    watch: Watch | None = None
    has_happened: bool = False  # what it watches for
    is_notice: bool = False  # the Toolkit's own word, which could not be given at once
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(5))
    tries: int = msgspec.field(default=0, name="misses")
    version: int = 2

    @property
    def is_watching(self) -> bool:
        return bool(self.watch) and not self.has_happened

    def is_for(self, name: str, uuid: str | None) -> bool:
        return (
            self.uuid.lower() == uuid.lower() if self.uuid and uuid else self.player.lower() == name.lower()
        )

    def next_after(self, now: float) -> float:
        """Missed times are passed over. Whole days keep their time of day when the clocks change."""
        assert self.every
        first = now if self.watch else self.due_at / 1000
        start = datetime.fromtimestamp(first, UTC if self.every % _DAY else None)
        counts = itertools.count(max(1, int((now - first) // self.every)))
        times = ((start + timedelta(seconds=count * self.every)).timestamp() for count in counts)
        return next(time for time in times if time > now)


class Reminders:
    def __init__(self, journal: Journal, events: Events, dispatcher: Dispatcher, settings: Settings) -> None:
        self.added = Signal()
        self._store = JournalStore(journal, "reminders")
        self._dispatcher = dispatcher
        self._events = events
        self._phrases = settings.phrases
        self._changed = trio.Event()

    def all(self) -> list[Reminder]:
        """The soonest first."""
        stored = (msgspec.convert(each, Reminder) for _, each in self._store.items())
        return sorted(stored, key=lambda each: each.due_at)

    def add(self, reminder: Reminder) -> None:
        waiting = self.all()
        _check_room(reminder, waiting, "reminders", MAX_FOR_A_PLAYER, MAX_WAITING)
        if reminder.watch:
            watches = [each for each in waiting if each.watch]
            _check_room(reminder, watches, "watches", MAX_WATCHES_FOR_A_PLAYER, MAX_WATCHES)
        self._store.set(reminder.id, reminder)
        self._changed.set()
        self.added.fire()

    def update(self, reminder: Reminder) -> None:
        """Unless it has been cancelled meanwhile."""
        if self._store.get(reminder.id):
            self._store.set(reminder.id, reminder)

    def ring(self, reminder: Reminder) -> None:
        """What it watched for has happened."""
        self.update(replace(reminder, has_happened=True))
        self._changed.set()

    def _timed(self) -> list[Reminder]:
        return [each for each in self.all() if not each.is_watching]

    def cancel(self, reminder_id: str) -> bool:
        found = self._store.get(reminder_id) is not None
        self._store.delete(reminder_id)
        return found

    async def run(self) -> None:
        while True:
            seen, began, self._changed = self._events.last_seq, self._events.now(), trio.Event()
            try:
                await self._deliver([each for each in self._timed() if each.due_at <= began * 1000])
                await self._rest(began, seen)
            except ToolkitError:  # the game is away, or the journal has logged why
                with trio.move_on_after(LOOK_EVERY):
                    await self._someone_came(self._events.last_seq)

    async def _rest(self, looked_at: float, seen: int) -> None:
        times = [each.due_at / 1000 for each in self._timed()]
        waits = [time - self._events.now() for time in times if time > looked_at]
        with trio.move_on_after(max(0, min([LOOK_EVERY, *waits]))) as rest:
            async with trio.open_nursery() as nursery:

                async def until_someone_comes() -> None:
                    await self._someone_came(seen)
                    rest.cancel()

                if len(waits) < len(times):
                    nursery.start_soon(until_someone_comes)
                await self._changed.wait()
                rest.cancel()

    async def _someone_came(self, seen: int) -> None:
        """The mod tells of no join, so chat is a sign too."""
        with contextlib.suppress(ToolkitError):
            await self._events.wait_for(seen, ("hello", "game", "chat"), lambda event: not event.is_echo)
        await trio.sleep(SETTLE_SECONDS)

    async def _deliver(self, due: list[Reminder]) -> None:
        if not due:
            return
        state = await owner_client(self._dispatcher, "reminder").call("state", sky=False)
        online = {str(who).lower() for each in listed_players(state) for who in (each.name, each.uuid)}
        for reminder in due:
            who = reminder.uuid or reminder.player
            if who.lower() in online and self._store.get(reminder.id):  # it may have been cancelled
                await self._send(reminder, who)

    async def _send(self, reminder: Reminder, who: str) -> None:
        """Under a key, so that after a crash the same attempt is not made again."""
        client = owner_client(
            self._dispatcher, "notice" if reminder.is_notice else "reminder", reminder.agent
        )
        text = reminder.text if reminder.is_notice else self._phrases.say("reminder", text=reminder.text)
        key, again = f"reminder:{reminder.id}:{reminder.tries}", replace(reminder, tries=reminder.tries + 1)
        try:
            result = await client.request("reply", {"player": who, "text": text}, key=key)
        except ToolkitError as error:
            if error.retryable or error.code == "approval_required":
                return None
            if not (reminder.every and error.code == "result_unknown"):
                log.warning("The reminder %s for %s is given up. %s", reminder.id, reminder.player, error)
                return self._store.delete(reminder.id)
        else:
            if not result["delivered"]:  # they have just left
                return self.update(again)
        if not reminder.every:
            return self._store.delete(reminder.id)
        due = reminder.next_after(self._events.now())
        return self.update(replace(again, due_at=round(due * 1000), has_happened=False))


def _check_room(new: Reminder, waiting: list[Reminder], what: str, for_one: int, for_all: int) -> None:
    if sum(each.is_for(new.player, new.uuid) for each in waiting) >= for_one:
        raise ToolkitError("too_large", f"{new.player} already has {for_one} {what} waiting.")
    if len(waiting) >= for_all:
        raise ToolkitError("too_large", f"{for_all} {what} are waiting, and no more are kept.")
