"""How Paper's commands, and those that EssentialsX takes over, differ from vanilla's."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from ._commands.reader import NUMBER, Action, CommandError, Parser, Pieces, Reader, Source
from ._commands.server import MAX_PLAYERS
from ._entities import Player

Command = Callable[[Source, list[str]], str | None]  # gives its message, or None for wrong arguments
_MOST_PIECES = 33
_REPORTS = {
    "tps": "§6TPS from last 1m, 5m, 15m: §a20.0§6, §a20.0§6, §a20.0\n",
    "plugins": "§fServer Plugins (0):\n",
}


def _player(source: Source, name: str) -> Player:
    try:
        return source.world.player(name)
    except LookupError:
        raise CommandError("§cError:§4 Player not found.\n") from None


def _give(source: Source, words: list[str]) -> str | None:
    if len(words) < 2:
        return None
    player, count = _player(source, words[0]), int(words[2]) if words[2:] else 64  # a stack, and not one
    player.give(words[1], count)
    return f"§6Giving§c {count} §6of§c {words[1]} §6to§c {player._display}§6."


def _tp(source: Source, words: list[str]) -> str | None:
    if len(words) < 4 or not all(re.fullmatch(NUMBER, word) for word in words[1:4]):
        return None
    x, y, z = map(float, words[1:4])
    _player(source, words[0]).position = x, y, z  # in the world where they are
    return "§6Teleporting..."


def _kill(source: Source, words: list[str]) -> str | None:
    if not words:
        return None
    source.world.kill(player := _player(source, words[0]), "died")
    return f"§6Killed§c {player._display}§6."


def _for_players(source: Source, words: list[str]) -> str:
    return "§cError:§4 Only in-game players can use that."


def _not_simulated(source: Source, words: list[str]) -> None:
    return None


def _parse(name: str, command: Command, reader: Reader) -> Action:
    words = reader.take(".*").split()
    usage = f"§6Command Help: §f/{name}\n§6Description: §fA command of EssentialsX.\n§6Usage(s);"
    return lambda source: source.say(f"{command(source, words) or usage}\n")


_OTHERS = "ban clear enchant gamemode help kick me msg pardon recipe return tell time w weather xp"
# EssentialsX knows no selector, and ignores what `execute` set.
_TAKEN: dict[str, Command] = {"give": _give, "item": _for_players, "kill": _kill, "teleport": _tp, "tp": _tp}
_TAKEN |= dict.fromkeys(_OTHERS.split(), _not_simulated)
_ESSENTIALS: dict[str, Parser] = {name: partial(_parse, name, command) for name, command in _TAKEN.items()}


def cut(message: str) -> str:
    if isinstance(message, Pieces) and len(message.pieces) > _MOST_PIECES:
        return "".join(message.pieces[:_MOST_PIECES]) + "..."
    return message


def commands(vanilla: Mapping[str, Parser], plugin_list: bool, essentials: bool) -> dict[str, Parser]:
    def execute(reader: Reader) -> Action:
        if not reader.world._since("1.20.6"):  # `run` knows only the game's commands, and no prefix
            reader.commands = vanilla
        return vanilla["execute"](reader)

    own = {**vanilla, "execute": execute}
    table = {prefix + name: parser for prefix in ("", "minecraft:") for name, parser in own.items()}
    table |= {name: _report(text) for name, text in _REPORTS.items()}
    if essentials:
        taken = _ESSENTIALS | {"list": _plugin_list}
        table |= {prefix + name: parser for prefix in ("", "essentials:") for name, parser in taken.items()}
    return table | {"list": _plugin_list} if plugin_list else table


def _report(text: str) -> Parser:
    return lambda reader: lambda source: source.say(text)


def _plugin_list(reader: Reader) -> Action:
    """A plugin's `list`: coloured, with ranks and without UUIDs, whatever the arguments."""
    reader.take(".*")

    def run(source: Source) -> None:
        players = source.world.players
        most = max(MAX_PLAYERS, len(players))
        source.say(f"§6There are §c{len(players)}§6 out of maximum §c{most}§6 players online.\n")
        if players:
            names = "§f, ".join(f"§x§5§5§f§f§5§5{player.prefix}§r{player.name}" for player in players)
            source.say(f"§6default§r: {names}\n")

    return run
