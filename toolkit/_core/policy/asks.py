"""Calls that wait for the owner's answer."""

import enum
import itertools
import json
import math
import secrets
from collections.abc import Callable
from typing import Any

import msgspec
from attrs import Factory, frozen

from toolkit._base.errors import ToolkitError, clipped, printable
from toolkit._base.tasks import Signal
from toolkit._base.values import Json, decode, encode
from toolkit._core.events.log import Events
from toolkit._core.policy.agents import Agents
from toolkit._core.policy.keys import CORE_KEYS, is_wary
from toolkit._core.policy.needs import Need, yeses_in_words
from toolkit._core.policy.people import ANYONE, Origin, Whom, speaker_key
from toolkit._core.storage.journal import Journal
from toolkit._interfaces.operation import Assessment
from toolkit._settings.model import Policy

MAX_PENDING = 50  # for each agent
MAX_OF_A_SPEAKER = 10  # so that one player cannot take up all of those
MAX_PENDING_BYTES = 4 << 20  # of their arguments, which every listing carries
APPROVAL_SECONDS = 3600
REPEAT_SECONDS = 60
MAX_SHOWN = 4000
MAX_PICTURES = 4


class AskState(enum.StrEnum):
    PENDING = "pending"
    DENIED = "denied"
    ALLOWED = "allowed"  # its yes now stands
    APPROVED = "approved"  # good for one run
    USED = "used"
    DISMISSED = "dismissed"  # with no standing no
    EXPIRED = "expired"


@frozen
class Ask:
    id: str
    agent: str
    operation: str
    digest: str
    state: AskState
    at: float
    expires: float
    needs: list[Need]
    params: Json
    key: str | None = None  # of the call that asked
    run_at: float | None = None  # when the owner chose to run it for the agent
    summary: str | None = None  # what the call would do, in the operation's own words
    origin: Origin | None = None  # the request that the call proved it serves

    @property
    def run_key(self) -> str:
        """The owner runs it under this key, so a retry by the agent joins that run or gets its outcome."""
        return self.key or f"ask:{self.id}"

    @property
    def speaker(self) -> Origin | None:
        return self.origin if self.origin and self.origin.is_chat else None

    @property
    def arguments_text(self) -> str:
        return printable(json.dumps(self.params, ensure_ascii=False))

    @property
    def may_be_answered_in_place(self) -> bool:
        """An MCP client can answer its own form, and nobody may say yes to arguments that it had to cut."""
        is_cut = len(self.arguments_text) > MAX_SHOWN and not all(need.lasts for need in self.needs)
        return not is_cut and not any(is_wary(need.key, need.effect) for need in self.needs)

    @property
    def coverage(self) -> str:
        stands = ' It stands even if the button says "once".' * any(need.lasts for need in self.needs)
        key = self.needs[0].key if len(self.needs) == 1 else "KEY"
        return (
            f"A yes: {self.if_allowed()}{stands} A no stands too. "
            f"Withdraw an answer in the console, or with `toolkit approvals withdraw {self.agent} {key}`."
        )

    def if_allowed(self, whom: Whom = ANYONE) -> str:
        """What a plain yes would cover."""
        lasting = yeses_in_words([grant for need in self.needs for grant in need.grants(self.agent, whom)])
        once = ", ".join(str(need) for need in self.needs if not need.lasts)
        whose = ", at any player's request," if self.speaker and whom == ANYONE else ""
        sentences = [
            lasting and f"From now on{whose} {self.agent} may use {lasting}.",
            once and f"It covers {once} with these exact arguments, once, within an hour.",
            *(f"It would {CORE_KEYS[need.key].meaning}." for need in self.needs if need.key in CORE_KEYS),
        ]
        return printable(" ".join(filter(None, sentences)))


@frozen
class Asks:
    _journal: Journal
    _agents: Agents
    _events: Events
    _policy: Policy
    _server_name: Callable[[], str]
    _console_url: Callable[[], str | None]
    in_use: set[str] = Factory(set)  # one-time approvals whose call is running
    announced: Signal = Factory(Signal)  # an event about one. Who waits for this is not woken by each chat.

    def open(
        self,
        agent: str,
        operation: str,
        params: Json,
        digest: str,
        needs: list[Need],
        key: str | None,
        shown: Assessment,
        origin: Origin | None,
    ) -> Ask:
        """A retry finds its earlier ask."""
        for ask in self._with_arguments(agent, operation, params, "state='pending'"):
            if speaker_key(ask.origin) != speaker_key(origin):
                continue
            if ask.digest == digest and set(needs) == set(ask.needs):
                self._journal.write("UPDATE asks SET key=coalesce(?, key) WHERE id=?", key, ask.id)
                return ask
            self.set_state(ask, AskState.EXPIRED)  # it no longer says truly what a yes would cover
        now = self._journal.now()
        ((count, size),) = self._journal.read(
            "SELECT count(*), total(length(params)) FROM asks "
            "WHERE agent=? AND state='pending' AND expires>?",
            agent,
            now,
        )
        if count >= MAX_PENDING or size >= MAX_PENDING_BYTES:
            raise ToolkitError(
                "busy", f"{agent} has no room for another ask. The owner must answer some of the {count}."
            )
        if whose := speaker_key(origin):
            theirs = sum(each.agent == agent and speaker_key(each.origin) == whose for each in self.pending())
            if theirs >= MAX_OF_A_SPEAKER:
                raise ToolkitError("busy", f"This player has {theirs} asks that wait for the owner already.")
        expires = now + self._policy.ask_hours * 3600
        ask_id, summary = secrets.token_hex(5), clipped(shown.summary, MAX_SHOWN) or None
        row = (
            ask_id,
            agent,
            operation,
            digest,
            AskState.PENDING,
            now,
            expires,
            encode(needs),
            encode(params),
        )
        with self._journal.transaction():
            insert = "INSERT INTO asks VALUES (?,?,?,?,?,?,?,?,?,?,NULL,?,?)"
            self._journal.write(insert, *row, key, summary, origin and encode(origin))
            if pictures := dict(itertools.islice(shown.pictures.items(), MAX_PICTURES)):
                self._journal.write("INSERT INTO ask_pictures VALUES (?,?)", ask_id, encode(pictures))
        ask = self.get(ask_id)
        # Every agent can read this, and on the owner's phone a player's words could pass for a link of ours.
        speaker = (
            ask.speaker if ask.speaker and ask.speaker.sure_uuid and not ask.speaker.is_private else None
        )
        cause = f", on a request of {printable(speaker.name)}" if speaker else ""
        text = f"{agent} asks for {', '.join(map(str, needs))}{cause}. See `toolkit approvals show {ask.id}`."
        event = {
            "type": "approval_asked",
            "category": "approval",
            "ask": ask.id,
            "agent": agent,
            "text": text,
        }
        self._events.publish([event | {"operation": operation, "url": self.url(ask)}])
        self.announced.fire()
        return ask

    def for_call(self, agent: str, digest: str, state: AskState) -> list[Ask]:
        return self._select(
            "agent=? AND digest=? AND state=? AND expires>?", agent, digest, state, self._journal.now()
        )

    def pending(self) -> list[Ask]:
        return self._select("state='pending' AND expires>?", self._journal.now())

    def unused(self) -> list[Ask]:
        """Those with a yes for one call, which the agent has yet to make."""
        return self._select("state='approved' AND run_at IS NULL AND expires>?", self._journal.now())

    def beside(self, ask: Ask) -> list[Ask]:
        """The others that the same request led to."""
        return self._select("origin=? AND id!=? AND state!='expired'", encode(ask.origin), ask.id)

    def overdue(self) -> list[Ask]:
        return self._select("state='pending' AND expires<=?", self._journal.now())

    def get(self, ask_id: str) -> Ask:
        for ask in self._select("id=?", ask_id.strip().lower()):
            return ask
        raise ToolkitError("bad_request", f"There is no ask {ask_id[:40]!r}. `toolkit approvals` lists them.")

    def get_pending(self, ask_id: str) -> Ask:
        ask = self.get(ask_id)
        if (state := self.state_now(ask)) != AskState.PENDING:
            raise ToolkitError("bad_request", f"The ask {ask.id} is no longer open: it is {state}.")
        return ask

    def set_state(self, ask: Ask, state: AskState) -> None:
        expires = self._journal.now() + APPROVAL_SECONDS if state == AskState.APPROVED else ask.expires
        self._journal.write("UPDATE asks SET state=?, expires=? WHERE id=?", state, expires, ask.id)

    def set_needs(self, ask: Ask) -> None:
        self._journal.write("UPDATE asks SET needs=? WHERE id=?", encode(ask.needs), ask.id)

    def begin_run(self, ask: Ask) -> Ask:
        """From here on the ask is good for the owner's own run alone."""
        now = self._journal.now()
        update = "UPDATE asks SET state='approved', expires=?, run_at=?, key=? WHERE id=?"
        self._journal.write(update, now + APPROVAL_SECONDS, now, ask.key, ask.id)
        return self.get(ask.id)

    def reopen(self, ask_id: str | None = None) -> None:
        """The owner's run of this ask, or of any, changed nothing. So it waits for an answer again."""
        self._journal.write(
            "UPDATE asks SET state='pending', run_at=NULL, expires=at+? "
            "WHERE state='approved' AND run_at IS NOT NULL AND id=coalesce(?, id)",
            self._policy.ask_hours * 3600,
            ask_id,
        )

    def run_by_owner(self, agent: str, operation: str, params: Json) -> list[Ask]:
        """Whatever they were bound to, since that run may well have changed it."""
        return self._with_arguments(
            agent, operation, params, "run_at IS NOT NULL AND state IN ('approved', 'used')"
        )

    def approved(self, agent: str, operation: str, params: Json) -> list[Ask]:
        """Whatever they were bound to."""
        return self._with_arguments(agent, operation, params, "state='approved'")

    def pictures(self, ask: Ask) -> dict[str, dict[str, str]]:
        return dict(decode(self._journal.value("SELECT body FROM ask_pictures WHERE ask=?", ask.id) or b"{}"))

    def told(self, ask: Ask) -> int:
        """The agent knows of the owner's run. Returns the seconds until the same call is a new one."""
        expires = min(ask.expires, self._journal.now() + REPEAT_SECONDS)
        self._journal.write("UPDATE asks SET expires=? WHERE id=?", expires, ask.id)
        return math.ceil(expires - self._journal.now())

    def use(self, ask: Ask) -> None:
        self.set_state(ask, AskState.USED)
        self.in_use.add(ask.id)

    def release(self, ask: Ask, *, used: bool) -> None:
        """Its call has ended. If that changed nothing, the approval is good for what is left of its hour."""
        if ask.id in self.in_use:
            self.in_use.remove(ask.id)
            if not used:
                self._journal.write("UPDATE asks SET state='approved' WHERE id=?", ask.id)
                self.reopen(ask.id)

    def close_for(self, agent: str, key: str | None = None) -> int:
        """End its one-time approvals under a key, even in mid-call; with no key, its open asks as well."""
        closed = [
            ask
            for ask in self._select("agent=? AND state IN ('pending', 'approved', 'used')", agent)
            if ask.state != AskState.USED or ask.id in self.in_use
            if key is None or (ask.state != AskState.PENDING and any(need.key == key for need in ask.needs))
        ]
        self._agents.rights_changed()
        for ask in closed:
            self.in_use.discard(ask.id)
            self.set_state(ask, AskState.EXPIRED)
        return len(closed)

    def url(self, ask: Ask) -> str | None:
        console = self._console_url()
        return console and f"{console}/asks/{ask.id}"

    def question(self, ask: Ask) -> str:
        words = ask.arguments_text
        if len(words) > MAX_SHOWN:
            words = f"{words[:MAX_SHOWN]}... (cut; `toolkit approvals show {ask.id}` has it all)"
        summary = f" {printable(ask.summary)}" if ask.summary else ""
        summary += f" {_cause(ask.speaker)}" if ask.speaker else ""
        return (
            f"The agent {ask.agent} asks to run {ask.operation} on {printable(self._server_name())}."
            f"{summary}\n"
            f"Its arguments, which are the agent's own words: {words}\n{ask.coverage}"
        )

    def prune(self) -> bool:
        self._journal.write("DELETE FROM asks WHERE expires<?", self._journal.now() - 86400)
        self._journal.write(
            "DELETE FROM ask_pictures WHERE ask IN (SELECT id FROM asks WHERE state='expired')"
        )
        return False

    def state_now(self, ask: Ask) -> AskState:
        is_over = ask.state in (AskState.PENDING, AskState.APPROVED) and ask.expires <= self._journal.now()
        return AskState.EXPIRED if is_over else ask.state

    def _with_arguments(self, agent: str, operation: str, params: Json, condition: str) -> list[Ask]:
        condition += " AND agent=? AND operation=? AND expires>? AND length(params)=?"
        values = agent, operation, self._journal.now(), len(encode(params))
        return [ask for ask in self._select(condition, *values) if ask.params == decode(encode(params))]

    def _select(self, condition: str, *values: object) -> list[Ask]:
        return [
            _from_row(row)
            for row in self._journal.read(f"SELECT * FROM asks WHERE {condition} ORDER BY at", *values)
        ]


def _from_row(row: Any) -> Ask:
    *call, state, at, expires, needs, params, key, run_at, summary, origin = row
    read = msgspec.json.decode(needs, type=list[Need])
    origin = origin and msgspec.json.decode(origin, type=Origin)
    return Ask(*call, AskState(state), at, expires, read, decode(params), key, run_at, summary, origin)  # type: ignore[call-arg]


def _cause(speaker: Origin) -> str:
    doubt = f" The speaker is not sure: {speaker.doubt}." if speaker.doubt else ""
    return printable(f"{speaker.name} said: {json.dumps(speaker.words, ensure_ascii=False)}.{doubt}")
