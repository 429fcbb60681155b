"""`toolkit edits` and `toolkit zone`."""

import re
from typing import Annotated, Any, Literal

import typer

from toolkit._base.errors import ToolkitError, clipped
from toolkit._core.policy.verdicts import verdict_on
from toolkit.cli.administration import administer
from toolkit.cli.options import AsJson, Target, with_server
from toolkit.cli.output import local_time, print_json, print_table, say

LOWEST, HIGHEST = -2032, 2031  # the most that a world can span

edits = typer.Typer(help="List what was built, undo it, or finish what was cut short.")
zone = typer.Typer(help="Protect a place from agents, or let them build there unasked.", no_args_is_help=True)

Kind = Literal["protect", "free"]
EditId = Annotated[int, typer.Argument(metavar="ID", help="The edit.")]


@edits.callback(invoke_without_command=True)
@edits.command("list")
@with_server
def list_edits(
    target: Target,
    limit: Annotated[int, typer.Option(help="How many of the newest.")] = 30,
    of: Annotated[str | None, typer.Option(help="Only this agent's.")] = None,
    player: Annotated[str | None, typer.Option(help="Only what this player asked for.")] = None,
    before: Annotated[int | None, typer.Option(help="Only edits older than this id.")] = None,
    as_json: AsJson = False,
) -> None:
    """List what was built, undo it, or finish what was cut short."""
    listed = administer(target, "edits", limit=limit, agent=of, player=player, before=before)["edits"]
    if as_json:
        return print_json(listed)
    rows = [
        (
            each["edit"],
            local_time(each["at"]),
            each["agent"] + (f" for {each['for']}" if "for" in each else ""),
            each["what"] + (f': "{clipped(each["words"], 48)}"' if "words" in each else ""),
            each["changed"],
            _place(each),
            each["state"] + (f", {each['kept']:,} kept" if "kept" in each else ""),
        )
        for each in listed
    ]
    return print_table(
        ("Id", "When", "Who", "What", "Blocks", "Where", "State"),
        rows,
        empty="No edit matches."
        if of or player
        else "No edits are recorded. `toolkit audit` has any change that could not be.",
    )


@edits.command()
@with_server
def undo(target: Target, edit: EditId, as_json: AsJson = False) -> None:
    """Put back what an edit replaced. What players have changed since is kept."""
    done = _make(target, "undo", edit)
    if as_json:
        return print_json(done)
    say(f"Blocks put back: {done['restored']:,}. Kept, because they have changed since: {done['kept']:,}.")
    for kept in done.get("keptAt", ()):
        say("  {} {} {}".format(*kept["at"]) + f": {kept['block'] or 'unknown'}, {kept['why']}")
    _say_notes(done)
    return say(f"`toolkit edits undo {done['edit']}` takes this back.") if "edit" in done else None


@edits.command()
@with_server
def finish(target: Target, edit: EditId, as_json: AsJson = False) -> None:
    """Finish a build or an undo that was cut short."""
    done = _make(target, "edit_finish", edit)
    if as_json:
        return print_json(done)
    say(f"Blocks set: {done['changed']:,}. Kept, because they have changed since: {done['kept']:,}.")
    return _say_notes(done)


@zone.command(context_settings={"ignore_unknown_options": True})  # a coordinate may begin with a minus
@with_server
def add(
    target: Target,
    name: str,
    kind: Annotated[Kind, typer.Argument(case_sensitive=False)],
    corners: Annotated[
        list[str], typer.Argument(metavar="X1 Y1 Z1 X2 Y2 Z2", help="Or X1 Z1 X2 Z2, for all heights.")
    ],
    dimension: Annotated[str, typer.Option(help="Such as the_nether.")] = "overworld",
    as_json: AsJson = False,
) -> None:
    """Add a zone: `toolkit zone add spawn protect -50 -50 50 50`."""
    added = administer(target, "zone_add", name=name, kind=kind, box=_box(corners), dimension=dimension)
    rule = (
        "No agent or plugin changes a block" if kind == "protect" else "Agents build and undo without asking"
    )
    print_json(added) if as_json else say(f"{rule} in {added['name']}: {_place(added)}.")


@zone.command("list")
@with_server
def list_zones(target: Target, as_json: AsJson = False) -> None:
    """List the zones."""
    listed = administer(target, "zones")
    rows = [(each["name"], each["kind"], _place(each)) for each in listed]
    print_json(listed) if as_json else print_table(
        ("Name", "Kind", "Where"), rows, empty="There are no zones."
    )


@zone.command()
@with_server
def remove(target: Target, name: str) -> None:
    """Remove a zone."""
    say(f"The zone {administer(target, 'zone_remove', name=name)['name']} is removed.")


def _make(target: Target, operation: str, edit: int) -> Any:
    try:
        return administer(target, operation, edit=edit)
    except ToolkitError as error:
        if "blocksSet" not in error.details:
            raise
        advice = f"`toolkit edits finish {error.details['edit']}` does the rest."
        raise ToolkitError(error.code, f"{verdict_on(None, error).message} {advice}", error.details) from None


def _box(corners: list[str]) -> list[int]:
    if option := next((word for word in corners if word.startswith("--")), None):
        raise typer.BadParameter(f"There is no option {option}.")
    text = " ".join(corners).translate(str.maketrans("/[]\N{MINUS SIGN}", "   -"))
    words = text.replace(",", " ").split()
    fewer = len(re.sub(r"(?<!\d),|,(?!\d)", " ", text).split())  # if "1,100" is one number
    if fewer < len(words) and fewer in (4, 6):
        raise typer.BadParameter(
            "Is a comma there part of a number? Leave the commas out, and put spaces between the numbers."
        )
    try:
        numbers = [int(float(word) // 1) for word in words]  # as F3 shows them
    except (ValueError, OverflowError):
        numbers = []
    if len(numbers) == 4:
        numbers = [numbers[0], LOWEST, numbers[1], numbers[2], HIGHEST, numbers[3]]
    if len(numbers) != 6:
        raise typer.BadParameter("Give two corners as six numbers, or as X1 Z1 X2 Z2 for all heights.")
    return numbers


def _place(described: dict[str, Any]) -> str:
    dimension: str = described["dimension"].removeprefix("minecraft:")
    box = described["box"]
    form = "{0} {2} to {3} {5} at all heights" if box[1::3] == [LOWEST, HIGHEST] else "{} {} {} to {} {} {}"
    return form.format(*box) + f" in {dimension}" * (dimension != "overworld")


def _say_notes(result: dict[str, Any]) -> None:
    for name in ("note", "error"):
        if name in result:
            say(result[name])
    if "flushMillis" in result:
        say(f"Saving the world first held the game for {result['flushMillis']:,} ms.")
