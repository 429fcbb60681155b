"""The line protocol's grammar: what a request line asks for, and on which thread it is answered."""

import re
from collections.abc import Callable
from functools import partial

import attrs

from . import _snapshots
from ._frames import MOD, Frame, RefusedError, frame, millis
from ._mod import Mod

BLANKS = "".join(map(chr, range(0x21)))
_JAVA_DOUBLE = re.compile(r"[+-]?(?:NaN|Infinity|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?[fFdD]?)")


@attrs.frozen
class Wait:
    ticks: int


Work = Callable[[], Frame]
Plan = Frame | Work | Wait  # answered now, on the game thread, or after some ticks


def bad_number(text: str) -> RefusedError:
    return RefusedError(f'bad command: java.lang.NumberFormatException: For input string: "{text}"')


def java_double(text: str) -> float:
    if not _JAVA_DOUBLE.fullmatch(text):
        raise bad_number(text)
    return float(text.rstrip("fFdD"))


def java_int(text: str) -> int:
    if not re.fullmatch("[+-]?[0-9]{1,32}", text) or not -(2**31) <= int(text) < 2**31:
        raise bad_number(text)
    return int(text)


def split(line: str) -> tuple[str, str]:
    verb, _, argument = line.partition(" ")
    return verb.upper(), argument.strip(BLANKS)


def capabilities(mod: Mod, **instance: str) -> Frame:
    return frame(
        "capabilities", protocol=1, mod=MOD, version=mod.version, **instance, capabilities=mod.capabilities
    )


def plan_common(mod: Mod, line: str) -> Plan:
    """The requests that both vantages treat alike."""
    match split(line):
        case "PING", "":
            return {"type": "pong", "t": millis()}
        case "ECHO", text if text:
            return frame("echo_ack", detail=text)
        case "MARK", text if text:
            return mod.mark(text)
        case "STATE" | "STATE_GET", "":
            return mod.state
        case "ENTITIES" | "ENTITY_LIST", radius:
            return partial(mod.entities, java_double(radius or "0"))
        case "CMD" | "COMMAND", command if command:
            return partial(mod.command, command)
    raise RefusedError(f"unknown command: {line}")


def _plan_snapshot(mod: Mod, words: list[str]) -> Work:
    radius = 0.0
    if words and re.fullmatch(r"[+-]?[0-9]+(?:\.[0-9]+)?", words[0]):
        if mod.since("0.9.0"):
            raise RefusedError(_snapshots.NO_RADIUS)
        radius = float(words.pop(0))
    name = words.pop(0) if words and ":" not in words[0] else ""
    return partial(_snapshots.take, mod, radius, name, words[0] if words else "")


def plan_server(mod: Mod, line: str) -> Plan:
    match split(line):
        case "CAPS" | "CAPABILITIES" | "CAPS_GET", "":
            return capabilities(mod, instance="server")
        case "CONTEXT" | "CONTEXT_STATS" | "CONTEXT_STATS_GET", "" if mod.since("0.6.0"):
            return mod.contexts.statistics()
        case "CONTEXT" | "CONTEXT_GET", context_id if context_id and mod.since("0.6.0"):
            return partial(mod.contexts.get, context_id)
        case "PLAYER" | "PLAYER_GET" | "PLAYER_CONTEXT" | "PLAYER_STATE", who if mod.since("0.6.0"):
            if not who:
                raise RefusedError("PLAYER needs a player uuid or name")
            return partial(mod.player, who)
        case "ENTITIES" | "ENTITY_LIST", dimension if mod.since("0.9.0"):
            if _JAVA_DOUBLE.fullmatch(dimension):
                raise RefusedError(_snapshots.NO_RADIUS)
            return partial(_snapshots.entity_rows, mod, dimension)
        case "SNAPSHOT", arguments:
            return _plan_snapshot(mod, arguments.split())
        case "SNAPSHOTS", "":
            return partial(_snapshots.listing, mod)
        case "WAIT", ticks if ticks:
            return Wait(java_int(ticks)) if java_int(ticks) > 0 else frame("wait_ack", detail="ticks=0")
    return plan_common(mod, line)
