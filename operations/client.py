"""The mod in a player's own game.

The mod answers a request that it cannot parse out of turn, so every argument is checked here.
"""

import re
from typing import Annotated, Literal

from toolkit import Assessment, Call, Effect, Param, ToolkitError, operation
from toolkit._minecraft.text import check_line
from toolkit.formats import classify
from toolkit.helpers import Json

MAX_CHAT = 256  # UTF-16 units

_JAVA_INT = 2**31 - 1
_ILLEGAL_IN_CHAT = re.compile("[\x00-\x1f\x7f§]")
_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]{1,5}))?")
_FOLDER = re.compile(r"(?![. ]*$)[^/\\:]+")


async def _assess_chat(call: Call, message: str) -> Assessment:
    message = _checked_message(message)
    as_command = classify(message, call.config.policy.commands) if message.startswith("/") else {}
    return Assessment(Effect.WRITE, keys=as_command)


@operation(effect=Effect.WRITE, requires=["chat"], vantage="client", assess=_assess_chat)
async def chat(call: Call, message: Annotated[str, Param(max_length=MAX_CHAT)]) -> Json:
    """Say something as this client's player. A message that starts with a slash is judged as that command."""
    return await call.game.request("chat", message=_checked_message(message))


@operation(effect=Effect.READ, requires=["screen"], vantage="client")
async def screen(call: Call) -> Json:
    """Which screen the client shows, and whether a world is open."""
    return await call.game.request("screen")


@operation(effect=Effect.DESTRUCTIVE, requires=["connect"], vantage="client")
async def connect(
    call: Call, address: Annotated[str, Param(max_length=260, description="host or host:port")]
) -> Json:
    """Join a server from the title screen. The answer means that the attempt began; watch `state`."""
    found = _ADDRESS.fullmatch(address.strip())
    if not (found and 0 < int(found[1] or 1) < 65536):
        raise ToolkitError("bad_request", "connect: the address must be a host, or host:port.")
    return await call.game.request("connect", address=found[0])


@operation(effect=Effect.DESTRUCTIVE, requires=["world"], vantage="client")
async def world(
    call: Call, level: Annotated[str, Param(max_length=255, description="Its folder under saves")]
) -> Json:
    """Open a single-player world from the title screen. The answer means that the attempt began."""
    if not (_FOLDER.fullmatch(level) and level.isprintable()):
        raise ToolkitError("bad_request", "world: the level must be the name of one folder under saves.")
    return await call.game.request("world", level=level)


@operation(effect=Effect.DESTRUCTIVE, requires=["lan"], vantage="client")
async def lan(
    call: Call,
    port: Annotated[int, Param(ge=0, le=65535, description="0 leaves it to the game")] = 0,
    mode: Annotated[
        Literal["online", "offline"] | None, Param(description="offline lets anyone join under any name")
    ] = None,
) -> Json:
    """Open the single-player world to the local network."""
    return await call.game.request("lan", port=port if port or mode else None, mode=mode)


@operation(effect=Effect.WRITE, requires=["record"], vantage="client")
async def record_start(
    call: Call,
    ticks: Annotated[int, Param(ge=0, le=_JAVA_INT)] = 200,
    radius: Annotated[float, Param(ge=0, le=1e8)] = 64,
    interval: Annotated[int, Param(ge=0, le=_JAVA_INT, description="Ticks between samples")] = 1,
) -> Json:
    """Sample the player and nearby entities into the mod's samples.jsonl. A 0 stands for the default."""
    return await call.game.request(
        "record_start", ticks=ticks or 200, radius=radius or 64, interval=interval or 1
    )


@operation(effect=Effect.WRITE, requires=["record"], vantage="client")
async def record_stop(call: Call) -> Json:
    """End the recording, and say how many samples it took."""
    return await call.game.request("record_stop")


def _checked_message(message: str) -> str:
    """A server disconnects a player who sends what the chat box would not let them type."""
    message = check_line(message, "message").strip()
    if illegal := _ILLEGAL_IN_CHAT.search(message):
        raise ToolkitError("bad_request", f"chat: the game allows no {illegal[0]!r} in a message.")
    if not 0 < len(message.encode("utf-16-le")) // 2 <= MAX_CHAT:
        raise ToolkitError("bad_request", f"chat: a message has 1 to {MAX_CHAT} characters; an emoji is two.")
    return message
