"""Reads one connection's requests.

Many clients wait for each answer before they ask again. Once one has shown that, its reader
answers in its own task, which spares each call a task, a cancel scope and a turn of the event loop.
When a call proves slow, another task takes over the reading.
"""

import itertools
import re
import tempfile

import trio

from toolkit._core.lent_scope import LentScope
from toolkit._net.lines import LineFramer
from toolkit._net.listener import STRANGER_BYTES, Visit
from toolkit._net.requests import MAX_REQUEST_BYTES
from toolkit._net.session import Session
from toolkit._net.wire import Wire
from toolkit._tasks import Signal

SLOW_SECONDS = 0.025

# A web page can POST here, and its body would read as a request.
_HTTP = re.compile(rb"(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT|TRACE|PRI) [/*h]|(?i:host): ")
_MAX_REFUSALS = 100  # before a token is shown


class Relief:
    """Replaces the readers that have been answering for too long. One timer serves them all."""

    def __init__(self) -> None:
        self.answering: dict[Reader, bool] = {}  # true once the timer has seen it there
        self.needed = Signal()

    async def run(self) -> None:
        while True:
            while not self.answering:
                await self.needed.wait()
            self.answering = dict.fromkeys(self.answering, True)
            await trio.sleep(SLOW_SECONDS)
            for reader in [reader for reader, is_slow in self.answering.items() if is_slow]:
                del self.answering[reader]
                reader.hand_over()


class Reader:
    _lent: LentScope

    def __init__(
        self, wire: Wire, session: Session, visit: Visit, nursery: trio.Nursery, relief: Relief
    ) -> None:
        self._wire = wire
        self._session = session
        self._visit = visit
        self._nursery = nursery
        self._relief = relief
        self._framer = LineFramer(MAX_REQUEST_BYTES)
        self._refusals = itertools.count(1)

    def hand_over(self) -> None:
        """The task that is answering keeps its call, now under its deadline, and a new one reads on."""
        self._lent.arm()
        self._nursery.start_soon(self.run)

    async def run(self) -> None:
        with trio.CancelScope() as scope:
            lent = self._lent = LentScope(scope)
            try:
                await self._read(lent)
            finally:
                if not lent.is_armed:
                    self._relief.answering.pop(self, None)
                    self._session.close()

    async def _read(self, lent: LentScope) -> None:
        wire, session, framer, relief = self._wire, self._session, self._framer, self._relief
        while True:
            is_trusted = self._visit.is_admitted or framer.is_skipping
            data = await (wire.receive() if is_trusted else self._receive_line())
            lines = framer.feed(data) if data else [framer.unfinished()]
            for line in lines:
                if wire.is_full:
                    await wire.room()
                if line is None:
                    session.refuse_too_large()
                elif not line.startswith(b"{") and _HTTP.match(line):
                    return
                elif line.strip() and session.receive(line, lent if len(lines) == 1 else None):
                    relief.answering[self] = False
                    relief.needed.fire()
                    await session.answer_oldest()
                    if lent.is_armed:
                        return
                    del relief.answering[self]
                if not self._visit.is_admitted and next(self._refusals) > _MAX_REFUSALS:
                    return
            if not data:
                return

    async def _receive_line(self) -> bytes:
        """A stranger's token may end a long first request. Until then, most of it waits on disk."""
        with tempfile.SpooledTemporaryFile(STRANGER_BYTES) as spool:
            while data := await self._wire.receive():
                spool.write(data)
                if b"\n" in data or spool.tell() > self._framer.limit:
                    break
            spool.seek(0)
            return spool.read()
