"""The control port."""

import contextlib
import json
import math
import tempfile
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import trio

from .._frames import MOD, Frame, RefusedError, frame, millis
from .._line import ModServer
from .._properties import name_game_port
from .._requests import Wait, Work
from .._server import Server
from . import ops
from .ops import ControlError
from .session import Session
from .state import Call, Identity, Run, Token

_BAD_TOKENS, _BLOCK_SECONDS = 10, 60


class ControlServer(Server):
    """The control protocol of the mod in `mod`, simulated. That server need not be listening itself."""

    def __init__(
        self,
        mod: ModServer,
        *,
        port: int = 0,
        max_frame_bytes: int = 0,
        max_pending: int = 32,
        idle_seconds: float = 300,
        event_buffer: int = 1024,
        ledger_size: int = 1024,
    ) -> None:
        super().__init__(mod.world, mod._tick_seconds, port)
        self._mod = mod._mod
        if self._mod.instance != "server" or not self._mod.since("0.8.0"):
            raise ValueError("the control protocol needs the server vantage of mod 0.8.0 or later")
        if self._mod.directory:
            self._identity = Identity(self._mod.directory / "control", self._mod.newline)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                self._identity = Identity(Path(scratch), "\n")
        self.token = self._identity.bootstrap
        """The read+write bootstrap token."""
        self.fingerprint = self._identity.fingerprint
        self.bad_tokens = 0
        """How many hellos were turned away."""
        self._limits: Frame = {
            "maxFrameBytes": max_frame_bytes or (8 if self._mod.since("0.9.0") else 16) << 20,
            "maxPendingRequests": max_pending,
            "requestTimeoutMillis": 30_000,
            "idleSeconds": idle_seconds,
            "handshakeSeconds": 10,
            "eventBuffer": event_buffer,
            "maxDroppedEvents": 4096,
            "controlProtocol": 1,
        }
        self._new_run = partial(Run, event_buffer, ledger_size)
        self._run = self._new_run()
        self._sessions: set[Session] = set()
        self._failures: deque[float] = deque(maxlen=_BAD_TOKENS)
        self._blocked_until = -math.inf
        self._lose: list[bool] = []
        self._stall_in_write = False

    @property
    def run_id(self) -> str:
        return self._run.id

    def add_token(self, permissions: str = "read", ttl_seconds: float | None = None) -> str:
        """Make a `read`, `write` or `read+write` token."""
        return self._identity.add(permissions, ttl_seconds)

    def revoke(self, token: str) -> None:
        """End a token. Its connections close with no error frame."""
        if not (found := self._identity.find(token)):
            raise LookupError("no such token")
        self._identity.revoke(found)
        for session in self._sessions:
            if session.token == found:
                session.close()

    def restart(self) -> None:
        """Restart the game on the same port: a new `runId`, and no ledger, events or contexts."""
        self.drop_connections()
        self._mod.reset()
        self._run = self._new_run()

    def lose_reply(self, *, hang_up: bool = True) -> None:
        """Let the next write run and be recorded, but lose its reply, and with `hang_up` the connection."""
        self._lose.append(hang_up)

    def stall_in_write(self) -> None:
        """Stall the game once the next write has started, until `resume()`."""
        self._stall_in_write = True

    @contextlib.contextmanager
    def _running(self, nursery: trio.Nursery) -> Iterator[None]:
        async def outlet(event: Frame) -> None:
            self._publish(event)

        with self._mod.running(nursery):
            if self._mod.directory:
                name_game_port(self._mod.directory.parent / "server.properties", self.port)
            self._mod.control = True
            self._mod.outlets.append(outlet)
            try:
                yield
            finally:
                self._mod.outlets.remove(outlet)
                self._mod.control = False
                self._run = self._new_run()

    def _publish(self, event: Frame) -> None:
        wrapped = self._run.wrap(event)
        for session in self._sessions:
            if session.token and "read" in session.token.permissions:
                session.send(wrapped)

    async def _talk(self, stream: trio.SocketStream) -> None:
        secure = trio.SSLStream(stream, self._identity.tls, server_side=True)
        async with trio.open_nursery() as nursery:
            scope = nursery.cancel_scope
            session = Session(secure, scope, self._limits["maxFrameBytes"], self._limits["idleSeconds"])
            nursery.start_soon(session.write)
            self._sessions.add(session)
            try:
                scope.relative_deadline = self._limits["handshakeSeconds"]
                token = self._welcome(session, await session.receive())
                scope.relative_deadline = token.seconds_left
                while True:
                    self._dispatch(nursery, session, token, await session.receive())
            except ControlError as error:
                session.finish(error.bare)
            finally:
                self._sessions.remove(session)

    def _authenticate(self, secret: object) -> Token:
        now = trio.current_time()
        blocked = now < self._blocked_until
        if not blocked and (token := self._identity.find(secret)):
            return token
        self.bad_tokens += 1
        if blocked:
            raise ControlError("rate_limited", "too many failed attempts; try again later")
        self._failures.append(now)
        if len(self._failures) == _BAD_TOKENS and now - self._failures[0] <= _BLOCK_SECONDS:
            self._blocked_until = now + _BLOCK_SECONDS
        raise ControlError("unauthorized", "the access credential was rejected")

    def _about(self) -> Frame:
        return {
            "mod": MOD,
            "modVersion": self._mod.version,
            "minecraft": self.world.version,
            "instanceId": self._identity.instance_id,
            "runId": self._run.id,
            "transport": "same-port-tls",
            "capabilities": self._mod.capabilities,
            "limits": self._limits,
        }

    def _welcome(self, session: Session, hello: Frame) -> Token:
        if hello.get("type") != "hello":
            raise ControlError("protocol_error", "the first frame must be a hello")
        if hello.get("protocol") != 1:
            raise ControlError("protocol_version", "only control protocol 1 is spoken here")
        token = session.token = self._authenticate(hello.get("token"))
        last_seq = hello.get("lastSeq")
        replay, events = self._run.replay(last_seq if isinstance(last_seq, int) else 0, hello.get("runId"))
        welcome = {"type": "welcome", "protocol": 1, **self._about(), "sessionId": session.id}
        welcome |= {"runStartedAtMillis": self._run.started_millis, "serverTimeMillis": millis()}
        welcome |= {"permissions": token.permissions, "replay": replay, "simulator": True}
        session.send(welcome | ({"client": hello["client"]} if "client" in hello else {}))
        for event in events if "read" in token.permissions else ():
            session.send(event)
        return token

    def _dispatch(self, nursery: trio.Nursery, session: Session, token: Token, message: Frame) -> None:
        kind, request_id = message.get("type"), message.get("id")
        if kind not in ("request", "ping"):
            return session.send(ControlError("protocol_error", f"unknown frame type: {kind}").bare)
        if not isinstance(request_id, str | int) or not 1 <= len(str(request_id)) <= 128:
            return session.send(ControlError("bad_request", "id must be 1..128 characters").bare)
        op, params = "ping" if kind == "ping" else str(message.get("op")), message.get("params")
        params = params if isinstance(params, dict) else {}
        call = Call(token.id, str(request_id), op, json.dumps(params, sort_keys=True))
        self.requests.append(f"{op} {call.params}")
        try:
            if outcome := self._at_once(session, token, call, params):
                return session.reply(call.id, outcome)
            plan = ops.plan(self._mod, op, params)
        except ControlError as error:
            return session.reply(call.id, error.outcome)
        if op in ops.WRITES:
            self._run.remember(call)
        asked = message.get("timeoutMillis")
        limit = (
            min(max(asked, 1000), 300_000) if isinstance(asked, int | float) and asked == asked else 30_000
        )
        session.pending += 1
        self._game.jobs.post(partial(self._perform, self._run, call, plan))
        return nursery.start_soon(self._see_through, session, self._run, call, limit / 1000)

    def _at_once(self, session: Session, token: Token, call: Call, params: Frame) -> Frame | None:
        """The answer, if the network thread can give it."""
        if call.op == "ping":
            pong = {
                "pong": True,
                "runId": self._run.id,
                "sessionId": session.id,
                "serverTimeMillis": millis(),
            }
            return {"result": pong}
        if call.op == "capabilities":
            return {"result": {"type": "capabilities", "control": 1, "instance": "server", **self._about()}}
        if call.op == "request_status":
            return {"result": self._run.status(token.id, ops.text(params, "requestId"))}
        needed = "write" if call.op in ops.WRITES else "read"
        if call.op in ops.READS + ops.WRITES and needed not in token.permissions:
            raise ControlError("forbidden", f"{call.op} needs the {needed} permission")
        if needed == "write" and (earlier := self._run.recall(token.id, call.id)):
            if (earlier.op, earlier.params) != (call.op, call.params):
                raise ControlError("conflict", "this request id was used with other parameters")
            if earlier.outcome is None:
                raise ControlError("request_in_flight", "this request is still running")
            return {key: value | {"duplicate": True} for key, value in earlier.outcome.items()}
        if session.pending >= self._limits["maxPendingRequests"]:
            raise ControlError("too_many_pending", "too many requests are pending on this connection")
        return None

    async def _see_through(self, session: Session, run: Run, call: Call, seconds: float) -> None:
        try:
            with trio.move_on_after(seconds):
                await call.done.wait()
        finally:  # a timeout or a disconnect cancels what has not started
            session.pending -= 1
            if not call.started:
                call.cancelled = True
                run.forget(call)
        if call.outcome is None:
            late = ControlError("timeout", "the request timed out", unknown=call.started)
            session.reply(call.id, late.outcome)
        elif call.op not in ops.WRITES or not self._lose:
            session.reply(call.id, call.outcome)
        elif self._lose.pop(0):
            session.close()

    async def _perform(self, run: Run, call: Call, plan: Work | Wait) -> None:
        if call.cancelled or run is not self._run:
            return
        call.started = True
        if isinstance(plan, Wait):
            acknowledge = partial(self._perform, run, call, partial(frame, "wait_ack", detail="ticks=0"))
            self.world._after(plan.ticks, partial(self._game.jobs.post, acknowledge))
            return
        if call.op in ops.WRITES and self._stall_in_write:
            self._stall_in_write = False
            self.stall()
            await self._game.while_stalled()
        try:
            call.outcome = {"result": plan()}
        except RefusedError as error:
            call.outcome = ControlError("game_error", str(error)).outcome
        if call.op in ops.WRITES and run is self._run:
            receipt = {"requestId": call.id, "writeSeq": next(run.write_numbers)}
            call.outcome.get("result", {}).update(receipt)
            self._publish(
                frame("write", **receipt, op=call.op, tokenId=call.token_id, ok="result" in call.outcome)
            )
        call.updated_millis = millis()
        call.done.set()
