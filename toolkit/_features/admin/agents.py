"""The owner manages agents, sign-ins to the console and services' keys."""

from typing import Annotated, Literal

from toolkit import Effect, ToolkitError, player_target
from toolkit._base.values import Json, Record
from toolkit._core.calls.call import RunningCall
from toolkit._core.policy.agents import Agent, Credential, hash_token, new_token
from toolkit._core.policy.secrets import ServiceKey
from toolkit._features.admin.feature import Admin
from toolkit._interfaces.operation import Declaration, Param
from toolkit._interfaces.plugin import Role

RoleName = Literal["observer", "assistant", "owner"]
Tools = Annotated[
    list[str] | None, Param(description='The only operations it may call; ["*"] lifts the limit')
]
Token = Annotated[
    str | None, Param(pattern=r"^mct_[\w-]{43}$", description="A token to use, so that servers can share it")
]
PlayerName = Annotated[str | None, Param(description="Which player its user is")]


class AgentEntry(Record, frozen=True):
    name: str
    role: str
    player: str | None
    tools: list[str] | None
    unattended: bool
    revoked: bool


class NewToken(Record, frozen=True):
    name: str
    token: str


class Switch(Record, frozen=True):
    name: str
    description: str
    on: bool
    runs_commands: bool


class SwitchedOff(Record, frozen=True):
    off: list[str]
    still_run_commands: list[str] = []


def _entry(agent: Agent) -> AgentEntry:
    return AgentEntry(agent.name, agent.role, agent.player, agent.tools, agent.unattended, agent.revoked)


@Declaration(effect=Effect.READ, owner_only=True)
async def agent_list(call: RunningCall) -> list[AgentEntry]:
    """Every agent, with its role and limits."""
    return [_entry(agent) for agent in Admin.of(call).agents.all()]


@Declaration(effect=Effect.WRITE, owner_only=True, secret=True)
async def agent_add(
    call: RunningCall,
    name: str,
    role: RoleName = "assistant",
    tools: Tools = None,
    player: PlayerName = None,
    unattended: bool = True,
    secret: Token = None,
) -> NewToken:
    """Make an agent. Its token is shown this once; only a hash is kept."""
    token = _unused(call, secret, name)
    agent = Agent(
        name.lower(),
        Role(role),
        _checked(player),
        _operation_names(call, tools),
        unattended,
        False,
        hash_token(token),
    )
    parts = Admin.of(call)
    parts.agents.add(agent)
    parts.keys.reset_budget(agent.name)
    parts.budgets.reset(agent.name)
    return NewToken(agent.name, token)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def agent_set(
    call: RunningCall,
    name: str,
    role: RoleName | None = None,
    tools: Tools = None,
    player: PlayerName = None,
    no_player: bool = False,
    unattended: bool | None = None,
) -> AgentEntry:
    """Change an agent. It holds at once, on open connections too."""
    given = {"role": role and Role(role), "player": _checked(player), "unattended": unattended}
    changes: Json = {field: value for field, value in given.items() if value is not None}
    if tools is not None:
        changes["tools"] = _operation_names(call, tools)
    if no_player:
        changes["player"] = None
    return _entry(Admin.of(call).agents.change(name, **changes))


@Declaration(effect=Effect.WRITE, owner_only=True, secret=True)
async def agent_rotate(call: RunningCall, name: str, secret: Token = None) -> NewToken:
    """Give an agent a new token. The old one stops working at once."""
    token = _unused(call, secret, name)
    return NewToken(Admin.of(call).agents.change(name, token_hash=hash_token(token)).name, token)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def agent_revoke(call: RunningCall, name: str) -> AgentEntry:
    """Shut an agent out, and close its asks."""
    parts = Admin.of(call)
    agent = parts.agents.change(name, revoked=True)
    waiting = [ask for ask in parts.asks.pending() if ask.agent == agent.name]
    parts.asks.close_for(agent.name)
    for ask in waiting:  # a player was promised a word
        parts.outcomes.announce(ask, "expired")
    return _entry(agent)


@Declaration(effect=Effect.WRITE, owner_only=True, always=True)
async def operation_switch(call: RunningCall, name: str, on: bool) -> SwitchedOff:
    """Switch an operation off for everyone, or on again."""
    access, operations = Admin.of(call).access, Admin.of(call).registry.operations
    access.switch(name := _operation_name(call, name), on=on)
    others = {each.key for each in operations.values() if each.signature.commands} - access.switched_off
    is_about_commands = not on and operations[name].signature.commands
    return SwitchedOff(sorted(access.switched_off), sorted(others) if is_about_commands else [])


@Declaration(effect=Effect.READ, owner_only=True, always=True)
async def operation_switches(call: RunningCall) -> list[Switch]:
    """Each operation that an agent could be offered, and whether it is switched on."""
    off = Admin.of(call).access.switched_off
    return [
        Switch(name, operation.summary, name not in off, bool(operation.signature.commands))
        for name, operation in sorted(Admin.of(call).registry.operations.items())
        if not (operation.declared.owner_only or operation.declared.always or operation.declared.stands_for)
    ]


def _unused(call: RunningCall, token: str | None, name: str) -> str:
    holder = token and Admin.of(call).agents.behind(Credential(hash_token(token)))
    if token == Admin.of(call).agents.owner_token or (holder and holder.name != name.lower()):
        raise ToolkitError("bad_request", "That token is another's. Each agent needs its own.")
    return token or new_token()


def _checked(player: str | None) -> str | None:
    if player:
        player_target(player)
    return player


def _operation_names(call: RunningCall, tools: list[str] | None) -> list[str] | None:
    if tools is None or "*" in tools:
        return None
    return sorted({_operation_name(call, name) for name in tools})


def _operation_name(call: RunningCall, given: str) -> str:
    registry = Admin.of(call).registry
    try:
        return registry.find(registry.key_of(given), registry.operations.keys).name
    except ToolkitError as error:
        raise ToolkitError("bad_request", error.message) from None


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
