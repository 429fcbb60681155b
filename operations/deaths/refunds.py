"""Giving back what a death cost, once, and only what nobody is known to have."""

import json
import math
from functools import partial
from typing import Annotated, cast

from attrs import frozen

from toolkit import Assessment, Call, Effect, Key, Param, ToolkitError, operation
from toolkit._base.errors import clipped, printable
from toolkit._base.loose import as_list, dig
from toolkit._base.values import Json, Record, digest
from toolkit.formats import snbt
from toolkit.gamedata import Box, Item, items_inside
from toolkit.worlds import Block, SavedWorld

from ..players import find_online
from .gifts import STORAGE, commands_for
from .records import Death
from .stacks import Tally, stacks_of, subtract, tally, twins
from .watch import MAX_AGE, NEAR, Watch, is_watching, watch_of

Earlier = Annotated[int, Param(ge=0)]

COPY = Key("once:refund", Effect.WRITE, "give a copy of what a player carried before a death")
_GROUND, _REGAINED, _TAKEN = "still on the ground", "the player has it again", "another player got it"
_STORED = "the same is stored nearby or in their ender chest"
_UNSENDABLE, _REFUSED = "too long for a command", "not taken by the game, so ask again"
_LONGEST_COMMAND = 32_000
_MOST_LISTED = 2800  # characters of an ask's 4,000


class Refund(Record, frozen=True, kw_only=True):
    found: bool = True
    cause: str | None = None
    given: list[str]
    left_out: dict[str, list[str]] = {}  # by the reason
    note: str


@frozen
class Plan:
    death: Death
    name: str
    stacks: list[Json]
    left_out: dict[str, list[str]]

    @property
    def binding(self) -> str:
        return digest(self.death.key, self.death.is_paid, snbt.dumps(self.stacks))


async def _assess(call: Call, player: str, earlier: int = 0) -> Assessment:
    call.scope.check_player(player)
    watch = watch_of(call)
    if not (online := await find_online(call.unscoped_game, player)):
        return _nothing(Refund(found=False, given=[], note="This player is not online."))
    async with watch.turn:
        if not (death := watch.records.find(str(online.uuid), earlier)):
            return _nothing(Refund(found=False, given=[], note="No such death is on record."))
        plan = await _plan(call, watch, death, str(online.name))
    if not plan.stacks:
        return _nothing(Refund(cause=death.cause, given=[], left_out=plan.left_out, note=_why_nothing(death)))
    summary = _summary(call, watch, plan)
    takers = f" Others who got some: {', '.join(plan.death.takers.values())}." if plan.death.takers else ""
    return Assessment(
        Effect.WRITE,
        keys={COPY.name: COPY.effect},
        is_free=True,
        binding=plan.binding,
        summary=summary + takers,
        open_summary=summary,
        plan=plan,
    )


def _nothing(result: Refund) -> Assessment:
    return Assessment(Effect.READ, plan=result)


async def _listing(call: Call) -> bool:
    return is_watching(call)


@operation(
    effect=Effect.WRITE,
    worst=Effect.WRITE,
    requires=["command", "world_files"],
    vantage="server",
    assess=_assess,
    keys=[COPY],
    listing=_listing,
    timeout=300,
)
async def refund(call: Call, player: str, earlier: Earlier = 0) -> Refund:
    """Give back what a death cost."""
    if not isinstance(plan := await call.plan(object), Plan):
        return cast(Refund, plan)
    watch, death, given = watch_of(call), plan.death, list[Json]()
    if call.assessment.binding != plan.binding and call.caller.role != "owner":
        raise ToolkitError("forbidden", "A refund needs a yes of its own, so call refund itself.")
    call.on_error(lambda: {"given": _labels(given)})
    async with watch.turn:
        now = watch.records.deaths.get(death.key, death)
        if now.is_paid and (not death.is_paid or watch.records.due(death) != plan.stacks):
            raise ToolkitError("busy", "Another call has just refunded this death.")
        refused = list[Json]()
        for number, stack in enumerate(plan.stacks):
            if await _give(call, watch, plan, stack, [*refused, *plan.stacks[number + 1 :]]):
                given.append(stack)
            else:
                refused.append(stack)
    note = "These are copies. Whatever did not fit lies at the player's feet."
    left_out = plan.left_out | ({_REFUSED: _labels(refused)} if refused else {})
    return Refund(cause=death.cause, given=_labels(given), left_out=left_out, note=note)


async def _give(call: Call, watch: Watch, plan: Plan, stack: Json, others: list[Json]) -> bool:
    """The stack is struck off before it is sent, so a crash can lose that one, but never repeat it."""
    game = call.unscoped_game
    *steps, last = _commands(call, plan.death, plan.name, stack) or []
    gift = game.batch([last])
    is_ready = not any(each.failed for each in await game.batch(steps).run(stop_on_error=True))
    watch.records.set_due(plan.death, others)
    try:
        if is_ready:
            await gift.run()
    finally:
        (outcome,) = gift.outcomes  # an item's name can make a success read like an error
        has_failed = outcome.failed and not "".join(outcome.output).startswith(("Gave ", "Modified "))
        if not (is_given := outcome.status != "not_run" and not has_failed):
            watch.records.set_due(plan.death, [stack, *others])
    if steps:
        await game.command(f"data remove {STORAGE} drop")
    return is_given


def _commands(call: Call, death: Death, name: str, stack: Json) -> list[str] | None:
    return commands_for(stack, death, name, call.link.max_command_bytes or _LONGEST_COMMAND)


async def _plan(call: Call, watch: Watch, death: Death, name: str) -> Plan:
    if death.is_kept or not death.carried or (death.is_paid and not watch.records.due(death)):
        return Plan(death, name, [], {})
    stacks = stacks_of(watch.records.carried(death))
    # The ground comes first, so that an item which is picked up meanwhile is not missed by both.
    ground = await call.unscoped_game.read_world(partial(_found_at, death, stacks), max_age=0)
    if ground.stale and not death.is_paid:
        raise ToolkitError("busy", f"What lies on the ground cannot be checked. {ground.stale}")
    watch.online.add(name)
    if not any(sample.uuid == death.uuid for sample in await watch.sample(call)):
        raise ToolkitError("busy", f"{name} must respawn first, or carries too much data to be read.")
    if death.is_paid:
        return Plan(death, name, watch.records.due(death), {})
    death = watch.records.deaths.get(death.key, death)
    left_out = {}
    for why, found in (ground.value | {_REGAINED: Tally(death.regained), _TAKEN: Tally(death.taken)}).items():
        stacks, left_out[why] = subtract(stacks, found)
    left_out[_UNSENDABLE] = [stack for stack in stacks if not _commands(call, death, name, stack)]
    stacks = [stack for stack in stacks if stack not in left_out[_UNSENDABLE]]
    return Plan(death, name, stacks, {why: _labels(each) for why, each in left_out.items() if each})


def _found_at(death: Death, stacks: list[Json], world: SavedWorld) -> dict[str, Tally]:
    """The files also hold what lies in chunks that are not loaded."""
    if death.data_version not in (0, world.data_version()):
        raise ToolkitError(
            "unsupported", "The game has been upgraded since, and commands do not convert items."
        )
    chunks = {
        (dimension, x, z)
        for dimension, position in death.spots
        for x, z in Box.of([*map(math.floor, position)] * 2).grown(NEAR).chunks()
    }
    lying, stored = list[Json](), as_list(dig((file := world.player(death.uuid)) and file.nbt, "EnderItems"))
    for dimension, x, z in chunks:
        land = world.dimension(dimension)
        for data in (*land.entities(x, z), *land.chunk(x, z).block_entities.values()):
            if data.get("id") == "minecraft:item":
                lying.append(data.get("Item", {}))
            else:  # a chest, a frame, or a zombie that has put on the armour
                stored += Block("", data).stacks
    return {_GROUND: tally(lying), _STORED: tally(twins(stacks, stored))}


def _summary(call: Call, watch: Watch, plan: Plan) -> str:
    death = plan.death
    paid = sum(each.is_paid and each.key != death.key for each in watch.records.of(death.uuid))
    left_out = "; ".join(f"{why}: {', '.join(labels)}" for why, labels in plan.left_out.items())
    listed = ", ".join(_labels(plan.stacks))
    sentences = [
        f"It gives {plan.name} a COPY of what they carried {death.at - (death.seen_at or 0):.0f} s before",
        f'"{printable(clipped(death.cause, 200))}", {(call.now() - death.at) / 60:,.0f} min ago.',
        "Whatever they hid in those seconds, or a hopper took, would exist twice.",
        death.is_paid and "This is the rest of a refund that was cut short.",
        paid and f"Other deaths of theirs that were refunded: {paid}.",
        left_out and f"Left out ({clipped(left_out, 300)}).",
        len(listed) > _MOST_LISTED and "IT GIVES MORE THAN CAN BE LISTED HERE.",
        f"The list: {clipped(listed, _MOST_LISTED)}.",
    ]
    return " ".join(map(str, filter(None, sentences)))


def _why_nothing(death: Death) -> str:
    if death.is_paid:
        return "This death has been refunded already."
    if death.is_kept:
        return "The game rule let them keep their inventory, so nothing was lost."
    if death.seen_at is None or death.at - death.seen_at > MAX_AGE:
        return "What they carried was not seen in the minute before this death."
    if not death.carried:
        return "They carried nothing. For the death before this one, raise `earlier` by 1."
    dimension, position = death.spots[0]
    return (
        f"Nothing is missing. They died at {' '.join(str(math.floor(at)) for at in position)} in {dimension}."
    )


def _labels(stacks: list[Json]) -> list[str]:
    """Such as `1 bow "Twang" (power 5)`, with like stacks added up."""
    counts = Tally()
    for stack in stacks:
        counts[_description(stack)] += Item.read(stack).count
    return [f"{count} {description}" for description, count in counts.items()]


def _description(stack: Json) -> str:
    """A name is a player's words, so it is quoted."""
    item, held = Item.read(stack), items_inside(stack)
    marks = [f"{name} {level}" for name, level in (item.enchantments or {}).items()]
    marks += [item.potion] if item.potion else []
    marks += [f"holding {', '.join(_labels(held))}"] if held else []
    name = f" {json.dumps(printable(item.name), ensure_ascii=False)}" if item.name else ""
    return f"{item.id.removeprefix('minecraft:')}{name}" + f" ({', '.join(marks)})" * bool(marks)
