"""A tool as an operation."""

import contextlib
import inspect
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from typing import Any

from toolkit import Store, ToolkitError
from toolkit._core.call import RunningCall
from toolkit._json import Json
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.failures import is_failure
from toolkit._operation import Handler, builtin

from ..players import find_online
from .definition import Parameter, Tool


class Cooldowns:
    """When each player last used each tool."""

    def __init__(self, store: Store, now: Callable[[], float]) -> None:
        self._store = store
        self._now = now

    @contextlib.contextmanager
    def hold(self, tool: Tool, player: Json | None, is_used: Callable[[], bool]) -> Iterator[None]:
        """Taken before anything is sent, with no await between look and write; given back if unused."""
        if not tool.cooldown:
            yield
            return
        key = f"{tool.name} {player['key'] if player else ''}"
        used_at = self._store.get(key)
        if used_at is not None and (left := math.ceil(used_at + tool.cooldown - self._now())) > 0:
            whom = f" for {player['name']}" if player else ""
            message = f"Nothing was run: {tool.name} can be used again{whom} in {timedelta(seconds=left)}."
            raise ToolkitError("busy", message, {"retryAfterSeconds": left})
        self._store.set(key, self._now())
        try:
            yield
        finally:
            if not is_used():
                self._store.delete(key)

    def forget_expired(self, tools: Iterable[Tool]) -> None:
        cooldowns = {tool.name: tool.cooldown for tool in tools}
        for key, used_at in self._store.items():
            if used_at + (cooldowns.get(key.partition(" ")[0]) or math.inf) < self._now():
                self._store.delete(key)


def handler_for(tool: Tool, cooldowns: Cooldowns) -> Handler:
    async def handler(call: RunningCall, **arguments: Any) -> Json:
        players = {}
        for name, parameter in tool.params.items():
            if parameter.type == "player":
                found = await _find_player(call, parameter, arguments[_argument_name(name, parameter)])
                if isinstance(found, str):
                    return {"found": False, "error": f"{found} Nothing was run."}
                players[name], arguments[name] = found, found["name"]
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
    return builtin(tool.effect, name=tool.name, requires=["command"], vantage="server")(handler)


def _argument_name(name: str, parameter: Parameter) -> str:
    return "context_id" if parameter.from_context else name


async def _find_player(call: RunningCall, parameter: Parameter, who: str) -> Json | str:
    """Their `name` and a `key` for cooldowns, or why there is no such player."""
    name = who
    if parameter.from_context:
        frozen = await call.invoke("context", context_id=who)
        if not frozen["found"]:
            return f"The context {who} is {frozen['status']}, so its speaker is unknown."
        name, who = frozen["context"]["name"], frozen["context"]["uuid"]
    if parameter.offline:
        return {"name": name, "key": name.lower()}
    if online := await find_online(call.game, who):
        return {"name": online["name"], "key": online["uuid"]}
    return f"{name} is not online."


def _commands(call: RunningCall, tool: Tool, values: Json) -> list[str]:
    """All of them, so that a wrong value stops the call before the first is sent."""
    lines = []
    for command in tool.commands:
        if command.choices.items() <= values.items():
            line = command.template.fill(values)
            effect = max(classify(line, call.core.settings.policy.commands).values())
            if effect > max(tool.effect, command.template.effect):  # a command block, say, or a huge fill
                raise ToolkitError(
                    "forbidden",
                    f"Nothing was run: these values make {tool.name} {effect}, not {tool.effect}.",
                )
            call.game.prepare("command", command=line)
            lines.append(line)
    return lines


async def _run(
    call: RunningCall, tool: Tool, lines: list[str], cooldowns: Cooldowns, player: Json | None
) -> Json:
    """In order, up to the first that the game rejects."""
    results: list[Json] = []
    sent_before = call.execution.changes_sent

    def is_used() -> bool:
        return not results[0].get("failed") if results else call.execution.changes_sent > sent_before

    call.execution.report = lambda: {"results": results} if results else {}
    with cooldowns.hold(tool, player, is_used):
        for line in lines:
            output = await call.game.command(line)
            if is_failure(output, line):
                results.append({"command": line, "output": output, "failed": True})
                return {"failed": True, "results": results, "notRun": len(lines) - len(results)}
            results.append({"command": line, "output": output})
    return {"results": results}
