from typing import Literal

import typer
from attrs import frozen

from toolkit._base.errors import printable

_COLOURS = {"ok": "green", "note": "cyan", "risk": "yellow", "fail": "red"}


@frozen
class Finding:
    """A `risk` works but is unsafe; a `note` needs a look, or could not be checked. Only `fail` fails."""

    check: str
    status: Literal["ok", "note", "risk", "fail"]
    message: str
    fix: str | None = None


def show(finding: Finding) -> None:
    typer.secho(f"{finding.status:<5}", fg=_COLOURS[finding.status], nl=False)
    typer.echo(printable(f"{finding.check}: {finding.message}"))
    if finding.fix:
        typer.echo(f"     -> {printable(finding.fix)}")
