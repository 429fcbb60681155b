"""The narrow form of a command: its subject, amount and target. A yes can be bounded by these."""

import re

from attrs import evolve, frozen

from toolkit._minecraft.grammar import GrammarError, coordinates, split_arguments, unwrap
from toolkit._minecraft.harm import HOSTILE, SENDER, Scene, plain_id, scene_of

ENDLESS = 1_000_001  # seconds: one more than the game's longest effect that ends
GIFTS = frozenset({"give", "enchant", "experience", "summon"})  # these add up when they are repeated

# The verbs that have a form with arguments, and which of a form's parts each has.
PARTS = {
    verb: frozenset(parts.split())
    for parts, verbs in {
        "subject amount target": "effect enchant experience give",
        "subject target": "gamemode locate playsound spawnpoint summon tp",
        "subject amount": "weather",
        "subject": "difficulty gamerule save-all time",
    }.items()
    for verb in verbs.split()
}

_LONGEST = 500
_LONGEST_WEATHER = {"clear": 180_000, "rain": 24_000, "thunder": 15_600}  # ticks, where the game chooses
_SUBJECT = re.compile(r"[a-z0-9_.:/# -]{0,100}")  # so it has no components, NBT or wildcards
_NUMBER = re.compile(r"\d{1,9}", re.A)
_PRECIOUS = re.compile(
    r"diamond|netherite|ancient_debris|emerald|gold_|_gold|golden_apple|iron_(?:ingot|block|golem)|raw_iron"
    r"|elytra|totem|nether_star|beacon|conduit|heart_of_the_sea|shulker|trident|mace|heavy_core|trial_key"
    r"|enchanted|experience_bottle|smithing_template|spawn_egg|dragon_|_skull|mending|villager"
    r"|bedrock|barrier|end_portal|reinforced|budding|vault|^(?:creative|spectator|levels)$"
)


@frozen
class Form:
    subject: str = ""  # an item, mode, effect or mob
    amount: int | None = None
    level: int | None = None  # of an effect
    target: str | None = None  # as `Scene.who` gives it
    place: str | None = None  # absolute coordinates, perhaps with their dimension

    @property
    def is_repeatable(self) -> bool:
        """Whether a yes to one can be a yes to more. Treasure and monsters are for the owner to hand out."""
        return not (_PRECIOUS.search(self.subject) or HOSTILE.fullmatch(self.subject))


def form_of(command: str) -> Form | None:
    """None if it has added data, a selector, a clause or an argument that a form has no room for."""
    if len(command) > _LONGEST:
        return None
    try:
        clauses, verb, arguments = unwrap(command)
        scene = scene_of(clauses)
        form = _read([verb or "", *split_arguments(arguments)], scene) if scene.is_plain else None
    except (GrammarError, _FormlessError):
        return None
    return form if form and _SUBJECT.fullmatch(form.subject) else None


class _FormlessError(Exception):
    pass


def _read(words: list[str], scene: Scene) -> Form | None:
    def on(target: str, subject: str, amount: int | None = None) -> Form:
        return Form(plain_id(subject), amount, target=_known(scene.who(target)))

    match words:
        case ["give" | "enchant", target, subject, *count] if len(count) <= 1:
            return on(target, subject, _number(count, 1))
        case ["gamemode", mode, *target] if len(target) <= 1:
            return on([*target, SENDER][0], mode)
        case ["effect", "give", target, effect, *rest] if len(rest) <= 3:
            seconds = ENDLESS if rest[:1] == ["infinite"] else _number(rest, 30)
            return evolve(on(target, effect, seconds), level=_number(rest[1:], 0) + 1)
        case ["effect", "clear", target, *effect] if len(effect) <= 1:
            return on(target, " ".join(["clear", *map(plain_id, effect)]))
        case ["experience", "add", target, amount, *unit] if len(unit) <= 1:
            return on(target, [*unit, "points"][0], _number([amount], 0))
        case ["tp", target, x, y, z, *turn] | ["spawnpoint", target, x, y, z, *turn] if (
            coordinates(turn) is not None
        ):
            place = _place([x, y, z], scene)
            return evolve(on(target, place), place=place)
        case ["summon", mob, *position] if len(position) in (0, 3):
            if near := scene.beside(position):
                return Form(plain_id(mob), target=near)
            return Form(plain_id(mob), place=_place(position, scene))
        case ["locate", kind, name]:
            return Form(f"{kind} {plain_id(name)}", target=_known(scene.near))
        case ["playsound", sound, _, target] | ["playsound", sound, _, target, "~", "~", "~"]:
            return on(target, sound)
        case ["weather", kind, *duration] if len(duration) <= 1:
            return Form(kind, _ticks(duration[0]) if duration else _LONGEST_WEATHER.get(kind))
        case ["time", "set", *rest] | ["time" | "difficulty" | "gamerule" | "save-all", *rest]:
            return Form(" ".join(map(plain_id, rest)))
        case [_] if scene.near == SENDER:
            return on(SENDER, "")
    return None


def _known(who: str | None) -> str:
    if who is None:
        raise _FormlessError
    return who


def _number(words: list[str], default: int) -> int:
    if words and not _NUMBER.fullmatch(words[0]):
        raise _FormlessError
    return int(words[0]) if words else default


def _ticks(duration: str) -> int:
    unit = {"d": 24_000, "s": 20, "t": 1}.get(duration[-1:])
    return _number([duration[:-1] if unit else duration], 0) * (unit or 1)


def _place(position: list[str], scene: Scene) -> str:
    """After `at`, the dimension would be whichever that player is in."""
    read = coordinates(position)
    if (
        not read
        or any(is_relative for is_relative, _ in read)
        or not (scene.dimension or scene.near == SENDER)
    ):
        raise _FormlessError
    return " ".join(position) + (
        f" in {scene.dimension}" if scene.dimension not in (None, "overworld") else ""
    )
