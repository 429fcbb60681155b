"""From a call's arguments to the approval keys that it needs, and whether it has them."""

import functools
from collections.abc import Sequence

import trio

from toolkit._base.effect import Effect
from toolkit._base.tasks import contained
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.approvals import Approvals
from toolkit._interfaces.operation import Assessment
from toolkit._minecraft.classifier import classify_all

_QUICK_CHARACTERS = 20_000  # more than that are judged off the event loop


async def authorise(call: RunningCall, arguments: Json, approvals: Approvals) -> None:
    execution, operation = call.execution, call.operation
    if operation.declared.assess:
        execution.assessment = await _assess(call, arguments)
    assessment = execution.assessment
    given = list(operation.signature.commands_in(arguments))
    effects = {operation.key: assessment.effect}
    for more in (
        assessment.keys,
        approvals.uncovered(execution.agent, await _classify(call, assessment.commands, as_player=False)),
        await _classify(call, given, as_player=call.config.vantage == "client"),
    ):
        effects |= {key: max(effect, effects.get(key, effect)) for key, effect in more.items()}
    execution.effect = max(effects.values())
    execution.check_caller()
    execution.approval = approvals.authorise(
        execution.agent, operation.name, execution.params, effects, assessment.binding
    )
    execution.authorised = effects


async def _assess(call: RunningCall, arguments: Json) -> Assessment:
    declared = call.operation.declared
    assert declared.assess
    with contained():
        assessment = await declared.assess(call, **arguments)
    if not (isinstance(assessment, Assessment) and assessment.effect <= call.operation.worst_effect):
        raise TypeError(f"assess must return an Assessment whose effect is at most {declared.worst}")
    return assessment


async def _classify(call: RunningCall, commands: Sequence[str], *, as_player: bool) -> dict[str, Effect]:
    classify = functools.partial(classify_all, commands, call.config.policy.commands, as_player=as_player)
    if sum(map(len, commands)) <= _QUICK_CHARACTERS:
        return classify()
    return await trio.to_thread.run_sync(classify, abandon_on_cancel=True)
