"""From a call's arguments to the approval keys that it needs, and whether it has them."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import trio

from toolkit._base.effect import Effect
from toolkit._base.tasks import contained
from toolkit._base.values import Json, encode
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.authority import Authority
from toolkit._core.policy.bounds import speaker_names
from toolkit._core.policy.budgets import Budget
from toolkit._core.policy.grants import Uses
from toolkit._core.policy.keys import CANNOT_UNDO, NO_UNDO, UNKNOWN_PLACE
from toolkit._interfaces.operation import Assessment
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.forms import Form, form_of

_STEP_SECONDS = 0.02
_SPEECH_OVERHEAD = 200  # the event and the audit entry round the words


async def authorise(call: RunningCall, arguments: Json, authority: Authority) -> None:
    execution, operation = call.execution, call.operation
    if operation.declared.assess:
        with call.woken.deferring() if call.woken else contextlib.nullcontext():
            execution.assessment = await _assess(call, arguments)
    assessment, budget = execution.assessment, authority.budgets.of(execution.agent)
    carried, _ = await _classify(call, assessment.commands, budget, is_given=False)
    given = list(operation.signature.commands_in(arguments))
    judged, forms = await _classify(call, given, budget, is_given=True)
    execution.reads = {command: not any(keys.values()) for command, keys in (carried | judged).items()}
    uncovered = authority.approvals.uncovered(execution.agent, _worst(carried.values()), execution.origin)
    effects = _worst([{operation.key: assessment.effect}, assessment.keys, uncovered, *judged.values()])
    execution.effect, execution.is_classified = max(effects.values()), True
    if assessment.is_free and authority.approvals.may_waive(
        execution.agent, operation.key, assessment.effect, execution.origin
    ):
        del effects[operation.key]
    if execution.agent.role is Role.ASSISTANT:
        changes = (each for each, keys in (carried | judged).items() if max(keys.values()) >= Effect.WRITE)
        may_reach_a_zone, why_no_undo = await call.game.doubts(changes, judged)
        if may_reach_a_zone:
            effects[UNKNOWN_PLACE] = Effect.DESTRUCTIVE
        if why_no_undo:
            effects[NO_UNDO] = Effect.DESTRUCTIVE
            execution.explain(f"{why_no_undo} {CANNOT_UNDO}")
    execution.uses = _uses(call, uncovered, [(judged[each], forms.get(each)) for each in given])
    if scope := call.woken:
        with scope.deferring():
            await scope.check_commands(
                {each: max(keys.values()) >= Effect.WRITE for each, keys in (carried | judged).items()}
            )
        effects |= dict.fromkeys(scope.needs, Effect.READ)
        execution.explain(" ".join(scope.needs.values()))
    execution.check_caller()
    with scope.asking() if scope else contextlib.nullcontext():
        execution.authorise(effects)
    if execution.effect is Effect.SPEAK:
        budget.speak(len(encode(execution.params)) + _SPEECH_OVERHEAD * max(len(given), 1))


async def _assess(call: RunningCall, arguments: Json) -> Assessment:
    declared = call.operation.declared
    assert declared.assess
    with contained():
        assessment = await declared.assess(call, **arguments)
    if not (isinstance(assessment, Assessment) and assessment.effect <= call.operation.worst_effect):
        raise TypeError(f"assess must return an Assessment whose effect is at most {declared.worst}")
    return assessment


async def _classify(
    call: RunningCall, commands: Iterable[str], budget: Budget, *, is_given: bool
) -> tuple[dict[str, dict[str, Effect]], dict[str, Form | None]]:
    """In steps, with others' turns between. A thread would slow the event loop for as long as it ran."""
    judged, forms, began = {}, {}, time.perf_counter()
    as_player = is_given and call.config.vantage == "client"
    speaker = speaker_names(call.execution.origin, if_sure=False) if call.woken else None
    for command in dict.fromkeys(commands):
        if time.perf_counter() - began > _STEP_SECONDS:
            await trio.lowlevel.checkpoint()
            await budget.turn()
            call.check_caller()
            began = time.perf_counter()
        call.game.guard(command)  # before it could become an ask
        judged[command] = classify(
            command, call.config.policy.commands, as_player=as_player, speaker=speaker, minds_harm=is_given
        )
        if is_given and call.execution.agent.role is Role.ASSISTANT and any(judged[command].values()):
            forms[command] = form_of(command)
    return judged, forms


def _uses(
    call: RunningCall, uncovered: Iterable[str], commands: list[tuple[dict[str, Effect], Form | None]]
) -> dict[str, Uses]:
    """For each key, the forms that a bounded yes would have to cover."""
    uses: dict[str, Counter[Form | None]] = defaultdict(Counter)
    uses[call.operation.key][Form(amount=call.assessment.amount)] = 1
    for key in (*call.assessment.keys, *uncovered):
        uses[key][None] += 1
    for keys, form in commands:
        for key in filter(keys.get, keys):
            uses[key][form] += 1
    return dict(uses)


def _worst(groups: Iterable[Mapping[str, Effect]]) -> dict[str, Effect]:
    worst: dict[str, Effect] = {}
    for group in groups:
        for key, effect in group.items():
            worst[key] = max(effect, worst.get(key, effect))
    return worst
