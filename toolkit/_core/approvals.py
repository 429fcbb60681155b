"""Whether a call may run: by the caller's role, the call's effects and the owner's answers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from toolkit._core.agents import Agent
from toolkit._core.answers import Answers
from toolkit._core.asks import MAX_SHOWN, Ask, Asks, Need
from toolkit._effect import Effect
from toolkit._errors import ToolkitError
from toolkit._json import Json, digest
from toolkit._operation import Assessment

if TYPE_CHECKING:
    from toolkit._core.core import Core

MAX_KEYS_IN_ONE_ASK = 40


class Approvals:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self.answers = Answers(core)
        self.asks = Asks(core)

    def authorise(self, agent: Agent, operation: str, params: Json, assessment: Assessment) -> Ask | None:
        """Raises unless the call may run. Returns the one-time approval that it used up, if any."""
        effects = assessment.effects
        if agent.role == "observer" and (worst := max(effects.values())) > Effect.READ:
            raise ToolkitError(
                "forbidden", f"{agent.name} is an observer and may only read; this would {_VERBS[worst]}."
            )
        if not (guarded := _guarded(agent, effects)):
            return None
        needs = self._unanswered(agent, guarded, bound=bool(assessment.binding))
        call = digest(operation, params, assessment.binding)
        for ask in self.asks.for_call(agent.name, call, "approved"):
            if not _beyond(ask, needs):
                self.asks.use(ask)
                return ask
        if needs:
            raise self._approval_required(agent, self.asks.open(agent.name, operation, params, call, needs))
        for ask in self.asks.for_call(agent.name, call, "pending"):
            self.asks.set_state(ask, "allowed")  # or the owner might run it a second time
        return None

    def confirm(self, agent: Agent, effects: Mapping[str, Effect], approval: Ask | None) -> None:
        """Raises if the owner has taken back a yes that a running call rests on."""
        needs = self._unanswered(agent, _guarded(agent, effects), bound=False)
        if approval and approval.id in self.asks.in_use:
            needs = _beyond(approval, needs)
        if needs:
            key = needs[0].key
            raise ToolkitError(
                "denied", f"The owner withdrew the yes to {key} during this call.", {"key": key}
            )

    def answer(self, ask_id: str, *, allow: bool) -> Ask:
        ask = self.asks.get_pending(ask_id)
        if allow:
            self._refuse_standing_no(ask.agent, {need.key: need.effect for need in ask.needs})
        with self._core.journal.transaction():
            once = False
            for need in ask.needs:
                every_time = self.answers.standing(ask.agent, need.key, need.effect).every_time
                if allow and (need.once or every_time):
                    once = True
                else:
                    self.answers.record(
                        ask.agent, need.key, need.effect, "yes" if allow else "no", every_time=every_time
                    )
            self.asks.set_state(ask, "denied" if not allow else "approved" if once else "allowed")
        return self.asks.get(ask.id)

    def _unanswered(self, agent: Agent, effects: Mapping[str, Effect], *, bound: bool) -> list[Need]:
        self._refuse_standing_no(agent.name, effects)
        needs = []
        for key, effect in sorted(effects.items()):
            standing = self.answers.standing(agent.name, key, effect)
            if not standing.allows:
                needs.append(Need(key, effect, once=standing.every_time or bound))
        if len(needs) > MAX_KEYS_IN_ONE_ASK:
            raise ToolkitError(
                "too_large", f"One ask holds at most {MAX_KEYS_IN_ONE_ASK} kinds of command. Split it."
            )
        return needs

    def _refuse_standing_no(self, agent: str, effects: Mapping[str, Effect]) -> None:
        for key, effect in effects.items():
            if self.answers.standing(agent, key, effect).answer == "no":
                raise ToolkitError(
                    "denied",
                    f"The owner said no to {key} for {agent}. That stands until the owner withdraws it, "
                    f"in the console or with `toolkit approvals withdraw {agent} {key}`.",
                    {"key": key},
                )

    def _approval_required(self, agent: Agent, ask: Ask) -> ToolkitError:
        url = self.asks.url(ask)
        # Nobody may say yes to exact arguments that the question had to cut.
        fits = len(ask.arguments_text) <= MAX_SHOWN or not any(need.once for need in ask.needs)
        details = {"ask": ask.id, "url": url, "keys": [need.key for need in ask.needs]}
        details["question"] = self.asks.question(ask) if fits and not agent.unattended else None
        return ToolkitError(
            "approval_required",
            f"Nothing was run: {', '.join(map(str, ask.needs))} needs the owner's approval. "
            f"The owner can answer {f'at {url} or ' if url else ''}with `toolkit approve {ask.id}`. "
            "Call again after that.",
            {name: value for name, value in details.items() if value},
        )


def _guarded(agent: Agent, effects: Mapping[str, Effect]) -> dict[str, Effect]:
    """Those that need a yes."""
    if agent.role != "assistant":
        return {}
    return {key: effect for key, effect in effects.items() if effect >= Effect.WRITE}


def _beyond(ask: Ask, needs: list[Need]) -> list[Need]:
    covered = {(need.key, need.effect) for need in ask.needs}
    return [need for need in needs if (need.key, need.effect) not in covered]


_VERBS = {Effect.SPEAK: "speak", Effect.WRITE: "change the game", Effect.DESTRUCTIVE: "be destructive"}
