"""What each command of the game, and of Carpet, does when nothing in its arguments makes it worse."""

import re

from toolkit._base.effect import Effect

ALIASES = {"teleport": "tp", "xp": "experience", "tell": "msg", "w": "msg", "tm": "teammsg"}

_BY_EFFECT = {
    Effect.READ: "banlist execute-if fetchprofile help list return seed version",
    Effect.SPEAK: "me msg say teammsg tellraw",
    Effect.WRITE: """
        advancement attribute bossbar clone compute data difficulty effect enchant execute-store
        execute-summon experience fill fillbiome forceload gamemode gamerule give item locate locatebiome loot
        particle place placefeature playsound posteffect random recipe replaceitem ride rotate save-all
        save-on scoreboard setblock setworldspawn spawnpoint spectate spreadplayers stopsound stopwatch summon
        swing tag team tick time title tp trigger waypoint weather
    """,
    Effect.DESTRUCTIVE: """
        ban ban-ip chase clear damage datapack debug debugconfig debugmobspawning debugpath defaultgamemode
        deop dialog execute function jfr kick kill op pardon pardon-ip perf player publish raid reload
        save-off schedule script serverpack setidletimeout spawn_armor_trims stop test transfer unpublish
        warden_spawn_tracker whitelist worldborder
    """,
}
# Paper's own reports. With arguments they are some plugin's commands, which could do anything.
_REPORTS = ("about", "mspt", "pl", "plugins", "tps", "ver", "bukkit:plugins", "paper:mspt", "spigot:tps")
USUAL = {verb: effect for effect, verbs in _BY_EFFECT.items() for verb in verbs.split()}

# Everything after these verbs, and after the target of `msg`, is only ever a message.
MESSAGES = frozenset({"me", "msg", "say", "teammsg"})

# The forms below are matched after the first argument of these verbs, which is an entity.
TARGET_FIRST = frozenset({"attribute", "clear", "tag"})

_FORMS = {
    Effect.READ: {
        "attribute": r"\S+ (get|base get|modifier value get)",
        "bossbar": "get|list",
        "clear": r"[a-z#]\S* 0$",  # it only counts. With `*`, a plugin's `clear` may ignore the 0.
        "data": "get",
        "datapack": "list",
        "difficulty": "$",
        "experience": "query",
        "forceload": "query",
        "gamerule": r"\S+$",
        "locate": "poi",  # the other searches can hold the game's thread for minutes
        "posteffect": "list",
        "random": r"value \S+$",  # naming a sequence moves it on
        "scoreboard": "objectives list|players (get|list)",
        "stopwatch": "query",
        "tag": "list",
        "team": "list",
        "tick": "query$",
        "time": r"(of \S+ )?query",
        "waypoint": "list",
        "whitelist": "list$",
        "worldborder": "get$",
        **dict.fromkeys(_REPORTS, "$"),
    },
    Effect.SPEAK: {"random": r"roll \S+$"},
    Effect.DESTRUCTIVE: {
        # Rewards run functions.
        "advancement": "grant",
        # The rules that hold commands in check, or keep a record of them.
        "gamerule": r"(?=\S*(command|block_modifications))\S++",
        # As `clear` does, these empty a slot or overwrite many.
        "item": r"(fill|override) entity|\w+ entity .*(\.\*| with (minecraft:)?air(\[\S*)?)",
        # A template may hold command blocks.
        "place": "jigsaw|structure|template",
    },
}
# For each verb, the arguments that give it another effect than its usual one. The first match counts.
EXCEPTIONS = {
    verb: [
        (re.compile(rf"(?:{forms[verb]})(?!\S)", re.I), effect)
        for effect, forms in _FORMS.items()
        if verb in forms
    ]
    for verb in set().union(*_FORMS.values())
}


def canonical_verb(word: str) -> str:
    """One spelling for each command. A plugin's namespace stays: its `list` is not the game's."""
    verb = word.lstrip("/").lower().removeprefix("minecraft:")
    return ALIASES.get(verb, verb)
