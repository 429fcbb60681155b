"""What a game link is asked."""

import enum
from collections.abc import Callable

import trio
from attrs import define, field

from toolkit._base.errors import ToolkitError
from toolkit._base.tasks import Signal
from toolkit._base.values import Json


class Op(enum.StrEnum):
    """The kinds of request, with their parameters. Each answer has the interface mod's shape."""

    PROBE = "probe"  # anything that the game's thread must answer
    STATE = "state"
    COMMAND = "command"  # command
    PLAYER = "player"  # player; `login` asks also for their login, and `brief` only for their place
    CONTEXT = "context"  # id
    MARK = "mark"  # text
    WAIT = "wait"  # ticks
    # radius; `around`, a player's dimension and position; `is_first`, if that is the first one online.
    # A link that applied the radius repeats it.
    ENTITIES = "entities"
    SNAPSHOT = "snapshot"  # radius, name, dimension
    SNAPSHOTS = "snapshots"
    # The rest are for a player's own game.
    SCREEN = "screen"
    CHAT = "chat"  # message
    CONNECT = "connect"  # address
    WORLD = "world"  # level
    LAN = "lan"  # port, mode
    RECORD_START = "record_start"  # ticks, radius, interval
    RECORD_STOP = "record_stop"


@define(eq=False)
class Request:
    """One request to the game. Its answer is only ever its own, however late it comes."""

    op: str  # an `Op`, or a link's name for a request of its own
    params: Json
    changes: bool = field(default=False, kw_only=True)
    before_send: "Callable[[Request], None] | None" = field(default=None, kw_only=True)
    on_done: "list[Callable[[Request], None]]" = field(factory=list, init=False)
    abandoned: bool = field(default=False, init=False)
    sent_at: float | None = field(default=None, init=False)
    reply: Json | None = field(default=None, init=False)
    error: ToolkitError | None = field(default=None, init=False)
    done: bool = field(default=False, init=False)
    _done: Signal = field(factory=Signal, init=False)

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
        # They lead back to its call, and such a cycle would keep a whole batch until a full collection.
        callbacks, self.on_done, self.before_send = self.on_done, [], None
        for callback in reversed(callbacks):  # the link's own first
            callback(self)
