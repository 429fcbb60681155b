"""`toolkit body`."""

from typing import Annotated, Any

import typer

from toolkit._base.errors import ToolkitError
from toolkit.cli.options import AsJson, Target, with_target
from toolkit.cli.output import print_json, print_table, say

body = typer.Typer(help="Fake players, through the Carpet mod.", no_args_is_help=True)

_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}  # so that -12.5 is an argument


def _report(result: dict[str, Any], sentence: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    if not result["found"]:
        raise ToolkitError("game_error", result.get("error") or f"{result['name']} is not a body.")
    if not as_json:
        say(sentence.format_map(result))


def _joined(words: list[str]) -> str:
    """With unknown options let through, a misspelt one would end up among the words."""
    if option := next((word for word in words if word.startswith("--") and word[2:3].isalpha()), None):
        raise typer.BadParameter(f"there is no option {option[:40]}.")
    return " ".join(words)


@body.command(context_settings=_NEGATIVE_NUMBERS)
@with_target
def spawn(
    target: Target,
    name: str,
    x: float,
    y: float,
    z: float,
    gamemode: Annotated[str, typer.Option(help="survival, creative, adventure or spectator.")] = "survival",
    yaw: float = 0,
    pitch: float = 0,
    dimension: str = "minecraft:overworld",
    as_json: AsJson = False,
) -> None:
    """Spawn a body, and wait until it is there."""
    place = {"x": x, "y": y, "z": z, "yaw": yaw, "pitch": pitch, "dimension": dimension}
    spawned = target.call("body_spawn", name=name, gamemode=gamemode, **place)
    _report(spawned, f"{{name}} is in the game, in {gamemode} mode.", as_json)


@body.command(context_settings=_NEGATIVE_NUMBERS)
@with_target
def action(
    target: Target,
    name: str,
    words: Annotated[list[str], typer.Argument(help="Such as: move forward, stop, look at 0 70 -5.")],
    as_json: AsJson = False,
) -> None:
    """Make a body do one of Carpet's actions."""
    _report(target.call("body_action", name=name, action=_joined(words)), "Sent: {command}", as_json)


@body.command()
@with_target
def status(
    target: Target, name: str, as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True
) -> None:
    """Print a body's position, motion and rotation as JSON."""
    _report(target.call("body_status", name=name), "", as_json)


@body.command("say", context_settings=_NEGATIVE_NUMBERS)
@with_target
def speak(
    target: Target,
    text: list[str],
    name: Annotated[str, typer.Option("--as", help="The body that speaks.")],
    as_json: AsJson = False,
) -> None:
    """Speak in chat as a body."""
    _report(target.call("body_say", name=name, text=_joined(text)), "{name} said it.", as_json)


@body.command("list")
@with_target
def list_bodies(target: Target, as_json: AsJson = False) -> None:
    """Show the bodies that are online."""
    bodies = target.call("body_list")["bodies"]
    if as_json:
        return print_json(bodies)
    rows = [
        (
            each["name"],
            " ".join(f"{each[axis]:.1f}" for axis in "xyz" if each.get(axis) is not None),
            each.get("dimension"),
            each.get("gameMode"),
            "adopted" if each["adopted"] else "spawned",
        )
        for each in bodies
    ]
    return print_table(
        ("Name", "Position", "Dimension", "Mode", "Origin"), rows, empty="There are no bodies."
    )


@body.command()
@with_target
def kill(target: Target, name: str, as_json: AsJson = False) -> None:
    """Remove a body from the game."""
    _report(target.call("body_kill", name=name), "{name} has left.", as_json)


@body.command()
@with_target
def adopt(target: Target, name: str, as_json: AsJson = False) -> None:
    """Let agents drive and speak as a player that the Toolkit did not spawn."""
    adopted = target.call("body_adopt", name=name)
    _report(adopted, "Agents may drive {name} until it leaves, or `toolkit body release {name}`.", as_json)


@body.command()
@with_target
def release(target: Target, name: str, as_json: AsJson = False) -> None:
    """Take a player away from the agents, and leave it in the game."""
    _report(target.call("body_release", name=name), "{name} is no longer a body.", as_json)
