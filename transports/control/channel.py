"""A TLS connection to a server that has proved who it is. There is no other way to get one."""

import contextlib
import hashlib
import ssl
from collections import deque
from collections.abc import AsyncIterator

import trio

from toolkit import SetupError
from toolkit.helpers import Json, read_text
from toolkit.links import LinkError

from .protocol import Unpacker
from .target import Target

HANDSHAKE_SECONDS = 10.0
SILENCE_SECONDS = 30.0


class Channel:
    def __init__(self, stream: trio.abc.Stream) -> None:
        self.send = stream.send_all
        self.received: deque[Json] = deque()
        self._stream = stream
        self._unpacker = Unpacker()

    async def fill(self) -> None:
        """Wait until `received` holds a frame. We ping, so silence means that the path is dead."""
        while not self.received:
            with trio.move_on_after(SILENCE_SECONDS) as silence:
                data = await self._stream.receive_some(1 << 16)
            if silence.cancelled_caught:
                raise LinkError(f"The server has sent nothing for {SILENCE_SECONDS:g} s.")
            if not data:
                raise LinkError("The game closed the connection.")
            self.received.extend(self._unpacker.feed(data))


@contextlib.asynccontextmanager
async def open_channel(target: Target) -> AsyncIterator[Channel]:
    context = _tls_context(target)
    try:
        with trio.fail_after(HANDSHAKE_SECONDS):
            plain = await trio.open_tcp_stream(target.host, target.port)
    except (OSError, ValueError, trio.TooSlowError):
        raise LinkError(f"Nothing answers at {target.address}. Is the game running?") from None
    async with plain:
        # Frames carry their length, so a close without TLS's farewell cuts nothing short unseen.
        stream = trio.SSLStream(plain, context, server_hostname=target.host, https_compatible=True)
        await _verify(stream, target)
        yield Channel(stream)


def _tls_context(target: Target) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if not target.ca_file:  # the fingerprint alone decides
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context
    try:
        context.load_verify_locations(cadata=read_text(target.ca_file).encode("ascii", "ignore").decode())
    except SetupError as error:
        raise LinkError(f"control.ca_file: {error.message}") from None
    except (ssl.SSLError, ValueError):
        raise LinkError(f"{target.ca_file} holds no PEM certificate.") from None
    return context


async def _verify(stream: "trio.SSLStream[trio.SocketStream]", target: Target) -> None:
    try:
        with trio.fail_after(HANDSHAKE_SECONDS):
            await stream.do_handshake()
    except (trio.BrokenResourceError, trio.TooSlowError) as error:
        if isinstance(cause := error.__cause__, ssl.SSLCertVerificationError):
            raise LinkError(
                f"The certificate of {target.address} does not pass {target.ca_file} "
                f"({cause.verify_message}). The token was not sent."
            ) from None
        raise LinkError(
            f"{target.address} does not answer in TLS. The server needs mod 0.8.0 or later, "
            "-Dmcagent.control=true, and no Minecraft proxy in front of it."
        ) from None
    shown = "sha256:" + hashlib.sha256(stream.getpeercert(binary_form=True) or b"").hexdigest()
    if not (shown == target.fingerprint if target.fingerprint else target.ca_file):
        raise LinkError(
            f"{target.address} showed the certificate {shown}, not the pinned {target.fingerprint}. "
            "The token was not sent. Compare both with control/fingerprint.txt on the server itself."
        )
