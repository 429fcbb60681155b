"""The secret in a webhook by which a woken agent proves whose request it serves."""

import base64
import hmac
import re
import secrets

import msgspec

from toolkit._base.errors import ToolkitError
from toolkit._base.event import Event
from toolkit._base.values import encode
from toolkit._core.policy.agents import Agent, Proof, hash_token
from toolkit._core.policy.people import Origin, Speakers
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._settings.model import Policy

_TICKET = re.compile(rb"mtk_[a-z2-7]{24}", re.IGNORECASE)


class Tickets:
    def __init__(self, journal: Journal, speakers: Speakers, policy: Policy) -> None:
        self._journal = journal
        self._speakers = speakers
        self._policy = policy
        self._store = JournalStore(journal, "tickets")
        self._secret: str | None = self._store.get("secret")

    def issue(self, receiver: str, agent: str, event: Event) -> str:
        """It is derived, so each retry has the same although only its hash is kept. Its time starts anew."""
        if not self._secret:
            self._store.set("secret", secrets.token_hex(32))
            self._secret = str(self._store.get("secret"))
        agent = agent.strip().lower()
        signature = hmac.digest(self._secret.encode(), encode([receiver, agent, event["eventId"]]), "sha256")
        ticket = f"mtk_{base64.b32encode(signature[:15]).decode().lower()}"
        self._journal.write(
            "INSERT INTO tickets VALUES (?,?,?,?) ON CONFLICT (hash) DO UPDATE SET expires=excluded.expires",
            hash_token(ticket),
            agent,
            self._journal.now() + self._policy.ticket_minutes * 60,
            encode(self._speakers.origin_of(event, receiver)),
        )
        return ticket

    def proof(self, ticket: object, agent: Agent) -> Proof:
        shown = hash_token(ticket.strip() if isinstance(ticket, str) else "")
        select = "SELECT origin FROM tickets WHERE hash=? AND agent=? AND expires>?"
        if not (origin := self._journal.value(select, shown, agent.name, self._journal.now())):
            raise ToolkitError(
                "forbidden",
                f"Nothing was run: the ticket is not one of {agent.name}'s, or it has expired. "
                "Give the ticket that you were woken with, or leave it out.",
            )
        return Proof(agent.name, msgspec.json.decode(origin, type=Origin))

    def was_sent(self, agent: str, context_id: str) -> bool:
        """Whether that chat went to the agent with a ticket that is still good."""
        select = "SELECT 1 FROM tickets WHERE agent=? AND expires>? AND instr(origin, ?)"
        member = b'"context_id":' + encode(context_id)  # in any text of a player's, the quotes are escaped
        return bool(self._journal.value(select, agent, self._journal.now(), member))

    def refuse_in(self, params: object) -> None:
        """Arguments are stored and spoken, so another player's run could read it there."""
        try:
            has_one = self._secret and _TICKET.search(encode(params))
        except (TypeError, ValueError, RecursionError):  # validation will say what is wrong
            return
        if has_one:
            raise ToolkitError(
                "bad_request",
                'Nothing was run: a ticket is secret. Give it only as "ticket", '
                'which on the JSON-lines API stands beside "method".',
            )

    def prune(self) -> bool:
        self._journal.write("DELETE FROM tickets WHERE expires<=?", self._journal.now())
        return False
