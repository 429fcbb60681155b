"""Tools that agents have proposed. One never changes, so what the owner promotes is what they read."""

import secrets
from collections.abc import Callable, Mapping

import msgspec
from msgspec.structs import replace

from toolkit import Effect, SetupError, Store, ToolkitError
from toolkit._base.values import Json, Record, encode
from toolkit._features.approvals.approvers import refuse_touching
from toolkit._features.owner_tools.definition import NAME, Tool, read_tools

PREFIX = "server__"
MAX_WAITING = 10  # for each agent
MAX_BYTES = 8192
MAX_COMMANDS = 100  # with its choices spelled out: the owner must read them all
_VERSION = 1


class Proposal(Record, frozen=True):
    version: int
    id: str
    agent: str
    name: str
    table: Json  # as under `[tools]`
    effect: str | None  # with one it is promoted
    at: int
    was_promoted: bool = False


class ProposedCommand(Record, frozen=True):
    command: str
    when: dict[str, str]
    effect: str


class ProposalEntry(Record, frozen=True):
    id: str
    agent: str
    name: str
    tool: str
    at: int
    effect: str | None
    promoted: bool
    is_new: bool  # the owner has yet to decide on it
    commands: list[ProposedCommand]
    commands_effect: str
    description: str
    params: Json
    cooldown: str
    problem: str | None = None


class Proposals:
    def __init__(self, store: Store, overrides: Mapping[str, Effect], now: Callable[[], float]) -> None:
        self._store = store
        self._overrides = overrides
        self._now = now

    def all(self) -> list[Proposal]:
        return sorted(
            (msgspec.convert(each, Proposal) for _, each in self._store.items()), key=lambda each: each.at
        )

    def get(self, proposal_id: str) -> Proposal:
        if found := self._store.get(proposal_id.strip().lower()):
            return msgspec.convert(found, Proposal)
        raise ToolkitError(
            "bad_request", f"There is no proposal {proposal_id[:40]!r}. `toolkit proposals` lists them."
        )

    def promoted(self) -> dict[str, Json]:
        """As tables of `[tools]`."""
        return {each.name: each.table | {"effect": each.effect} for each in self.all() if each.effect}

    def add(self, agent: str, name: str, table: Json) -> tuple[Proposal, bool]:
        """Also says whether it is new. A retry finds its earlier proposal."""
        if len(encode(table)) > MAX_BYTES:
            raise ToolkitError("too_large", f"A proposed tool is limited to {MAX_BYTES >> 10} KiB.")
        if not NAME.fullmatch(name):
            raise ToolkitError(
                "bad_request", "Name the tool with small letters, digits and single underscores."
            )
        if len((tool := self.read(name, table)).commands) > MAX_COMMANDS:
            raise ToolkitError("too_large", f"With its choices it makes over {MAX_COMMANDS} commands.")
        for command in tool.commands:
            refuse_touching(str(command.template), is_in_use=False)
        own = [each for each in self.all() if each.agent == agent]
        for earlier in own:
            if (earlier.name, earlier.table) == (name, table):
                return earlier, False
        if sum(not each.effect for each in own) >= MAX_WAITING:
            raise ToolkitError("busy", f"{MAX_WAITING} proposals of {agent} already wait for the owner.")
        made = Proposal(_VERSION, secrets.token_hex(5), agent, name, table, None, int(self._now() * 1000))
        self._store.set(made.id, made)
        return made, True

    def set_effect(self, proposal: Proposal, effect: Effect | None) -> None:
        level = None if effect is None else str(effect)
        self._store.set(proposal.id, replace(proposal, effect=level, was_promoted=True))

    def discard(self, proposal: Proposal) -> None:
        self._store.delete(proposal.id)

    def read(self, name: str, table: Json) -> Tool:
        try:
            return read_tools({name: table}, "The proposal", self._overrides)[0]
        except SetupError as error:
            raise ToolkitError("bad_request", error.message) from None

    def least_effect(self, proposal: Proposal) -> Effect:
        """That of its commands."""
        commands = [each.template for each in self.read(proposal.name, proposal.table).commands]
        floor = Effect.READ if all(each.changes_nothing for each in commands) else Effect.SPEAK
        return max(floor, *(each.effect for each in commands))

    def describe(self, proposal: Proposal) -> ProposalEntry:
        commands = [
            ProposedCommand(str(each.template), dict(each.choices), str(each.template.effect))
            for each in self.read(proposal.name, proposal.table).commands
        ]
        return ProposalEntry(
            proposal.id,
            proposal.agent,
            proposal.name,
            PREFIX + proposal.name,
            proposal.at,
            proposal.effect,
            proposal.effect is not None,
            not (proposal.effect or proposal.was_promoted),
            commands,
            str(self.least_effect(proposal)),
            **{name: proposal.table[name] for name in ("description", "params", "cooldown")},
        )
