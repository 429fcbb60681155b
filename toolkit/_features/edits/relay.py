"""Sends other requests in the place of one, and gives it their answers."""

from collections.abc import Callable

from toolkit._base.errors import ToolkitError
from toolkit._core.gate.batch import Submit, outcome_of
from toolkit._interfaces.request import Request


def relay(request: Request, parts: list[Request], submit: Submit) -> Request:
    request.before_send = None  # it is the parts that pass the gate
    if not parts:
        request.resolve(
            {"type": "cmd_ack", "detail": request.params["command"], "output": ["No entity was found"]}
        )

    def collect(part: Request) -> None:
        request.abandoned |= part.sent_at is None
        if not all(each.done for each in parts):
            return
        if not (error := next((each.error for each in parts if each.error), None)):
            outcomes = list(map(outcome_of, parts))
            # As in the game, one that succeeds hides the failures of the others.
            shown = [each for each in outcomes if not each.failed] or outcomes[:1]
            output = [line for each in shown for line in each.output]
            request.resolve((part.reply or {}) | {"detail": request.params["command"], "output": output})
        elif len(parts) > 1 and request.sent_at is not None:
            request.lose(error.message)
        else:
            request.fail(error)

    for part in parts:
        part.before_send = _unless_given_up(request, part.before_send)
        part.on_done.append(collect)
        submit(part)
    return request


def _unless_given_up(request: Request, check: Callable[[Request], None] | None) -> Callable[[Request], None]:
    def before_send(part: Request) -> None:
        if request.abandoned:
            raise ToolkitError("timeout", "The caller gave up before this was sent.")
        if check:
            check(part)
        request.claim()

    return before_send
