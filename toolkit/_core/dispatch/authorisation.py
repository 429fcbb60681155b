"""From a call's arguments to the approval keys that it needs, and whether it has them."""

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

import trio

from toolkit._base.effect import Effect
from toolkit._base.values import Json, encode
from toolkit._core.calls.call import RunningCall
from toolkit._core.gate.gate import Gate
from toolkit._core.policy.budgets import Budget
from toolkit._core.policy.grants import Uses
from toolkit._core.policy.keys import CORE_KEYS
from toolkit._core.policy.people import speaker_names
from toolkit._interfaces.plugin import Role
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.forms import Form, form_of

_STEP_SECONDS = 0.02
_SPEECH_OVERHEAD = 200  # the event and the audit entry round the words


async def authorise(call: RunningCall, arguments: Json, gate: Gate, budget: Budget) -> None:
    permit, operation, approvals = call.permit, call.operation, call.permit.authority.approvals
    assessment = permit.assessment
    carried, _ = await _classify(call, assessment.commands, gate, budget, is_given=False)
    given = list(operation.signature.commands_in(arguments))
    judged, forms = await _classify(call, given, gate, budget, is_given=True)
    worst = {command: max(keys.values()) for command, keys in (carried | judged).items()}
    permit.reads = {command: not effect for command, effect in worst.items()}
    uncovered = approvals.uncovered(call.agent, _worst(carried.values()), call.origin)
    effects = _worst([{operation.key: assessment.effect}, assessment.keys, uncovered, *judged.values()])
    permit.effect, permit.is_classified = max(effects.values()), True
    if assessment.is_free and approvals.may_waive(call.agent, operation.key, assessment.effect, call.origin):
        del effects[operation.key]
    if call.agent.role is Role.ASSISTANT:
        changes = (command for command, effect in worst.items() if effect >= Effect.WRITE)
        for key, why in (await gate.blocks.doubts(call, changes, judged)).items():
            effects[key] = CORE_KEYS[key].effect
            permit.explain(why)
    permit.uses = _uses(call, uncovered, [(judged[each], forms.get(each)) for each in given])
    if scope := call.woken:
        with scope.deferring():
            await scope.check_commands({each: effect >= Effect.WRITE for each, effect in worst.items()})
        effects |= dict.fromkeys(scope.needs, Effect.READ)
        permit.explain(" ".join(scope.needs.values()))
    permit.check()
    with scope.asking() if scope else contextlib.nullcontext():
        permit.authorise(effects)
    if permit.effect in (Effect.STORE, Effect.SPEAK):
        budget.speak(len(encode(permit.params)) + _SPEECH_OVERHEAD * max(len(given), 1))


async def _classify(
    call: RunningCall, commands: Iterable[str], gate: Gate, budget: Budget, *, is_given: bool
) -> tuple[dict[str, dict[str, Effect]], dict[str, Form | None]]:
    """In steps, with others' turns between. A thread would slow the event loop for as long as it ran."""
    judged, forms, began = {}, {}, time.perf_counter()
    as_player = is_given and call.config.vantage == "client"
    speaker = speaker_names(call.origin, if_sure=False) if call.woken else None
    for command in dict.fromkeys(commands):
        if time.perf_counter() - began > _STEP_SECONDS:
            await trio.lowlevel.checkpoint()
            await budget.turn()
            call.check_caller()
            began = time.perf_counter()
        gate.veto(call, command)  # before it could become an ask
        judged[command] = classify(
            command, call.config.policy.commands, as_player=as_player, speaker=speaker, minds_harm=is_given
        )
        if is_given and call.agent.role is Role.ASSISTANT and any(judged[command].values()):
            forms[command] = form_of(command)
    return judged, forms


def _uses(
    call: RunningCall, uncovered: Iterable[str], commands: list[tuple[dict[str, Effect], Form | None]]
) -> dict[str, Uses]:
    """For each key, the forms that a bounded yes would have to cover."""
    uses: dict[str, Counter[Form | None]] = defaultdict(Counter)
    uses[call.operation.key][Form(call.assessment.subject, call.assessment.amount)] = 1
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
