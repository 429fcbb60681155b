"""Whose turn it is: one player's deliveries go in order, and different players' side by side."""

import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator

import trio
from attrs import Factory, define

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.events.deliveries import Deliveries
from toolkit._core.events.fields import served_in

log = logging.getLogger("toolkit.runs")

JOURNAL_PAUSE = 5
_LOOK_AHEAD = 500

Attempt = Callable[[Json], Awaitable[None]]


@define
class Turns:
    _name: str
    _deliveries: Deliveries
    _can_answer: Callable[[], bool]
    busy: set[str] = Factory(set)

    def due(self) -> Iterator[Json]:
        """Chat waits for the game, since a run that cannot answer would only cost money."""
        passed = set(self.busy)
        for delivery in self._deliveries.waiting(self._name, _LOOK_AHEAD):
            player = _player_in(event := delivery["event"])
            if player not in passed and (event["category"] != "chat" or self._can_answer()):
                yield delivery
            passed.add(player)

    def start(self, nursery: trio.Nursery, delivery: Json, attempt: Attempt) -> None:
        self.busy.add(_player_in(delivery["event"]))
        nursery.start_soon(self._take, delivery, attempt)

    async def _take(self, delivery: Json, attempt: Attempt) -> None:
        try:
            await attempt(delivery)
        except ToolkitError:  # the journal has logged why
            await trio.sleep(JOURNAL_PAUSE)
        except Exception:  # one event must not end the daemon
            log.exception("A run of %s went wrong inside the Toolkit.", self._name)
            with contextlib.suppress(ToolkitError):
                self._deliveries.settle(self._name, delivery["seq"], "the daemon's log has the cause")
        finally:
            self.busy.remove(_player_in(delivery["event"]))
            self._deliveries.queued.fire()


def _player_in(event: Json) -> str:
    return str(served_in(event).player or event.get("displayName") or event.get("player") or "").lower()
