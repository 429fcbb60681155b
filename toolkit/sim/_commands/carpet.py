"""Carpet's `/player`, and as much of `/script` as tells a fake player from a person."""

import math
import re
from collections.abc import Callable

from .._entities import GAME_MODES, Player
from .reader import INCORRECT, UNQUOTED, Action, CommandError, Reader, Source

PlayerEvent = Callable[[Source, Player], object]

_SPAWN_TICKS = 3
_BLOCKS_A_TICK = 0.21585
_REPEATED = ("use", "jump", "attack", "swapHands", "drop", "dropStack")
_PLAIN = ("shadow", "sneak", "unsneak", "sprint", "unsprint", "dismount")
_COMPASS = {"south": 0.0, "west": 90.0, "north": 180.0, "east": -90.0}
_SIDES = {"forward": 0.0, "right": 90.0, "backward": 180.0, "back": 180.0, "left": -90.0}
_QUERY = re.compile(r"query\(player\('([^']*)'\), *'(player_type|id)'\)")


def script(reader: Reader) -> Action:
    """`script run` with a list of such queries."""
    reader.choice("run")
    expression = reader.rest()

    def run(source: Source) -> None:
        def answer(query: re.Match[str]) -> str:
            if not (found := source.world._players.get(query[1].lower())):
                return "null"
            return str(found._id) if query[2] == "id" else "fake" if found._fake else "multiplayer"

        if _QUERY.sub("", expression).strip("[], "):
            raise CommandError("Error while evaluating expression")
        source.say(f" = {_QUERY.sub(answer, expression)} (40\N{MICRO SIGN}s)")

    return run


def player(reader: Reader) -> Action:
    name = reader.word(UNQUOTED, INCORRECT)
    verb = reader.choice(
        "spawn", "kill", "stop", "mount", "hotbar", "look", "turn", "move", *_REPEATED, *_PLAIN
    )
    if verb == "spawn":
        return _spawn(reader, name)
    deed = _player_event(reader, verb)

    def run(source: Source) -> None:
        if not (body := source.world._players.get(name.lower())):  # an operator may drive real players too
            raise CommandError("Can only manipulate existing players")
        deed(source, body)

    return run


def _spawn(reader: Reader, name: str) -> Action:
    where = facing = dimension = None
    if reader.option("at"):
        where = reader.position()
        if reader.more:
            reader.choice("facing")
            facing = reader.coordinate()(0), reader.coordinate()(0)
            dimension = reader.dimension() if reader.option("in") else None
    mode = reader.choice(*GAME_MODES) if reader.option("in") else "creative"

    def run(source: Source) -> None:
        world, key = source.world, name.lower()
        for refused, why in (
            (key in world._arriving, "is currently logging on"),
            (key in world._players, "is already logged on"),
            (key in world._banned, "is banned on this server"),
        ):
            if refused:
                raise CommandError(f"Player {name} {why}")
        if len(name) > 16:
            raise CommandError(f"Player name: {name} is too long")
        position, (yaw, pitch) = where(source) if where else source.position, facing or (0.0, 0.0)
        if max(map(abs, position)) >= 30_000_000:
            raise CommandError(f"Player {name} cannot be placed outside of the world")

        def arrive() -> None:
            world._arriving.discard(key)
            if key not in world._players:
                world._join(
                    name,
                    position,
                    dimension or source.dimension,
                    yaw=yaw,
                    pitch=pitch,
                    game_mode=mode,
                    fake=True,
                )

        world._arriving.add(key)
        world._after(_SPAWN_TICKS, arrive)

    return run


def _player_event(reader: Reader, verb: str) -> PlayerEvent:
    if verb == "kill":
        return _kill
    if verb in ("look", "turn"):
        return _rotate(reader, verb)
    if verb in ("move", "stop"):
        side = reader.option("forward", "backward", "left", "right") if verb == "move" else ""
        return lambda source, body: _walk(source, body, _SIDES.get(side))
    if verb == "hotbar":
        slot = reader.integer(1, 9) - 1
        return lambda source, body: setattr(body, "_slot", slot)
    if verb == "mount":
        reader.option("anything")
    elif verb.startswith("drop") and reader.sees("-?[0-9]"):
        reader.integer(0, 40)
    elif verb in _REPEATED:
        slots = ("all", "mainhand", "offhand") if verb.startswith("drop") else ()
        if reader.option("once", "continuous", "interval", *slots) == "interval":
            reader.integer(1)
    return lambda source, body: None  # accepted, with no effect on this world


def _kill(source: Source, body: Player) -> None:
    if not body._fake:
        raise CommandError("Only fake players can be killed")
    source.world.remove_player(body.name, "Killed")


def _rotate(reader: Reader, verb: str) -> PlayerEvent:
    word = (
        reader.option(*_COMPASS, "up", "down", "at")
        if verb == "look"
        else reader.option("left", "right", "back")
    )
    if word == "at":
        where = reader.position()
        return lambda source, body: body._face(where(source))
    given = (0.0, 0.0) if word else (reader.coordinate()(0), reader.coordinate()(0))

    def rotate(source: Source, body: Player) -> None:
        if verb == "turn":
            yaw, pitch = body.yaw + _SIDES.get(word, given[0]), body.pitch + given[1]
        elif word:
            yaw, pitch = _COMPASS.get(word, body.yaw), {"up": -90.0, "down": 90.0}.get(word, 0.0)
        else:
            yaw, pitch = given
        body.yaw, body.pitch = math.fmod(yaw, 360), max(-90.0, min(90.0, pitch))

    return rotate


def _walk(source: Source, body: Player, side: float | None) -> None:
    """Walk that many degrees from straight ahead, through anything, until told otherwise."""
    order = body._walking = object()

    def step() -> None:
        if body._walking is order and side is not None and body in source.world.players:
            heading, (x, y, z) = math.radians(body.yaw + side), body.position
            dx, dz = -math.sin(heading) * _BLOCKS_A_TICK, math.cos(heading) * _BLOCKS_A_TICK
            body.position, body.velocity = (x + dx, y, z + dz), (dx, 0.0, dz)
            source.world._after(1, step)

    body.velocity = (0.0, 0.0, 0.0)
    source.world._after(1, step)


COMMANDS = {"player": player, "script": script}
