"""For operations that build commands on a caller's behalf, which answer to the classifier too."""

from collections.abc import Iterable, Mapping

from toolkit import Effect
from toolkit._core.call import RunningCall
from toolkit._minecraft.classifier import classify_all, usual_effect
from toolkit._minecraft.text import plain_decimal


def command_keys(call: RunningCall, commands: Iterable[str]) -> dict[str, Effect]:
    return uncovered(call, worst_effects(call, commands))


def worst_effects(call: RunningCall, commands: Iterable[str]) -> dict[str, Effect]:
    """Safe to run in a worker thread."""
    return classify_all(commands, call.core.settings.policy.commands)


def uncovered(call: RunningCall, effects: Mapping[str, Effect]) -> dict[str, Effect]:
    """The approval keys that a yes to the operation does not cover.

    Those are commands that the owner said no to, and everyday ones that are destructive here.
    """
    answers, agent = call.core.approvals.answers, call.caller.name
    return {
        key: effect
        for key, effect in effects.items()
        if usual_effect(key) < effect == Effect.DESTRUCTIVE
        or answers.standing(agent, key, effect).answer == "no"
    }


def decimals(values: Iterable[float]) -> str:
    """With a point and no exponent: the game moves a whole number to the block's centre."""
    return " ".join(plain_decimal(float(value)) for value in values)
