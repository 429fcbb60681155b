"""Whether each receiver is served, is up, and accepts our signature."""

import contextlib
import json
import secrets
import time
from collections.abc import Iterator

import httpx

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import SetupError
from toolkit._base.values import Json
from toolkit._clients.endpoint import Endpoint
from toolkit._features.deliveries.inbox import filter_warning
from toolkit._settings.model import Settings
from toolkit.cli.doctor.commands import check_command
from toolkit.cli.doctor.finding import Finding
from toolkit.cli.doctor.hermes import check_route, find_route
from toolkit.cli.setup import hermes
from toolkit.cli.status import ReceiverStatus, Status
from toolkit.webhooks import Destination, body_of, destination_of, headers_for

PROBE_TYPE = "toolkit_doctor"
_WAIT_SECONDS = 5
_MAX_ANSWER_BYTES = 4096
_HERMES_HEALTH = {"status": "ok", "platform": "webhook"}
_FIXES = {
    401: "Give the receiver our secret and restart it; `toolkit setup hermes` prints Hermes's. "
    "Its clock must be within 5 minutes of ours.",
    404: "Correct the url's path, which for Hermes is /webhooks/<route>, or restart it to load the route.",
    429: "It limits its rate. Try again in a minute.",
}


def check_receivers(
    settings: Settings, endpoint: Endpoint, status: Status | None, *, probe: bool
) -> Iterator[Finding]:
    running, daemon = (status.receivers, endpoint) if status else ({}, None)
    for name in dict.fromkeys([*settings.receivers, *running]):
        receiver, correct = settings.receivers.get(name), f"Correct [receivers.{name}] in {settings.source}."
        if status:
            yield _deliveries(name, running.get(name), is_configured=bool(receiver))
        if not receiver:
            continue
        if warning := filter_warning(receiver):
            yield Finding(f"filter {name}", "risk", warning, correct)
        try:
            if receiver.command:
                runs = running[name].runs if name in running else None
                yield from check_command(name, settings, daemon, runs, probe=probe)
            else:
                destination = destination_of(name, receiver)
                yield from _check_webhook(name, settings, destination, daemon, probe=probe)
        except SetupError as error:
            yield Finding(f"receiver {name}", "fail", error.message, correct)
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:  # it may quote the URL
            start = "Start it with `hermes gateway run`" if name == hermes.NAME else "Start it"
            message = f"{destination} cannot be reached ({type(error).__name__})."
            yield Finding(f"receiver {name}", "fail", message, f"{start}, or correct its url.")


def _deliveries(name: str, state: ReceiverStatus | None, *, is_configured: bool) -> Finding:
    check = f"deliveries {name}"
    if state is None:
        return Finding(check, "fail", "The daemon does not have this receiver.", "Run `toolkit reload`.")
    if not state.served:
        return Finding(
            check, "fail" if is_configured else "note", "Nothing forwards its events.", state.advice
        )
    counts = (
        f"{state.delivered} delivered, {state.backlog} waiting, {state.dead_letters} given up, "
        f"{state.rate_limited} over a sender's rate."
    )
    if state.last_error or state.dead_letters:
        last = f" The last attempt: {state.last_error}." if state.last_error else ""
        fix = "See `toolkit deliveries list`."
        return Finding(check, "note", counts + last, "See `toolkit runs`." if state.runs else fix)
    return Finding(check, "ok", counts)


def _check_webhook(
    name: str, settings: Settings, destination: Destination, daemon: Endpoint | None, *, probe: bool
) -> Iterator[Finding]:
    url, check = httpx.URL(destination.url), f"receiver {name}"
    is_local, route, unseen = is_loopback(url.host), None, "It is on another machine."
    if is_local:
        try:
            route = find_route(destination)
        except SetupError as error:
            unseen = error.message
        else:
            yield from check_route(name, settings, route, daemon)
    elif url.scheme == "http":
        yield Finding(check, "risk", f"Chat goes to {destination} unencrypted.", "Use https or a tunnel.")

    with httpx.Client(trust_env=not is_local, timeout=_WAIT_SECONDS) as http:
        code, health = _exchange(http, http.build_request("GET", url.copy_with(raw_path=b"/health")))
        is_hermes = _HERMES_HEALTH.items() <= health.items()
        if code >= 500 and code != 501:  # 501: it only takes POST
            yield Finding(check, "fail", f"{destination} answers HTTP {code}.", "See the receiver's log.")
            return
        yield Finding(check, "ok", f"{'Hermes' if is_hermes else 'Something'} answers at {destination}.")
        if is_hermes and not route:
            message = f"Cannot tell whether the route is restricted. {unseen}"
            fix = "Set HERMES_HOME to the gateway's home, or compare the route with `toolkit setup hermes`."
            yield Finding(f"route {name}", "risk", message, fix)
        # The route that `toolkit setup hermes` prints takes only chat and schedules.
        if probe or (is_hermes and (route.ignores(PROBE_TYPE) if route else name == hermes.NAME)):
            yield _signature(f"signature {name}", http, destination, is_hermes=is_hermes)
        else:
            why = "its route has no events list" if is_hermes and route else "it might act on a test event"
            fix = f"`toolkit doctor --probe` sends an event of type {PROBE_TYPE} anyway."
            yield Finding(f"signature {name}", "note", f"Not tried, since {why}.", fix)


def _signature(check: str, http: httpx.Client, destination: Destination, *, is_hermes: bool) -> Finding:
    stream, now = f"doctor-{secrets.token_hex(6)}", time.time()
    event = {"type": PROBE_TYPE, "category": "other", "receivedAt": int(now * 1000)}
    event |= {"streamId": stream, "seq": 0, "eventId": f"{stream}:0"}
    body = body_of(event, raw=False)
    headers = headers_for(body, destination.secret, stream, event, 1, now)
    code, answer = _exchange(http, http.build_request("POST", destination.url, content=body, headers=headers))
    if not httpx.codes.is_success(code):
        fix = _FIXES.get(code, "See the receiver's log.")
        return Finding(check, "note" if code == 429 else "fail", f"The test event got HTTP {code}.", fix)
    if is_hermes and answer.get("status") != "ignored":
        message = "It accepts our signature, but ran the test event: the running route lists no events."
        return Finding(check, "note", message, "Give the route `events: [chat]`, and restart the gateway.")
    return Finding(check, "ok", "It accepts our signature.")


def _exchange(http: httpx.Client, request: httpx.Request) -> tuple[int, Json]:
    """The status and the JSON answer, if that is small and comes in time."""
    body, deadline = b"", time.monotonic() + _WAIT_SECONDS
    with contextlib.closing(http.send(request, stream=True)) as response:
        for chunk in response.iter_bytes():
            if len(body := body + chunk) > _MAX_ANSWER_BYTES or time.monotonic() > deadline:
                break
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(answer := json.loads(body), dict):
            return response.status_code, answer
    return response.status_code, {}
