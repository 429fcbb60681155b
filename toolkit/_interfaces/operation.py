"""How a function declares that it is an operation, a listener or a timer."""

import base64
import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from attrs import field, frozen

from toolkit._base.effect import Effect
from toolkit._base.moments import parse_span

MAX_IMAGE_BYTES = 4 << 20

_IMAGE_KINDS = re.compile(
    rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<webp>RIFF.{4}WEBP)", re.S
)
Handler = Callable[..., Awaitable[Any]]
H = TypeVar("H", bound=Handler)

DEFAULT_TIMEOUT = 30.0
SHORTEST_PERIOD = 0.05  # a tick of the game


class Image(dict[str, str]):
    """A PNG, JPEG, GIF or WebP file in a result: `mediaType` and base64 `data`, or image content over MCP."""

    def __init__(self, data: bytes) -> None:
        if not (kind := _IMAGE_KINDS.match(data)):
            raise ValueError("an Image takes the bytes of a PNG, JPEG, GIF or WebP file")
        if len(data) > MAX_IMAGE_BYTES:
            raise ValueError(f"an Image holds at most {MAX_IMAGE_BYTES >> 20} MiB")
        super().__init__(mediaType=f"image/{kind.lastgroup}", data=base64.b64encode(data).decode())


@frozen(kw_only=True)
class Param:
    """Describes and bounds a parameter: `Annotated[int, Param(ge=1, description="...")]`.

    `command` marks game commands, which are then judged by what they do. `owner_only` refuses the
    parameter from other roles and keeps it out of MCP.
    """

    description: str | None = None
    ge: float | None = None
    le: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None
    command: bool = False
    owner_only: bool = False


@frozen
class Key:
    """An approval key that some calls of an operation need besides its own.

    The owner reads `meaning` after "may", as in "helper may place TNT and lava".
    """

    name: str
    effect: Effect
    meaning: str


@frozen
class Assessment:
    """What one call would do, where that depends on its arguments.

    A yes to the operation covers its `commands`, except those that the owner has said no to and everyday ones
    that are destructive here. `keys` are approval keys that it needs besides its own. `binding` is a digest
    of whatever else the call reads: a yes then covers that content, once. `amount` is its size, such as a
    count of blocks, which the owner can bound with `toolkit allow --max`. `subject` is one of the operation's
    `subjects`, for `--only`.

    An ask shows the `summary` and the `pictures`, each under its name. If the summary tells what the agent
    must not know, `open_summary` takes its place in a question that passes through the agent's client.

    With `is_free` the operation needs no yes of its own, though a no holds. `call.plan` gives back `plan`.
    """

    effect: Effect
    commands: Sequence[str] = field(default=(), kw_only=True)
    keys: Mapping[str, Effect] = field(factory=dict, kw_only=True)
    binding: str = field(default="", kw_only=True)
    amount: int | None = field(default=None, kw_only=True)
    subject: str = field(default="", kw_only=True)
    summary: str = field(default="", kw_only=True)
    open_summary: str = field(default="", kw_only=True)
    pictures: Mapping[str, Image] = field(factory=dict, kw_only=True)
    is_free: bool = field(default=False, kw_only=True)
    plan: object = field(default=None, kw_only=True)


Timeout = float | Callable[[Mapping[str, Any]], float]
Assess = Callable[..., Awaitable[Assessment]]
Listing = Callable[[Any], Awaitable[bool | str]]


@frozen(kw_only=True)
class Declaration:
    effect: Effect
    requires: tuple[str, ...] = ()
    owner_only: bool = False
    timeout: Timeout = DEFAULT_TIMEOUT
    assess: Assess | None = None
    worst: Effect = Effect.DESTRUCTIVE
    keys: tuple[Key, ...] = ()
    subjects: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(factory=dict)
    vantage: str | None = None
    offline: bool = False
    tool: bool = True
    tool_arguments: Mapping[str, object] = field(factory=dict)
    stands_for: str | None = None
    cleanup: bool = False
    listing: Listing | None = None
    # The rest is for the core's own operations.
    name: str | None = None
    always: bool = False  # plumbing, which no tool list or switch takes away
    secret: bool = False  # its result is never stored, nor is a parameter named `secret`

    def __call__(self, handler: H) -> H:
        vars(handler)["__toolkit_operation__"] = self
        return handler


def operation(
    *,
    effect: Effect,
    requires: Iterable[str] = (),
    owner_only: bool = False,
    timeout: Timeout = DEFAULT_TIMEOUT,
    assess: Assess | None = None,
    worst: Effect = Effect.DESTRUCTIVE,
    keys: Iterable[Key] = (),
    subjects: Iterable[str] = (),
    aliases: Mapping[str, str] | None = None,
    vantage: Literal["server", "client"] | None = None,
    offline: bool = False,
    tool: bool = True,
    tool_arguments: Mapping[str, object] | None = None,
    stands_for: str | None = None,
    cleanup: bool = False,
    listing: Listing | None = None,
) -> Callable[[H], H]:
    """Offer an async function as an operation. It takes a `Call`, then annotated parameters.

    - `effect` is the most it can do. With `assess(call, **arguments)` it is the usual effect, each call is
      judged by the `Assessment` that this returns, and `worst` is the most that it may find.
    - `keys` declares those of `Assessment.keys` that are its own, so that the owner can answer them ahead.
    - `subjects` lists what `Assessment.subject` can be, so that the owner can allow only some.
    - `requires` names capabilities of the game link, such as "command", and `vantage` the side that it needs.
      With `offline` it is run even while the game is away.
    - `timeout` is its deadline in seconds when the request sets none, or a function of the arguments.
    - `aliases` maps other names for parameters to their own.
    - `tool=False` keeps it out of MCP. `stands_for` makes it the MCP form of such an operation of the same
      plugin, under whose name it is listed and allowed.
    - `tool_arguments` are given with each call over MCP, where those parameters are not shown.
    - `listing(call)` fits it to this server's list of tools: False leaves it out, though it can still be
      called, and text replaces its description. It is asked again only after the link has changed.
    - `cleanup` marks an owner's operation that puts the game back as it was. It cannot be switched off,
      and a daemon that is told to stop waits up to 20 s for it.
    """
    if not isinstance(effect, Effect):
        raise TypeError("effect must be an Effect, such as Effect.WRITE")
    if isinstance(requires, str):
        raise TypeError(f'requires must be a list, such as ["{requires}"]')
    if cleanup and not owner_only:
        raise TypeError("cleanup needs owner_only=True")
    return Declaration(
        effect=effect,
        requires=tuple(requires),
        owner_only=owner_only,
        timeout=timeout,
        assess=assess,
        worst=worst,
        keys=tuple(keys),
        subjects=tuple(subjects),
        aliases=aliases or {},
        vantage=vantage,
        offline=offline,
        tool=tool,
        tool_arguments=tool_arguments or {},
        stands_for=stands_for,
        cleanup=cleanup,
        listing=listing,
        always=cleanup,
    )


def declaration_of(candidate: object) -> Declaration | None:
    declaration = getattr(candidate, "__toolkit_operation__", None)
    return declaration if isinstance(declaration, Declaration) else None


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
