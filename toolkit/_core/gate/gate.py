"""The one gate to the game. Every change passes it just before it is sent, whoever sends it."""

import contextlib
import functools
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from attrs import frozen

from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.values import Json, encode
from toolkit._core.calls.call import RunningCall
from toolkit._core.game.connection import GameConnection
from toolkit._core.gate.batch import Submit
from toolkit._core.gate.queues import AgentQueue, Syncing
from toolkit._interfaces.game import Blueprint, Revisable
from toolkit._interfaces.link import Op, Request
from toolkit._interfaces.plugin import Caller, Role
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.places import OVERWORLD, Area, changed_areas
from toolkit._minecraft.players import Player
from toolkit._minecraft.signature import signed
from toolkit._minecraft.text import check_line
from toolkit.worlds import Difference

log = logging.getLogger("toolkit.link")

_OPS = {op.value: op for op in Op if op is not Op.PROBE}
_READS = frozenset({Op.STATE, Op.PLAYER, Op.CONTEXT, Op.ENTITIES, Op.WAIT, Op.SNAPSHOTS, Op.SCREEN})
_CAPABILITY = {Op.SNAPSHOTS: "snapshot", Op.RECORD_START: "record", Op.RECORD_STOP: "record"}
_OPTIONAL = frozenset({"name", "dimension", "mode"})
_TRIMMED = "".join(map(chr, range(0x21)))  # what the mod strips from both ends of a request

# No caller can call its own change a read, so those that only look like changes are known here: a
# snapshot that is read and thrown away; a question to Carpet, about a player or whether it is there; and
# two changes to a player's data, which the game always refuses, with an error that quotes the data.
_SCRATCH_SNAPSHOT = "toolkit-check"
_QUESTION = re.compile(
    r"script run \[(?:query\(player\('[\w.+-]+'\), '\w+'\)(?:, )?)+\]|player toolkit \?"
    r'|data modify entity (?:@a\[|@e\[type=player,)name="(?:[^"\\]|\\.)+",limit=1\] '
    r"(?:Inventory merge value \{\}|equipment append value 0)",
    re.A,
)
# These undo what a fork or restore does, and are harmless twice.
_PUTS_BACK = re.compile(r"/?(?:tick unfreeze|save-on|(?:execute in \S+ run )?forceload remove[ \d-]+)")


class BlockGuard(Protocol):
    """What stands between calls and the world's blocks. Each method refuses by raising."""

    async def doubts(
        self, call: RunningCall, commands: Iterable[str], given: Collection[str]
    ) -> Mapping[str, str]:
        """More of the core's keys that these changes need, with why. Its caller wrote those `given`."""

    def sending(self, call: RunningCall, requests: list[Request]) -> AbstractAsyncContextManager[Submit]:
        """Round the sending of these, with what submits each."""

    async def check_edit(
        self, call: RunningCall, difference: Difference, players: list[Player] | None
    ) -> bool:
        """It minds those `players`, or else all."""

    async def edit(
        self, call: RunningCall, difference: Difference, label: str, blueprint: Blueprint | None
    ) -> Json: ...

    async def revisable(self, call: RunningCall, edit: int) -> Revisable: ...


@frozen
class Change:
    """A request that is about to change the game."""

    call: RunningCall
    request: Request
    dimension: str | None

    @property
    def caller(self) -> Caller:
        return self.call.caller

    @property
    def command(self) -> str | None:
        text: str = self.request.params.get("command") or self.request.params.get("message", "")
        return text if self.request.op == Op.COMMAND or text.startswith("/") else None

    @functools.cached_property
    def areas(self) -> list[Area]:
        """The blocks that it changes."""
        return changed_areas(self.command, self.dimension) if self.command else []

    def __str__(self) -> str:
        op, params = self.request.op, self.request.params
        return str(params["command"]) if op == Op.COMMAND else f"{op.upper()} {encode(params).decode()}"


class Gate:
    blocks: BlockGuard  # a feature hangs it here, as it does vetoes and checks

    def __init__(self, link: GameConnection, syncing: Syncing) -> None:
        self.link = link
        self.syncing = syncing
        self.vetoes: list[Callable[[str], None]] = []  # each sees an agent's command before it can be an ask
        self.checks: list[Callable[[Change], None]] = []  # each sees every change, and refuses one by raising
        self._queues: defaultdict[str, AgentQueue] = defaultdict(lambda: AgentQueue(link))

    def submit(self, call: RunningCall, request: Request) -> Request:
        caller = call.caller
        if request.changes:
            with contextlib.suppress(ToolkitError):  # it is raised again as the request passes
                call.bind()
        submit = self._as_owner if caller.role == Role.OWNER else self._queues[caller.name].submit
        self.syncing.submit(caller, request, submit)
        return request

    def _as_owner(self, request: Request) -> Request:
        return self.link.submit(request, is_owners=True)

    def prepare(self, call: RunningCall, name: str, params: Json) -> Request:
        """A checked request, for `submit`."""
        if not (op := _OPS.get(name)):
            raise ToolkitError(
                "bad_request", f"The game takes no request {name!r}.{did_you_mean(name, _OPS)}"
            )
        if (needed := _CAPABILITY.get(op, op.value)) not in self.link.capabilities:
            raise self.link.unsupported(op, [needed])
        params = {
            key: _trimmed(key, value) if isinstance(value, str) else value for key, value in params.items()
        }
        if op is Op.COMMAND:
            if signature := call.signature:
                params["command"] = signed(params["command"], signature)
            self.check_size(params["command"])
        if text := params.get("command") or params.get("message"):
            self.veto(call, text)
        if changes := self._changes(call, op, params):
            call.permit.check_not_store_only()
        return Request(op, params, changes=changes, before_send=functools.partial(self._pass, call))

    def veto(self, call: RunningCall, command: str) -> None:
        """Raises for what no yes can allow."""
        if call.agent.role is not Role.OWNER:
            for veto in self.vetoes:
                veto(command)

    def change(self, call: RunningCall, request: Request) -> Change:
        return Change(call, request, self.dimension)

    @property
    def dimension(self) -> str | None:
        """Where a command with no `execute in` runs, if that is known."""
        return OVERWORLD if self.link.config.vantage == "server" else None

    def _pass(self, call: RunningCall, request: Request) -> None:
        call.check_running()
        if request.changes:
            call.check_caller()
            change = self.change(call, request)
            for check in self.checks:
                check(change)
            _record(call, change)
        self.link.echoes.sending(request)

    def check_size(self, command: str, spare: int = 0) -> None:
        limit = self.link.max_command_bytes and self.link.max_command_bytes - spare
        if limit and (size := len(command.encode())) > limit:
            message = f"This command has {size:,} bytes; the {self.link.name} link carries at most {limit:,}."
            raise ToolkitError("too_large", message)

    def _changes(self, call: RunningCall, op: Op, params: Json) -> bool:
        if op is Op.COMMAND:
            if (reads := call.permit.reads.get(command := params["command"])) is None:
                reads = not any(classify(command, self.link.config.policy.commands).values())
            return not (reads or _QUESTION.fullmatch(command))
        if op is Op.SNAPSHOT:
            return not (params.get("name") or "").startswith(_SCRATCH_SNAPSHOT)
        return op not in _READS


def _record(call: RunningCall, change: Change) -> None:
    """A full disk must not leave the game frozen, so the owner can always put it back."""
    try:
        call.record(str(change))
    except ToolkitError as error:
        if not (change.caller.role == Role.OWNER and _PUTS_BACK.fullmatch(str(change))):
            raise
        log.warning("`%s` is sent without an audit entry. %s", change, error)


def _trimmed(name: str, text: str) -> str | None:
    if not (text := check_line(text, name).strip(_TRIMMED)) and name not in _OPTIONAL:
        raise ToolkitError("bad_request", f"The {name} is empty.")
    return text or None
