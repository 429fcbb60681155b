"""Commands about the server and the world as a whole."""

from collections.abc import Callable
from functools import partial

from .._blocks import Chunk, chunk_at
from .reader import UNKNOWN, Action, CommandError, Pieces, Reader, Source
from .selectors import target

MAX_PLAYERS = 20
_TIMES = {"day": 1000, "noon": 6000, "night": 13000, "midnight": 18000}
_WEATHERS = {"clear": "clear", "rain": "rain", "thunder": "rain & thunder"}
_MOST_CHUNKS = 256


def weather(reader: Reader) -> Action:
    kind = reader.choice(*_WEATHERS)
    if reader.more and (ticks := reader.ticks()) < 1:
        raise reader.error(f"The tick count must not be less than 1: found {ticks}")

    def run(source: Source) -> None:
        source.world.weather = kind
        source.report(f"Set the weather to {_WEATHERS[kind]}")

    return run


def time(reader: Reader) -> Action:
    verb = reader.choice("set", "add", "query")
    if verb == "query":
        is_new = reader.world._since("26.1")
        if reader.choice("gametime", *(("day", "minecraft:day") if is_new else ("daytime",))) == "gametime":
            return lambda source: source.say(f"The time is {source.world._game_time}")
        form = "Timeline minecraft:day is at {} tick(s)" if is_new else "The time is {}"
        return lambda source: source.say(form.format(source.world._day_time % 24000))
    named = reader.option(*_TIMES) if verb == "set" else ""
    ticks = _TIMES[named] if named else reader.ticks()

    def run(source: Source) -> None:
        source.world._day_time = ticks + (source.world._day_time if verb == "add" else 0)
        source.report(f"Set the time to {source.world._day_time % 24000}")

    return run


def _status(source: Source) -> str:
    running = "is running" if source.world._since("1.20.5") else "runs"
    return "The game is frozen" if source.world.frozen else f"The game {running} normally"


def tick(reader: Reader) -> Action:
    if not reader.world._since("1.20.3"):
        raise reader.error(UNKNOWN, 0)
    verb = reader.choice("query", "freeze", "unfreeze", "step", "sprint")
    ticks = reader.ticks() if verb == "sprint" or (verb == "step" and reader.more) else 1

    def run(source: Source) -> None:
        world = source.world
        if verb == "query":
            when, millis = world._slow_tick
            extra = millis if world.tick - when < 100 else 0
            sample = ". Sample" if world._since("1.21.9") else ", sample"
            source.say(
                _status(source),
                "Target tick rate: 20.0 per second.\n"
                f"Average time per tick: {1.2 + extra / 100:.1f}ms (Target: 50.0ms)",
                f"Percentiles: P50: 1.0ms P95: 2.1ms P99: {extra or 4.7:.1f}ms{sample}: 100",
            )
        elif verb == "sprint":
            world._steps = ticks
            source.report("The game is sprinting")
        elif verb != "step":
            world.frozen, world._steps = verb == "freeze", 0
            source.report(_status(source))
        elif world.frozen:
            world._steps = ticks
            source.report(f"Stepping {ticks} tick(s)")
        else:
            raise CommandError("Unable to step the game - the game must be frozen first")

    return run


def list_players(reader: Reader) -> Action:
    with_uuids = reader.option("uuids")

    def run(source: Source) -> None:
        players = source.world.players
        pieces = ["There are ", str(len(players)), " of a max of ", str(max(MAX_PLAYERS, len(players)))]
        pieces.append(" players online: ")
        for index, player in enumerate(players):
            pieces += [", "] if index else []
            pieces += [player.name, " (", player.uuid, ")"] if with_uuids else [player.prefix, player.name]
        source.say(Pieces.of([piece for piece in pieces if piece]))

    return run


def _accounts(reader: Reader) -> Callable[[Source], list[str]]:
    """A selector, or the name of an account that need not be online."""
    if reader.sees("@"):
        selected = target(reader, players=True)
        return lambda source: [player.name for player in selected.players(source)]
    name = reader.word()
    return lambda source: [name]


def _operator(granting: bool, reader: Reader) -> Action:
    accounts = _accounts(reader)

    def run(source: Source) -> None:
        names = [name for name in accounts(source) if (name.lower() in source.world._ops) != granting]
        if not names:
            raise CommandError(
                f"Nothing changed. The player {'already is' if granting else 'is not'} an operator"
            )
        for name in names:
            source.world._ops ^= {name.lower()}
            source.report(f"Made {name} {'a' if granting else 'no longer a'} server operator")

    return run


def kick(reader: Reader) -> Action:
    selected = target(reader, players=True)
    reason = reader.rest() if reader.more else "Kicked by an operator"

    def run(source: Source) -> None:
        for player in selected.players(source):
            source.world.remove_player(player.name, reason)
            source.report(f"Kicked {player._display}: {reason}")

    return run


def ban(reader: Reader) -> Action:
    accounts = _accounts(reader)
    reason = reader.rest() if reader.more else "Banned by an operator."

    def run(source: Source) -> None:
        world = source.world
        if not (names := [name for name in accounts(source) if name.lower() not in world._banned]):
            raise CommandError("Nothing changed. The player is already banned")
        for name in names:
            world._banned.add(name.lower())
            source.report(f"Banned {name}: {reason}")
            if name.lower() in world._players:
                world.remove_player(name, "You are banned from this server")

    return run


def save_all(reader: Reader) -> Action:
    flush = bool(reader.option("flush"))

    def run(source: Source) -> None:
        source.say("Saving the game (this may take a moment!)")
        try:
            if source.world._disk:
                source.world._disk.save_all(flush=flush)
        except OSError:
            raise CommandError("Unable to save the game (is there enough disk space?)") from None
        source.report("Saved the game")

    return run


def _autosave(on: bool, reader: Reader) -> Action:
    def run(source: Source) -> None:
        if source.world._saving == on:
            raise CommandError(f"Saving is already turned {'on' if on else 'off'}")
        source.world._saving = on
        source.report(f"Automatic saving is now {'enabled' if on else 'disabled'}")

    return run


def _block_limit(reader: Reader, name: str) -> Action:
    limit = reader.integer(1 if reader.world._since("1.21.11") else -(2**31)) if reader.more else None

    def run(source: Source) -> int:
        if limit is not None:
            source.world._block_limit = limit
        _answer(source, name, source.world._block_limit, is_set=limit is not None)
        return source.world._block_limit

    return run


def _switch(reader: Reader, name: str) -> Action:
    """A rule that is true or false. The world lists the dimensions where it is not as usual."""
    wanted, world = reader.choice("true", "false") if reader.more else None, reader.world
    unusual, usual = (world._keeping_inventory, False) if "keep" in name else (world._without_feedback, True)

    def run(source: Source) -> int:
        if wanted:
            (unusual.discard if (wanted == "true") == usual else unusual.add)(source.rules)
        value = usual != (source.rules in unusual)
        _answer(source, name, str(value).lower(), is_set=bool(wanted))
        return value

    return run


def _answer(source: Source, name: str, value: object, *, is_set: bool) -> None:
    if is_set:
        source.report(f"Gamerule {name} is now set to: {value}")
    else:
        source.say(f"Gamerule {name} is currently set to: {value}")


Rules = dict[str, Callable[[Reader, str], Action]]
_OLD: Rules = {
    "commandModificationBlockLimit": _block_limit,
    "sendCommandFeedback": _switch,
    "keepInventory": _switch,
}
_NEW: Rules = {
    "max_block_modifications": _block_limit,
    "send_command_feedback": _switch,
    "keep_inventory": _switch,
}


def gamerule(reader: Reader) -> Action:
    if reader.world._since("1.21.11"):
        name = reader.choice(*(f"(?:minecraft:)?{name}" for name in _NEW)).removeprefix("minecraft:")
    else:
        name = reader.choice(*_OLD)
    return (_OLD | _NEW)[name](reader, name)


def _column(reader: Reader) -> Callable[[Source], Chunk]:
    x, z = reader.coordinate(whole=True), reader.coordinate(whole=True)
    return lambda source: chunk_at(source.dimension, x(source.position[0]), z(source.position[2]))


def _label(chunk: Chunk) -> str:
    return f"[{chunk[1]}, {chunk[2]}]"


def _list_forced(source: Source) -> None:
    chunks = sorted(chunk for chunk in source.world._forced if chunk[0] == source.dimension)
    if not chunks:
        raise CommandError(f"No force loaded chunks were found in {source.dimension}")
    found = "A force loaded chunk was" if len(chunks) == 1 else f"{len(chunks)} force loaded chunks were"
    source.say(f"{found} found in {source.dimension} at: {', '.join(map(_label, chunks))}")


def _release_all(source: Source) -> None:
    source.world._forced = {chunk for chunk in source.world._forced if chunk[0] != source.dimension}
    source.report(f"Unmarked all force loaded chunks in {source.dimension}")


def forceload(reader: Reader) -> Action:
    verb = reader.choice("add", "remove", "query")
    if verb == "query" and not reader.more:
        return _list_forced
    if verb == "remove" and reader.option("all"):
        return _release_all
    start = _column(reader)
    end = _column(reader) if reader.more and verb != "query" else start

    def query(source: Source) -> None:
        where = f"Chunk at {_label(start(source))} in {source.dimension}"
        if start(source) not in source.world._forced:
            raise CommandError(f"{where} is not marked for force loading")
        source.say(f"{where} is marked for force loading")

    def change(source: Source) -> None:
        adding, forced, here = verb == "add", source.world._forced, source.dimension
        xs, zs = (range(min(p), max(p) + 1) for p in zip(start(source)[1:], end(source)[1:], strict=True))
        if (area := len(xs) * len(zs)) > _MOST_CHUNKS:
            raise source.too_many("chunks", _MOST_CHUNKS, area)
        chunks = [(here, x, z) for x in xs for z in zs]
        changed = [chunk for chunk in chunks if (chunk in forced) != adding]
        if not changed:
            raise CommandError(f"No chunks were {'marked for' if adding else 'removed from'} force loading")
        if adding:
            source.world._start_loading(changed)
        forced.symmetric_difference_update(changed)
        what = f"chunk {_label(changed[0])} in {here}"
        if len(changed) > 1:
            what = f"{len(changed)} chunks in {here} from {_label(chunks[0])} to {_label(chunks[-1])}"
        source.report(f"Marked {what} to be force loaded" if adding else f"Unmarked {what} for force loading")

    return query if verb == "query" else change


COMMANDS = {
    "ban": ban,
    "deop": partial(_operator, False),
    "kick": kick,
    "list": list_players,
    "op": partial(_operator, True),
    "save-all": save_all,
    "save-off": partial(_autosave, False),
    "save-on": partial(_autosave, True),
    "seed": lambda reader: lambda source: source.say("Seed: [20260101]"),
    "tick": tick,
    "time": time,
    "weather": weather,
    "gamerule": gamerule,
    "forceload": forceload,
}
