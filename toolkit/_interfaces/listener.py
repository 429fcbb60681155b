"""How a function declares that it reacts to events, or to time."""

import inspect
from collections.abc import Callable

from attrs import frozen

from toolkit._base.moments import parse_span
from toolkit._interfaces.operation import H, Handler

SHORTEST_PERIOD = 0.05  # a tick of the game


@frozen
class Listener:
    handler: Handler
    timeout: float
    kinds: frozenset[str] = frozenset()
    period: float | None = None  # of a timer, in seconds


def on(*kinds: str, timeout: float = 60) -> Callable[[H], H]:
    """Call `async def listener(plugin, event)` for each event of these types or categories, in order.

    `timeout` is how many seconds it has for one event.
    """
    if not (kinds and all(isinstance(kind, str) for kind in kinds)):
        raise TypeError('on takes event types or categories, as in @on("join")')

    def declare(handler: H) -> H:
        earlier = listener_of(handler)
        wanted = frozenset(kind.strip().lower() for kind in kinds).union(earlier.kinds if earlier else ())
        return _marked(handler, Listener(handler, timeout, wanted), "plugin", "event")

    return declare


def every(period: float | str, *, timeout: float = 60) -> Callable[[H], H]:
    """Call `async def timer(plugin)` after each pause of so many seconds, or of a span such as "5m"."""
    seconds = parse_span(period) if isinstance(period, str) else period
    if not (isinstance(seconds, int | float) and seconds >= SHORTEST_PERIOD):
        raise TypeError(f'every takes at least {SHORTEST_PERIOD} seconds, as in @every(30) or @every("5m")')
    return lambda handler: _marked(handler, Listener(handler, timeout, period=seconds), "plugin")


def _marked(handler: H, listener: Listener, *parameters: str) -> H:
    try:
        inspect.signature(handler).bind(*parameters)
    except TypeError:
        wanted = " and ".join(f"`{name}`" for name in parameters)
        raise TypeError(f"the listener {handler.__name__} must take {wanted}") from None
    if not inspect.iscoroutinefunction(inspect.unwrap(handler)):
        raise TypeError(f"the listener {handler.__name__} must be an `async def`")
    if (earlier := listener_of(handler)) and (earlier.period or listener.period):
        raise TypeError(f"the timer {handler.__name__} can have no second mark")
    vars(handler)["__toolkit_listener__"] = listener
    return handler


def listener_of(candidate: object) -> Listener | None:
    listener = getattr(candidate, "__toolkit_listener__", None)
    return listener if isinstance(listener, Listener) else None
