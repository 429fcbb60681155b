"""`toolkit doctor`. Without `--probe` it changes nothing, and starts no run."""

import logging
from collections.abc import Iterator
from typing import Annotated

import attrs
import typer

from toolkit._base.errors import ToolkitError
from toolkit._settings.state import choose_state
from toolkit.cli.doctor.daemon import check_daemon, find_risks, read_status
from toolkit.cli.doctor.finding import Finding, show
from toolkit.cli.doctor.receivers import check_receivers
from toolkit.cli.options import AsJson, Target, with_target
from toolkit.cli.output import print_json

_PROBE = "Send a test event to every receiver, even one that might act on it. A command makes one run."


@with_target
def doctor(
    target: Target,
    probe: Annotated[bool, typer.Option("--probe", help=_PROBE)] = False,
    as_json: AsJson = False,
) -> None:
    """Check each hop from the game to the agent, and name standing risks. Exits with 1 if a hop fails."""
    logging.getLogger("toolkit").addHandler(logging.NullHandler())  # a broken plugin is a finding
    findings = []
    for finding in _examine(target, probe):
        findings.append(finding)
        if not as_json:
            show(finding)
    failures, risks = (sum(each.status == status for each in findings) for status in ("fail", "risk"))
    if as_json:
        print_json({"ok": not failures, "checks": [attrs.asdict(finding) for finding in findings]})
    else:
        print(f"\nFailed: {failures}. Risks: {risks}.")
    raise typer.Exit(1 if failures else 0)


def _examine(target: Target, probe: bool) -> Iterator[Finding]:
    try:
        settings, endpoint = target.settings(), target.endpoint()
        settings = attrs.evolve(settings, state_name=choose_state(settings).folder.name)
    except ToolkitError as error:
        yield Finding("settings", "fail", error.message, "Correct that, and run `toolkit doctor` again.")
        return
    if settings.file:
        yield Finding("settings", "ok", f"{settings.file} is valid.")
    else:
        yield Finding("settings", "note", "There is no toolkit.toml.", "`toolkit init` writes one.")
    status = read_status(endpoint)
    yield from check_daemon(settings, endpoint, status)
    known = None if isinstance(status, ToolkitError) else status
    yield from check_receivers(settings, endpoint, known, probe=probe)
    yield from find_risks(settings, known)
