"""A tool as an operation."""

import contextlib
import inspect
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import Any

import trio

from toolkit import Call, Store, ToolkitError
from toolkit._base.values import Json
from toolkit._core.policy.people import Account
from toolkit._features.owner_tools.definition import Parameter, Tool
from toolkit._interfaces.game import Status
from toolkit._interfaces.operation import Declaration, Handler
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.replies import verdict_of


class Cooldowns:
    """When each player last used each tool."""

    def __init__(self, store: Store, now: Callable[[], float]) -> None:
        self._store = store
        self._now = now
        self._running_since: dict[str, float] = {}  # by a clock that nobody can set back

    @contextlib.contextmanager
    def hold(self, tool: Tool, player: Account | None, is_used: Callable[[], bool]) -> Iterator[None]:
        """Taken before anything is sent, with no await between look and write; given back if unused."""
        if not tool.cooldown:
            yield
            return
        key = f"{tool.name} {player.uuid if player else ''}"
        used_at = self._store.get(key)
        if used_at is not None and (left := math.ceil(tool.cooldown - self._age(key, used_at))) > 0:
            whom = f" for {player.name}" if player else ""
            message = f"Nothing was run: {tool.name} can be used again{whom} in {timedelta(seconds=left)}."
            raise ToolkitError("busy", message, {"retryAfterSeconds": left})
        self._store.set(key, self._now())
        self._running_since[key] = trio.current_time()
        try:
            yield
        finally:
            if not is_used():
                self._forget(key)

    def forget_expired(self, tools: Iterable[Tool]) -> None:
        cooldowns = {tool.name: tool.cooldown for tool in tools}
        for key, used_at in self._store.items():
            if self._age(key, used_at) > (cooldowns.get(key.partition(" ")[0]) or math.inf):
                self._forget(key)

    def _age(self, key: str, used_at: float) -> float:
        steady = trio.current_time()
        return max(self._now() - used_at, steady - self._running_since.setdefault(key, steady))

    def _forget(self, key: str) -> None:
        self._store.delete(key)
        self._running_since.pop(key, None)


def handler_for(tool: Tool, cooldowns: Cooldowns) -> Handler:
    async def handler(call: Call, **arguments: Any) -> Json:
        players = {}
        for name, parameter in tool.params.items():
            if parameter.type == "player":
                found = await _find_player(call, parameter, arguments[_argument_name(name, parameter)])
                if isinstance(found, str):
                    return {"found": False, "error": f"{found} Nothing was run."}
                players[name], arguments[name] = found, found.name
        return await _run(
            call, tool, _commands(call, tool, arguments), cooldowns, [*players.values(), None][0]
        )

    parameters = [
        inspect.Parameter(
            _argument_name(name, parameter),
            inspect.Parameter.KEYWORD_ONLY,
            annotation=parameter.annotation,
            default=inspect.Parameter.empty if parameter.default is None else parameter.default,
        )
        for name, parameter in tool.params.items()
    ]
    first = inspect.Parameter("call", inspect.Parameter.POSITIONAL_ONLY)
    vars(handler)["__signature__"] = inspect.Signature([first, *parameters])
    handler.__doc__ = tool.description
    return Declaration(effect=tool.effect, name=tool.name, requires=("command",), vantage="server")(handler)


def _argument_name(name: str, parameter: Parameter) -> str:
    return "context_id" if parameter.from_context else name


async def _find_player(call: Call, parameter: Parameter, who: str) -> Account | str:
    """Or why there is no such player. An offline player's name stands in for their UUID."""
    name = who
    if parameter.from_context:
        frozen = await call.game.context(who)
        if frozen["status"] != "ok":
            return f"The context {who} is {frozen['status']}, so its speaker is unknown."
        name, who = frozen["context"]["name"], frozen["context"]["uuid"]
        call.scope.check_speaker(who)
    if parameter.offline:
        return Account(name, name.lower())
    if online := await call.game.online(who):
        return Account(online["name"], online["uuid"])
    return f"{name} is not online."


def _commands(call: Call, tool: Tool, values: Json) -> list[str]:
    """All of them, so that a wrong value stops the call before the first is sent."""
    lines = []
    for command in tool.commands:
        if command.choices.items() <= values.items():
            line = command.template.fill(values)
            effect = max(classify(line, call.config.policy.commands, minds_harm=False).values())
            if effect > max(tool.effect, command.template.effect):  # a command block, say, or a huge fill
                raise ToolkitError(
                    "forbidden",
                    f"Nothing was run: these values make {tool.name} {effect}, not {tool.effect}.",
                )
            lines.append(line)
    return lines


async def _run(
    call: Call, tool: Tool, lines: list[str], cooldowns: Cooldowns, player: Account | None
) -> Json:
    """In order, up to the first that the game rejects."""
    batch = call.game.batch(lines)

    def is_used() -> bool:
        return any(first.status is not Status.NOT_RUN and not first.failed for first in batch.outcomes[:1])

    def results() -> list[Json]:
        return [
            {"command": each.command, "output": each.output}
            | ({"failed": True} if each.failed else verdict_of(each.output, each.command))
            for each in batch.outcomes
            if each.status is Status.RUN
        ]

    call.on_error(lambda: {"results": done} if (done := results()) else {})
    with cooldowns.hold(tool, player, is_used):
        outcomes = await batch.run(stop_on_error=True)
    if any(each.failed for each in outcomes):
        return {"failed": True, "results": results(), "notRun": len(lines) - len(results())}
    return {"results": results()}
