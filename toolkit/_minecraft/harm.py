"""What makes an everyday command destructive.

It may plant a command, reach with no bound, stall the game, or do what `kill` or `clear` does.


Some are harm by their very text. Others may be, since the text cannot tell a meadow from a lava lake or a
stray from a pet. Those count as harm when a player asks for them on anyone else.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from attrs import evolve, frozen

from toolkit._minecraft import snbt
from toolkit._minecraft.grammar import Clause, GrammarError, after_entity, coordinates, split_arguments

BLOCK_LIMIT = 32_768  # the game's own, until a game rule raises it
WIDEST_SEARCH = 10_000  # Paper visits each 512-block region in a selector's box, loaded or not
MAX_ESCAPE_LAYERS = 8
MAX_COMPONENT = 65_536  # a longer one with suspect words in it is not worth the time to parse

# Matched in lower case. A structure block or a jigsaw can load a template with command blocks in it;
# `interpret` turns stored data into a component, click events and all; `\N{...}` has endless spellings.
_PLANTED = re.compile(
    r"""command_?block|command["']?\s*+:|click_?event|run_command|run_function|suggest_command|show_dialog"""
    r"""|structure_block|jigsaw|interpret["']?\s*+[:=/#]|\\n\{\s*+[a-z]"""
)
# `data` names its target by a path, and can copy into the world what we cannot see.
_PLANTED_BY_DATA = re.compile(
    r"\b(?:Command|interpret)\b"
    r"|^(?i:modify ++(?!storage ).* (?:set|merge|append|prepend|insert ++\S++) ++(?:from|string) )"
)
_ACTIVE_KEYS = frozenset({"clickevent", "click_event", "interpret"})

# Options after a string or a compound are not looked at, since those can imitate any option.
_ALL_ENTITIES = re.compile(r"""(?<![^ ])@e(?!\w)(\[[^\]{"']*+)?""")
_BOUND = re.compile(
    r"[\[,]\s*+(?:(?:type|tag|team)\s*+=\s*+[\w#]|name\s*+=\s*+(?:\w|$)"
    r"|(?:limit\s*+=|distance\s*+=\s*+(?:\d*+(?:\.\d++)?\.\.)?)\s*+\d{1,3}+(?:\.\d++)?\s*+(?:,|$)"
    r"|dx\s*+=\s*+-?\d{1,3}+(?!\d))"
)
_ANY_ENTITY = re.compile(r"@[en]\[")
_REACH = re.compile(r"""\b(?:distance|dx|dz)["']?\s*+=\s*+(?:[\d.]{0,99}?\.\.)?-?(\d++)(?!(?:\.\d*)?\.\.)""")
_BOX = re.compile(r"(?:from \S++ ++)?" + r"([~^]?)(-?[\d.]*+) ++" * 6)
ALL_PLAYERS = "@a"
SENDER = "@s"  # the console, or the player whose game sends the command
NEARBY = 16  # blocks

_ONE = re.compile(
    r"""(?:@[ap]\[(?:limit=1,)?name=)?("?)([.*]?\w{1,16}|[0-9a-f-]{36})\1(?:(?:,limit=1)?\])?""", re.A | re.I
)
LOWEST, HIGHEST = -64, 255  # below is the void, and from above every fall kills
LONGEST_FALL = 20
HIGHEST_AMPLIFIER = 9  # far above it, the game's sums overflow, and healing kills
MOST_PARTICLES = 10_000  # many more freeze each client that sees them


def plants_command(arguments: str, verb: str) -> bool:
    """Whether this could leave a command for the game, or a click, to run later."""
    return any(
        depth == MAX_ESCAPE_LAYERS
        or _PLANTED.search(text.lower())
        or (verb == "data" and _PLANTED_BY_DATA.search(text))
        for depth, text in enumerate(layers(arguments))
    )


def searches_far(command: str) -> bool:
    """Whether a selector, even one inside a text component, has a box that could stall the server."""
    selecting = filter(_ANY_ENTITY.search, layers(command))
    return any(float(reach) > WIDEST_SEARCH for text in selecting for reach in _REACH.findall(text))


def mentions(command: str, word: str) -> bool:
    """In any letter case, and behind any escapes."""
    return any(word in text.lower() for text in layers(command))


def layers(text: str) -> Iterator[str]:
    """Strings nest, each with its own escapes, so every layer is searched."""
    for _ in range(MAX_ESCAPE_LAYERS + 1):
        yield text
        if "\\" not in text or (decoded := snbt.unescape(text, strict=False)) == text:
            return
        text = decoded


def tellraw_plants_command(arguments: str) -> bool:
    """As `plants_command`, but the words of the message do not count: only a component's keys can act."""
    if not plants_command(arguments, "tellraw"):
        return False
    try:
        return len(arguments) > MAX_COMPONENT or _has_active_key(snbt.loads(after_entity(arguments)))
    except ValueError:
        return True


def selects_everything(arguments: str) -> bool:
    """Whether there is an `@e` that nothing narrows to a kind, a name, a number or a place."""
    return "@e" in arguments and not all(map(_BOUND.search, _ALL_ENTITIES.findall(arguments)))


def box_is_huge(arguments: str) -> bool:
    """Whether the leading two corners are known to hold more blocks than the game allows by default."""
    if not (box := _BOX.match(arguments)):
        return False
    marks, numbers = box.groups()[::2], box.groups()[1::2]
    try:
        values = [float(number or 0) for number in numbers]
    except ValueError:
        return False
    sides = (abs(values[i] - values[i + 3]) + 1 for i in range(3) if marks[i] == marks[i + 3])
    return math.prod(sides) > BLOCK_LIMIT


def _has_active_key(component: Any) -> bool:
    if isinstance(component, dict):
        return any(key.lower() in _ACTIVE_KEYS or _has_active_key(item) for key, item in component.items())
    return isinstance(component, list) and any(map(_has_active_key, component))


@frozen
class Scene:
    """What the clauses of an `execute` make of `@s` and `~`. None is what cannot be told."""

    executor: str | None = SENDER
    near: str | None = SENDER  # whose place `~` is
    dimension: str | None = None  # only if a clause names it
    is_plain: bool = True  # it runs once, and no clause does more than name a player or a dimension

    def who(self, word: str) -> str | None:
        """A name, a UUID, or one of the two constants."""
        if word in (SENDER, ALL_PLAYERS):
            return self.executor if word == SENDER else word
        return named[2] if (named := _ONE.fullmatch(word)) else None

    def beside(self, position: Sequence[str]) -> str | None:
        """Whose place it is, if the position is close by. An empty one is `~ ~ ~`."""
        read = coordinates(position)
        is_close = read is not None and all(is_relative and abs(by) <= NEARBY for is_relative, by in read)
        return self.near if is_close else None


def scene_of(clauses: Sequence[Clause]) -> Scene:
    scene = Scene()
    for clause in clauses:
        match clause:
            case ("as", [entity]):
                scene = evolve(scene, executor=(who := scene.who(entity)))
            case ("at", [entity]) | ("positioned", ["as", entity]):
                scene = evolve(scene, near=(who := scene.who(entity)), dimension=None)
            case ("in", [dimension]):
                scene, who = evolve(scene, near=None, dimension=plain_id(dimension)), SENDER
            case ("on" | "summon", _):
                scene, who = evolve(scene, executor=None), None
            case ("positioned", _):
                scene, who = evolve(scene, near=None), None
            case _:
                who = None
        scene = evolve(scene, is_plain=scene.is_plain and who not in (None, ALL_PLAYERS))
    return scene


def plain_id(word: str) -> str:
    return word.lower().removeprefix("minecraft:").removeprefix(":")


def _words(text: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9_])(?:{'|'.join(text.split())})(?![a-z0-9_])")


_GOOD_EFFECTS = _words("""
    absorption breath_of_the_nautilus conduit_power dolphins_grace fire_resistance glowing haste health_boost
    hero_of_the_village instant_health invisibility jump_boost luck night_vision regeneration resistance
    saturation slow_falling speed strength water_breathing
""")
_BOSSES_AND_BOMBS = """
    (?:wither|ender_dragon|warden|elder_guardian|creeper|ghast)(?:_spawn_egg)? tnt tnt_minecart end_crystal
    (?:trial_|mob_)?spawner spawner_minecart
"""
_DEADLY_ENTITIES = _words(f"""{_BOSSES_AND_BOMBS}
    (?:small_|dragon_)?fireball wither_skull (?:breeze_)?wind_charge lightning_bolt falling_block
    (?:spectral_)?arrow trident (?:splash_|lingering_)?potion area_effect_cloud evoker_fangs shulker_bullet
    firework_rocket ender_pearl ominous_item_spawner explosion_?(?:power|radius)
""")
# An item can carry any entity, block or effect.
_DEADLY_ITEMS = _words(f"""{_BOSSES_AND_BOMBS}
    (?:block_|bucket_)?entity_data (?:block)?entitytag custom_effects custom_?potion_?effects
    on_consume_effects death_effects charged_?projectiles debug_stick
""")
_DEADLY_BLOCKS = _words(f"{_BOSSES_AND_BOMBS} (?:lake_)?lava (?:soul_)?fire")
_VITAL_ATTRIBUTES = re.compile("health|gravity|fall|scale|movement_speed|jump|burning|knockback")
_VITAL_DATA = _words("""
    [a-z]*items? inventory equipment book loottable offers health air fire owner trusted tame pos motion
    falldistance fall_distance ticksfrozen attributes active_?effects passengers lock spawndata fuse ignited
    explosion_?(?:power|radius) persistencerequired customname
""")
_DEADLY_RULES = re.compile(r"\S*(?:entity_?cramming \S+|random_?tick_?speed \d{3,})")

HOSTILE = _words("""
    blaze bogged breeze cave_spider creaking drowned enderman endermite evoker giant guardian hoglin husk
    illusioner magma_cube parched phantom piglin piglin_brute pillager pufferfish ravager shulker silverfish
    skeleton slime spider stray vex vindicator witch wither_skeleton zoglin zombie zombie_villager
    zombified_piglin
""")
_THIEVES = _words(r"hopper hopper_minecart allay (?:\w+_)?copper_golem")

_JUDGED = _words("""
    advancement attribute clone data difficulty effect enchant experience fill gamemode gamerule give item
    loot particle place posteffect recipe replaceitem ride rotate setblock spawnpoint spectate spreadplayers
    summon tp trigger
""")


def is_harmful(verb: str, arguments: str, clauses: Sequence[Clause], speaker: Collection[str] | None) -> bool:
    """`speaker` is as for `classify`."""
    if not _JUDGED.fullmatch(verb):
        return False
    try:
        words = [word if "\\" in word else word.lower() for word in split_arguments(arguments)]
    except GrammarError:
        return True
    if "" in words:  # between two spaces the game can read a coordinate
        return True
    scene = scene_of(clauses)
    if _harms(verb, words, scene):
        return True
    return speaker is not None and any(
        (who or "").lower() not in speaker for who in _imposed_on(verb, words, scene)
    )


def clause_is_harmful(clause: Clause, speaker: Collection[str] | None) -> bool:
    """`execute summon` is a `summon`, and `execute store` can write where `data` does."""
    if clause.name == "summon":
        return is_harmful("summon", f"{clause.arguments[0]} 0 0 0", (), speaker)
    if clause.name == "store" and clause.arguments[1] in ("block", "entity"):
        return speaker is not None or _has(_VITAL_DATA, clause.arguments[-3:])
    return False


def _harms(verb: str, words: list[str], scene: Scene) -> bool:
    match [verb, *words]:
        case ["effect", "give", _, effect, *rest]:
            is_strong = any(not word.isdecimal() or float(word) > HIGHEST_AMPLIFIER for word in rest[1:2])
            return is_strong or not _GOOD_EFFECTS.fullmatch(plain_id(effect))
        case ["summon", *rest]:
            return _has(_DEADLY_ENTITIES, rest) or _has(_DEADLY_ITEMS, rest)
        case ["give", _, *item] | ["item", "replace", "block", _, _, _, _, "with", *item]:
            return _has(_DEADLY_ITEMS, item) or (verb == "item" and _empties(words))
        case (
            ["setblock", _, _, _, block, *_] | ["fill", _, _, _, _, _, _, block, *_] | ["place", _, block, *_]
        ):
            return _has(_DEADLY_BLOCKS, [block])
        case ["tp", _, x, y, z, *_] | ["tp", x, y, z]:
            return _is_a_fall([x, y, z], scene)
        case ["attribute", _, attribute, *_]:
            return bool(_VITAL_ATTRIBUTES.search(attribute))
        case ["data", action, "block", _, _, _, *rest] | ["data", action, "entity", _, *rest]:
            return action == "remove" or _has(_VITAL_DATA, rest) or _has(_DEADLY_ENTITIES, rest)
        case ["experience", action, _, amount, *_]:
            return action == "set" or amount.startswith("-")
        case ["enchant", _, enchantment, *_]:
            return "curse" in enchantment
        case ["gamerule", *rest]:
            return bool(_DEADLY_RULES.fullmatch(" ".join(rest)))
        case ["particle", _, _, _, _, _, _, _, _, count, *_]:
            return count.isdecimal() and float(count) > MOST_PARTICLES
        case ["item" | "replaceitem", *_] | ["loot", "replace", *_]:  # what was in the slot is gone
            return True
        case ["advancement", "revoke", *_] | ["recipe", "take", *_]:
            return True
    return False


def _imposed_on(verb: str, words: list[str], scene: Scene) -> list[str | None]:
    """Whom it moves or alters. None is anyone, or anyone's things."""
    match [verb, *words]:
        case ["tp", _] | ["tp", _, _, _] | ["gamemode", _] | ["spawnpoint"] | ["trigger", *_]:
            return [scene.who(SENDER)]
        case ["effect", "clear"] | ["spectate"] | ["spectate", _]:
            return [scene.who(SENDER)]
        case ["effect", "give", target, effect, *_]:
            is_gift = scene.who(target) is not None and plain_id(effect) != "glowing"
            return [] if is_gift else [scene.who(target)]
        case ["ride", _, "mount", *_] | ["clone", *_] | ["difficulty", "peaceful"] | ["item", *_]:
            return [None]
        case ["tp" | "attribute" | "enchant" | "ride" | "rotate" | "spawnpoint", target, *_]:
            return [scene.who(target)]
        case ["gamemode" | "effect" | "posteffect" | "spectate", _, target, *_] | [
            "spreadplayers",
            *_,
            target,
        ]:
            return [scene.who(target)]
        case ["summon", mob, *position]:
            if len(position) > 3 or _has(_THIEVES, [mob]):
                return [None]
            return [scene.beside(position)] if _has(HOSTILE, [mob]) else []
        case ["data", _, "block" | "entity", *_]:
            return [None]
        case ["loot", *rest]:  # a mined shulker box comes with all that it holds
            return [None] if {"mine", "kill"} & {*rest} else []
        case ["setblock", _, _, _, block, *modes] | ["fill", _, _, _, _, _, _, block, *modes]:
            return [None] if "destroy" in modes or _has(_THIEVES, [block]) else []
    return []


def _empties(words: list[str]) -> bool:
    slot, item = words[5], words[7] if len(words) > 7 else ""
    return "*" in slot or plain_id(item.partition("[")[0]) == "air"


def _is_a_fall(position: list[str], scene: Scene) -> bool:
    if not (read := coordinates(position)):
        return True
    is_relative, y = read[1]
    if not is_relative:
        is_overworld = scene.dimension == "overworld" or scene.near == SENDER
        return not (LOWEST if is_overworld else 0) <= y <= HIGHEST
    offsets = [by for _, by in read] if position[1].startswith("^") else [y]
    return scene.near is None or any(abs(by) > LONGEST_FALL for by in offsets)


def _has(pattern: re.Pattern[str], words: Sequence[str]) -> bool:
    return any(pattern.search(text.lower()) for text in layers(" ".join(words)))
