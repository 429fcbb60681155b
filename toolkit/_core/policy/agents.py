"""Who holds which token. Every call looks its caller up afresh, so a change holds at once."""

import hashlib
import hmac
import re
import secrets
from collections.abc import Awaitable
from typing import Any, Protocol

import attrs
from attrs import frozen

from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.tasks import Signal
from toolkit._base.values import decode, encode
from toolkit._core.policy.people import Account, Origin
from toolkit._core.storage.journal import Journal
from toolkit._interfaces.plugin import Role

LOCAL_PREFIX = "local-"
MAX_LOCAL_AGENTS = 100
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


@frozen
class Agent:
    name: str
    role: Role
    player: str | None = None
    tools: list[str] | None = None
    unattended: bool = True  # else its MCP client is trusted to put an ask to a person
    revoked: bool = False
    token_hash: str | None = attrs.field(default=None, repr=False)


OWNER = Agent("owner", Role.OWNER)
NO_AUTH = Agent("no-auth", Role.SCRIPT)


@frozen
class Credential:
    """What a request showed. It is kept, and judged again at each use."""

    token_hash: str | None = attrs.field(repr=False)  # None: no token, on a listener that allows that
    acting_as: str | None = None


class Run(Protocol):
    """Keeps the record of the calls that are made with one lent token."""

    def acts(self) -> None:
        """In the transaction before a change."""

    async def listing(self, operation: str, params: object, call: Awaitable[Any]) -> Any:
        """Awaits a call."""

    def replying(self, to: Account | None) -> None:
        """A reply is about to leave for the game."""

    def replied(self, text: str, to: Account | None) -> None:
        """A reply was shown to that player, or to everyone."""


@frozen
class Proof:
    """What a secret that only one woken run holds stands for."""

    agent: str
    origin: Origin
    run: Run | None = None


def hash_token(token: str) -> str:
    """Tokens are long and random, so a quick hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def new_token() -> str:
    return f"mct_{secrets.token_urlsafe(32)}"


class Agents:
    def __init__(self, journal: Journal, owner_token: str, changed: Signal) -> None:
        self._journal = journal
        self._changed = changed
        self.owner_token = owner_token
        self._owner_hash = hash_token(owner_token)
        self.version = 0  # of everyone's rights: when it moves, running calls are judged again
        self._by_name: dict[str, Agent] = {}
        self._by_hash: dict[str | None, Agent] = {}
        self._revoked: dict[str | None, Agent] = {}  # by hash, only to say whose attempt it was
        self._proofs: dict[str | None, Proof] = {}  # by hash, and never stored: they die with the daemon
        for name, role, player, tools, unattended, revoked, token_hash in journal.read(
            "SELECT * FROM agents"
        ):
            self._remember(
                Agent(name, Role(role), player, decode(tools), bool(unattended), bool(revoked), token_hash)
            )

    def rights_changed(self) -> None:
        self.version += 1
        self._changed.fire()

    def owner_credential(self, acting_as: str | None = None) -> Credential:
        return Credential(self._owner_hash, acting_as)

    def identify(self, credential: Credential) -> Agent:
        """Only hashes are compared, so the time this takes says nothing about a token."""
        shown, acting_as = credential.token_hash, credential.acting_as
        if shown and hmac.compare_digest(shown, self._owner_hash):
            return OWNER if acting_as is None else self._lowered_to(acting_as.lower())
        if not (agent := self._holder_of(shown)):
            raise ToolkitError(
                "unauthorized",
                "The token is not valid here. It may have been revoked or rotated, or its run has ended.",
            )
        if acting_as is not None and acting_as.lower() != agent.name:
            raise ToolkitError("forbidden", "Only the owner's token may act as another agent.")
        return agent

    def behind(self, credential: Credential) -> Agent | None:
        """Whose call it is, if we know, even though `identify` refuses it."""
        if credential.token_hash == self._owner_hash:
            return self._by_name.get((credential.acting_as or "").lower())
        return self._holder_of(credential.token_hash) or self._revoked.get(credential.token_hash)

    def proof_in(self, credential: Credential) -> Proof | None:
        return self._proofs.get(credential.token_hash)

    def wakeable(self, name: str) -> Agent:
        if (agent := self._by_name.get(name.strip().lower())) and _may_be_woken(agent):
            return agent
        if agent and not agent.revoked:
            fix = f"`toolkit agent set {agent.name} --role assistant` lowers it."
            raise ToolkitError("forbidden", f"The agent {agent.name} has the owner's role. {fix}")
        why = "was revoked" if agent else "does not exist"
        raise ToolkitError("forbidden", f"The agent {name[:80]!r} {why}. `toolkit agent add` makes one.")

    def lend(self, name: str, origin: Origin, run: Run | None = None) -> str:
        """A token for one run of an agent, good until it is recalled."""
        self._proofs[hash_token(token := new_token())] = Proof(self.wakeable(name).name, origin, run)
        return token

    def recall(self, token_hash: str) -> None:
        if self._proofs.pop(token_hash, None):
            self.rights_changed()

    def all(self) -> list[Agent]:
        return sorted(self._by_name.values(), key=lambda agent: agent.name)

    def get(self, name: str) -> Agent:
        if agent := self._by_name.get(name.lower()):
            return agent
        hint = did_you_mean(name, self._by_name) or " `toolkit agent list` shows them."
        raise ToolkitError("bad_request", f"There is no agent {name[:80]!r}.{hint}")

    def add(self, agent: Agent) -> None:
        is_nameable = _NAME.fullmatch(agent.name) and agent.name not in (OWNER.name, NO_AUTH.name)
        if not (is_nameable or agent.name in self._by_name):
            raise ToolkitError(
                "bad_request",
                "Name an agent with up to 64 letters, digits, '.', '_' and '-', but not owner or no-auth.",
            )
        if agent.name in self._by_name and not self._by_name[agent.name].revoked:
            raise ToolkitError(
                "bad_request",
                f"The agent {agent.name} exists. Use `toolkit agent set`, or `rotate` for a new token.",
            )
        with self._journal.transaction():  # a reused name inherits nothing
            for table in ("grants", "grant_uses", "asks", "keys", "tickets"):
                self._journal.write(f"DELETE FROM {table} WHERE agent=?", agent.name)
        self._save(agent)

    def for_plugin(self, plugin: str) -> str:
        """The agent that a plugin acts as between calls. No other can have a colon in its name."""
        if (name := f"plugin:{plugin.lower()}") not in self._by_name:
            self._save(Agent(name, Role.ASSISTANT))
        return name

    def change(self, name: str, **changes: Any) -> Agent:
        agent = self.get(name)
        if agent.revoked and not changes.get("revoked"):
            raise ToolkitError(
                "bad_request", f"The agent {agent.name} was revoked. `toolkit agent add` starts it anew."
            )
        return self._save(attrs.evolve(agent, **changes))

    def _holder_of(self, token_hash: str | None) -> Agent | None:
        if proof := self._proofs.get(token_hash):
            return attrs.evolve(self._by_name[proof.agent], unattended=True)  # nobody is there to ask
        return NO_AUTH if token_hash is None else self._by_hash.get(token_hash)

    def _lowered_to(self, name: str) -> Agent:
        if name not in self._by_name and name.startswith(LOCAL_PREFIX):
            if sum(known.startswith(LOCAL_PREFIX) for known in self._by_name) >= MAX_LOCAL_AGENTS:
                raise ToolkitError(
                    "forbidden", f"There are already {MAX_LOCAL_AGENTS} local agents. Name an agent."
                )
            self.add(Agent(name, Role.ASSISTANT, unattended=False))  # its client has the owner's token
        agent = self._by_name.get(name)
        if agent is None or agent.revoked:
            why = "was revoked" if agent else "does not exist"
            raise ToolkitError("unauthorized", f"The agent {name[:80]!r} {why}. See `toolkit agent list`.")
        return agent

    def _save(self, agent: Agent) -> Agent:
        row = (agent.name, agent.role, agent.player, encode(agent.tools), agent.unattended, agent.revoked)
        self._journal.write("REPLACE INTO agents VALUES (?,?,?,?,?,?,?)", *row, agent.token_hash)
        self._remember(agent)
        self.rights_changed()
        return agent

    def _remember(self, agent: Agent) -> None:
        if earlier := self._by_name.get(agent.name):
            self._by_hash.pop(earlier.token_hash, None)
            self._revoked.pop(earlier.token_hash, None)
        self._by_name[agent.name] = agent
        if agent.token_hash:
            (self._revoked if agent.revoked else self._by_hash)[agent.token_hash] = agent
        if not _may_be_woken(agent):
            self._proofs = {key: proof for key, proof in self._proofs.items() if proof.agent != agent.name}


def _may_be_woken(agent: Agent) -> bool:
    return not agent.revoked and agent.role is not Role.OWNER
