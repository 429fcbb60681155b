"""Where the game is, and a TLS connection to it. There is none until the server has proved who it is."""

import contextlib
import hashlib
import re
import ssl
from collections import deque
from collections.abc import AsyncIterator
from pathlib import Path

import trio
from attrs import field, frozen

from toolkit import Config, SetupError
from toolkit._minecraft.server_folder import MOD_FOLDER, server_properties
from toolkit.helpers import Json, read_text
from toolkit.links import LinkError

from .._shared.links import connect, host_and_port, parse_port
from .protocol import Unpacker

GAME_PORT = 25565

# As the mod writes it, and as openssl and keytool print it.
_FINGERPRINT = re.compile(r"(?:sha-?256(?:fingerprint)?[:=])?((?:[0-9a-f]{2}:?){32})")
_TOKEN = re.compile(r"[!-~]{1,1024}")
_NEEDS_TRUST = (
    "Set control.fingerprint to what the server's control/fingerprint.txt holds, or control.ca_file."
)
_NEEDS_TOKEN = (
    "Run `/mcagent control token add toolkit read+write` at the server's console, "
    "and put the token in MC_AGENT_CONTROL_TOKEN or control.token_file."
)
HANDSHAKE_SECONDS = 10.0
SILENCE_SECONDS = 30.0


@frozen
class Target:
    host: str
    port: int
    fingerprint: str | None
    ca_file: Path | None
    token: str = field(repr=False)

    @property
    def address(self) -> str:
        return host_and_port(self.host, self.port)


def check_settings(settings: Config) -> None:
    """Refuses at start-up what no file that appears later could put right."""
    control = settings.control
    if settings.vantage != "server":
        raise SetupError("The control link reaches the server vantage only. Use the mod link for a client.")
    if control.fingerprint:
        _fingerprint(control.fingerprint, "control.fingerprint")
    if control.token:
        _token(control.token, "MC_AGENT_CONTROL_TOKEN")
    if not (control.fingerprint or control.ca_file or settings.server_dir):
        raise SetupError(f"The control link must verify the server. {_NEEDS_TRUST} Or give --server-dir.")
    # The folder's token belongs to the folder's server, which this may not be.
    is_elsewhere = control.host and (control.fingerprint or control.ca_file)
    if not (control.token or control.token_file) and (is_elsewhere or not settings.server_dir):
        raise SetupError(f"The control link has no token. {_NEEDS_TOKEN}")


def find_target(settings: Config) -> Target:
    """Files are read at each attempt, since the mod writes them when it first starts."""
    control, server_dir = settings.control, settings.server_dir
    folder = (server_dir or Path()) / MOD_FOLDER / "control"
    properties = server_properties(server_dir) if server_dir else {}
    fingerprint = control.fingerprint and _fingerprint(control.fingerprint, "control.fingerprint")
    if not (fingerprint or control.ca_file):
        path = folder / "fingerprint.txt"
        fingerprint = _fingerprint(_read(path, "Start the server with -Dmcagent.control=true."), path)
    if control.token:
        token = _token(control.token, "MC_AGENT_CONTROL_TOKEN")
    else:
        path = control.token_file or folder / "bootstrap-token.txt"
        token = _token(_read(path, _NEEDS_TOKEN), path)
    bound = properties.get("server-ip", "").strip()
    host = (control.host or "").strip(" []") or (bound if bound not in ("", "0.0.0.0", "::") else "127.0.0.1")
    return Target(host, control.port or _port(properties), fingerprint or None, control.ca_file, token)


def _read(path: Path, advice: str) -> str:
    try:
        return read_text(path)
    except SetupError as error:
        raise SetupError(f"{error.message} {advice}") from None


def _port(properties: dict[str, str]) -> int:
    text = properties.get("server-port", "").strip() or str(GAME_PORT)
    if not (port := parse_port(text)):
        raise SetupError(f"server-port in server.properties is {text[:20]!r}. Give --control-port.")
    return port


def _fingerprint(text: str, source: object) -> str:
    """The text is not quoted in the error: it may be the token, put in the wrong place."""
    if not (found := _FINGERPRINT.fullmatch("".join(text.lower().split()))):
        raise SetupError(f"{source} should hold one fingerprint: sha256: and 64 hex digits.")
    return "sha256:" + found[1].replace(":", "")


def _token(text: str, source: object) -> str:
    if not _TOKEN.fullmatch(token := text.strip().strip("\"'")):
        raise SetupError(f"{source} should hold one token, such as mca1.<id>.<secret>, and nothing else.")
    return token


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
    complaint = f"Nothing answers at {target.address}. Is the game running?"
    async with await connect(target.host, target.port, HANDSHAKE_SECONDS, complaint) as plain:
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
