"""Commands are judged by what they do. Whatever cannot be judged is destructive."""

import re
from collections.abc import Collection, Mapping
from types import MappingProxyType

from toolkit._base.effect import Effect
from toolkit._minecraft import harm
from toolkit._minecraft.grammar import Clause, GrammarError, after_entity, unwrap
from toolkit._minecraft.verbs import EXCEPTIONS, MESSAGES, TARGET_FIRST, USUAL, canonical_verb

PREFIX = "command:"
OPAQUE_KEYS = (PREFIX + "execute", PREFIX + "unknown")  # for what we cannot read, which may be any command

_NO_OVERRIDES: Mapping[str, Effect] = MappingProxyType({})
_SEARCHES = dict.fromkeys(("locate", "locatebiome"), Effect.READ)
_NAMEABLE = re.compile(r"[\w.:+?-]{1,64}")
_SPACES = re.compile("  +")
_BOX_VERBS = frozenset({"clone", "fill", "fillbiome"})
_CHANGES_SPEAKER = frozenset({"as", "on", "summon"})


def classify(
    command: str,
    overrides: Mapping[str, Effect] = _NO_OVERRIDES,
    *,
    as_player: bool = False,
    speaker: Collection[str] | None = None,
    minds_harm: bool = True,
) -> dict[str, Effect]:
    """The approval keys that `command` needs, each with its effect. The greatest is the command's effect.

    `overrides` gives verbs another effect; a hazard is destructive all the same.
    `as_player` says that it goes through a player's own game, where speech bears their name.
    `speaker` is for an agent that players command: the name and UUID, in lower case, of the one who asked,
    or none. To move or alter anyone else is then destructive.
    Without `minds_harm`, a form is not destructive for the harm that it does. That is for the commands of a
    tool, which the owner allows as a whole.
    """
    keys = _classify(command, overrides, as_player=as_player, minds_stalls=True)
    if minds_harm and any(keys.values()) and not any(key in keys for key in OPAQUE_KEYS):
        clauses, verb, arguments = unwrap(command)
        harmful = [f"execute-{clause.name}" for clause in clauses if harm.clause_is_harmful(clause, speaker)]
        if (
            verb
            and keys[PREFIX + verb] is Effect.WRITE
            and harm.is_harmful(verb, arguments, clauses, speaker)
        ):
            harmful.append(verb)
        keys |= {PREFIX + verb: Effect.DESTRUCTIVE for verb in harmful}
    return keys


def changes_nothing(command: str, overrides: Mapping[str, Effect] = _NO_OVERRIDES) -> bool:
    """Whether it only reads, however long that may take the server."""
    return not any(
        _classify(command, {**_SEARCHES, **overrides}, as_player=False, minds_stalls=False).values()
    )


def _classify(
    command: str, overrides: Mapping[str, Effect], *, as_player: bool, minds_stalls: bool
) -> dict[str, Effect]:
    if "\n" in command or "\r" in command or "\0" in command:  # the game would see other text than we do
        return {PREFIX + "unknown": Effect.DESTRUCTIVE}
    try:
        clauses, verb, arguments = unwrap(command)
    except GrammarError:
        return {PREFIX + "execute": Effect.DESTRUCTIVE}
    overrides = _by_verb(overrides) if overrides else overrides
    keys = {}
    everywhere = False
    if clauses:
        everywhere = any(map(_reaches_everything, clauses))
        for own in sorted(set(filter(None, map(_own_verb, clauses)))):
            keys[PREFIX + own] = _widened(overrides.get(own, USUAL[own]), everywhere)
        if any(c.name == "summon" and harm.plants_command(c.arguments[0], "summon") for c in clauses):
            keys[PREFIX + "execute-summon"] = Effect.DESTRUCTIVE
    if minds_stalls and _may_stall(command, clauses):
        stalling = "execute-if" if verb is None else verb if _NAMEABLE.fullmatch(verb) else "unknown"
        return keys | {PREFIX + stalling: Effect.DESTRUCTIVE}
    if verb is None:
        return keys or {PREFIX + "execute-if": overrides.get("execute-if", Effect.READ)}
    if verb not in USUAL and not _NAMEABLE.fullmatch(verb):
        return keys | {PREFIX + "unknown": Effect.DESTRUCTIVE}
    effect = _judge(verb, arguments, overrides.get(verb), everywhere)
    # `tellraw` shows no speaker, so it matters not who runs it.
    is_signed = effect is Effect.SPEAK and verb != "tellraw"
    if is_signed and (as_player or any(clause.name in _CHANGES_SPEAKER for clause in clauses)):
        effect = Effect.WRITE
    keys[PREFIX + verb] = max(effect, keys.get(PREFIX + verb, effect))
    return keys


def usual_effect(key: str, overrides: Mapping[str, Effect] = _NO_OVERRIDES) -> Effect:
    """The effect of a key's command when it is more than a query and nothing makes it worse."""
    verb = _verb_of(key)
    return _by_verb(overrides).get(verb, USUAL.get(verb, Effect.DESTRUCTIVE))


def canonical_key(key: str) -> str:
    """A command's key as `classify` spells it. An operation's key is left as it is."""
    return PREFIX + _verb_of(key) if key.strip().lower().startswith(PREFIX) else key


def names_a_verb(key: str) -> bool:
    return bool(_NAMEABLE.fullmatch(_verb_of(key)))


def spoken_text(command: str) -> str | None:
    """The message, if `command` comes down to `say`, `me`, `msg` or `teammsg`."""
    try:
        _, verb, arguments = unwrap(command)
        if verb not in MESSAGES:
            return None
        return (after_entity(arguments) if verb == "msg" else arguments) or None
    except GrammarError:
        return None


def _verb_of(key: str) -> str:
    return canonical_verb(key.strip().lower().removeprefix(PREFIX).strip())


def _by_verb(overrides: Mapping[str, Effect]) -> Mapping[str, Effect]:
    return {_verb_of(key): effect for key, effect in overrides.items()}


def _own_verb(clause: Clause) -> str | None:
    """What a clause does by itself, whatever is run after it."""
    if clause.name in ("store", "summon"):
        return f"execute-{clause.name}"
    return "function" if clause.name in ("if", "unless") and clause.arguments[0] == "function" else None


def _reaches_everything(clause: Clause) -> bool:
    return clause.name not in ("if", "unless") and any(map(harm.selects_everything, clause.arguments))


def _may_stall(command: str, clauses: list[Clause]) -> bool:
    """Even a read can: by searching a huge box, or by running once for each pair of entities."""
    return sum(map(_reaches_everything, clauses)) > 1 or harm.searches_far(command)


def _widened(effect: Effect, everywhere: bool) -> Effect:
    return Effect.DESTRUCTIVE if everywhere and effect is Effect.WRITE else effect


def _judge(verb: str, arguments: str, override: Effect | None, everywhere: bool) -> Effect:
    effect = _effect_of_form(verb, arguments)
    if verb == "tellraw":
        planted = harm.tellraw_plants_command(arguments)
    else:
        inert = effect is Effect.READ or verb in MESSAGES
        planted = not inert and harm.plants_command(arguments, verb)
    if planted:
        return Effect.DESTRUCTIVE
    if override is not None:
        effect = override
    huge = verb in _BOX_VERBS and harm.box_is_huge(arguments)
    return _widened(effect, everywhere or huge or harm.selects_everything(arguments))


def _effect_of_form(verb: str, arguments: str) -> Effect:
    if verb in EXCEPTIONS:
        try:
            rest = _SPACES.sub(" ", after_entity(arguments) if verb in TARGET_FIRST else arguments)
        except GrammarError:
            return Effect.DESTRUCTIVE
        for form, effect in EXCEPTIONS[verb]:
            if form.match(rest):
                return effect
    # Our names for what `execute` does are no commands of the game, though a mod could take one.
    return Effect.DESTRUCTIVE if verb.startswith("execute-") else USUAL.get(verb, Effect.DESTRUCTIVE)
