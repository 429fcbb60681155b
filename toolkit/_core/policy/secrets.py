"""The console's secrets: services' keys, its one-use links and its sessions. No operation returns a key."""

import re
import secrets
from collections.abc import Callable

from attrs import frozen

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json, Record
from toolkit._core.policy.agents import Agents, Credential, hash_token
from toolkit._core.storage.journal import Journal
from toolkit._core.storage.store import JournalStore
from toolkit._interfaces.plugin import Role
from toolkit._interfaces.store import Store
from toolkit._settings.home import DEFAULT_PORT

_KEY = re.compile("[!-~]{1,8192}")
_VERSION = 1
LINK_SECONDS = 10 * 60
SESSION_SECONDS = 7 * 86400
MAX_KEPT = 32  # of each kind; the oldest gives way
_DISOWNED = "The token that made this sign-in was replaced or revoked, or is no longer an owner's."


class ServiceKey(Record, frozen=True):
    name: str
    address: str
    wanted: bool
    stored: bool


class Secrets:
    can_be_entered = False  # whether this daemon has a console

    def __init__(self, store: Store, console_url: Callable[[], str | None]) -> None:
        self._store = store
        self._console_url = console_url
        self._wanted: dict[str, str] = {}  # each service's address, by the name of its key

    def find(self, name: str, address: str) -> str | None:
        self._wanted[name] = address
        kept = self._store.get(name, {})
        return str(kept["key"]) if kept.get("address") == address else None

    def link(self) -> str | None:
        return (console := self._console_url()) and f"{console}/#/keys"

    def enter(self, name: str, key: str) -> None:
        if name not in self._wanted:
            raise ToolkitError("bad_request", "No plugin has asked for a key of that name.")
        if not _KEY.fullmatch(key := key.strip()):
            raise ToolkitError("bad_request", "A key is one word in ASCII, of up to 8,192 characters.")
        self._store.set(name, {"version": _VERSION, "address": self._wanted[name], "key": key})

    def forget(self, name: str) -> None:
        if self._store.get(name) is None:
            raise ToolkitError("bad_request", "No key of that name is stored.")
        self._store.delete(name)

    def describe(self) -> list[ServiceKey]:
        stored = {name: each["address"] for name, each in self._store.items()}
        return [
            ServiceKey(name, address, name in self._wanted, stored.get(name) == address)
            for name, address in sorted((stored | self._wanted).items())
        ]


@frozen
class Passes:
    """Secrets of one kind. Each stands for the credential that asked for it, and ends with that."""

    _journal: Journal
    _agents: Agents
    _kind: str
    _seconds: float
    _unknown: str
    _expired: str
    _advice: Callable[[], str]

    def issue(self, credential: Credential) -> str:
        secret = secrets.token_urlsafe(32)
        issued = {
            "hash": hash_token(secret),
            "expires": self._journal.now() + self._seconds,
            "credential": [credential.token_hash, credential.acting_as],
        }
        passes, ended = self._stored()
        ended |= {kept["hash"]: self._expired for kept in passes if self._is_over(kept)}
        live = [*(kept for kept in passes if not self._is_over(kept)), issued]
        ended |= {kept["hash"]: f"{MAX_KEPT} newer ones took its place." for kept in live[:-MAX_KEPT]}
        self._save(live[-MAX_KEPT:], ended)
        return secret

    def check(self, secret: str) -> Credential:
        """Only hashes are compared, so the time this takes says nothing about a secret."""
        shown, (passes, ended) = hash_token(secret), self._stored()
        reason = ended.get(shown, self._unknown)
        for kept in passes:
            if kept["hash"] == shown:
                credential = Credential(*kept["credential"])
                if not self._is_over(kept) and self._is_owners(credential):
                    return credential
                reason = self._expired if self._is_over(kept) else _DISOWNED
        raise ToolkitError("unauthorized", f"{reason} {self._advice()}", {"reason": reason})

    def end(self, secret: str, reason: str) -> None:
        shown, (passes, ended) = hash_token(secret), self._stored()
        if len(others := [kept for kept in passes if kept["hash"] != shown]) < len(passes):
            self._save(others, ended | {shown: reason})

    def _is_over(self, kept: Json) -> bool:
        return bool(kept["expires"] <= self._journal.now())

    def _is_owners(self, credential: Credential) -> bool:
        try:
            return self._agents.identify(credential).role is Role.OWNER
        except ToolkitError:
            return False

    def _stored(self) -> tuple[list[Json], dict[str, str]]:
        """The passes, and by its hash why each of the latest others has ended."""
        stored = JournalStore(self._journal, "console").get(self._kind, {})
        return (stored["passes"], dict(stored.get("ended", ()))) if stored.get("version") == 1 else ([], {})

    def _save(self, passes: list[Json], ended: dict[str, str]) -> None:
        stored = {"version": 1, "passes": passes, "ended": list(ended.items())[-MAX_KEPT:]}
        JournalStore(self._journal, "console").set(self._kind, stored)


class ConsolePasses:
    """One-use links, and the sessions that they are traded for. Only hashes are kept."""

    def __init__(self, journal: Journal, agents: Agents, api_port: int) -> None:
        self._journal = journal
        port = "" if api_port in (0, DEFAULT_PORT) else f" --api-port {api_port}"
        self.way_in = {"where": "on the machine where the Toolkit runs", "command": f"toolkit console{port}"}

        def advice() -> str:
            return "For a new link, enter `{command}` {where}.".format(**self.way_in)

        used, old = "This link was already used, or has expired.", "This link was over ten minutes old."
        self.links = Passes(journal, agents, "links", LINK_SECONDS, used, old, advice)
        unknown, old = "This daemon does not know your sign-in.", "Your sign-in was over seven days old."
        self.sessions = Passes(journal, agents, "sessions", SESSION_SECONDS, unknown, old, advice)

    def trade(self, code: str) -> str:
        """Use a link up, for a session's token."""
        credential = self.links.check(code)
        with self._journal.transaction():
            self.links.end(code, "This link was already used.")
            return self.sessions.issue(credential)
