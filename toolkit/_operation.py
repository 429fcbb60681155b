"""How a function declares that it is an operation."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, TypeVar

from attrs import field, frozen

from toolkit._effect import Effect

Handler = Callable[..., Awaitable[Any]]
H = TypeVar("H", bound=Handler)

DEFAULT_TIMEOUT = 30.0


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
class Assessment:
    """What one call would do, where that depends on its arguments."""

    effects: Mapping[str, Effect]  # by approval key
    binding: str = ""  # a digest of what else the call reads; a yes then covers that content, once


@frozen(kw_only=True)
class Declaration:
    effect: Effect
    requires: tuple[str, ...] = field(default=(), converter=tuple)
    owner_only: bool = False
    timeout: float | Callable[[Mapping[str, Any]], float] = DEFAULT_TIMEOUT
    # The rest is for built-ins alone.
    name: str | None = None
    aliases: Mapping[str, str] = field(factory=dict)  # mc-bridge's other names for a parameter
    vantage: str | None = None
    tool: bool = True
    stands_for: str | None = None  # it is the MCP form of that operation, and is allowed with it
    always: bool = False  # plumbing that an agent's tool list does not limit
    offline: bool = False  # it can answer while the game is away
    secret: bool = False  # its result is never stored
    assess: Callable[..., Awaitable[Assessment]] | None = None
    worst: Effect = Effect.DESTRUCTIVE  # the most that `assess` can find


def operation(
    *,
    effect: Effect,
    requires: Iterable[str] = (),
    owner_only: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
) -> Callable[[H], H]:
    """Offer an async function as an operation. It takes a `Call`, then annotated parameters.

    `effect` is the most it can do. `requires` names capabilities of the game link, such as "command".
    `timeout` is its deadline in seconds when the request sets none.
    """
    if not isinstance(effect, Effect):
        raise TypeError("effect must be an Effect, such as Effect.WRITE")
    if isinstance(requires, str):
        raise TypeError(f'requires must be a list, such as ["{requires}"]')
    return builtin(effect, requires=requires, owner_only=owner_only, timeout=timeout)


def builtin(effect: Effect, **options: Any) -> Callable[[H], H]:
    """`operation`, with every option of a `Declaration`."""
    declaration = Declaration(effect=effect, **options)

    def declare(handler: H) -> H:
        vars(handler)["__toolkit_operation__"] = declaration
        return handler

    return declare


def declaration_of(candidate: object) -> Declaration | None:
    declaration = getattr(candidate, "__toolkit_operation__", None)
    return declaration if isinstance(declaration, Declaration) else None
