"""What only the console needs."""

from typing import Annotated

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import Record
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.secrets import ServiceKey
from toolkit._features.admin.feature import Admin
from toolkit._interfaces.operation import Declaration, Param


class SignInLink(Record, frozen=True):
    url: str
    public_url: str | None = None


class Stored(Record, frozen=True):
    name: str
    stored: bool


@Declaration(effect=Effect.WRITE, owner_only=True, secret=True)
async def console_link(
    call: RunningCall, ask: Annotated[str | None, Param(description="Open this ask's own page")] = None
) -> SignInLink:
    """A link that signs one browser in to the console. It works once, within ten minutes."""
    parts = Admin.of(call)
    if not (address := parts.transports.address_of("console")):
        raise ToolkitError(
            "unsupported",
            "The console is not running. Start the daemon with `toolkit serve`, "
            "or add `console` to its --transport list.",
        )
    page = f"asks/{parts.asks.get(ask).id}" if ask else ""
    # A browser never sends the fragment, so the code reaches no log and no proxy.
    path = f"/{page}#code={parts.passes.links.issue(call.request.credential)}"
    public = call.config.console.public_url
    return SignInLink(f"http://{address}{path}", public + path if public else None)


@Declaration(effect=Effect.READ, owner_only=True)
async def service_keys(call: RunningCall) -> list[ServiceKey]:
    """The keys that plugins have asked for or that are stored, with no values."""
    return Admin.of(call).secrets.describe()


@Declaration(effect=Effect.WRITE, owner_only=True, secret=True)
async def service_key_set(call: RunningCall, name: str, secret: str) -> Stored:
    """Store a service's key."""
    Admin.of(call).secrets.enter(name, secret)
    return Stored(name, stored=True)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def service_key_forget(call: RunningCall, name: str) -> Stored:
    """Delete a stored key."""
    Admin.of(call).secrets.forget(name)
    return Stored(name, stored=False)
