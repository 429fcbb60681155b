"""Forms of everyday commands that do what `kill` or `clear` does.

Some are harm by their very text. Others may be, since the text cannot tell a meadow from a lava lake or a
stray from a pet. Those count as harm when a player asks for them on anyone else.
"""

import re
from collections.abc import Collection, Sequence

from toolkit._minecraft.grammar import Clause, GrammarError, coordinates, split_arguments
from toolkit._minecraft.hazards import layers
from toolkit._minecraft.scene import SENDER, Scene, plain_id, scene_of

LOWEST, HIGHEST = -64, 255  # below is the void, and from above every fall kills
LONGEST_FALL = 20
HIGHEST_AMPLIFIER = 9  # far above it, the game's sums overflow, and healing kills
MOST_PARTICLES = 10_000  # many more freeze each client that sees them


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
