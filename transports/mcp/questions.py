"""Asking for approval in place, where the MCP client can put a question to its user."""

import logging
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

import trio
from attrs import frozen
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from toolkit import Client, ToolkitError
from toolkit._base.values import Json, digest

from .tools import failure, success

log = logging.getLogger("toolkit.mcp")

Context = ServerRequestContext[Any, Any]

QUICKEST_ANSWER = 1.5  # nobody reads a question sooner: Codex accepts, and Hermes declines, by itself
ANSWER_SECONDS = 600
MAX_OPEN_QUESTIONS = 64

_KEY = "approval"
# Codex accepts a form with no field unseen. Hermes fills in no field, so none can be required.
_FORM: Json = {
    "type": "object",
    "properties": {"allow": {"type": "string", "title": "Allow it?", "enum": ["no", "yes"]}},
}
_FORMS = types.ClientCapabilities(
    elicitation=types.ElicitationCapability(form=types.FormElicitationCapability())
)


@frozen
class _Question:
    refusal: ToolkitError
    call: str
    asked_at: float


class Asker:
    """Serves one agent, so its nonces are worth nothing to another."""

    def __init__(self, owner: Client | None) -> None:
        self._owner = owner
        self._open: dict[str, _Question] = {}

    async def call(
        self,
        agent: Client,
        context: Context,
        params: types.CallToolRequestParams,
        attempt: Callable[[], Awaitable[Any]],
    ) -> types.CallToolResult | types.InputRequiredResult:
        """Makes the attempt. If that needs a yes, asks for one and makes it once more."""
        question = self._open.pop(params.request_state or "", None)
        if question and question.call == _fingerprint(params):
            answer = (params.input_responses or {}).get(_KEY)
        else:
            try:
                return success(await attempt())
            except ToolkitError as refusal:
                if not await self._can_ask(context, refusal):
                    raise
                question = _Question(refusal, _fingerprint(params), trio.current_time())
            if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return self._hand_out(question)
            answer = await _elicit(context, question)
        if await self._record(agent, question, answer):
            return success(await attempt())
        return failure(question.refusal)

    async def _can_ask(self, context: Context, refusal: ToolkitError) -> bool:
        is_askable = refusal.code == "approval_required" and refusal.details.keys() >= {"ask", "question"}
        if not (is_askable and self._owner and context.session.check_client_capability(_FORMS)):
            return False
        try:
            return any(entry["name"] == "answer_in_place" for entry in await self._owner.operations())
        except ToolkitError:  # this OS user cannot read the owner's token
            return False

    def _hand_out(self, question: _Question) -> types.InputRequiredResult:
        """The client gets only a nonce, good for one use: it has no state to edit or replay."""
        if len(self._open) >= MAX_OPEN_QUESTIONS:
            del self._open[next(iter(self._open))]
        nonce = secrets.token_urlsafe(24)
        self._open[nonce] = question
        form = types.ElicitRequestFormParams(
            message=question.refusal.details["question"], requested_schema=_FORM
        )
        return types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=nonce
        )

    async def _record(self, agent: Client, question: _Question, answer: object) -> bool:
        """Whether the call should be made again, to run or to meet the standing no."""
        is_yes = _verdict(answer, trio.current_time() - question.asked_at)
        if is_yes is None or not self._owner:
            return False
        try:
            await agent.call("whoami")  # it may have lost its token since the question was put
            await self._owner.call("answer_in_place", id=question.refusal.details["ask"], allow=is_yes)
        except ToolkitError as error:  # such as an ask that was answered in the console meanwhile
            log.warning("An answer given in place was not recorded: %s", error)
            return is_yes
        return True


def _verdict(answer: object, took: float) -> bool | None:
    """Yes, no, or None for what no person can have meant as either."""
    if not isinstance(answer, types.ElicitResult) or answer.action == "cancel" or took >= ANSWER_SECONDS:
        return None
    if took < QUICKEST_ANSWER:
        log.warning("The client sent %s after %.2f s, too soon for a person's answer.", answer.action, took)
        return None
    if answer.action == "decline":
        return False
    choice = (answer.content or {}).get("allow", "yes")
    return choice == "yes" if choice in ("yes", "no") else None


def _fingerprint(params: types.CallToolRequestParams) -> str:
    return digest(params.name, params.arguments or {})


async def _elicit(context: Context, question: _Question) -> types.ElicitResult | None:
    with trio.move_on_after(ANSWER_SECONDS):
        try:
            text = question.refusal.details["question"]
            return await context.session.elicit_form(text, _FORM, related_request_id=context.request_id)
        except (MCPError, ValueError) as error:
            log.debug("The client did not answer a question: %s", error)
    return None
