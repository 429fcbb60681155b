"""A webhook's body and signatures. No I/O but the reading of a secret."""

import base64
import binascii
import hmac
import os
import re
from typing import Any
from urllib.parse import urlsplit

from attrs import field, frozen

from toolkit._base.errors import SetupError
from toolkit._base.files import read_text
from toolkit._base.values import Json, encode
from toolkit._settings.model import Receiver

__all__ = ["Destination", "Receiver", "body_of", "destination_of", "headers_for"]

# Hermes expands these anywhere in a prompt, reading files on its host.
_REFERENCE = re.compile(r"@(?=(?:file|folder|git|url):|diff|staged)", re.IGNORECASE)
_BREAKS_A_LINE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_LEADING_SLASH = re.compile(r"^(\s*)/")  # a prompt that starts with one is a gateway command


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
        raise SetupError(f"The receiver {name} needs a url that starts with http:// or https://.")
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


def body_of(event: Json, *, raw: bool) -> bytes:
    """mc-bridge's body. The same event always gives the same bytes."""
    context = event.get("context")
    body = {
        "eventId": event["eventId"],
        "sequence": event["seq"],
        "streamId": event["streamId"],
        "event": event["category"],
        "category": event["category"],
        "type": event.get("type"),
        "timestamp": event["receivedAt"],
        "tick": event.get("tick", context.get("tick") if isinstance(context, dict) else None),
        "sender": event.get("sender"),
        "context_id": event.get("context_id"),
        "data": event,
    }
    return encode(body if raw else _defused(body))


def headers_for(
    body: bytes, secret: str, delivery_id: str, event: Json, attempt: int, now: float
) -> dict[str, str]:
    """Three schemes at once: mc-bridge's, Hermes's V2 and Standard Webhooks."""
    timestamp = str(int(now))
    signature = hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()
    standard = hmac.digest(_standard_key(secret), f"{delivery_id}.{timestamp}.".encode() + body, "sha256")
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
        "webhook-signature": f"v1,{base64.b64encode(standard).decode()}",
    }


def _standard_key(secret: str) -> bytes:
    if secret.startswith("whsec_"):
        try:
            return base64.b64decode(secret.removeprefix("whsec_") + "==")
        except (binascii.Error, ValueError):
            pass
    return secret.encode()


def _defused(value: Any) -> Any:
    """Look-alike characters keep the text readable and take its power away."""
    if isinstance(value, str):
        text = _REFERENCE.sub("\N{FULLWIDTH COMMERCIAL AT}", _BREAKS_A_LINE.sub(" ", value))
        return _LEADING_SLASH.sub("\\1\N{FULLWIDTH SOLIDUS}", text)
    if isinstance(value, dict):
        return {_defused(key): _defused(item) for key, item in value.items()}
    return [_defused(item) for item in value] if isinstance(value, list) else value
