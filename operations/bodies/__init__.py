"""Bodies: Carpet's fake players, for an agent to stand, move and speak in the world."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, Literal

import trio
from msgspec import UNSET, UnsetType
from msgspec.structs import asdict

from toolkit import Assessment, Call, Effect, Param, ToolkitError, operation
from toolkit._base.values import Record
from toolkit._minecraft.players import VECTORS, Player
from toolkit._minecraft.replies import is_unknown_command
from toolkit.formats import ReplyError, is_failure, parse_data

from ..players import find_online
from . import grammar
from .roster import Login, Pose, Roster, find_login

PATIENCE = 20.0
_POLL = 0.05

GameMode = Literal["survival", "creative", "adventure", "spectator"]


class Body(Pose, frozen=True, tag="body"):
    found: bool
    ours: bool | None = None
    adopted: bool | None = None
    fake: bool | UnsetType | None = UNSET
    error: str | None = None


class Bodies(Record, frozen=True, tag="bodies"):
    bodies: list[Body]


class Ack(Record, frozen=True, tag="body_ack"):
    found: bool
    name: str
    command: str
    output: list[str]


class Release(Record, frozen=True, tag="body_release"):
    name: str
    found: bool


async def _has_carpet(call: Call) -> bool:
    """Carpet finds the argument wrong, and any other server the command. Neither does anything."""
    return call.link.connected and not is_unknown_command(
        await call.unscoped_game.command("player toolkit ?")
    )


_on_a_server = functools.partial(operation, requires=["command"], vantage="server", listing=_has_carpet)


def _as_write(call: Call, command: str) -> Assessment:
    """A body can go anywhere and take anything, so a yes to what a player asked of one is for that call."""
    return Assessment(Effect.WRITE, commands=[command], binding=command if call.scope.is_woken else "")


def _drives(command_for: Callable[..., str]) -> Callable[[Any], Any]:
    """Declares a write that sends the command which `command_for` makes of its arguments."""

    async def assess(call: Call, **arguments: Any) -> Assessment:
        return _as_write(call, command_for(**arguments))

    return _on_a_server(effect=Effect.WRITE, assess=assess, worst=Effect.WRITE)


def _spawn_command(
    name: str, x: float, y: float, z: float, gamemode: str, yaw: float, pitch: float, dimension: str
) -> str:
    if max(map(abs, (x, y, z, yaw, pitch))) >= 30_000_000:
        raise ToolkitError("bad_request", "That is outside the world, which ends at 30,000,000.")
    return grammar.spawn_command(name, (x, y, z), (yaw, pitch), dimension, gamemode)


async def _assess_spawn(call: Call, **arguments: Any) -> Assessment:
    command, name = _spawn_command(**arguments), arguments["name"]
    if not await _has_carpet(call):  # before the owner is asked
        raise _no_carpet()
    if Roster(call).belongs_to_a_person(name):
        return Assessment(Effect.DESTRUCTIVE, commands=[command], binding=name)
    return _as_write(call, command)


@_on_a_server(effect=Effect.WRITE, assess=_assess_spawn)
async def body_spawn(
    call: Call,
    name: str,
    x: float,
    y: float,
    z: float,
    gamemode: GameMode = "survival",
    yaw: float = 0,
    pitch: float = 0,
    dimension: str = "minecraft:overworld",
) -> Body:
    """Spawn a fake player (needs the Carpet mod), and wait until it is there."""
    command, roster = _spawn_command(name, x, y, z, gamemode, yaw, pitch, dimension), Roster(call)
    if await call.game.online(name):
        raise ToolkitError("game_error", f"A player called {name} is already online. Choose another name.")
    is_first = roster.expect(name)
    try:
        await _send(call, command)
    except ToolkitError as error:
        if is_first and error.code != "result_unknown":
            roster.forget(name)
        raise
    await _until(call, name, online=True)
    if not (login := await find_login(call, name)) or not roster.is_ours(name, login):
        raise ToolkitError("game_error", f"{name} left at once, or a person took the name first.")
    return await _describe(call, name, login)


@_drives(grammar.action_command)
async def body_action(
    call: Call,
    name: str,
    action: Annotated[
        str,
        Param(
            max_length=200,
            description="Such as: move forward, stop, look at X Y Z, turn left, jump, use, attack continuous",
        ),
    ],
) -> Ack | Body:
    """Make your body act. Movement goes on until `stop`."""
    return await _drive(call, name, grammar.action_command(name, action))


@_drives(grammar.say_command)
async def body_say(call: Call, name: str, text: str) -> Ack | Body:
    """Speak in chat as your body."""
    return await _drive(call, name, grammar.say_command(name, text))


@_drives(grammar.kill_command)
async def body_kill(call: Call, name: str) -> Ack | Body:
    """Remove your body."""
    result = await _drive(call, name, grammar.kill_command(name))
    if result.found:
        await _until(call, name, online=False)
        Roster(call).forget(name)
    return result


@_on_a_server(effect=Effect.READ)
async def body_status(call: Call, name: str) -> Body:
    """A body's position, motion and rotation, as the server has them."""
    return await _describe(call, name, await find_login(call, grammar.check_name(name)))


@_on_a_server(effect=Effect.READ)
async def body_list(call: Call) -> Bodies:
    """The bodies that are online."""
    described = [await body_status(call, name) for name in Roster(call).names()]
    return Bodies([body for body in described if body.ours])


@_on_a_server(effect=Effect.DESTRUCTIVE, owner_only=True)
async def body_adopt(call: Call, name: str) -> Body:
    """Let agents drive and speak as a player that the Toolkit did not spawn, until that player leaves."""
    if login := await find_login(call, grammar.check_name(name)):
        Roster(call).bind(name, login, adopted=True)
    return await _describe(call, name, login)


@operation(effect=Effect.WRITE, owner_only=True)
async def body_release(call: Call, name: str) -> Release:
    """Take a player away from the agents, and leave it in the game."""
    return Release(name, Roster(call).forget(grammar.check_name(name)))


async def _drive(call: Call, name: str, command: str) -> Ack | Body:
    if not await Roster(call).require(name):
        return _absent(name)
    return Ack(True, name, command, await _send(call, command))


async def _send(call: Call, command: str) -> list[str]:
    output = await call.game.command(command)
    if is_unknown_command(output):
        raise _no_carpet()
    if is_failure(output, command):
        raise ToolkitError("game_error", f"The game refused: {' '.join(output)}")
    return output


def _no_carpet() -> ToolkitError:
    message = "This server has no `/player` command. Bodies need the Carpet mod, with commandPlayer on."
    return ToolkitError("unsupported", message, {"missing": ["carpet"]})


async def _until(call: Call, name: str, *, online: bool) -> None:
    with trio.move_on_after(PATIENCE):
        while bool(await call.game.online(name)) != online:  # noqa: ASYNC110 (no event tells of it)
            await trio.sleep(_POLL)
        return
    raise ToolkitError(
        "result_unknown",
        f"Carpet took the command, but {name} has not {'joined' if online else 'left'} after {PATIENCE:g} s. "
        "See the server's log, and the body's status, before you repeat it.",
    )


async def _describe(call: Call, name: str, login: Login | None) -> Body:
    roster = Roster(call)
    ours = roster.is_ours(name, login)
    if login is None:
        return _absent(name, ours=False)
    adopted = roster.is_adopted(name)
    if not call.scope.is_own(name):  # a body may stand at somebody's base
        return Body(True, ours, adopted, login.fake, **asdict(await find_online(call.game, name) or Player()))
    pose = asdict(login.player)
    for path, keys in VECTORS.items():
        if any(pose[key] is None for key in keys):
            pose |= dict.fromkeys(keys) | dict(zip(keys, await _data(call, name, path), strict=False))
    return Body(True, ours, adopted, login.fake, **pose)


async def _data(call: Call, name: str, path: str) -> list[float]:
    try:
        replies = parse_data("".join(await call.game.command(f"data get entity {name} {path}")))
    except ReplyError:  # it has just left
        return []
    return [float(value) for reply in replies for value in reply.value]


def _absent(name: str, ours: bool | None = None) -> Body:
    return Body(False, ours, name=name, error=f"No player called {name} is online.")
