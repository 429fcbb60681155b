"""What an answer covers as things stand now, in the words that the console and the command line show."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from toolkit import Effect, Key
from toolkit._base.errors import did_you_mean
from toolkit._core.policy.approvals import noes_to
from toolkit._core.policy.asks import Ask, AskState
from toolkit._core.policy.grants import Answer, Grant
from toolkit._core.policy.keys import CORE_KEYS
from toolkit._core.policy.needs import Need, reach_of, title_of, yeses_in_words
from toolkit._core.policy.people import UUID, Whom
from toolkit._features.approvals.feature import Answering
from toolkit._features.approvals.results import AskEntry, NeedEntry, Ran, Speaker
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.classifier import PREFIX, classify, usual_effect
from toolkit._minecraft.verbs import USUAL, canonical_verb


def described(parts: Answering, ask: Ask) -> AskEntry:
    """With what each answer would do, or else what the one that was given still does."""
    if (state := parts.asks.state_now(ask)) is AskState.PENDING:
        ask = parts.approvals.as_it_stands(ask)
    who = ask.speaker
    entry = AskEntry(
        ask.id,
        ask.agent,
        parts.daemon.server_name(),
        ask.operation,
        ask.params,
        [NeedEntry(need.key, str(need.effect), not need.lasts) for need in ask.needs],
        ask.coverage,
        parts.asks.question(ask),
        state,
        int(ask.at * 1000),
        int(ask.expires * 1000),
        parts.asks.url(ask),
        ask.summary or None,
        Speaker(who.name, who.uuid, who.words, who.is_private, not who.doubt, who.doubt) if who else None,
        int(ask.run_at * 1000) if ask.run_at else None,
        _ran(parts, ask),
    )
    if state is AskState.PENDING:
        return _with_choices(parts, ask, entry)
    return replace(entry, standing=_aftermath(parts, ask, state) or None)


def _ran(parts: Answering, ask: Ask) -> Ran | None:
    """A call may read for a long time before the audit log has it, or that has only an earlier try."""
    ran = Ran(*found) if (found := parts.audit.of_ask(ask.id)) else None
    is_unlogged = ask.id in parts.asks.in_use and not (ran and ran.outcome == "running")
    return Ran(None, "running", None) if is_unlogged else ran


def declared_key(parts: Answering, name: str) -> Key | None:
    """A key that is neither an operation nor a command."""
    own = (key for operation in parts.registry.operations.values() for key in operation.declared.keys)
    return next((key for key in (*CORE_KEYS.values(), *own) if key.name == name), None)


def ended_by(parts: Answering, noes: Iterable[Grant]) -> list[str]:
    """The yeses that are deleted when these are stored."""
    ended = (each for no in noes for each in parts.grants.replaced_by(no))
    return list(dict.fromkeys(title_of(each) for each in ended if each.answer is Answer.YES))


def spared_by(parts: Answering, noes: Iterable[Grant]) -> list[str]:
    """A no to the destructive forms of a key leaves its milder uses. Any other covers reads too."""

    def usual(key: str) -> Effect:
        if declared := declared_key(parts, key):
            return declared.effect
        if operation := parts.registry.operations.get(key):
            return operation.declared.effect
        return usual_effect(key, parts.settings.policy.commands)

    return list(dict.fromkeys(no.key for no in noes if usual(no.key) < no.effect == Effect.DESTRUCTIVE))


def grant_warnings(parts: Answering, yeses: Sequence[Grant]) -> list[str]:
    """Why these, which differ only in whom they are for, may not be what the owner means."""
    name, key, effect, bounds = yeses[0].agent, yeses[0].key, yeses[0].effect, yeses[0].bounds
    agent, verb, warnings = parts.agents.get(name), key.removeprefix(PREFIX), []
    known = {*USUAL, *(canonical_verb(each.removeprefix(PREFIX)) for each in parts.settings.policy.commands)}
    if key.startswith(PREFIX) and verb not in known:
        warnings.append(f"The game itself has no command {verb}.{did_you_mean(verb, known)}")
    operations = parts.registry.operations.values()
    users = [each for each in operations if each.key == key or (verb != key and each.signature.commands)]
    if agent.revoked or not (agent.role is Role.ASSISTANT or (agent.role is Role.OBSERVER and not effect)):
        what = "revoked" if agent.revoked else f"an {agent.role}"
        warnings.append(f"{name} is {what}, and answers hold only for an assistant.")
    elif users and not any(parts.access.permits(agent, operation) for operation in users):
        warnings.append(f"{name} cannot use {key}: what it needs is not among its tools, or is switched off.")
    if effect is Effect.DESTRUCTIVE and bounds.is_wide:
        warnings.append(f"{key} is destructive, and this yes covers any arguments, without asking.")
    if (
        key.startswith(PREFIX)
        and effect is Effect.WRITE
        and (harmful := ", ".join(_harmful_among(verb, bounds.only or ())))
    ):
        warnings.append(f"It will still ask for {harmful}, which only --effect destructive covers.")
    if bounds.follows_speaker and (why := parts.speakers.fakeable()):
        warnings.append(f"No speaker is sure here, so it will still ask: {why}.")
    for older in parts.grants.all(name, key):
        is_replaced = any(map(older.gives_way_to, yeses))
        if older.answer is Answer.YES and is_replaced and older.bounds != bounds:
            warnings.append(f"This yes replaces your yes to {title_of(older)}, {reach_of(older)}.")
        elif older.answer is Answer.NO and is_replaced:
            warnings.append(f"This yes replaces your no to {title_of(older)}.")
        elif older.answer is Answer.NO and any(_may_overrule(older, yes) for yes in yeses):
            warnings.append(f"Your no to {title_of(older)} still stands, and comes before this yes.")
    return warnings


def _harmful_among(verb: str, subjects: Iterable[str]) -> list[str]:
    head = {"summon": "summon", "effect": "effect give Someone"}.get(verb, f"{verb} Someone")
    named = (each for each in subjects if "*" not in each and not each.startswith("clear"))
    return [each for each in named if Effect.DESTRUCTIVE in classify(f"{head} {each}").values()]


def _may_overrule(no: Grant, yes: Grant) -> bool:
    are_two_players = no.whom.id != yes.whom.id and UUID.fullmatch(no.whom.id) and UUID.fullmatch(yes.whom.id)
    return no.effect <= yes.effect and not are_two_players


def _with_choices(parts: Answering, ask: Ask, entry: AskEntry) -> AskEntry:
    plain, widened = ask.if_allowed(), parts.approvals.as_it_stands(ask, anything=True).if_allowed()
    entry = replace(
        entry,
        if_allowed=plain,
        if_allowed_anything=None if widened == plain else widened,
        if_denied=f"Refuses {_refusal(parts, noes_to(ask))}",
        deny_ends=ended_by(parts, noes_to(ask)),
    )
    if (speaker := ask.speaker) and speaker.uuid:
        whom, may_last = Whom(speaker.uuid, speaker.name), any(need.lasts for need in ask.needs)
        entry = replace(
            entry,
            if_allowed_for_speaker=ask.if_allowed(whom) if speaker.sure_uuid and may_last else None,
            if_denied_for_speaker=f"Refuses {_refusal(parts, noes_to(ask, [whom]))}",
        )
    rulings = [parts.approvals.ruling_on(ask, need) for need in ask.needs]
    if refused := ", ".join(title_of(each.no) for each in rulings if each.no):
        words = f"You have since said no to {refused}, so this cannot run until you withdraw that."
        return replace(entry, blocked=words)
    if all(each.allows for each in rulings):
        allowed = ", ".join(dict.fromkeys(title_of(yes) for each in rulings for yes in each.yeses))
        return replace(
            entry, standing=f"You have since allowed {allowed}, so it runs if the agent calls again."
        )
    return entry


def _aftermath(parts: Answering, ask: Ask, state: AskState) -> str:
    """It is read from the grants as they are stored, so the two cannot differ."""
    noes = [no for need in ask.needs if (no := parts.approvals.ruling_on(ask, need).no)]
    if state is AskState.DENIED:
        return f"Refused: {_refusal(parts, noes)}" if noes else "That no has since been withdrawn."
    stored = {need: parts.approvals.stored_for(ask, need) for need in ask.needs if not need.once}
    standing = yeses_in_words([yes for yeses in stored.values() for yes in yeses])
    words = [standing and f"Allowed from now on: {standing}."]
    if state in (AskState.ALLOWED, AskState.APPROVED) and ask.run_at is None:
        ended = _listed(need for need, yeses in stored.items() if need.lasts and not yeses)
        words.append(ended and f"The yes to {ended} no longer stands.")
        if state is AskState.APPROVED:
            fate = "A no now keeps it from running" if noes else "It has not been used yet"
            once = _listed(need for need in ask.needs if not need.lasts)
            words.append(f"Allowed for this one call: {once}. {fate}.")
    return " ".join(filter(None, words))


def _refusal(parts: Answering, noes: list[Grant]) -> str:
    words = f"{', '.join(map(title_of, noes))} from now on"
    if spared := ", ".join(spared_by(parts, noes)):
        return f"{words}. That leaves ordinary uses of {spared} as they are."
    return f"{words}, even where it only reads."


def _listed(needs: Iterable[Need]) -> str:
    return ", ".join(map(str, needs))
