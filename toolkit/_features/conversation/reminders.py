"""Messages that wait for their time and for their player. Each is sent as the agent that left it."""

import contextlib
import logging
import secrets

import msgspec
import trio
from msgspec.structs import replace

from toolkit import ToolkitError
from toolkit._base.values import Record
from toolkit._core.dispatch.dispatcher import Dispatcher, owner_client
from toolkit._core.events.log import Events
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._minecraft.players import listed_players

log = logging.getLogger("toolkit.reminders")

MAX_WAITING = 2000
MAX_FOR_A_PLAYER = 20
LOOK_EVERY = 30.0  # for a join that the link does not tell of, and a clock that was put forward
SETTLE_SECONDS = 2.0  # a player who has just joined is still loading the world
_VERSION = 1


class Reminder(Record, frozen=True):
    id: str
    agent: str | None  # None for the owner
    player: str
    uuid: str | None
    text: str
    due_at: int
    misses: int
    version: int


class Reminders:
    def __init__(self, journal: Journal, events: Events, dispatcher: Dispatcher) -> None:
        self._store = JournalStore(journal, "reminders")
        self._dispatcher = dispatcher
        self._events = events
        self._added = trio.Event()

    def all(self) -> list[Reminder]:
        """The soonest first."""
        stored = (msgspec.convert(each, Reminder) for _, each in self._store.items())
        return sorted(stored, key=lambda each: each.due_at)

    def add(self, agent: str | None, player: str, uuid: str | None, text: str, due: float) -> Reminder:
        waiting = self.all()
        if sum(each.player.lower() == player.lower() for each in waiting) >= MAX_FOR_A_PLAYER:
            raise ToolkitError("too_large", f"{player} already has {MAX_FOR_A_PLAYER} reminders waiting.")
        if len(waiting) >= MAX_WAITING:
            raise ToolkitError("too_large", f"{MAX_WAITING} reminders are waiting, and no more are kept.")
        reminder = Reminder(secrets.token_hex(5), agent, player, uuid, text, int(due * 1000), 0, _VERSION)
        self._store.set(reminder.id, reminder)
        self._added.set()
        return reminder

    def cancel(self, reminder_id: str) -> bool:
        found = self._store.get(reminder_id) is not None
        self._store.delete(reminder_id)
        return found

    async def run(self) -> None:
        while True:
            seen, began, self._added = self._events.last_seq, self._events.now(), trio.Event()
            try:
                await self._deliver([each for each in self.all() if each.due_at <= began * 1000])
                await self._rest(began, seen)
            except ToolkitError:  # the game is away, or the journal has logged why
                with trio.move_on_after(LOOK_EVERY):
                    await self._someone_came(self._events.last_seq)

    async def _rest(self, looked_at: float, seen: int) -> None:
        times = [each.due_at / 1000 for each in self.all()]
        waits = [time - self._events.now() for time in times if time > looked_at]
        with trio.move_on_after(max(0, min([LOOK_EVERY, *waits]))) as rest:
            async with trio.open_nursery() as nursery:

                async def until_someone_comes() -> None:
                    await self._someone_came(seen)
                    rest.cancel()

                if len(waits) < len(times):
                    nursery.start_soon(until_someone_comes)
                await self._added.wait()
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
        client = owner_client(self._dispatcher, "reminder", reminder.agent)
        params = {"player": who, "text": f"Reminder: {reminder.text}"}
        try:
            result = await client.request("reply", params, key=f"reminder:{reminder.id}:{reminder.misses}")
        except ToolkitError as error:
            if error.retryable or error.code == "approval_required":
                return None
            log.warning("The reminder %s for %s is given up. %s", reminder.id, reminder.player, error)
        else:
            if not result["delivered"] and self._store.get(reminder.id):  # they have just left
                return self._store.set(reminder.id, replace(reminder, misses=reminder.misses + 1))
        return self._store.delete(reminder.id)
