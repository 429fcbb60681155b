"""The control protocol's game-thread operations: their parameters, and the work each asks for."""

import re
from functools import partial

from .. import _commands, _snapshots
from .._frames import Frame, RefusedError, frame
from .._mod import Mod
from .._requests import Wait, Work

READS = ("state", "entities", "player", "context", "wait", "snapshots")
WRITES = ("command", "mark", "snapshot")
_CONSOLE_ONLY = ("save-all", "save-off", "save-on")  # level 4; control commands run at level 3
_RETRYABLE = ("request_in_flight", "too_many_pending", "timeout")


class ControlError(Exception):
    def __init__(self, code: str, message: str, *, unknown: bool = False) -> None:
        super().__init__(message)
        self.bare = {"type": "error", "code": code, "message": message}
        retryable = code in _RETRYABLE and not unknown
        self.outcome = {
            "error": {"code": code, "message": message, "retryable": retryable, "resultUnknown": unknown}
        }


def text(params: Frame, *keys: str, required: bool = True) -> str:
    """The first of these that is not empty."""
    given = (str(params[key]).strip() for key in keys if isinstance(params.get(key), str | int | float))
    found = next(filter(None, given), "")
    if required and not found:
        raise ControlError("bad_request", f"{keys[0]} is required")
    return re.sub("[\r\n]", " ", found)


def _radius(mod: Mod, params: Frame) -> float:
    if mod.since("0.9.0") and "radius" in params:
        raise ControlError("bad_request", _snapshots.NO_RADIUS)
    radius = params.get("radius") or 0
    if not isinstance(radius, int | float) or not 0 <= radius < 1e308:
        raise ControlError("bad_request", "radius must be a number, and not negative")
    return float(radius)


def _lenient(mod: Mod, work: Work) -> Frame:
    """Mod 0.8.0 passes these failures off as results."""
    try:
        return work()
    except RefusedError as error:
        if mod.since("0.9.0"):
            raise
        return frame("error", message=str(error))


def plan(mod: Mod, op: str, params: Frame) -> Work | Wait:
    optional = partial(text, params, required=False)
    match op:
        case "state":
            return mod.state
        case "entities":
            radius = _radius(mod, params)
            if mod.since("0.9.0"):
                return partial(_snapshots.entity_rows, mod, optional("dimension"))
            return partial(_lenient, mod, partial(mod.entities, radius))
        case "player":
            return partial(mod.player, text(params, "player", "uuid", "name", "id"))
        case "context":
            return partial(mod.contexts.get, text(params, "contextId", "context_id", "id", "context"))
        case "wait":
            ticks = params.get("ticks", 1)
            if not isinstance(ticks, int) or not 1 <= ticks <= 72000:
                raise ControlError("bad_request", "ticks must be 1..72000")
            return Wait(ticks)
        case "snapshots":
            return partial(_lenient, mod, partial(_snapshots.listing, mod))
        case "command":
            table = {
                name: each for name, each in _commands.table(mod.world).items() if name not in _CONSOLE_ONLY
            }
            return partial(mod.command, text(params, "command"), table)
        case "mark":
            return partial(mod.mark, optional("text"))
        case "snapshot":
            return partial(
                _snapshots.take, mod, _radius(mod, params), optional("name"), optional("dimension")
            )
    raise ControlError("capability_not_supported", f"unknown operation: {op}")
