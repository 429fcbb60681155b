from typing import Literal

from attrs import frozen


@frozen
class Finding:
    """A `risk` works but is unsafe; a `note` needs a look, or could not be checked. Only `fail` fails."""

    check: str
    status: Literal["ok", "note", "risk", "fail"]
    message: str
    fix: str | None = None
