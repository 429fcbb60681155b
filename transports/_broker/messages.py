"""What the members of a fleet say to each other, and the seal under which they say it."""

import functools
import hmac
import json
import os
import secrets
from typing import Any

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from toolkit._base.values import Json, Record

FORMAT = "toolkit1"  # a later format takes other names, so the two never meet
_NONCE_BYTES = 12


def new_id() -> str:
    return secrets.token_hex(16)


class _ToDaemon(Record, frozen=True, kw_only=True, omit_defaults=False, tag_field="kind", tag=str.lower):
    id: str = msgspec.field(default_factory=new_id)


class Claim(_ToDaemon, frozen=True):
    """To a name. Of two daemons, the one with the lower rank keeps it."""

    rank: tuple[bool, float, str]


class Objection(_ToDaemon, frozen=True):
    """To the claim with this id."""


class Greeting(_ToDaemon, frozen=True):
    answer_at: str


class Call(_ToDaemon, frozen=True):
    """Each try has an id and the last four fields of its own. Its times are on the daemon's clock."""

    method: str
    params: Json
    key: Any  # this and the ticket are as the caller gave them, for dispatch to judge
    ticket: Any
    auth: str | None
    agent: str | None = msgspec.field(name="as")
    spare_key: str = msgspec.field(default_factory=new_id)
    answer_at: str = ""
    instance: str = ""
    start_by: float = 0
    end_by: float | None = None


Message = Claim | Objection | Greeting | Call


class Answer(Record, frozen=True):
    """Without `ok`, it only says that the call still runs."""

    id: str
    server: str
    journal: str
    instance: str
    clock: float
    progress: tuple[Any, Any, Any] | msgspec.UnsetType | None = msgspec.UNSET
    ok: bool | None = None
    result: Any = msgspec.UNSET
    error: str | None = None
    code: str | None = None
    retryable: bool | None = None
    details: Json | None = None


@functools.cache
def _stretched(key: str) -> bytes:
    """A key may be a phrase, so each guess at it is made costly."""
    return Scrypt(FORMAT.encode(), length=64, n=2**14, r=8, p=1).derive(key.encode(errors="replace"))


class Seal:
    """The broker sees only names that say nothing, and messages that it can neither read nor make."""

    def __init__(self, key: str) -> None:
        material = _stretched(key)
        self._cipher, self._naming = AESGCM(material[:32]), material[32:]

    def place(self, kind: str, *names: str) -> str:
        """The name of a key or channel. Fleets with different keys share none."""
        tag = hmac.digest(self._naming, json.dumps([kind, *names]).encode(), "sha256")
        return f"{FORMAT}:{kind}:{tag[:16].hex()}"

    def close(self, place: str, message: Record | Json) -> bytes:
        """It opens only at that place, so the broker cannot move it to another."""
        nonce = os.urandom(_NONCE_BYTES)
        plain = msgspec.to_builtins(message, builtin_types=(bytes, bytearray, memoryview), str_keys=True)
        text = json.dumps(plain, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        return nonce + self._cipher.encrypt(nonce, text.encode(), place.encode())

    def open(self, place: str, sealed: object) -> Json | None:
        """None for whatever no holder of the key sealed for that place."""
        if not isinstance(sealed, bytes):
            return None
        try:
            text = self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], place.encode())
        except (InvalidTag, ValueError):
            return None
        return dict(json.loads(text))
