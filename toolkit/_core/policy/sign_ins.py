"""The console's one-use links, and the sessions that they are traded for. Only hashes are kept."""

import secrets

from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.policy.agents import Agents, Credential, hash_token
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._interfaces.plugin import Role

LINK_SECONDS = 10 * 60
SESSION_SECONDS = 7 * 86400
MAX_KEPT = 32  # of each kind; the oldest gives way


@frozen
class Passes:
    """Secrets of one kind. Each stands for the credential that asked for it, and ends with that."""

    _journal: Journal
    _agents: Agents
    _kind: str
    _seconds: float
    _refusal: str

    def issue(self, credential: Credential) -> str:
        secret = secrets.token_urlsafe(32)
        issued = {
            "hash": hash_token(secret),
            "expires": self._journal.now() + self._seconds,
            "credential": [credential.token_hash, credential.acting_as],
        }
        self._save([*self._live(), issued][-MAX_KEPT:])
        return secret

    def check(self, secret: str) -> Credential:
        """Only hashes are compared, so the time this takes says nothing about a secret."""
        shown = hash_token(secret)
        for kept in self._live():
            if kept["hash"] == shown:
                credential = Credential(*kept["credential"])
                if self._agents.identify(credential).role is Role.OWNER:
                    return credential
        raise ToolkitError("unauthorized", f"{self._refusal} `toolkit console` makes a new link.")

    def end(self, secret: str) -> None:
        shown = hash_token(secret)
        self._save([kept for kept in self._live() if kept["hash"] != shown])

    def _live(self) -> list[Json]:
        stored = JournalStore(self._journal, "console").get(self._kind, {})
        passes = stored["passes"] if stored.get("version") == 1 else []
        return [kept for kept in passes if kept["expires"] > self._journal.now()]

    def _save(self, passes: list[Json]) -> None:
        JournalStore(self._journal, "console").set(self._kind, {"version": 1, "passes": passes})


class ConsolePasses:
    def __init__(self, journal: Journal, agents: Agents) -> None:
        self._journal = journal
        self.links = Passes(
            journal, agents, "links", LINK_SECONDS, "This link was already used, or has expired."
        )
        self.sessions = Passes(journal, agents, "sessions", SESSION_SECONDS, "You are not signed in.")

    def trade(self, code: str) -> str:
        """Use a link up, for a session's token."""
        credential = self.links.check(code)
        with self._journal.transaction():
            self.links.end(code)
            return self.sessions.issue(credential)
