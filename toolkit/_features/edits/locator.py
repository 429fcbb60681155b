"""Asks the game whom a command's selectors choose and where they stand, and sends it pinned there."""

import re
from collections.abc import Callable
from typing import Any

from attrs import Factory, frozen

from toolkit import Game
from toolkit._base.errors import ToolkitError, clipped
from toolkit._core.gate.batch import Submit, outcome_of
from toolkit._interfaces.link import Request
from toolkit._minecraft import pinning, snbt
from toolkit._minecraft.grammar import unwrap
from toolkit._minecraft.places import OVERWORLD
from toolkit._minecraft.replies import ReplyError, parse_data

MAX_BRANCHES = 64

_IS_RANDOM = re.compile("@r|random")


@frozen
class Locator:
    """For one batch, whose commands all find an entity at the same place."""

    _game: Game
    _answers: dict[str, str] = Factory(dict)

    async def pinned(self, command: str) -> list[str] | None:
        """One command with a fixed place for each time that this one would run. None if we cannot tell."""
        try:
            clauses, verb, arguments = unwrap(command)
            branches = [pinning.Branch(OVERWORLD)]
            for clause in clauses:
                following: list[pinning.Branch] = []
                for branch in branches:
                    selector = pinning.selector_of(clause)
                    uuids = await self._uuids(branch.query(selector)) if selector else [""]
                    if len(following) + len(uuids) > MAX_BRANCHES:
                        return None
                    for uuid in uuids:
                        is_located = selector and clause.name != "as"
                        entity = await self._entity(uuid, branch) if is_located else pinning.Entity(uuid)
                        following.append(branch.after(clause, entity))
                branches = following
            return [branch.command(verb or "", arguments) for branch in branches]
        except (ReplyError, TypeError, ValueError):  # such as a GrammarError, or data of another shape
            return None

    async def times(self, command: str) -> int:
        """How often it would run now. An earlier command of its batch may yet summon one to run for."""
        return max((await self._ask(pinning.repeats_query(command))).count("Test passed"), 1)

    async def _uuids(self, query: str) -> list[str]:
        if (answer := await self._ask(query)).startswith(("No entity was found", "No player was found")):
            return []
        if answer.endswith("<--[HERE]"):
            raise ToolkitError("bad_request", f"Nothing was run. The game says: {clipped(answer, 300)}")
        return [str(snbt.uuid_from_ints(reply.value)) for reply in parse_data(answer)]

    async def _entity(self, uuid: str, branch: pinning.Branch) -> pinning.Entity:
        dimension = branch.dimension or OVERWORLD
        if "passed" not in await self._ask(f"execute at {uuid} if dimension {dimension}"):
            dimension = await self._data(uuid, "Dimension")  # which only a player has
        position, rotation = await self._data(uuid, "Pos"), await self._data(uuid, "Rotation")
        return pinning.Entity(uuid, dimension, tuple(position), tuple(rotation))

    async def _data(self, uuid: str, path: str) -> Any:
        if replies := parse_data(answer := await self._ask(f"data get entity {uuid} {path}")):
            return replies[-1].value  # a mob's name can imitate an earlier one
        raise ReplyError("The game printed no data", answer)

    async def _ask(self, query: str) -> str:
        if query not in self._answers or _IS_RANDOM.search(query):
            self._answers[query] = "".join(await self._game.command(query))
        return self._answers[query]


def relay(request: Request, parts: list[Request], submit: Submit) -> Request:
    """Sends the parts in the place of the request, and gives it their answers."""
    request.before_send = None  # it is the parts that pass the gate
    if not parts:
        request.resolve(
            {"type": "cmd_ack", "detail": request.params["command"], "output": ["No entity was found"]}
        )

    def collect(part: Request) -> None:
        request.abandoned |= part.sent_at is None
        if not all(each.done for each in parts):
            return
        if not (error := next((each.error for each in parts if each.error), None)):
            outcomes = list(map(outcome_of, parts))
            # As in the game, one that succeeds hides the failures of the others.
            shown = [each for each in outcomes if not each.failed] or outcomes[:1]
            output = [line for each in shown for line in each.output]
            request.resolve((part.reply or {}) | {"detail": request.params["command"], "output": output})
        elif len(parts) > 1 and request.sent_at is not None:
            request.lose(error.message)
        else:
            request.fail(error)

    for part in parts:
        part.before_send = _unless_given_up(request, part.before_send)
        part.on_done.append(collect)
        submit(part)
    return request


def _unless_given_up(request: Request, check: Callable[[Request], None] | None) -> Callable[[Request], None]:
    def before_send(part: Request) -> None:
        if request.abandoned:
            raise ToolkitError("timeout", "The caller gave up before this was sent.")
        if check:
            check(part)
        request.claim()

    return before_send
