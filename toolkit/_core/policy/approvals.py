"""Whether a call may run: by the caller's role, the call's effects and the owner's answers."""

from collections.abc import Iterable, Mapping, Sequence

from attrs import Factory, evolve, frozen

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import MADE_UP_KEY, Json, digest
from toolkit._core.plugins.registry import Operation
from toolkit._core.policy.agents import Agent
from toolkit._core.policy.asks import Ask, Asks, AskState
from toolkit._core.policy.bounds import WIDE
from toolkit._core.policy.grants import FORMLESS, Answer, Grant, Grants, Ruling, Uses
from toolkit._core.policy.keys import CORE_KEYS, SEEING
from toolkit._core.policy.needs import MAX_USES, Need, same_again
from toolkit._core.policy.people import ANYONE, Origin, Whom, speaker_key, speaker_names
from toolkit._core.storage.journal import Journal
from toolkit._interfaces.operation import Assessment
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.classifier import PREFIX, usual_effect

MAX_KEYS_IN_ONE_ASK = 40
_CHANGED = "The site has changed since the ask {} showed it, or what would go there has. "


@frozen
class Demand:
    """The approval keys that one call needs."""

    agent: Agent
    operation: Operation
    origin: Origin | None
    effects: Mapping[str, Effect]
    uses: Mapping[str, Uses] = Factory(dict)
    is_paid: bool = False  # it has begun, so rates no longer hold it back


class Approvals:
    def __init__(self, journal: Journal, grants: Grants, asks: Asks) -> None:
        self._journal = journal
        self.grants = grants
        self.asks = asks
        asks.reopen()  # the daemon may have died in the owner's run

    def authorise(
        self, demand: Demand, params: Json, assessment: Assessment, key: str | None
    ) -> tuple[Ask | None, list[int]]:
        """Raises unless the call may run. Returns the one-time yes that it used up, and what it charged."""
        agent, origin = demand.agent, demand.origin
        worst = max(demand.effects.values(), default=Effect.READ)
        if agent.role is Role.OBSERVER and worst > Effect.READ:
            raise ToolkitError(
                "forbidden", f"{agent.name} is an observer and may only read; this would {_VERBS[worst]}."
            )
        if not (rulings := self._rulings(demand)) and not (
            assessment.binding and agent.role is Role.ASSISTANT
        ):
            return None, []
        needs = _needs(demand, rulings, is_bound=bool(assessment.binding))
        approval = self._settle(demand, needs, params, assessment, key)
        rated = (
            (yes, times) for each in rulings.values() for yes, times in each.yeses.items() if yes.terms.times
        )
        return approval, [
            self.grants.charge(yes, origin, times) for yes, times in rated if not demand.is_paid
        ]

    def refund(self, charges: Iterable[int]) -> None:
        for charge in charges:
            self.grants.refund(charge)

    def holds(self, agent: Agent, key: str, origin: Origin | None) -> bool:
        """Whether a standing yes covers one of the core's keys. It asks nothing and counts nothing."""
        return self.grants.ruling(agent.name, key, CORE_KEYS[key].effect, origin, FORMLESS).allows

    def may_waive(self, agent: Agent, key: str, effect: Effect, origin: Origin | None) -> bool:
        return agent.role is Role.ASSISTANT and not self._may_be_refused(agent, key, effect, origin)

    def uncovered(
        self, agent: Agent, commands: Mapping[str, Effect], origin: Origin | None
    ) -> dict[str, Effect]:
        """The keys of an operation's commands that a yes to the operation does not cover."""
        return {
            key: effect
            for key, effect in commands.items()
            if usual_effect(key) < effect == Effect.DESTRUCTIVE
            or self._may_be_refused(agent, key, effect, origin)
        }

    def confirm(self, demand: Demand, approval: Ask | None) -> None:
        """Raises if the owner has taken back a yes that a running call rests on."""
        needs = _needs(demand, self._rulings(evolve(demand, is_paid=True)), is_bound=False)
        if approval and approval.id in self.asks.in_use:
            needs = _beyond(approval, needs)
        if needs:
            key = needs[0].key
            raise ToolkitError(
                "denied", f"The owner withdrew the yes to {key} during this call.", {"key": key}
            )

    def ruling_on(self, ask: Ask, need: Need) -> Ruling:
        return self.grants.ruling(ask.agent, need.key, need.effect, ask.origin, dict(need.uses) or FORMLESS)

    def stored_for(self, ask: Ask, need: Need) -> list[Grant]:
        """The yeses, for its speaker or for everyone, that cover what a yes stored, or else its call."""
        theirs = self.grants.yeses_for(ask.agent, need.key, need.effect, ask.origin)
        including = [yes for yes in theirs if any(map(yes.bounds.includes, need.bounds))]
        return including or list(self.ruling_on(ask, need).yeses)

    def as_it_stands(self, ask: Ask, *, anything: bool = False) -> Ask:
        """Since it was made, "ask every time" may have been turned on, or a player may have had a no."""

        def now(need: Need) -> Need:
            ruling = self.ruling_on(ask, need)
            once = need.once or ruling.every_time or ruling.may_be_barred
            return evolve(need, once=once, bounds=(WIDE,) if anything else need.bounds)

        return evolve(ask, needs=[now(need) for need in ask.needs])

    def allow(self, ask_id: str, players: Sequence[Whom] = (), *, anything: bool = False) -> Ask:
        """With `players`, what stands afterwards is for them alone."""
        ask = self.as_it_stands(self.asks.get_pending(ask_id), anything=anything)
        for need in ask.needs:
            _refuse_if_no(self.ruling_on(ask, need))
        with self._journal.transaction():
            self.asks.set_needs(ask)
            for whom in players or [ANYONE]:
                for grant in (each for need in ask.needs for each in need.grants(ask.agent, whom)):
                    if not self.grants.including(grant):  # a yes to an ask takes nothing away
                        self.grants.record(grant)
            lasts = all(need.lasts for need in ask.needs)
            self.asks.set_state(ask, AskState.ALLOWED if lasts else AskState.APPROVED)
        return self.asks.get(ask.id)

    def deny(self, ask_id: str, players: Sequence[Whom] = ()) -> Ask:
        ask = self.asks.get_pending(ask_id)
        with self._journal.transaction():
            for no in noes_to(ask, players):
                self.grants.record(no)
            self.asks.set_state(ask, AskState.DENIED)
        return self.asks.get(ask.id)

    def forget_yeses(self, key: str, agents: Iterable[str]) -> None:
        """For a key that now stands for something else. Its open asks were for the old meaning too."""
        for agent in agents:
            self.asks.close_for(agent, key)
        for ask in self.asks.pending():
            if ask.operation == key:
                self.asks.set_state(ask, AskState.EXPIRED)
        self.grants.remove([each for each in self.grants.all(key=key) if each.answer is Answer.YES])

    def _may_be_refused(self, agent: Agent, key: str, effect: Effect, origin: Origin | None) -> bool:
        return self.grants.ruling(agent.name, key, max(effect, Effect.WRITE), origin, {}).may_be_barred

    def _rulings(self, demand: Demand) -> dict[str, Ruling]:
        """On each key that needs a yes. One that needs none is still refused by a no to its usual effect."""
        if demand.agent.role not in (Role.ASSISTANT, Role.OBSERVER):
            return {}
        rulings, operation = {}, demand.operation
        for key, effect in sorted(demand.effects.items()):
            if not (is_guarded := effect >= Effect.WRITE or key.startswith(SEEING)):
                if not self.grants.has_a_no(demand.agent.name, key):
                    continue
                effect = max(
                    Effect.WRITE, operation.declared.effect if key == operation.key else usual_effect(key)
                )
            uses = demand.uses.get(key, FORMLESS)
            ruling = self.grants.ruling(
                demand.agent.name, key, effect, demand.origin, uses, counts=not demand.is_paid
            )
            _refuse_if_no(ruling)
            if is_guarded or ruling.may_be_barred:
                rulings[key] = ruling
        return rulings

    def _settle(
        self, demand: Demand, needs: list[Need], params: Json, assessment: Assessment, key: str | None
    ) -> Ask | None:
        """Finds the one-time yes that the call has, or opens its ask."""
        agent, operation, origin = demand.agent, demand.operation.name, demand.origin
        speaker = speaker_key(origin)  # a yes to one player's call is no yes to the same call for another
        call = digest(operation, params, assessment.binding, *filter(None, [speaker]))
        for ask in self.asks.run_by_owner(agent.name, operation, params):
            if speaker and speaker_key(ask.origin) not in (None, speaker):
                continue
            if self._is_asked_anew(ask, origin):
                continue
            if key != ask.run_key and not (_is_chosen(key) and _is_chosen(ask.key)):
                raise self._already_run(ask)
        approved = [
            ask
            for ask in self.asks.approved(agent.name, operation, params)
            if speaker_key(ask.origin) == speaker and (ask.run_at is None or key == ask.run_key)
        ]
        matching = [ask for ask in approved if ask.digest == call]
        for ask in matching or self._asked_again(demand, params, assessment.binding):
            if not _beyond(ask, needs):
                self.asks.use(ask)
                return ask
        outdated = [ask for ask in approved if ask.digest != call]
        changed = _CHANGED.format(outdated[-1].id) if outdated else ""
        if needs:
            ask = self.asks.open(agent.name, operation, params, call, needs, key, assessment, origin)
            shown = evolve(ask, summary=assessment.open_summary or ask.summary)
            raise self._approval_required(agent, shown, changed)
        if outdated:  # a standing yes covers what it is now, but that is not what the owner chose
            for ask in outdated:
                self.asks.set_state(ask, AskState.EXPIRED)
            raise ToolkitError(
                "denied", f"{changed}Nothing was run, and that yes has ended.", {"changed": True}
            )
        for ask in self.asks.for_call(agent.name, call, AskState.PENDING):
            self.asks.set_state(ask, AskState.ALLOWED)  # or the owner might run it a second time
        return None

    def _asked_again(self, demand: Demand, params: Json, binding: str) -> list[Ask]:
        """A player who repeats a request has a new context. The binding says that it does the same there."""
        origin, operation = demand.origin, demand.operation.name
        if not (binding and origin and origin.context_id and params.get("context_id") == origin.context_id):
            return []

        def as_then(ask: Ask) -> str:
            earlier = params | {"context_id": ask.params.get("context_id")}
            return digest(operation, earlier, binding, speaker_key(origin))

        return [
            ask for ask in self.asks.unused() if ask.agent == demand.agent.name and ask.digest == as_then(ask)
        ]

    def _is_asked_anew(self, ask: Ask, origin: Origin | None) -> bool:
        """Its speaker was told of the owner's run, so what they ask for after it is no retry."""
        has_ended = ask.state is AskState.USED and ask.id not in self.asks.in_use
        return bool(has_ended and ask.speaker and origin and ask.run_at and origin.said_at > ask.run_at)

    def _already_run(self, ask: Ask) -> ToolkitError:
        details = {"ask": ask.id, "runAt": int((ask.run_at or 0) * 1000)}
        if ask.state is AskState.APPROVED or ask.id in self.asks.in_use:
            return ToolkitError(
                "busy", "The owner is running this very call for you. Call again for the outcome.", details
            )
        seconds = self.asks.told(ask)
        return ToolkitError(
            "already_run",
            "The owner has already run this very call for you, so it was not run again. "
            f"If you mean it to run once more, call again in {seconds} s.",
            details | {"key": ask.run_key, "retryAfterSeconds": seconds},
        )

    def _approval_required(self, agent: Agent, ask: Ask, changed: str) -> ToolkitError:
        url = self.asks.url(ask)
        details = {"ask": ask.id, "url": url, "keys": [need.key for need in ask.needs]}
        if ask.may_be_answered_in_place and not agent.unattended:
            details["question"] = self.asks.question(ask)
        return ToolkitError(
            "approval_required",
            f"{changed}Nothing was run: {', '.join(map(str, ask.needs))} needs the owner's approval. "
            f"The owner can answer {f'at {url} or ' if url else ''}with `toolkit approve {ask.id}`. "
            "Call again after that.",
            {name: value for name, value in details.items() if value},
        )


def noes_to(ask: Ask, players: Sequence[Whom] = ()) -> list[Grant]:
    return [
        Grant(ask.agent, need.key, need.effect, Answer.NO, whom)
        for need in ask.needs
        for whom in players or [ANYONE]
    ]


def _refuse_if_no(ruling: Ruling) -> None:
    if no := ruling.no:
        whom, flag = (
            (no.agent, "") if no.whom == ANYONE else (f"requests of {no.whom.name}", f" --for {no.whom.name}")
        )
        raise ToolkitError(
            "denied",
            f"The owner said no to {no.key} for {whom}. That stands until the owner withdraws it, "
            f"in the console or with `toolkit approvals withdraw {no.agent} {no.key}{flag}`.",
            {"key": no.key},
        )


def _needs(demand: Demand, rulings: Mapping[str, Ruling], *, is_bound: bool) -> list[Need]:
    needs, speaker = [], speaker_names(demand.origin)
    for key, ruling in rulings.items():
        if not ruling.allows:
            effect, uses = demand.effects[key], demand.uses.get(key, FORMLESS)
            is_beyond = ruling.is_spent or (ruling.has_yes and not key.startswith(PREFIX))
            once = ruling.every_time or ruling.may_be_barred or is_bound or is_beyond
            bounds = same_again(key, effect, ruling.uncovered, speaker) if not once else ()
            needs.append(
                Need(key, effect, once, bounds, tuple(uses.items()) if len(uses) <= MAX_USES else ())
            )
    if len(needs) > MAX_KEYS_IN_ONE_ASK:
        raise ToolkitError(
            "too_large", f"One ask holds at most {MAX_KEYS_IN_ONE_ASK} kinds of command. Split it."
        )
    return needs


def _beyond(ask: Ask, needs: list[Need]) -> list[Need]:
    covered = {(need.key, need.effect) for need in ask.needs}
    return [need for need in needs if (need.key, need.effect) not in covered]


_VERBS = {
    Effect.STORE: "store something",
    Effect.SPEAK: "speak",
    Effect.WRITE: "change the game",
    Effect.DESTRUCTIVE: "be destructive",
}


def _is_chosen(key: str | None) -> bool:
    """Two different keys mean two calls only if the caller chose them."""
    return key is not None and not key.startswith(MADE_UP_KEY)
