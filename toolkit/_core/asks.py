"""Calls that wait for the owner's answer.

An ask is `pending`, then `denied`, `allowed` (its yes now stands) or `approved` (good for one run,
then `used`).
"""

import json
import secrets
from typing import TYPE_CHECKING, Any

from attrs import frozen

from toolkit._effect import Effect
from toolkit._errors import ToolkitError
from toolkit._json import Json, decode, encode
from toolkit._printable import printable

if TYPE_CHECKING:
    from toolkit._core.core import Core

MAX_PENDING = 50  # for each agent
MAX_PENDING_BYTES = 4 << 20  # of their arguments, which every listing carries
APPROVAL_SECONDS = 3600
MAX_SHOWN = 4000


@frozen
class Need:
    key: str
    effect: Effect
    once: bool

    def describe(self) -> Json:
        return {"key": self.key, "effect": str(self.effect), "once": self.once}

    def __str__(self) -> str:
        return f"{self.key} ({self.effect})"


@frozen
class Ask:
    id: str
    agent: str
    operation: str
    digest: str
    state: str
    at: float
    expires: float
    needs: list[Need]
    params: Json

    @property
    def arguments_text(self) -> str:
        return printable(json.dumps(self.params, ensure_ascii=False))


class Asks:
    def __init__(self, core: "Core") -> None:
        self._core = core
        self._journal = core.journal
        self.in_use: set[str] = set()  # one-time approvals whose call is running

    def open(self, agent: str, operation: str, params: Json, digest: str, needs: list[Need]) -> Ask:
        """A retry finds its earlier ask."""
        for ask in self.for_call(agent, digest, "pending"):
            if set(needs) == set(ask.needs):
                return ask
            self.set_state(ask, "expired")  # it no longer says truly what a yes would cover
        now = self._core.now()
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
        expires = now + self._core.settings.policy.ask_hours * 3600
        ask = Ask(secrets.token_hex(5), agent, operation, digest, "pending", now, expires, needs, params)
        row = (ask.id, agent, operation, digest, ask.state, now, expires, encode(needs), encode(params))
        self._journal.write("INSERT INTO asks VALUES (?,?,?,?,?,?,?,?,?)", *row)
        text = f"{agent} asks for {', '.join(map(str, needs))}. See `toolkit approvals show {ask.id}`."
        event = {
            "type": "approval_asked",
            "category": "approval",
            "ask": ask.id,
            "agent": agent,
            "text": text,
        }
        self._core.events.publish([event | {"operation": operation, "url": self.url(ask)}])
        return ask

    def for_call(self, agent: str, digest: str, state: str) -> list[Ask]:
        return self._select(
            "agent=? AND digest=? AND state=? AND expires>?", agent, digest, state, self._core.now()
        )

    def pending(self) -> list[Ask]:
        return self._select("state='pending' AND expires>?", self._core.now())

    def get(self, ask_id: str) -> Ask:
        for ask in self._select("id=?", ask_id.strip().lower()):
            return ask
        raise ToolkitError("bad_request", f"There is no ask {ask_id[:40]!r}. `toolkit approvals` lists them.")

    def get_pending(self, ask_id: str) -> Ask:
        ask = self.get(ask_id)
        if (state := self._state_now(ask)) != "pending":
            raise ToolkitError("bad_request", f"The ask {ask.id} is no longer open: it is {state}.")
        return ask

    def set_state(self, ask: Ask, state: str) -> None:
        expires = self._core.now() + APPROVAL_SECONDS if state == "approved" else ask.expires
        self._journal.write("UPDATE asks SET state=?, expires=? WHERE id=?", state, expires, ask.id)

    def use(self, ask: Ask) -> None:
        self.set_state(ask, "used")
        self.in_use.add(ask.id)

    def release(self, ask: Ask, *, used: bool) -> None:
        """Its call has ended. If that changed nothing, the approval is good for what is left of its hour."""
        if ask.id in self.in_use:
            self.in_use.remove(ask.id)
            if not used:
                self._journal.write("UPDATE asks SET state='approved' WHERE id=?", ask.id)

    def close_for(self, agent: str, key: str | None = None) -> int:
        """End its one-time approvals under a key, even in mid-call; with no key, its open asks as well."""
        closed = [
            ask
            for ask in self._select("agent=? AND state IN ('pending', 'approved', 'used')", agent)
            if ask.state != "used" or ask.id in self.in_use
            if key is None or (ask.state != "pending" and any(need.key == key for need in ask.needs))
        ]
        self._core.agents.version += 1
        for ask in closed:
            self.in_use.discard(ask.id)
            self.set_state(ask, "expired")
        return len(closed)

    def url(self, ask: Ask) -> str | None:
        console = self._core.transports.address_of("console")
        return console and f"http://{console}/asks/{ask.id}"

    def describe(self, ask: Ask) -> Json:
        return {
            "id": ask.id,
            "agent": ask.agent,
            "server": self._core.server_name,
            "operation": ask.operation,
            "params": ask.params,
            "needs": [need.describe() for need in ask.needs],
            "covers": _coverage(ask),
            "message": self.question(ask),
            "state": self._state_now(ask),
            "at": int(ask.at * 1000),
            "expiresAt": int(ask.expires * 1000),
            "url": self.url(ask),
        }

    def question(self, ask: Ask) -> str:
        words = ask.arguments_text
        if len(words) > MAX_SHOWN:
            words = f"{words[:MAX_SHOWN]}... (cut; `toolkit approvals show {ask.id}` has it all)"
        return (
            f"The agent {ask.agent} asks to run {ask.operation} on {printable(self._core.server_name)}.\n"
            f"Its arguments, which are the agent's own words: {words}\n{_coverage(ask)}"
        )

    def prune(self) -> bool:
        self._journal.write("DELETE FROM asks WHERE expires<?", self._core.now() - 86400)
        return False

    def _state_now(self, ask: Ask) -> str:
        is_over = ask.state in ("pending", "approved") and ask.expires <= self._core.now()
        return "expired" if is_over else ask.state

    def _select(self, condition: str, *values: object) -> list[Ask]:
        return [
            _from_row(row)
            for row in self._journal.read(f"SELECT * FROM asks WHERE {condition} ORDER BY at", *values)
        ]


def _from_row(row: Any) -> Ask:
    *plain, needs, params = row
    read = [Need(need["key"], Effect(need["effect"]), need["once"]) for need in decode(needs)]
    return Ask(*plain, read, decode(params))  # type: ignore[call-arg]


def _coverage(ask: Ask) -> str:
    standing = ", ".join(str(need) for need in ask.needs if not need.once)
    once = ", ".join(str(need) for need in ask.needs if need.once)
    sentences = []
    if standing:
        sentences.append(
            f"A yes lets {ask.agent} use {standing} from now on, with any arguments; "
            'it stands even if the button says "once".'
        )
    if once:
        sentences.append(f"For {once}, a yes covers these exact arguments, once.")
    withdraw = (
        f"`toolkit approvals withdraw {ask.agent} {ask.needs[0].key if len(ask.needs) == 1 else 'KEY'}`"
    )
    return " ".join([*sentences, f"A no stands too. Withdraw an answer in the console, or with {withdraw}."])
