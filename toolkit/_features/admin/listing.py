"""Fits the list of tools to this server, by each operation's `listing` hook."""

import logging

import trio

from toolkit._base.errors import ToolkitError
from toolkit._base.tasks import contained
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.plugins.registry import Operation
from toolkit._features.admin.feature import Admin

log = logging.getLogger("toolkit.plugins")

PATIENCE = 2.0


async def described_offers(call: RunningCall) -> list[Json]:
    """What the caller is offered. Nothing waits between the last look at the link and the return."""
    parts = Admin.of(call)
    verdicts = call.link.listings
    unanswered = set()
    while True:
        agent = parts.agents.identify(call.request.credential)
        offered = parts.access.offered(agent)
        hooked = {each.declared.listing: each for each in offered if each.declared.listing}
        if not (open_hooks := [hook for hook in hooked if hook not in verdicts and hook not in unanswered]):
            break
        if (verdict := await _ask(call, hooked[open_hooks[0]])) is None:
            unanswered.add(open_hooks[0])
        else:
            verdicts[open_hooks[0]] = verdict
        verdicts = call.link.listings  # new and empty, if the link has changed meanwhile

    takes_tickets = agent.name in call.permit.authority.woken and not call.origin

    def described(operation: Operation) -> Json:
        verdict = verdicts.get(hook, False) if (hook := operation.declared.listing) else True
        words = {"description": verdict} if verdict and isinstance(verdict, str) else {}
        is_listed = bool(verdict) or agent.tools is not None
        return operation.describe() | words | {"listed": is_listed, "ticket": takes_tickets}

    return [described(operation) for operation in offered]


async def _ask(call: RunningCall, operation: Operation) -> bool | str | None:
    """None if the game did not answer. It is then asked again for the next list."""
    assert operation.declared.listing
    try:
        with (
            trio.move_on_after(PATIENCE),
            call.inner(operation) as inner,
            contained(),
        ):
            return await operation.declared.listing(inner) or False
    except ToolkitError:
        pass
    except Exception:
        log.exception("The listing hook of %s failed.", operation.label)
        return True
    return None
