"""Wakes a receiver with the owner's prompt at set times."""

import logging

import trio

from toolkit import ToolkitError
from toolkit._base.values import Json
from toolkit._core.events.log import Events
from toolkit._settings.model import Settings
from toolkit._settings.schedule import Schedule

log = logging.getLogger("toolkit.schedules")

LOOK_EVERY = 30.0  # Trio's clock stands still while the machine sleeps
_DAY = 86400


class Schedules:
    def __init__(self, events: Events, settings: Settings) -> None:
        self._events = events
        self._settings = settings
        self._given = settings.schedules
        self._keeping = trio.CancelScope()

    async def run(self) -> None:
        while True:
            with trio.CancelScope() as self._keeping:
                async with trio.open_nursery() as nursery:
                    for name, schedule in self._given.items():
                        nursery.start_soon(self._keep, name, schedule)
                    await trio.sleep_forever()

    def reload(self) -> None:
        """Each goes on from where it had come to."""
        if self._settings.schedules != self._given:
            self._given = self._settings.schedules
            self._keeping.cancel()

    def status(self) -> Json:
        upcoming = {name: each.next_after(self._events.now()) for name, each in self._given.items()}
        return {
            name: {"receiver": self._given[name].receiver, "next": moment.isoformat()}
            for name, moment in upcoming.items()
        }

    async def _keep(self, name: str, schedule: Schedule) -> None:
        """Only the last of the missed times is made up for, and only while it is worth acting on."""
        through = self._resume(name, schedule)
        while self._given.get(name) == schedule:
            now = self._events.now()
            if through > now + _DAY:  # the clock was far out, and has been put right
                through = now
            if (due := schedule.next_after(through).timestamp()) > now:
                await trio.sleep(min(due - now, LOOK_EVERY))
                continue
            # In the hour that autumn repeats, the calendar looks back past the time that is due.
            through = max(due, schedule.last_by(now).timestamp())
            if now - through < self._settings.receivers[schedule.receiver].max_age:
                event = {"type": "schedule", "category": "schedule", "private": True, "schedule": name}
                event |= {
                    "receiver": schedule.receiver,
                    "text": schedule.prompt,
                    "millis": int(through * 1000),
                }
                self._publish([event], name, schedule, through)
            else:
                log.warning("The schedule %s was missed, and it is too late to make up for it.", name)
                self._publish([], name, schedule, through)
            await trio.lowlevel.checkpoint()

    def _resume(self, name: str, schedule: Schedule) -> float:
        """A schedule that is new, or has new times, starts from now."""
        try:
            place = self._events.link_store.get(_key(name), {})
        except ToolkitError:  # the journal has logged why
            place = {}
        if place.get("times") == [schedule.cron, schedule.timezone]:
            return float(place["through"])
        self._publish([], name, schedule, now := self._events.now())
        return now

    def _publish(self, events: list[Json], name: str, schedule: Schedule, through: float) -> None:
        """The event and how far we have come are one write, so no crash can repeat it."""
        self._events.publish(
            events, {_key(name): {"times": [schedule.cron, schedule.timezone], "through": through}}
        )


def _key(name: str) -> str:
    return f"schedule/{name}/1"
