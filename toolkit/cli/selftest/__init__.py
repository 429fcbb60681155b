"""`toolkit selftest`. The Toolkit's own tests have only a simulator, so this tries a real server."""

from pathlib import Path
from typing import Annotated

import attrs
import typer

from toolkit._base.errors import ToolkitError
from toolkit._base.files import typed_path
from toolkit._clients.blocking import SyncClient
from toolkit.cli.doctor.finding import Finding, show
from toolkit.cli.options import AsJson, Target, with_target
from toolkit.cli.output import print_json, say
from toolkit.cli.selftest.checks import CHECKS
from toolkit.cli.selftest.trial import Report, Trial

_PLAN = """This tries the Toolkit on the running server, as its owner. It will:
- run harmless commands, some of them wrong on purpose, and keep a text in the storage toolkit:selftest;
- add a scoreboard objective called toolkit_selftest;
- build about 30 blocks in empty sky, replace some, and undo it all;
- pause the game a few times to save the world."""
_WITH_PLAYER = "- ask {} to say a number in chat, and to click a button."
_NO_PLAYER = "To try chat, replies and buttons too, join the server and give --player with your name."


@with_target
def selftest(
    target: Target,
    player: Annotated[
        str | None, typer.Option(help="Someone online who will speak and click when asked.")
    ] = None,
    at: Annotated[
        tuple[int, int] | None, typer.Option(metavar="X Z", help="Build above here, and not above a player.")
    ] = None,
    wait: Annotated[float, typer.Option(min=0, max=600, help="Seconds to wait for that player.")] = 60,
    report: Annotated[Path, typer.Option(parser=typed_path, metavar="FILE")] = Path("toolkit-selftest.md"),
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Try the Toolkit's assumptions on your real server, and write a report. Exits with 1 if one fails."""
    with SyncClient(target.endpoint()) as client:
        if client.call("whoami")["role"] != "owner":
            raise ToolkitError("forbidden", "Only the owner may run the selftest.")
        trial = Trial.begin(client, player, at, wait)
        typer.echo(f"{_PLAN}\n{_WITH_PLAYER.format(trial.player) if trial.player else _NO_PLAYER}", err=True)
        typer.echo(f"It then removes all that it made, and writes {report}.", err=True)
        if not yes:
            typer.confirm("Go ahead?", abort=True, err=True)
        written, findings = Report(report, target.settings(), trial), list[Finding]()
        try:
            for check in CHECKS:
                for finding in trial.run(check):
                    findings.append(finding)
                    if not as_json:
                        show(finding)
        finally:
            written.write(findings)
    failures = sum(each.status == "fail" for each in findings)
    if as_json:
        print_json({"ok": not failures, "checks": list(map(attrs.asdict, findings)), "report": str(report)})
    else:
        say(f"\nFailed: {failures}. You can share {report}, which has no secret, address or name.")
    raise typer.Exit(1 if failures else 0)
