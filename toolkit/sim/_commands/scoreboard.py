"""`scoreboard`, for plain objectives and players' scores, and `trigger`."""

from collections.abc import Callable

from .._entities import Objective, Player
from .reader import Action, CommandError, Reader, Source
from .selectors import target

_NAME = "[0-9A-Za-z_.+-]+"


def _objective(reader: Reader) -> Callable[[Source], Objective]:
    name = reader.word(_NAME)

    def find(source: Source) -> Objective:
        if name not in source.world._objectives:
            raise CommandError(f"Unknown scoreboard objective '{name}'")
        return source.world._objectives[name]

    return find


def _holders(reader: Reader, *, one: bool = False) -> Callable[[Source], list[str]]:
    """Any word can hold a score, online or not."""
    if not reader.sees("@"):
        name = reader.word()
        return lambda source: [name]
    selected = target(reader, one=one)
    return lambda source: [
        each.name if isinstance(each, Player) else each.uuid for each in selected.entities(source)
    ]


def _counted(holders: list[str]) -> str:
    return holders[0] if len(holders) == 1 else f"{len(holders)} entities"


def _objectives(reader: Reader) -> Action:
    if reader.choice("add", "remove") == "remove":
        find = _objective(reader)
        return lambda source: source.report(
            f"Removed objective {source.world._objectives.pop(find(source).name)}"
        )
    name, criterion = reader.word(_NAME), reader.choice("dummy", "trigger")

    def add(source: Source) -> None:
        if name in source.world._objectives:
            raise CommandError("An objective already exists by that name")
        source.world._objectives[name] = Objective(name, criterion == "trigger")
        source.report(f"Created new objective [{name}]")

    return add


def _players(reader: Reader) -> Action:
    verb = reader.choice("get", "set", "enable", "reset")
    holders = _holders(reader, one=verb == "get")
    if verb == "reset" and not reader.more:
        return lambda source: _reset(source, holders(source), None)
    find = _objective(reader)
    value = reader.integer() if verb == "set" else 0

    def get(source: Source) -> int:
        objective, (holder,) = find(source), holders(source)
        if holder not in objective.scores:
            raise CommandError(f"Can't get value of {objective.name} for {holder}; none is set")
        source.say(f"{holder} has {objective.scores[holder]} {objective}")
        return objective.scores[holder]

    def assign(source: Source) -> None:
        find(source).scores |= dict.fromkeys(holders(source), value)
        source.report(f"Set {find(source)} for {_counted(holders(source))} to {value}")

    def enable(source: Source) -> None:
        objective, names = find(source), holders(source)
        if not objective.is_trigger:
            raise CommandError("Enable only works on trigger-objectives")
        if objective.enabled.issuperset(names):
            raise CommandError("Nothing changed. That trigger is already enabled")
        objective.enabled.update(names)
        objective.scores = dict.fromkeys(names, 0) | objective.scores
        source.report(f"Enabled trigger {objective} for {_counted(names)}")

    def reset(source: Source) -> None:
        _reset(source, holders(source), find(source))

    actions: dict[str, Action] = {"get": get, "set": assign, "enable": enable, "reset": reset}
    return actions[verb]


def _reset(source: Source, holders: list[str], only: Objective | None) -> None:
    for objective in [only] if only else source.world._objectives.values():
        for holder in holders:
            objective.scores.pop(holder, None)
            objective.enabled.discard(holder)
    source.report(f"Reset {only or 'all scores'} for {_counted(holders)}")


def scoreboard(reader: Reader) -> Action:
    return _players(reader) if reader.choice("objectives", "players") == "players" else _objectives(reader)


def trigger(reader: Reader) -> Action:
    find = _objective(reader)
    verb = reader.choice("add", "set") if reader.more else ""
    value = reader.integer() if verb else 1

    def run(source: Source) -> None:
        if not isinstance(player := source.entity, Player):
            raise CommandError("A player is required to run this command here")
        if not (objective := find(source)).is_trigger:
            raise CommandError("You can only trigger objectives that are 'trigger' type")
        if player.name not in objective.enabled:
            raise CommandError("You cannot trigger this objective yet")
        objective.enabled.remove(player.name)
        objective.scores[player.name] = value + (0 if verb == "set" else objective.scores[player.name])
        how = {"set": f" (set value to {value})", "add": f" (added {value} to value)", "": ""}[verb]
        source.report(f"Triggered {objective}{how}")

    return run


COMMANDS = {"scoreboard": scoreboard, "trigger": trigger}
