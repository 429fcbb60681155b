"""One operation, one HTTP request."""

import contextlib
import functools
import os
import re
import ssl
from collections.abc import AsyncIterator, Mapping
from typing import Any

import httpx
import trio
from attrs import field, frozen

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import SetupError, ToolkitError, clipped, printable
from toolkit._base.values import Json, decode, to_plain
from toolkit._interfaces.keyring import current_keyring

MAX_RESPONSE_BYTES = 8 << 20
_SHORTEST_SECRET = 16  # a shorter one could be part of an ordinary answer
_KEY = re.compile("[!-~]+")
_LEAVES_PATH = re.compile(r"[?#\\]|(^|/)(\.|%2e){1,2}(/|$)", re.IGNORECASE)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)

_tls_context = functools.cache(httpx.create_ssl_context)  # reading the certificates takes a while


@frozen(kw_only=True)
class HttpApi:
    """A JSON service whose address and bearer key are in the environment. The console can take the key too.

    `prefix` goes between the address and each path. `default_env` maps a parameter to the variable that
    fills it in when it is passed as None. Nothing is retried, and no redirect is followed.
    """

    url_env: str
    key_env: str
    default_url: str | None = None
    prefix: str = ""
    default_env: Mapping[str, str] = field(factory=dict)
    timeout: float = 15

    @contextlib.asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        """`lifespan = api.lifespan` reports a missing key or address at start-up, not at the first call.

        Where there is a console, a missing key is no failure: the owner can enter it there.
        """
        self._address()
        try:
            self._key()
        except SetupError:
            if _variable(self.key_env) or not ((keyring := current_keyring.get()) and keyring.can_be_entered):
                raise
        yield

    async def request(self, method: str, path: str, params: Mapping[str, object] | None = None) -> Any:
        """The service's JSON. `params` are the query of a GET or DELETE, and otherwise the body.

        Those that are None are left out. A plain-text answer comes back as `{"text": ...}`.
        """
        method, base, key = method.upper(), self._address(), self._key()
        if _LEAVES_PATH.search(path) or not path.isprintable():
            raise ToolkitError(
                "bad_request", f"{clipped(path)!r} is not a plain path. Quote what goes in it."
            )
        url = f"{str(base).rstrip('/')}{self.prefix}/{path.lstrip('/')}"
        what = f"{method} {path} at {base.netloc.decode()}"
        given: Json = {"params" if method in ("GET", "DELETE") else "json": self._filled(params or {})}
        writes = method != "GET"
        try:
            with trio.fail_after(self.timeout):
                async with (
                    self._client(base, key) as client,
                    client.stream(method, url, **given) as response,
                ):
                    body = await _read(response, what, writes=writes)
        except httpx.InvalidURL as error:
            raise ToolkitError("bad_request", f"{what} was not sent: {error}.") from None
        except _NEVER_SENT as error:
            cause = str(error).replace(key, "[key]") or "no answer"
            raise ToolkitError(
                "not_connected", f"{what} could not connect ({cause}). Check {self.url_env}."
            ) from None
        except trio.TooSlowError:
            raise _failure("timeout", f"{what} took over {self.timeout:g} s.", writes) from None
        except httpx.HTTPError as error:
            raise _failure("not_connected", f"{what} broke off ({type(error).__name__}).", writes) from None
        if not response.is_success:
            said = " ".join(body.decode(errors="replace").replace(key, "[key]").split())
            raise self._refusal(what, response.status_code, printable(clipped(said, 500)), writes)
        if len(key) >= _SHORTEST_SECRET:  # some services repeat it
            body = body.replace(key.encode(), b"[key]")
        return _result(body, response.headers.get("content-type", ""), what, writes)

    def _client(self, base: httpx.URL, key: str) -> httpx.AsyncClient:
        """One for each request, so that a write never meets a connection that has gone stale."""
        tls: ssl.SSLContext = _tls_context()
        return httpx.AsyncClient(
            headers={"Authorization": f"Bearer {key}", "Accept": "application/json, text/*;q=0.5"},
            timeout=httpx.Timeout(None, connect=self.timeout / 2),
            verify=tls,
            trust_env=not is_loopback(base.host),
        )

    def _address(self) -> httpx.URL:
        with contextlib.suppress(httpx.InvalidURL):
            url = httpx.URL(_variable(self.url_env) or self.default_url or "")
            is_plain = url.host and not (url.userinfo or url.query or url.fragment)
            if url.scheme in ("http", "https") and is_plain and 0 <= (url.port or 0) < 65536:
                return url
        raise SetupError(f"Set {self.url_env} to an address such as https://example.com, with no password.")

    def _key(self) -> str:
        key, keyring = _variable(self.key_env), current_keyring.get()
        if keyring and not key:
            key = keyring.find(self.key_env, str(self._address()).rstrip("/"))
            if not key and (link := keyring.link()):
                error = SetupError(
                    f"Nothing was sent: this service's key is missing. The owner can enter it at {link} "
                    f"or set {self.key_env}. Never ask for the key itself."
                )
                error.details["url"] = link
                raise error
        if not (key and _KEY.fullmatch(key)):
            raise SetupError(f"Set {self.key_env} to the service's key, which is one word in ASCII.")
        return key

    def _filled(self, params: Mapping[str, object]) -> Json:
        defaults = {name: _variable(variable) for name, variable in self.default_env.items()}
        filled = {name: defaults.get(name) if value is None else value for name, value in params.items()}
        return {name: to_plain(value) for name, value in filled.items() if value is not None}

    def _refusal(self, what: str, status: int, said: str, writes: bool) -> ToolkitError:
        message, details = f"{what} answered {status}{f': {said}' if said else ''}.", {"status": status}
        if status in (401, 403):
            keyring = None if _variable(self.key_env) else current_keyring.get()
            where = f" The owner can enter another at {link}" if keyring and (link := keyring.link()) else ""
            return ToolkitError("forbidden", f"{message} Check {self.key_env}.{where}", details)
        if status == 429:
            return ToolkitError("busy", f"{message} Try again later.", details)
        if 400 <= status < 500:
            return ToolkitError("bad_request", message, details)
        if status < 400:
            return _failure(
                "internal", f"{message} Set {self.url_env} to the final address.", writes, details
            )
        return _failure("busy", message, writes, details)


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _failure(code: str, message: str, writes: bool, details: Json | None = None) -> ToolkitError:
    if writes:
        return ToolkitError(
            "result_unknown", f"{message} It may have run; look before you repeat it.", details
        )
    return ToolkitError(code, message, details)


async def _read(response: httpx.Response, what: str, *, writes: bool) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            raise _failure("too_large", f"{what} answered with over {MAX_RESPONSE_BYTES >> 20} MiB.", writes)
    return bytes(body)


def _result(body: bytes, content_type: str, what: str, writes: bool) -> Any:
    try:
        return decode(body.removeprefix(b"\xef\xbb\xbf") or b"{}")
    except (ValueError, RecursionError):
        if content_type.lower().startswith(("text/plain", "text/markdown")):
            return {"text": body.decode(errors="replace")}
        raise _failure("internal", f"{what} answered with something other than JSON.", writes) from None
