"""Commands that act on entities and players."""

import math
from typing import Any

from toolkit._minecraft.snbt import uuid_to_ints

from .._drops import FRESH
from .._entities import GAME_MODES, Entity, title
from .reader import NUMBER, Action, CommandError, Reader, Source
from .selectors import Selector, counted, target

_COORDINATE = rf"(?:~|{NUMBER})(?:{NUMBER})?(?: |$)"


def _target_or_self(reader: Reader, *, players: bool = False) -> Selector:
    return target(reader, players=players) if reader.more else _self("A player" if players else "An entity")


def _self(needed: str) -> Selector:
    def pool(source: Source) -> list[Entity]:
        if source.entity is None:
            raise CommandError(f"{needed} is required to run this command here")
        return [source.entity]

    return Selector(pool, players_only=True)


def item_input(reader: Reader) -> tuple[str, dict[str, Any]]:
    item, components = reader.identifier("Unknown item '{}'"), {}
    if not reader.world._since("1.20.5"):
        components = reader.compound() if reader.sees(r"\{") else {}
    elif reader.take(r"\["):
        while not reader.take("]"):
            removed = reader.take("!")
            name = removed + reader.identifier("Unknown item component '{}'")
            components[name] = {} if removed else reader.need("=", "Expected '='") and reader.nbt()
            reader.take(", *")
    reader.gap()
    return item, components


def give(reader: Reader) -> Action:
    selected, (item, components) = target(reader, players=True), item_input(reader)
    count = reader.integer(1) if reader.more else 1

    def run(source: Source) -> None:
        players = selected.players(source)
        if count > 6400:
            raise CommandError(f"Can't give more than 6400 of [{title(item)}]")
        for player in players:
            left = player.give(item, count, components)
            for done in range(0, left, 64):  # it falls at their feet, and the command still succeeds
                stack = {"id": item, "count": min(64, left - done)} | (
                    {"components": components} if components else {}
                )
                data = FRESH | {"Item": player._as_saved(stack), "Owner": uuid_to_ints(player.uuid)}
                source.world.summon("item", player.position, data, player.dimension)
        source.report(f"Gave {count} [{title(item)}] to {counted(players, 'players')}")

    return run


def clear(reader: Reader) -> Action:
    selected = _target_or_self(reader, players=True)
    item = item_input(reader)[0] if reader.more else None
    most = reader.integer(0) if reader.more else 2**31

    def run(source: Source) -> None:
        players, total = selected.players(source), 0
        for player in players:
            left = most
            holders: list[dict[Any, dict[str, Any]]] = [player.inventory, player.equipment]
            for holder in holders:
                for slot, stack in list(holder.items()):
                    if item in (None, stack["id"]):
                        taken = min(left, stack["count"])
                        total += taken if most else stack["count"]  # a maximum of 0 only counts
                        left -= taken
                        stack["count"] -= taken
                        if not stack["count"]:
                            del holder[slot]
        whom = ("player " if len(players) == 1 else "") + counted(players, "players")
        if not total:
            raise CommandError(f"No items were found on {whom}")
        source.report(
            f"Removed {total} item(s) from {whom}" if most else f"Found {total} matching item(s) on {whom}"
        )

    return run


def teleport(reader: Reader) -> Action:
    alone = reader.sees(f"(?:{_COORDINATE}){{3}}$") or reader.sees(r"(?:@.\[[^]]*]|[^ ]+)$")
    selected = _self("An entity") if alone else target(reader)
    where = reader.position() if reader.sees(_COORDINATE) else target(reader, one=True)
    turn = (reader.coordinate(), reader.coordinate()) if reader.more and callable(where) else None

    def run(source: Source) -> None:
        entities = selected.entities(source)
        if isinstance(where, Selector):
            other = where.entities(source)[0]
            position, dimension, place = other.position, other.dimension, other._display
        else:
            position, dimension = where(source), source.dimension
            place = "{:f}, {:f}, {:f}".format(*position)
        if max(map(abs, position)) >= 30_000_000:
            raise CommandError("Invalid position for teleport")
        for entity in entities:
            for each in entity._with_riders():
                each.position, each.dimension = position, dimension
            if turn:
                entity.yaw, entity.pitch = turn[0](entity.yaw), max(-90.0, min(90.0, turn[1](entity.pitch)))
        source.report(f"Teleported {counted(entities, 'entities')} to {place}")

    return run


def summon(reader: Reader) -> Action:
    kind = reader.identifier("Can't find element '{}' of type 'minecraft:entity_type'")
    reader.gap()
    where = reader.position() if reader.more else lambda source: source.position
    data = reader.compound() if reader.more else {}

    def run(source: Source) -> None:
        world, position = source.world, where(source)
        if kind in ("minecraft:player", "minecraft:fishing_bobber"):
            raise CommandError(f"Can't summon entity of type {kind}")
        if max(map(abs, position)) >= 30_000_000:
            raise CommandError("Invalid position for summon")
        entity = world._create(kind, position, data, source.dimension)
        if world._clashes(entity):
            raise CommandError("Unable to summon entity due to duplicate UUIDs")
        for rider in list(entity._with_riders())[1:]:
            world._boarding.append((rider, rider.position))
            rider.position = position
        if world._loaded(source.dimension, *position[::2]):  # otherwise it is lost, and still reported
            world._entities |= {each.uuid: each for each in entity._with_riders()}
        source.report(f"Summoned new {entity.name}")

    return run


def kill(reader: Reader) -> Action:
    selected = _target_or_self(reader)

    def run(source: Source) -> None:
        entities = selected.entities(source)
        for entity in entities:
            source.world.kill(entity)
        source.report(f"Killed {counted(entities, 'entities')}")

    return run


def spawnpoint(reader: Reader) -> Action:
    selected = _target_or_self(reader, players=True)
    where = reader.position(whole=True) if reader.more else lambda source: source.position

    def run(source: Source) -> None:
        players, (x, y, z) = selected.players(source), map(math.floor, where(source))
        for player in players:
            player._respawn = source.dimension, (x, y, z), True
        place = f"{x}, {y}, {z} [{'0.0, 0.0' if source.world._since('1.21.9') else '0.0'}]"
        source.report(f"Set spawn point to {place} in {source.dimension} for {counted(players, 'players')}")

    return run


def gamemode(reader: Reader) -> Action:
    start, mode = reader.at, reader.word()
    if mode not in GAME_MODES:
        raise reader.error(f"Unknown game mode: {mode}", start)
    selected = _target_or_self(reader, players=True)

    def run(source: Source) -> None:
        for player in selected.players(source):
            if player.game_mode != mode:
                player.game_mode = mode
                whose = "own" if player is source.entity else f"{player._display}'s"
                source.report(f"Set {whose} game mode to {mode.title()} Mode")

    return run


def effect(reader: Reader) -> Action:
    giving = reader.choice("give", "clear") == "give"
    selected = target(reader) if giving else _target_or_self(reader)
    name = ""
    if giving or reader.more:
        name = reader.identifier("Can't find element '{}' of type 'minecraft:mob_effect'")
        reader.gap()
    duration, amplifier = 600, 0
    if giving and reader.more:
        duration = -1 if reader.option("infinite") else reader.integer(1, 1_000_000) * 20
        amplifier = reader.integer(0, 255) if reader.more else 0
        reader.option("true", "false")

    def run(source: Source) -> None:
        entities, removed = selected.entities(source), False
        for entity in entities:
            active = entity.nbt.pop("active_effects", [])
            kept = [each for each in active if name and each.get("id") != name]
            removed |= kept != active
            if giving:
                kept.append({"id": name, "duration": duration, "amplifier": amplifier})
            if kept:
                entity.nbt["active_effects"] = kept
        whom, what = counted(entities, "targets"), f"effect {title(name)}" if name else "every effect"
        if not giving and not removed:
            raise CommandError(
                "Target doesn't have the requested effect" if name else "Target has no effects to remove"
            )
        source.report(f"Applied {what} to {whom}" if giving else f"Removed {what} from {whom}")

    return run


COMMANDS = {
    "clear": clear,
    "effect": effect,
    "gamemode": gamemode,
    "give": give,
    "kill": kill,
    "spawnpoint": spawnpoint,
    "summon": summon,
    "teleport": teleport,
    "tp": teleport,
}
