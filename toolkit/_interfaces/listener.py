"""How a function declares that it reacts to events."""

import inspect
from collections.abc import Callable

from attrs import frozen

from toolkit._interfaces.operation import H, Handler


@frozen
class Listener:
    handler: Handler
    kinds: frozenset[str]
    timeout: float


def on(*kinds: str, timeout: float = 60) -> Callable[[H], H]:
    """Call `async def listener(plugin, event)` for each event of these types or categories, in order.

    `timeout` is how many seconds it has for one event.
    """
    if not (kinds and all(isinstance(kind, str) for kind in kinds)):
        raise TypeError('on takes event types or categories, as in @on("join")')

    def declare(handler: H) -> H:
        try:
            inspect.signature(handler).bind("plugin", "event")
        except TypeError:
            raise TypeError(f"the listener {handler.__name__} must take `plugin` and `event`") from None
        if not inspect.iscoroutinefunction(inspect.unwrap(handler)):
            raise TypeError(f"the listener {handler.__name__} must be an `async def`")
        earlier = listener_of(handler)
        wanted = frozenset(kind.strip().lower() for kind in kinds).union(earlier.kinds if earlier else ())
        vars(handler)["__toolkit_listener__"] = Listener(handler, wanted, timeout)
        return handler

    return declare


def listener_of(candidate: object) -> Listener | None:
    listener = getattr(candidate, "__toolkit_listener__", None)
    return listener if isinstance(listener, Listener) else None
