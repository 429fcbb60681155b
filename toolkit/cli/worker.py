"""`toolkit forward --fleet`: one of any number of workers. It keeps no state, so it may be killed."""

import contextlib
import functools
import hmac
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import trio
from attrs import Factory, asdict, fields, frozen

from toolkit._base.errors import SetupError, ToolkitError
from toolkit._base.lines import LineFramer
from toolkit._base.tasks import open_background
from toolkit._base.values import Json, encode, failure, method_and_params, request_from, success
from toolkit._clients.client import Client
from toolkit._clients.requests import MAX_REQUEST_BYTES, request_too_large
from toolkit._features.fleet.feature import RunLimits
from toolkit._features.fleet.jobs import LEASE_SECONDS
from toolkit._features.runs import launch
from toolkit._features.runs.launch import Ending, readable, run_program
from toolkit._settings.model import Receiver, Settings
from toolkit._transports.fleet import open_fleet
from toolkit._transports.forwarder import open_sender

log = logging.getLogger("toolkit.worker")

_BEAT_SECONDS = 2
_RETRY_SECONDS = 0.5
_MAX_CONNECTIONS = 64
_MAX_IN_FLIGHT = 64
_GREETING_SECONDS = 10

_CarryOut = Callable[[Client, Json], Awaitable[Json | None]]


async def work(settings: Settings, receivers: Mapping[str, Receiver]) -> None:
    if not receivers:
        raise SetupError("This worker has nothing to do. Add [receivers.NAME] to its toolkit.toml.")
    async with open_fleet() as fleet, contextlib.AsyncExitStack() as stack:
        workers = []
        for name, receiver in receivers.items():
            if receiver.command:
                launch.command_line(receiver, settings.folder)  # a missing program ends the start-up
                carry_out: _CarryOut = functools.partial(_run_job, settings, receiver, fleet)
            else:
                carry_out = (await stack.enter_async_context(open_sender(name, receiver))).attempt
            workers.append(_Worker(fleet, name, receiver, carry_out))
        async with trio.open_nursery() as nursery:
            for worker in workers:
                nursery.start_soon(worker.enlist)
                nursery.start_soon(worker.take_jobs, nursery)


@frozen
class _Worker:
    _fleet: Any
    _name: str
    _receiver: Receiver
    _carry_out: _CarryOut
    _said: dict[str, str] = Factory(dict)  # of each server

    async def enlist(self) -> None:
        receiver = self._receiver
        limits = {each.name: getattr(receiver, each.name) for each in fields(RunLimits)}
        params = {
            "receiver": self._name,
            "wanted": asdict(receiver.filter),
            "runs": limits if receiver.command else None,
        }
        while True:
            try:
                answers = await self._fleet.survey(
                    lambda each: self._fleet.client(each).request("worker_enlist", params)
                )
                self._said.pop("the fleet", None)
            except ToolkitError as error:
                answers = {"the fleet": error}
            for server, error_there in answers.items():
                self._tell(server, error_there)
            await trio.sleep(_BEAT_SECONDS)

    async def take_jobs(self, nursery: trio.Nursery) -> None:
        """It waits for an offer only while it has room, so offers go to the workers that are free."""
        room = trio.Semaphore(self._receiver.parallel_runs)

        async def take(server: str) -> None:
            try:
                await self._take(self._fleet.client(server))
            except ToolkitError as error:
                log.warning("A job of %s from %s came to nothing. %s", self._name, server, error)
            finally:
                room.release()

        while True:
            await room.acquire()
            server = None
            while not server:
                try:
                    server = await self._fleet.next_offer(self._name)
                except ToolkitError:  # `enlist` says why
                    await trio.sleep(_RETRY_SECONDS)
            nursery.start_soon(take, server)

    async def _take(self, daemon: Client) -> None:
        try:
            job = await daemon.request("job_take", {"receiver": self._name}, timeout=_BEAT_SECONDS * 2)
        except ToolkitError:  # it offers again, or after the lease takes back what it handed out
            return
        if not job:
            return
        # It ends here a little before the daemon gives the job to another.
        with trio.move_on_after(LEASE_SECONDS - 2 * _BEAT_SECONDS) as lease:
            async with open_background() as nursery:
                nursery.start_soon(_keep, daemon, job["job"], lease)
                outcome = await self._carry_out(daemon, job)
                await _report(daemon, job["job"], outcome or {})
                return
        raise ToolkitError("not_connected", "The daemon no longer counts on this worker for it.")

    def _tell(self, server: str, error: ToolkitError | None) -> None:
        if self._said.get(server) != (news := error.message if error else ""):
            self._said[server] = news
            if error:
                log.warning("Cannot work on %s for %s. %s", self._name, server, error)
            else:
                log.info("Working on %s for %s.", self._name, server)


async def _keep(daemon: Client, job: str, lease: trio.CancelScope) -> None:
    while True:
        await trio.sleep(_BEAT_SECONDS / 2)
        asked_at = trio.current_time()
        try:
            await daemon.request("job_report", {"job": job}, timeout=_BEAT_SECONDS)
            lease.deadline = asked_at + LEASE_SECONDS - 1
        except ToolkitError as error:
            if error.code == "bad_request":  # it was taken back, or it has just ended
                lease.deadline = min(lease.deadline, trio.current_time() + _RETRY_SECONDS)


async def _report(daemon: Client, job: str, outcome: Json) -> None:
    """Until it is heard, or the lease ends."""
    while True:
        with contextlib.suppress(ToolkitError):
            await daemon.request("job_report", {"job": job, "outcome": outcome}, timeout=_BEAT_SECONDS)
            return
        await trio.sleep(_RETRY_SECONDS)


async def _run_job(settings: Settings, receiver: Receiver, fleet: Any, _: Client, job: Json) -> Json:
    """A run is given what one beside the daemon is, and never the fleet's key. Returns its outcome."""
    ending, token = Ending(), job["token"]
    variables = launch.environment(receiver, launch.our_secrets(settings, settings.owner_token))
    try:
        async with open_background() as nursery, launch.empty_folder() as folder:
            port = await nursery.start(_serve_relay, fleet.client(job["server"], token), token)
            variables |= {
                "MC_AGENT_TOKEN": token,
                "MC_AGENT_API_HOST": "127.0.0.1",
                "MC_AGENT_API_PORT": str(port),
            }
            words = launch.command_line(receiver, settings.folder)
            given = launch.standard_input(receiver, job["event"], job["server"])
            await run_program(words, given, variables, folder, receiver.timeout, ending, lambda _: None)
    except ToolkitError as error:
        return {"error": error.message}
    except OSError as error:
        return {"error": f"The program could not be started: {error.strerror}."}
    stdout, stderr = (
        launch.without_secrets(readable(each), variables) for each in (ending.stdout, ending.stderr)
    )
    return {"code": ending.code, "stdout": stdout, "stderr": stderr}


async def _serve_relay(daemon: Client, token: str, task_status: trio.TaskStatus[int]) -> None:
    """The JSON-lines API on loopback, for one run: it takes no token but that run's. Starts with its port."""
    connections = trio.CapacityLimiter(_MAX_CONNECTIONS)

    async def converse(stream: trio.SocketStream) -> None:
        with contextlib.suppress(trio.WouldBlock), contextlib.ExitStack() as stack:
            connections.acquire_nowait()
            stack.callback(connections.release)
            try:
                await _Conversation(daemon, token, stream).run()
            except* (trio.BrokenResourceError, trio.ClosedResourceError):
                pass

    (listener,) = await trio.open_tcp_listeners(0, host="127.0.0.1")
    task_status.started(listener.socket.getsockname()[1])
    await trio.serve_listeners(converse, [listener])


class _Conversation:
    def __init__(self, daemon: Client, token: str, stream: trio.SocketStream) -> None:
        self._daemon = daemon
        self._token = token
        self._stream = stream
        self._sending = trio.Lock()
        self._room = trio.Semaphore(_MAX_IN_FLIGHT)
        self._is_admitted = False

    async def run(self) -> None:
        framer, is_open = LineFramer(MAX_REQUEST_BYTES), True
        with trio.move_on_after(_GREETING_SECONDS) as greeting:
            async with trio.open_nursery() as nursery:
                while is_open:
                    is_open = bool(data := await self._stream.receive_some())
                    for line in framer.feed(bytes(data)) if is_open else [framer.unfinished()]:
                        if line is None or line.strip():
                            await self._room.acquire()
                            await nursery.start(self._answer, line)
                            if not self._is_admitted:
                                return
                            greeting.deadline = float("inf")

    async def _answer(self, line: bytes | None, task_status: trio.TaskStatus[None]) -> None:
        request: Json = {}
        try:
            if line is None:
                raise request_too_large()
            request = request_from(line)
            self._admit(request)
        except ToolkitError as error:
            await self._send(failure(request.get("id"), error))
            return task_status.started()
        task_status.started()
        try:
            answer = success(request.get("id"), await self._result(request))
        except ToolkitError as error:
            answer = failure(request.get("id"), error)
        return await self._send(answer)

    def _admit(self, request: Json) -> None:
        if (shown := request.get("auth")) or not self._is_admitted:
            self._is_admitted = hmac.compare_digest(encode(shown), encode(self._token))
        if not self._is_admitted:
            raise ToolkitError("unauthorized", 'Send the token of this run, MC_AGENT_TOKEN, as "auth".')

    async def _result(self, request: Json) -> object:
        method, params = method_and_params(request)
        if method == "ping":
            return {"pong": True}
        if method == "cancel":  # a call that has left for the daemon goes on
            return {"cancelled": False}
        if method in ("subscribe", "unsubscribe"):
            raise ToolkitError("unsupported", "A run on a fleet's worker cannot subscribe. Call `events`.")
        return await self._daemon.request(
            method, params, key=request.get("key"), timeout=request.get("timeout")
        )

    async def _send(self, answer: bytes) -> None:
        async with self._sending:
            await self._stream.send_all(answer + b"\n")
        self._room.release()
