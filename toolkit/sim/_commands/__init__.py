"""The game's everyday commands, with the game's texts."""

import re
from collections.abc import Mapping

from .._world import World
from . import blocks, carpet, creatures, data, execute, scoreboard, server, speech
from .reader import CommandError, Parser, Reader, Source

VANILLA: Mapping[str, Parser] = {
    name: parser
    for module in (blocks, creatures, data, execute, scoreboard, server, speech)
    for name, parser in module.COMMANDS.items()
}
_PAPERS_PREFIX = re.compile("(^| run )minecraft:")
_ANYONES = ("list", "me", "msg", "tell", "trigger", "w")


def table(world: World) -> Mapping[str, Parser]:
    return {**VANILLA, **carpet.COMMANDS} if world._carpet else VANILLA


def run(source: Source, command: str, commands: Mapping[str, Parser] | None = None) -> list[str]:
    """Run a command less one leading slash, and give its messages. As in the game, failure is only text."""
    world, command = source.world, command.removeprefix("/")
    world.commands.append(plain := _PAPERS_PREFIX.sub(r"\1", command) if world._is_paper else command)
    for wanted, output in world._scripts:
        if (
            wanted in (plain, command)
            if isinstance(wanted, str)
            else any(map(wanted.match, (plain, command)))
        ):
            return list(output)
    try:
        Reader(command, commands or table(world), world).command()(source)
    except CommandError as error:
        source.say(*error.args)
    except (ArithmeticError, RecursionError, ValueError):  # numbers or nesting past what the game holds
        source.say("An unexpected error occurred trying to execute that command")
    return source.output


def run_command(world: World, command: str, *, player: str | None = None) -> list[str]:
    """Run a command as the console and give its messages, for a server of your own in front of a world.

    With `player` it is what that player types or clicks. Only an operator has all the commands.
    """
    source, commands = Source(world), table(world)
    if player:
        who = world.player(player)
        world._tell("command", who, command.removeprefix("/"))
        source = Source(world, who._display, who, who.position, who.dimension, typist=who)
        commands = commands if who.name.lower() in world._ops else {name: commands[name] for name in _ANYONES}
    messages = run(source, command, commands)
    world._catch_up()  # no ticks may follow, so a `save-all` or a `forceload` would never end
    return messages
