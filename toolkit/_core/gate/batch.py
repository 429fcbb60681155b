"""Many commands in order, as many at a time as the link and the game can take."""

import math
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager

import trio

from toolkit._base.errors import ToolkitError
from toolkit._core.game.connection import GameConnection
from toolkit._interfaces.game import Outcome, Status
from toolkit._interfaces.link import Request
from toolkit._minecraft.replies import is_failure

_FIRST_WINDOW = 64
_SMALLEST_WINDOW = 8
_TWO_TICKS = 0.1

Submit = Callable[[Request], Request]


class CommandBatch:
    def __init__(
        self,
        link: GameConnection,
        requests: list[Request],
        progress: Callable[[float, float, str], None],
        sending: Callable[[list[Request]], AbstractAsyncContextManager[Submit]],
    ) -> None:
        self._link = link
        self._requests = requests
        self._progress = progress
        self._sending = sending
        self._has_run = False

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome_of(request) for request in self._requests]

    async def run(self, *, stop_on_error: bool = False, doing: str | None = None) -> list[Outcome]:
        if self._has_run:
            raise RuntimeError("a batch runs once")
        self._has_run = True
        if self._requests:
            await self._link.wait_connected()
            async with self._sending(self._requests) as submit:
                await self._send(submit, stop_on_error, doing)
        return self.outcomes

    async def _send(self, submit: Submit, stop_on_error: bool, doing: str | None) -> None:
        requests, widest = self._requests, 1 if stop_on_error else self._link.driver.window
        done, window, quickest = 0, _FIRST_WINDOW, math.inf
        try:
            while done < len(requests):
                began = trio.current_time()
                sent = self._submit_in_order(submit, requests[done : done + min(window, widest)])
                done += len(sent)
                await _answers(sent)
                if doing is not None:
                    self._progress(done, len(requests), doing)
                if stop_on_error and outcome_of(sent[-1]).failed:
                    break
                # A window runs within one tick. When that stretches the tick, send fewer.
                took = trio.current_time() - began
                quickest = min(quickest, took)  # the network's share
                is_strained = took > quickest + _TWO_TICKS or took > 1
                window = max(window // 2, _SMALLEST_WINDOW) if is_strained else min(window * 2, widest)
        finally:
            for request in requests:
                request.abandoned = True

    def _submit_in_order(self, submit: Submit, requests: list[Request]) -> list[Request]:
        """Nothing may run after a command that was skipped, even one that waits in some queue."""

        def stop_if_skipped(ended: Request) -> None:
            if ended.sent_at is None:
                for later in requests[requests.index(ended) + 1 :]:
                    later.abandoned = True

        for count, request in enumerate(requests, start=1):
            request.on_done.append(stop_if_skipped)
            if submit(request).error:
                return requests[:count]
        return requests


async def _answers(requests: list[Request]) -> None:
    """Waits for all of them. The game's refusal of one is its outcome; anything else ends the batch."""
    for request in requests:
        try:
            await request.result()
        except ToolkitError as error:
            if error.code != "game_error":
                raise


def outcome_of(request: Request) -> Outcome:
    command, error = request.params["command"], request.error
    if request.reply is not None:
        output = list(request.reply.get("output", ()))
        return Outcome(command, Status.RUN, output, is_failure(output, command))
    if error and error.code == "game_error":
        return Outcome(command, Status.RUN, [error.message], True, error)
    never_started = request.sent_at is None or (error and request.changes and error.code != "result_unknown")
    return Outcome(command, Status.NOT_RUN if never_started else Status.UNKNOWN, [], False, error)
