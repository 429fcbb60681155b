"""One attempt at one delivery, and what its answer means."""

import contextlib
import email.utils
import json
import math
import re
import ssl
import time
from collections.abc import Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Literal

import httpx
import trio
from attrs import frozen

from toolkit import __version__
from toolkit._base.addresses import is_loopback
from toolkit._base.printable import clipped
from toolkit.webhooks import Destination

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
        return Verdict("delivered", summary, _IGNORED if _is_ignored(answer) else None)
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
