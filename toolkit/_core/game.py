"""The game as one call sees it."""

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from toolkit._call import Game
from toolkit._core.link import Link
from toolkit._core.request import Request
from toolkit._effect import Effect
from toolkit._errors import ToolkitError
from toolkit._json import Json, encode
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.text import check_line

if TYPE_CHECKING:
    from toolkit._core.execution import Execution

_READS = frozenset({"state", "player", "context", "entities", "wait", "snapshots", "screen"})
_CAPABILITY = {"snapshots": "snapshot", "record_start": "record", "record_stop": "record"}
_OPTIONAL = frozenset({"name", "dimension", "mode"})
_TRIMMED = "".join(map(chr, range(0x21)))  # what the mod strips from both ends of a request


def unsupported(what: str, missing: list[str], link: Link) -> ToolkitError:
    lack = f"{what} needs the capability {', '.join(missing)}, which this {link.name} link does not have."
    message = f"{lack} {link.withheld.get(missing[0], '')}"
    return ToolkitError("unsupported", message.strip(), {"missing": missing})


class GamePort(Game):
    __slots__ = ("_execution", "link")

    def __init__(self, execution: "Execution") -> None:
        self._execution = execution
        self.link = execution.core.link

    @property
    def capabilities(self) -> frozenset[str]:
        return self.link.capabilities

    async def command(self, command: str) -> list[str]:
        return list((await self.request("command", command=command)).get("output", ()))

    def state(self) -> Coroutine[Any, Any, Json]:
        return self.request("state")

    def player(self, who: str) -> Coroutine[Any, Any, Json]:
        return self.request("player", player=who)

    async def request(self, op: str, /, **params: Any) -> Json:
        """Any request that `request.py` lists. Waits for a game that is starting or reconnecting."""
        if not self.link.connected:
            await self.link.wait_connected()
        return await self.link.submit(self.prepare(op, **params)).result()

    def prepare(self, op: str, /, **params: Any) -> Request:
        """A checked request for `link.submit`, so that several can be in flight in order."""
        if (needed := _CAPABILITY.get(op, op)) not in self.link.capabilities:
            raise unsupported(op, [needed], self.link)
        for name, value in params.items():
            if isinstance(value, str):
                params[name] = check_line(value, name).strip(_TRIMMED)
                if not params[name] and name not in _OPTIONAL:
                    raise ToolkitError("bad_request", f"The {name} is empty.")
                params[name] = params[name] or None
        if op in _READS:
            return Request(op, params)
        changes = op != "command" or self._check_command(params["command"])
        return Request(op, params, changes=changes, before_send=self._before_send)

    def _check_command(self, command: str) -> bool:
        limit = self.link.max_command_bytes
        if limit and (size := len(command.encode())) > limit:
            message = f"This command has {size:,} bytes; the {self.link.name} link carries at most {limit:,}."
            raise ToolkitError("too_large", message)
        return max(classify(command, self.link.settings.policy.commands).values()) > Effect.READ

    def _before_send(self, request: Request) -> None:
        if request.changes:
            step = request.params.get("command") or f"{request.op.upper()} {encode(request.params).decode()}"
            self._execution.sending(step)
        self._execution.core.echoes.sending(request)
