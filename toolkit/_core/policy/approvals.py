"""Whether a call may run: by the caller's role, the call's effects and the owner's answers."""

from collections.abc import Mapping

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json, digest
from toolkit._core.policy.agents import Agent
from toolkit._core.policy.answers import Answer, Answers
from toolkit._core.policy.asks import MAX_SHOWN, Ask, Asks, AskState, Need
from toolkit._core.storage.journal import Journal
from toolkit._interfaces.operation import Assessment
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.classifier import usual_effect

MAX_KEYS_IN_ONE_ASK = 40


class Approvals:
    def __init__(self, journal: Journal, answers: Answers, asks: Asks) -> None:
        self._journal = journal
        self.answers = answers
        self.asks = asks
        asks.reopen()  # the daemon may have died in the owner's run

    def authorise(
        self,
        agent: Agent,
        operation: str,
        params: Json,
        effects: Mapping[str, Effect],
        assessment: Assessment,
        key: str | None,
    ) -> Ask | None:
        """Raises unless the call may run. Returns the one-time approval that it used up, if any."""
        if (
            agent.role is Role.OBSERVER
            and (worst := max(effects.values(), default=Effect.READ)) > Effect.READ
        ):
            raise ToolkitError(
                "forbidden", f"{agent.name} is an observer and may only read; this would {_VERBS[worst]}."
            )
        if not (guarded := _guarded(agent, effects)):
            return None
        needs = self._unanswered(agent, guarded, bound=bool(assessment.binding))
        call = digest(operation, params, assessment.binding)
        for ask in self.asks.run_by_owner(agent.name, operation, params):
            if key != ask.run_key and None in (key, ask.key):  # two different keys mean two calls
                raise self._already_run(ask)
        for ask in self.asks.for_call(agent.name, call, AskState.APPROVED):
            if not _beyond(ask, needs) and (ask.run_at is None or key == ask.run_key):
                self.asks.use(ask)
                return ask
        if needs:
            ask = self.asks.open(agent.name, operation, params, call, needs, key, assessment)
            raise self._approval_required(agent, ask)
        for ask in self.asks.for_call(agent.name, call, AskState.PENDING):
            self.asks.set_state(ask, AskState.ALLOWED)  # or the owner might run it a second time
        return None

    def may_waive(self, agent: Agent, key: str, effect: Effect) -> bool:
        return (
            agent.role is Role.ASSISTANT
            and self.answers.standing(agent.name, key, effect).answer is not Answer.NO
        )

    def uncovered(self, agent: Agent, commands: Mapping[str, Effect]) -> dict[str, Effect]:
        """The keys of an operation's commands that a yes to the operation does not cover."""
        return {
            key: effect
            for key, effect in commands.items()
            if usual_effect(key) < effect == Effect.DESTRUCTIVE
            or self.answers.standing(agent.name, key, effect).answer is Answer.NO
        }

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
        with self._journal.transaction():
            once = False
            for need in ask.needs:
                every_time = self.answers.standing(ask.agent, need.key, need.effect).every_time
                if allow and (need.once or every_time):
                    once = True
                else:
                    self.answers.record(
                        ask.agent,
                        need.key,
                        need.effect,
                        Answer.YES if allow else Answer.NO,
                        every_time=every_time,
                    )
            self.asks.set_state(
                ask, AskState.DENIED if not allow else AskState.APPROVED if once else AskState.ALLOWED
            )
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
            if self.answers.standing(agent, key, effect).answer is Answer.NO:
                raise ToolkitError(
                    "denied",
                    f"The owner said no to {key} for {agent}. That stands until the owner withdraws it, "
                    f"in the console or with `toolkit approvals withdraw {agent} {key}`.",
                    {"key": key},
                )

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
    if agent.role is not Role.ASSISTANT:
        return {}
    return {key: effect for key, effect in effects.items() if effect >= Effect.WRITE}


def _beyond(ask: Ask, needs: list[Need]) -> list[Need]:
    covered = {(need.key, need.effect) for need in ask.needs}
    return [need for need in needs if (need.key, need.effect) not in covered]


_VERBS = {Effect.SPEAK: "speak", Effect.WRITE: "change the game", Effect.DESTRUCTIVE: "be destructive"}
