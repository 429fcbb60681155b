"""signal-cli's JSON-RPC, one object a line, over its standard input and output."""

import contextlib
import itertools
import json
import logging
import os
import subprocess
from collections import deque
from collections.abc import Callable

import trio

from toolkit import ToolkitError
from toolkit.helpers import Json, LineFramer, Signal, backoff, open_background

log = logging.getLogger("toolkit.signal-relay")

START_SECONDS = 10.0
ANSWER_SECONDS = 300.0  # an attachment can take minutes
STOP_SECONDS = 5.0
MAX_CALLS = 64
MAX_LINE = 160 << 20  # Signal's largest attachment, in base64
MAX_WAITING = 1000


class SignalCli:
    def __init__(self, command: list[str], report: Callable[..., None]) -> None:
        self._command = command
        self._report = report
        self._ids = itertools.count(1)
        self._input: trio.abc.SendStream | None = None  # once it has answered
        self._sending = trio.Lock()
        self._answers: dict[int, Json | None] = {}
        self._dropped = 0
        self.messages: deque[Json] = deque()  # until a stream has carried them
        self.changed = Signal()

    async def keep_running(self) -> None:
        failures = 0
        while True:
            began = trio.current_time()
            self._report(signalCli="starting")
            try:
                why = f"signal-cli ended with code {await self._run()}."
            except OSError as error:
                why = f"signal-cli could not be started: {error.strerror}."
            log.warning("%s It will be started again.", why)
            self._report(signalCli=why)
            failures = 1 if trio.current_time() - began > 60 else failures + 1
            await trio.sleep(backoff(failures, 0.5, 60))

    async def started(self) -> trio.abc.SendStream:
        with trio.move_on_after(START_SECONDS):
            while not self._input:
                await self.changed.wait()
        if not self._input:
            raise ToolkitError("not_connected", "signal-cli has not started. Nothing was sent.")
        return self._input

    async def call(self, method: str, params: object) -> Json:
        """Its `result` or `error`. The id is ours, since two callers may pick the same. Nothing is resent."""
        stream = await self.started()
        if len(self._answers) >= MAX_CALLS:
            raise ToolkitError("busy", f"{MAX_CALLS} calls already wait for signal-cli.")
        self._answers[number := next(self._ids)] = None
        try:
            with trio.move_on_after(ANSWER_SECONDS):
                await self._send(stream, {"id": number, "method": method, "params": params})
                while self._answers[number] is None and self._input is stream:
                    await self.changed.wait()
        finally:
            answer = self._answers.pop(number)
        if answer is None:
            raise ToolkitError("result_unknown", "signal-cli did not answer. The call may have been made.")
        return {name: answer[name] for name in ("result", "error") if name in answer}

    async def _run(self) -> int:
        variables = {name: value for name, value in os.environ.items() if not name.startswith("MC_AGENT_")}
        process = await trio.lowlevel.open_process(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables
        )
        assert process.stdin
        assert process.stdout
        try:
            async with open_background() as nursery:
                nursery.start_soon(self._send, process.stdin, {"id": 0, "method": "version"})
                framer = LineFramer(MAX_LINE)
                async for chunk in process.stdout:
                    for line in framer.feed(bytes(chunk)):
                        self._hear(line or b"", process.stdin)
        finally:
            self._input = None
            self.changed.fire()
            with trio.CancelScope(shield=True):
                await process.stdin.aclose()  # it ends by itself then, with its data in order
                with trio.move_on_after(STOP_SECONDS):
                    await process.wait()
                process.kill()
                await process.stdout.aclose()
                code = await process.wait()
        return code

    async def _send(self, stream: trio.abc.SendStream, request: Json) -> None:
        async with self._sending:
            with contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError):  # it has ended
                try:
                    await stream.send_all(json.dumps({"jsonrpc": "2.0"} | request).encode() + b"\n")
                except trio.Cancelled:  # half a line would garble the next
                    await trio.aclose_forcefully(stream)
                    raise

    def _hear(self, line: bytes, stream: trio.abc.SendStream) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):  # Java's own notices
            return
        match message:
            case {"method": "receive", "params": dict(params)}:
                if len(self.messages) == MAX_WAITING:
                    self.messages.popleft()
                    self._dropped += 1
                    self._report(dropped=self._dropped)
                self.messages.append(params)
            case {"id": 0}:
                self._input = stream
                self._report(signalCli="running")
            case {"id": int(number)} if number in self._answers:
                self._answers[number] = message
        self.changed.fire()
