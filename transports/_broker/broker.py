"""The connection to Valkey or Redis. Every failure of it is `not_connected`."""

import contextlib
import logging
import os
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, NoReturn
from urllib.parse import SplitResult, parse_qsl, urlsplit

import anyio
import coredis
import msgspec
import trio
from attrs import frozen
from coredis.exceptions import AuthenticationError, AuthorizationError, RedisError, ResponseError
from coredis.retry import NoRetryPolicy

from toolkit import SetupError, ToolkitError
from toolkit._base.errors import clipped, first_cause
from toolkit.helpers import open_background

from .messages import Seal

MIN_KEY_LENGTH = 32
BLOCK_SECONDS = 5  # for a read that waits at the broker
KEPT_SECONDS = 30 * 86400  # after its last write, each of our keys expires
_CONNECT_SECONDS = 3
_COMMAND_SECONDS = BLOCK_SECONDS + 5
_MAX_CONNECTIONS = 10_000  # coredis goes on counting each that broke while in use
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")

logging.getLogger("coredis").disabled = True  # a traceback for each try; we say it once, in a line


@frozen
class Broker:
    redis: "coredis.Redis[bytes]"
    seal: Seal
    address: str  # with no password

    @contextlib.contextmanager
    def exchange(self) -> Iterator[None]:
        """Round a command, with the reading of its answer, which may be anything."""
        try:
            with trio.fail_after(_COMMAND_SECONDS):
                yield
        except ToolkitError:
            raise
        except Exception as raised:
            raise self._failure(raised) from None

    async def send(self, channel: str, sealed: bytes) -> int:
        """How many listen there, if the broker is to be believed."""
        with self.exchange():
            return int(await self.redis.publish(channel, sealed))

    async def listen(
        self, channel: str, kind: Any, handle: Callable[[Any], None], *, task_status: trio.TaskStatus[None]
    ) -> NoReturn:
        """Hands over each `kind` of message that was sealed for the channel, until the connection fails."""
        failure: Exception = ConnectionResetError()
        try:
            with trio.fail_after(_COMMAND_SECONDS) as opening:
                async with self.redis.pubsub(
                    channels=[channel],
                    retry_policy=NoRetryPolicy(),
                    subscription_timeout=_CONNECT_SECONDS,
                    max_idle_seconds=BLOCK_SECONDS,
                ) as subscription:
                    opening.deadline = float("inf")
                    task_status.started()
                    while True:
                        heard = await subscription.get_message()
                        if heard and (message := self.seal.open(channel, heard["data"])):
                            with contextlib.suppress(msgspec.ValidationError):  # of a later release
                                handle(msgspec.convert(message, kind))
        except* Exception as raised:
            failure = raised
        await trio.lowlevel.checkpoint_if_cancelled()  # coredis can fail as it cleans up
        raise self._failure(failure)

    def _failure(self, raised: BaseException) -> ToolkitError:
        causes = [first_cause(raised)]
        # coredis can make an error its own cause.
        while (cause := causes[-1].__cause__) and (deeper := first_cause(cause)) not in causes:
            causes.append(deeper)
        if any(isinstance(cause, AuthenticationError) for cause in causes):
            why = "it refuses the user or password in MC_AGENT_FLEET_URL"
        elif isinstance(root := causes[-1], ssl.SSLCertVerificationError):
            why = f"its certificate is not trusted: {root.verify_message}"
        elif isinstance(root, trio.TooSlowError | TimeoutError):
            why = "it did not answer in time"
        elif isinstance(root, AuthorizationError | ResponseError):
            why = f"it says {clipped(str(root), 200)!r}"
        elif isinstance(root, OSError | RedisError | anyio.ClosedResourceError | anyio.EndOfStream):
            why = "connection refused or closed"
        else:
            why = f"the connection failed with {type(root).__name__}"
        return ToolkitError("not_connected", f"The fleet's broker at {self.address} cannot be used ({why}).")


@contextlib.asynccontextmanager
async def open_broker() -> AsyncIterator[Broker]:
    """The one that `MC_AGENT_FLEET_URL` names. It connects when first used."""
    # Windows's `set` and Docker's --env-file keep quotes, and a key with them would start a fleet of its own.
    url, key = (os.environ.get(f"MC_AGENT_FLEET_{name}", "").strip().strip("\"'") for name in ("URL", "KEY"))
    parts = _parsed(url)
    if len(key) < MIN_KEY_LENGTH:
        raise SetupError(
            f"Set MC_AGENT_FLEET_KEY to a secret of {MIN_KEY_LENGTH} characters or more, the same on "
            "every machine. `toolkit servers new-key` makes one."
        )
    redis = coredis.Redis.from_url(
        parts._replace(query="").geturl(),
        decode_components=True,
        retry_policy=NoRetryPolicy(),
        connect_timeout=_CONNECT_SECONDS,
        stream_timeout=_COMMAND_SECONDS,
        max_connections=_MAX_CONNECTIONS,
        ssl_context=_tls(dict(parse_qsl(parts.query))) if parts.scheme == "rediss" else None,
    )
    seal = await trio.to_thread.run_sync(Seal, key)

    async def hold(task_status: trio.TaskStatus[None]) -> None:  # so the caller's errors stay its own
        async with redis:
            task_status.started()
            await trio.sleep_forever()

    async with open_background() as nursery:
        await nursery.start(hold)
        yield Broker(redis, seal, parts.netloc.rpartition("@")[2])


def _parsed(url: str) -> SplitResult:
    """No message quotes it, since it may hold a password."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        parts = parts._replace(scheme=parts.scheme.replace("valkey", "redis"))
        database = parts.path.strip("/") or "0"
        if (
            parts.scheme in ("redis", "rediss")
            and parts.hostname
            and parts.port != 0
            and database.isdecimal()
        ):
            allowed = _TLS_FILES if parts.scheme == "rediss" else ()
            if all(name in allowed for name, _ in parse_qsl(parts.query)):
                return parts
            raise SetupError(
                f"After its ?, MC_AGENT_FLEET_URL takes only {', '.join(_TLS_FILES)}, on rediss://."
            )
    raise SetupError(
        "Set MC_AGENT_FLEET_URL to the broker, such as redis://:PASSWORD@HOST:6379, or rediss:// for TLS. "
        "In a password, write / as %2F, ? as %3F and # as %23."
    )


def _tls(files: dict[str, str]) -> ssl.SSLContext:
    """Our own, since coredis would not check the name in the certificate."""
    try:
        context = ssl.create_default_context(cafile=files.get("ssl_ca_certs"))
        if "ssl_certfile" in files:
            context.load_cert_chain(files["ssl_certfile"], files.get("ssl_keyfile"))
    except OSError as error:
        raise SetupError(
            f"A certificate that MC_AGENT_FLEET_URL names cannot be read ({error.strerror}): "
            f"{', '.join(files.values())}."
        ) from None
    return context
