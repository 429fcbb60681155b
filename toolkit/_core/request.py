"""What a link is asked.

Requests, with their parameters; each result has the interface mod's shape:

    state, snapshots, screen, record_stop, probe (anything that the game thread must answer)
    command(command)    player(player)    context(id)    mark(text)    wait(ticks)
    entities(radius, around, is_first)    `around` has the dimension and position of a player, and
        `is_first` says that it is the first one online. A link that applied the radius repeats it.
    snapshot(radius, name, dimension)    chat(message)    connect(address)    world(level)
    lan(port, mode)    record_start(ticks, radius, interval)
"""

from collections.abc import Callable

import trio

from toolkit._errors import ToolkitError
from toolkit._json import Json
from toolkit._tasks import Signal


class Request:
    """One request to the game. Its answer is only ever its own, however late it comes."""

    def __init__(
        self,
        op: str,
        params: Json,
        *,
        changes: bool = False,
        before_send: "Callable[[Request], None] | None" = None,
    ) -> None:
        self.op = op
        self.params = params
        self.changes = changes
        self.before_send = before_send
        self.on_done: Callable[[Request], None] | None = None
        self.abandoned = False
        self.sent_at: float | None = None
        self.reply: Json | None = None
        self.error: ToolkitError | None = None
        self.done = False
        self._done = Signal()

    def claim(self) -> bool:
        """A link calls this just before the bytes leave, and sends them only if it says so."""
        if self.done:
            return False
        try:
            if self.abandoned:
                raise ToolkitError("timeout", "The caller gave up before this was sent.")
            if self.before_send:
                self.before_send(self)
        except ToolkitError as error:
            self.fail(error)
            return False
        self.sent_at = trio.current_time()
        return True

    def resolve(self, reply: Json) -> None:
        if not self.done:
            self.reply = reply
            self._finish()

    def fail(self, error: ToolkitError) -> None:
        if not self.done:
            self.error = error
            self._finish()

    def lose(self, why: str) -> None:
        """No answer will come."""
        if self.changes and self.sent_at is not None:
            warning = "It may have run; look before you repeat it."
            self.fail(
                ToolkitError("result_unknown", f"The {self.op} was sent, but not answered. {why} {warning}")
            )
        else:
            self.fail(ToolkitError("not_connected", f"The game did not answer. {why}"))

    async def result(self) -> Json:
        if not self.done:
            try:
                await self._done.wait()
            except BaseException:
                self.abandoned = True
                raise
        if self.reply is not None:
            return self.reply
        assert self.error
        raise self.error

    def _finish(self) -> None:
        self.done = True
        self._done.fire()
        if self.on_done:
            self.on_done(self)
