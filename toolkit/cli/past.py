"""`toolkit past`."""

from pathlib import Path
from typing import Annotated

import typer

from toolkit._base.files import typed_path
from toolkit.cli.administration import administer
from toolkit.cli.options import AsJson, Target, with_server, with_target
from toolkit.cli.output import local_time, print_json, print_table, say

past = typer.Typer(help="See how much of the world's past is on record, and add backups to it.")


@past.callback(invoke_without_command=True)
@past.command("list")
@with_server
def show(target: Target, as_json: AsJson = False) -> None:
    """See how much of the world's past is on record, and add backups to it."""
    status = administer(target, "past")
    if as_json:
        return print_json(status)
    if not status["enabled"]:
        say("The past is not being recorded: past.enabled is false in the settings.")
    say(
        f"{status['chunks']:,} chunks are on record, in {status['megabytes']:g} of at most "
        f"{status['mostMegabytes']:,g} MB. Changes are kept for {status['days']:g} days."
    )
    if status["enabled"] and not status["players"]:
        say("Nothing is recorded about players.")
    for problem in status["problems"]:
        say(f"Problem: {problem}")
    rows = [
        (each["id"], local_time(each["savedAt"]), each["chunks"], each["folder"])
        for each in status["imports"]
    ]
    empty = "No backup has been imported. `toolkit past import FOLDER` adds one."
    return print_table(("Import", "Saved", "Chunks", "From"), rows, empty=empty)


@past.command("import")
@with_target
def import_backup(
    target: Target,
    folder: Annotated[
        Path,
        typer.Argument(parser=typed_path, metavar="FOLDER", help="A copy of the world or of the server."),
    ],
    as_json: AsJson = False,
) -> None:
    """Take an older copy of the world as its state at the time when that copy was saved."""
    done = administer(target, "past_import", folder=str(folder.absolute()))
    said = (
        f"Import {done['id']} holds {done['chunks']:,} chunks as they were at {local_time(done['savedAt'])}."
    )
    print_json(done) if as_json else say(said)


@past.command()
@with_server
def remove(target: Target, number: Annotated[int, typer.Argument(metavar="ID", help="The import.")]) -> None:
    """Take an imported backup out of the record."""
    say(f"The import of {administer(target, 'past_remove', id=number)['folder']} is removed.")


@past.command()
@with_server
def forget(target: Target, player: Annotated[str, typer.Argument(help="A name or a UUID.")]) -> None:
    """Erase where a player has been, what they have mined, and what they carried."""
    done = administer(target, "past_forget", player=player)
    say(f"The record of the past no longer holds anything about {done['player']} ({done['uuid']}).")
