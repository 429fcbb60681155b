"""A cancel scope is a fifth of a quick call's cost, so a task can lend its own to call after call."""

import math
from types import TracebackType

import trio


class LentScope:
    """Stands in for a call's `CancelScope`. Its deadline holds only once the lender calls `arm`.

    The lender arms it when a call proves slow, and then ends with that call.
    """

    def __init__(self, lenders: trio.CancelScope) -> None:
        self._lenders = lenders
        self.deadline = math.inf
        self.cancelled_caught = False
        self.is_armed = False

    def arm(self) -> None:
        self.is_armed = True
        self._lenders.deadline = self.deadline

    def cancel(self) -> None:
        self._lenders.cancel()

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, raised: BaseException | None, __: TracebackType | None) -> bool:
        if raised is None or not self._lenders.cancel_called:
            return False
        rest = BaseExceptionGroup("", [raised]).split(trio.Cancelled)[1]
        self.cancelled_caught = rest is None
        if rest and isinstance(raised, BaseExceptionGroup):
            raise rest
        return self.cancelled_caught


CallScope = trio.CancelScope | LentScope
