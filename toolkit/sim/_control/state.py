"""What survives a restart of the game (certificate, instance id, tokens), and what that forgets."""

import datetime
import hashlib
import hmac
import ipaddress
import itertools
import json
import os
import secrets
import ssl
import time
from collections import deque
from pathlib import Path

import attrs
import trio

from .._frames import Frame, millis

_LEDGER_SECONDS = 30 * 60


@attrs.frozen
class Token:
    id: str
    permissions: list[str]
    salt: str
    digest: str
    expires: float | None  # epoch seconds

    @property
    def seconds_left(self) -> float:
        return float("inf") if self.expires is None else max(0.0, self.expires - time.time())


def _digest(salt: str, secret: str) -> str:
    return hashlib.sha256(f"{salt}{secret}".encode(errors="replace")).hexdigest()


def _write_private(path: Path, content: bytes) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)


def _make_certificate(certificate: Path, key_file: Path) -> None:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name.from_rfc4514_string("CN=mc-agent-control")
    hosts = [
        x509.DNSName("localhost"),
        *(x509.IPAddress(ipaddress.ip_address(ip)) for ip in ("127.0.0.1", "::1")),
    ]
    start, end = now - datetime.timedelta(days=1), now + datetime.timedelta(days=3650)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), start, end)
    signed = builder.add_extension(x509.SubjectAlternativeName(hosts), critical=False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    _write_private(
        key_file, key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    certificate.write_bytes(signed.public_bytes(pem))


class Identity:
    def __init__(self, directory: Path, newline: str) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        certificate, key = directory / "server.crt", directory / "server.key"
        if not (certificate.exists() and key.exists()):
            _make_certificate(certificate, key)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        self.fingerprint = (
            "sha256:" + hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).hexdigest()
        )
        (directory / "fingerprint.txt").write_bytes((self.fingerprint + newline).encode())

        instance = directory / "instance.json"
        if not instance.exists():
            instance.write_text(json.dumps({"version": 1, "instanceId": f"inst_{secrets.token_hex(8)}"}))
        self.instance_id: str = json.loads(instance.read_text())["instanceId"]

        self._store, bootstrap = directory / "tokens.json", directory / "bootstrap-token.txt"
        stored: list[Frame] = json.loads(self._store.read_text())["tokens"] if self._store.exists() else []
        self._tokens = {fields["id"]: Token(**fields) for fields in stored}
        if not any(token.seconds_left for token in self._tokens.values()):
            _write_private(bootstrap, (self.add("read+write", None) + newline).encode())
        self.bootstrap = bootstrap.read_text().strip() if bootstrap.exists() else ""

    def add(self, permissions: str, ttl_seconds: float | None) -> str:
        if permissions not in ("read", "write", "read+write"):
            raise ValueError(f"unknown permissions {permissions!r}: use read, write or read+write")
        name, salt = f"tk_{secrets.token_hex(6)}", secrets.token_hex(8)
        secret = f"mca1.{name}.{secrets.token_urlsafe(32)}"
        expires = None if ttl_seconds is None else time.time() + ttl_seconds
        self._tokens[name] = Token(name, permissions.split("+"), salt, _digest(salt, secret), expires)
        self._save()
        return secret

    def find(self, secret: object) -> Token | None:
        for token in self._tokens.values():
            if token.seconds_left and hmac.compare_digest(token.digest, _digest(token.salt, str(secret))):
                return token
        return None

    def revoke(self, token: Token) -> None:
        del self._tokens[token.id]
        self._save()

    def _save(self) -> None:
        tokens = [attrs.asdict(token) for token in self._tokens.values()]
        _write_private(self._store, json.dumps({"version": 1, "tokens": tokens}).encode())


@attrs.define(eq=False)
class Call:
    """One request for the game thread. A write's stays in the ledger."""

    token_id: str
    id: str
    op: str
    params: str  # canonical JSON, in which 1 and 1.0 differ
    began: float = attrs.Factory(trio.current_time)
    began_millis: int = attrs.Factory(millis)
    updated_millis: int = attrs.Factory(millis)
    started: bool = False
    cancelled: bool = False
    outcome: Frame | None = None  # holds `result` or `error`
    done: trio.Event = attrs.Factory(trio.Event)


class Run:
    def __init__(self, event_buffer: int, ledger_size: int) -> None:
        self.id, self.started_millis = f"run_{secrets.token_hex(8)}", millis()
        self.write_numbers = itertools.count(1)
        self._events: deque[Frame] = deque(maxlen=event_buffer)
        self._seq = 0
        self._ledger: dict[tuple[str, str], Call] = {}  # oldest first
        self._ledger_size = ledger_size

    def wrap(self, event: Frame) -> Frame:
        self._seq += 1
        about = {"seq": self._seq, "runId": self.id, "streamId": self.id, "serverTimeMillis": millis()}
        self._events.append({"type": "event", **about, "event": event})
        return self._events[-1]

    def replay(self, last_seq: int, run_id: object) -> tuple[Frame, list[Frame]]:
        cross_run = bool(run_id) and run_id != self.id
        since = 0 if cross_run else last_seq
        events = [event | {"replay": True} for event in self._events if event["seq"] > since]
        first = events[0]["seq"] if events else self._seq + 1
        return {
            "requestedSince": last_seq,
            "from": first,
            "to": self._seq,
            "lost": cross_run or first > since + 1,
            "bufferedEvents": len(events),
            "persistedAcrossRuns": False,
            "crossRun": cross_run,
        }, events

    def remember(self, call: Call) -> None:
        self._ledger[call.token_id, call.id] = call
        if len(self._ledger) > self._ledger_size:
            del self._ledger[next(iter(self._ledger))]

    def forget(self, call: Call) -> None:
        if self._ledger.get((call.token_id, call.id)) is call:
            del self._ledger[call.token_id, call.id]

    def recall(self, token_id: str, request_id: str) -> Call | None:
        call = self._ledger.get((token_id, request_id))
        if call and trio.current_time() - call.began > _LEDGER_SECONDS:
            self.forget(call)
            return None
        return call

    def status(self, token_id: str, request_id: str) -> Frame:
        if not (call := self.recall(token_id, request_id)):
            return {
                "requestId": request_id,
                "state": "unknown",
                "note": "this run has no record of the request",
            }
        outcome = call.outcome or {}
        state = "completed" if "result" in outcome else "failed" if outcome else "pending"
        times = {"beganAtMillis": call.began_millis, "updatedAtMillis": call.updated_millis}
        return {"requestId": request_id, "state": state, "operation": call.op, **times, **outcome}
