"""Posts one receiver's deliveries as signed webhooks, and judges its answers."""

import contextlib
import email.utils
import itertools
import json
import logging
import math
import re
import ssl
import time
from collections.abc import Callable, Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Literal

import httpx
import trio
from attrs import Factory, asdict, evolve, frozen

from toolkit import Client, ToolkitError, __version__
from toolkit._base.addresses import is_loopback
from toolkit._base.delivery import Delivery
from toolkit._base.errors import clipped
from toolkit.helpers import Json, backoff
from toolkit.webhooks import Destination, Receiver, body_of, headers_for

log = logging.getLogger("toolkit.forwarder")

_POLL_SECONDS = 30
_OUTDATED_PAUSE = 0.25
_MAX_ANSWER_BYTES = 4096
_TRY_AGAIN = (408, 425, 429)
_LIKELY_CAUSES = {
    401: "the receiver rejects our signature: its secret is not ours, or a clock is over 5 minutes off",
    404: "the receiver has no such route: check the URL's path, which for Hermes is /webhooks/<route>",
    413: "the body is too large for the receiver",
    429: "the receiver limits its rate",
}
_IGNORED = "the receiver ignored it: its route does not list this event's type"


@frozen
class Sender:
    """It is told the daemon each time, since the deliveries of a fleet's worker come from many."""

    http: httpx.AsyncClient
    name: str
    receiver: Receiver
    destination: Destination
    trying: trio.Lock = Factory(trio.Lock)  # `run` holds it from a try's start until it is recorded

    async def run(
        self,
        daemon: Client,
        reconnect_delay: float,
        is_current: Callable[[], bool] = lambda: True,
        *,
        task_status: trio.TaskStatus[None],
    ) -> None:
        """Waits out a daemon that is away, and another forwarder that holds the receiver."""
        first: Json = {"receiver": self.name, "wanted": asdict(self.receiver.filter)}
        params, complaint, has_started = first, None, False
        while True:
            try:
                delivery = await daemon.request("delivery_next", params)
                if params is first:
                    events = ",".join(self.receiver.events)
                    log.info("Forwarding %s to %s as %s.", events, self.destination, self.name)
                params, complaint = {"receiver": self.name, "wait": _POLL_SECONDS}, None
                if not has_started:
                    has_started = True
                    task_status.started()
                if not is_current():  # it is about to be replaced, unless the change is undone
                    await trio.sleep(_OUTDATED_PAUSE)
                elif delivery:
                    async with self.trying:
                        pause = await self._try(daemon, delivery)
                    await trio.sleep(pause)
            except ToolkitError as error:
                if not (has_started or error.retryable):
                    raise
                if not has_started:
                    has_started = True
                    task_status.started()
                if error.message != complaint:
                    log.warning(
                        "%s", "Lost the daemon; waiting for it." if error.code == "result_unknown" else error
                    )
                params, complaint = first, error.message
                await trio.sleep(max(reconnect_delay, 0.01))

    async def attempt(self, daemon: Client, sent: Json) -> None:
        """It returns when the next try is due."""
        await trio.sleep(await self._try(daemon, sent))

    async def _try(self, daemon: Client, sent: Json) -> float:
        """Gives the seconds until the next."""
        delivery = Delivery.from_json(sent)
        receiver, event, attempt = self.receiver, delivery.event, delivery.attempts + 1
        body = body_of(event, raw=receiver.raw_text, ticket=delivery.ticket, server=delivery.server)
        # Hermes remembers ids across all its routes, so each receiver needs its own.
        delivery_id = f"{self.name}:{event['eventId']}"
        headers = headers_for(body, self.destination.secret, delivery_id, event, attempt, time.time())
        verdict = await post(self.http, self.destination.url, body, headers, receiver.timeout)
        if verdict.outcome == "retry" and receiver.max_attempts and attempt >= receiver.max_attempts:
            verdict = evolve(
                verdict, outcome="dead", summary=f"{verdict.summary} at attempt {attempt}, the last"
            )
        reason = None if verdict.outcome == "delivered" else str(verdict)
        await self._report(daemon, delivery.seq, verdict.outcome, reason)

        what = f"event {event['eventId']} to {self.destination}"
        if verdict.outcome == "delivered":
            log.info("delivered %s (%s)", what, verdict)
        elif verdict.outcome == "dead":
            log.error("gave up on %s (%s). `toolkit deliveries retry` sends it again.", what, verdict)
        else:
            pause = max(backoff(attempt, receiver.backoff, receiver.max_backoff), verdict.retry_after)
            log.warning("could not deliver %s (%s); next try in %.1f s", what, verdict, pause)
            return min(pause, delivery.seconds_left)
        return 0

    async def _report(self, daemon: Client, seq: int, outcome: str, reason: str | None) -> None:
        """While the journal cannot record a try, making it again would only flood the receiver."""
        report = {"receiver": self.name, "seq": seq, "outcome": outcome, "reason": reason}
        for failures in itertools.count(1):
            try:
                await daemon.request("delivery_report", report)
                return
            except ToolkitError as error:
                if error.code not in ("busy", "internal"):
                    raise
                if failures == 1:
                    log.warning("Deliveries to %s wait. %s", self.name, error)
            await trio.sleep(backoff(failures, 0.1, 5))


@frozen
class Verdict:
    outcome: Literal["delivered", "retry", "dead"]
    summary: str
    cause: str | None = None
    retry_after: float = 0

    def __str__(self) -> str:
        return f"{self.summary}: {self.cause}" if self.cause else self.summary


def open_http(destination: Destination) -> httpx.AsyncClient:
    url = httpx.URL(destination.url)
    # Loading the CA bundle costs megabytes, and plain HTTP never uses it. An empty context trusts nobody.
    verify = True if url.scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    headers = {"User-Agent": f"minecraft-toolkit/{__version__}", "Accept-Encoding": "identity"}
    return httpx.AsyncClient(
        verify=verify,
        trust_env=not is_loopback(url.host),
        timeout=None,
        headers=headers,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # kept, they would pile up
        event_hooks={"response": [_drop_location]},
    )


async def _drop_location(response: httpx.Response) -> None:
    """httpx parses a redirect that it will not follow, and raises for a bad one."""
    response.headers.pop("Location", None)


async def post(
    http: httpx.AsyncClient, url: str, body: bytes, headers: Mapping[str, str], timeout: float
) -> Verdict:
    response, answer, failure = None, b"", f"no answer within {timeout:g} s"
    with trio.move_on_after(timeout):
        try:
            async with (
                http.stream("POST", url, content=body, headers=headers) as response,
                contextlib.aclosing(response.aiter_bytes()) as chunks,  # type: ignore[type-var]
            ):
                async for chunk in chunks:
                    if len(answer := answer + chunk) > _MAX_ANSWER_BYTES:
                        break
        except Exception as error:  # httpx lets other libraries' errors through. The text may quote the URL.
            failure = f"the receiver cannot be reached ({type(error).__name__})"
    return _judge(response, answer) if response else Verdict("retry", failure)


def _judge(response: httpx.Response, answer: bytes) -> Verdict:
    status = response.status_code
    summary = f"HTTP {status}"
    if response.is_success:
        return Verdict("dead", summary, _IGNORED) if _is_ignored(answer) else Verdict("delivered", summary)
    if 300 <= status < 400:
        return Verdict("dead", summary, "redirects are not followed: use the final URL")
    cause = _LIKELY_CAUSES.get(status) or _own_words(response.request, answer)
    if status >= 500 or status in _TRY_AGAIN:
        return Verdict("retry", summary, cause, _retry_after(response))
    return Verdict("dead", summary, cause)


def _own_words(request: httpx.Request, answer: bytes) -> str | None:
    """The receiver's reason. It may quote the URL, whose path and query can be secrets."""
    text = answer.decode(errors="replace")
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        fields = json.loads(text)
        text = str(next(filter(None, map(dict(fields).get, ("error", "message", "detail"))), ""))
    url = request.url
    parts = [*re.split(r"[/?&=]", url.raw_path.decode()), *url.path.split("/"), *url.params.values()]
    for part in sorted(
        {*parts, url.password, *request.headers.get_list("Authorization")}, key=len, reverse=True
    ):
        text = text.replace(part, "…") if len(part) > 3 else text
    words = "".join(filter(str.isprintable, " ".join(re.sub(r"<[^<>]*>", " ", text).split())))
    return f'the receiver says "{clipped(words, 200)}"' if words else None


def _is_ignored(answer: bytes) -> bool:
    try:
        return b"ignored" in answer and json.loads(answer)["status"] == "ignored"
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def _retry_after(response: httpx.Response) -> float:
    text = response.headers.get("Retry-After", "0")
    with contextlib.suppress(ValueError):
        return seconds if math.isfinite(seconds := float(text)) else 0
    with contextlib.suppress(ValueError, OverflowError):
        return float(email.utils.parsedate_to_datetime(text).timestamp() - time.time())
    return 0
