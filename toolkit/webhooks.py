"""A webhook's body and signatures. No I/O but the reading of a secret."""

import base64
import contextlib
import hmac
import os
import re
from urllib.parse import urlsplit

from attrs import field, frozen

from toolkit._base.errors import SetupError
from toolkit._base.files import read_text
from toolkit._base.prompts import body_fields
from toolkit._base.values import Json, encode
from toolkit._settings.model import Receiver

__all__ = ["Destination", "Receiver", "body_of", "destination_of", "headers_for"]

_BASE64 = re.compile("[A-Za-z0-9+/]+={0,2}")


@frozen
class Destination:
    url: str = field(repr=False)
    secret: str = field(repr=False)

    def __str__(self) -> str:
        """A URL's path and query can hold secrets too."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def destination_of(name: str, receiver: Receiver) -> Destination:
    url = (receiver.url or "").strip()
    try:
        parts = urlsplit(url)
        is_valid = (
            parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
        )
    except ValueError:
        is_valid = False
    if not is_valid:
        raise SetupError(
            f"The receiver {name} needs a url that starts with http:// or https://, or a command."
        )
    if receiver.secret:
        secret, source = receiver.secret, "its secret"
    elif receiver.secret_env:
        secret, source = os.environ.get(receiver.secret_env, ""), f"the variable {receiver.secret_env}"
    elif receiver.secret_file:
        secret, source = read_text(receiver.secret_file), str(receiver.secret_file)
    else:
        raise SetupError(f"The receiver {name} needs one of secret, secret_env and secret_file.")
    if not secret.strip():
        raise SetupError(f"The receiver {name} has no secret: {source} is empty.")
    return Destination(url, secret.strip())


def body_of(event: Json, *, raw: bool, ticket: str | None = None, server: str | None = None) -> bytes:
    """mc-bridge's body. The same event always gives the same bytes."""
    body = body_fields(event, raw=raw, server=server)
    # Hermes prints the placeholder of a field that is missing, so `approved` is there even when it is null.
    return encode(body | {"ticket": ticket, "approved": body["data"].get("approved")} if ticket else body)


def headers_for(
    body: bytes, secret: str, delivery_id: str, event: Json, attempt: int, now: float
) -> dict[str, str]:
    """Three schemes at once: mc-bridge's, Hermes's V2 and Standard Webhooks."""
    timestamp = str(int(now))
    signature = hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()
    signed = f"{delivery_id}.{timestamp}.".encode() + body
    standard = (base64.b64encode(hmac.digest(key, signed, "sha256")) for key in _standard_keys(secret))
    return {
        "Content-Type": "application/json",
        "X-MC-Agent-Signature": f"sha256={signature}",
        "X-MC-Agent-Timestamp": timestamp,
        "X-MC-Agent-Event-Id": event["eventId"],
        "X-MC-Agent-Event-Type": event["category"],
        "X-MC-Agent-Attempt": str(attempt),
        "X-Webhook-Signature-V2": signature,
        "X-Webhook-Timestamp": timestamp,
        "X-Request-ID": delivery_id,
        "webhook-id": delivery_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": " ".join(f"v1,{each.decode()}" for each in standard),
    }


def _standard_keys(secret: str) -> list[bytes]:
    """Without `whsec_`, Hermes takes a secret's own bytes, while the standard's libraries decode it."""
    with contextlib.suppress(ValueError):
        decoded = base64.b64decode(secret.removeprefix("whsec_") + "==")
        if secret.startswith("whsec_"):
            return [decoded]
        if _BASE64.fullmatch(secret):
            return [secret.encode(), decoded]
    return [secret.encode()]
