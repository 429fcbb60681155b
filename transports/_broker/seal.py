"""All that the broker sees: names that say nothing, and messages that it can neither read nor make."""

import functools
import hmac
import json
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from toolkit.helpers import Json

FORMAT = "toolkit1"  # a later format takes other names, so the two never meet
_NONCE_BYTES = 12


@functools.cache
def _stretched(key: str) -> bytes:
    """A key may be a phrase, so each guess at it is made costly."""
    return Scrypt(FORMAT.encode(), length=64, n=2**14, r=8, p=1).derive(key.encode(errors="replace"))


class Seal:
    def __init__(self, key: str) -> None:
        material = _stretched(key)
        self._cipher, self._naming = AESGCM(material[:32]), material[32:]

    def place(self, kind: str, *names: str) -> str:
        """The name of a key or channel. Fleets with different keys share none."""
        tag = hmac.digest(self._naming, json.dumps([kind, *names]).encode(), "sha256")
        return f"{FORMAT}:{kind}:{tag[:16].hex()}"

    def close(self, place: str, message: Json) -> bytes:
        """It opens only at that place, so the broker cannot move it to another."""
        nonce = os.urandom(_NONCE_BYTES)
        text = json.dumps(message, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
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
