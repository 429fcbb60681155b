"""Players as the policy knows them: whom an answer is for, and whose request a call has proved it serves."""

import contextlib
import json
import re

from attrs import frozen

from toolkit._base.errors import SetupError, clipped
from toolkit._base.event import Event
from toolkit._base.files import read_text
from toolkit._base.values import Record
from toolkit._core.events.fields import served_in
from toolkit._interfaces.plugin import Served
from toolkit._interfaces.store import Store
from toolkit._minecraft.server_folder import server_properties
from toolkit._settings.model import Config

EVERYONE = "*"
OPS = "ops"
GROUP = "group:"
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
RISK = "To accept that, set trust_names_that_can_be_faked = true under [policy]."
_MAX_WORDS = 500


@frozen
class Whom:
    id: str  # a UUID, or one of the forms above
    name: str  # only to show


ANYONE = Whom(EVERYONE, "everyone")


class People:
    def __init__(self, config: Config, accounts: Store) -> None:
        self._folder = config.server_dir
        self._accounts = accounts  # the UUID that each name in a group had when it was first seen
        self._config = config

    @property
    def groups(self) -> dict[str, list[str]]:
        return {
            name.strip().lower(): [member.strip().lower() for member in members]
            for name, members in self._config.groups.items()
        }

    def includes(self, whom: str, uuid: str, name: str) -> bool | None:
        """None where that cannot be told. Give `name` only if it is surely that account's."""
        if whom == OPS:
            operators = self.listed_in("ops.json")
            return None if operators is None else uuid in operators
        if not whom.startswith(GROUP):
            return whom in (uuid, EVERYONE)
        if (members := self.groups.get(whom.removeprefix(GROUP))) is None:
            return None
        if name.lower() in members:
            self.pin(name, uuid)
        return any(uuid in (member, self._accounts.get(f"v1:{member}")) for member in members)

    def pin(self, name: str, uuid: str) -> None:
        """A name can pass to another account, and the place in a group must not pass with it."""
        if not self._accounts.get(key := f"v1:{name.lower()}"):
            self._accounts.set(key, uuid)

    def listed_in(self, file: str) -> dict[str, str] | None:
        """Names by UUID, from one of the server's lists."""
        with contextlib.suppress(SetupError, ValueError, TypeError, KeyError, AttributeError, RecursionError):
            if self._folder:
                entries = json.loads(read_text(self._folder / file))
                return {entry["uuid"].lower(): str(entry.get("name")) for entry in entries}
        return None


class Account(Record, frozen=True):
    name: str | None
    uuid: str


@frozen
class Origin:
    """It is judged once, when the proof is made, and an ask keeps it."""

    serves: Served
    receiver: str
    is_chat: bool = False
    shown_as: str | None = None
    words: str = ""
    is_private: bool = False
    doubt: str | None = None  # why the speaker is not sure
    said_at: float = 0  # 0 for a request that is woken again, which is no new one
    context_id: str | None = None

    @property
    def sure_uuid(self) -> str | None:
        return None if self.doubt else self.uuid

    @property
    def uuid(self) -> str | None:
        return self.serves.uuid and self.serves.uuid.lower()

    @property
    def name(self) -> str:
        return self.serves.player or self.shown_as or "someone unknown"


def speaker_key(origin: Origin | None) -> str | None:
    """Equal for two requests only if a one-time yes to the one may serve the other."""
    if not (origin and origin.is_chat):
        return None
    return origin.sure_uuid or f"unsure:{origin.uuid or origin.name}"


def speaker_names(origin: Origin | None, *, if_sure: bool = True) -> frozenset[str]:
    """By which a command can mean the player who asked, in lower case."""
    if not (origin and origin.is_chat) or (if_sure and origin.doubt):
        return frozenset()
    return frozenset(each.lower() for each in (origin.serves.player, origin.uuid) if each)


class Speakers:
    def __init__(self, config: Config, link: str, bodies: Store) -> None:
        self._config = config
        self._link = link
        self._bodies = bodies

    def origin_of(self, event: Event, receiver: str) -> Origin:
        serves = served_in(event)
        if event.category != "chat":
            return Origin(serves, receiver)
        return Origin(
            serves,
            receiver,
            is_chat=True,
            shown_as=event.display_name and clipped(event.display_name),
            words=clipped(event.text or "", _MAX_WORDS),
            is_private=event.is_private,
            doubt=self._doubt(event, serves),
            said_at=0 if "approved" in event else event.happened_at,
            context_id=event.context_id,
        )

    def open_logins(self, uuid: str | None = None) -> str | None:
        """Why anyone could join under a player's name, unless the owner has accepted that."""
        if self._config.policy.trust_names_that_can_be_faked:
            return None
        folder = self._config.server_dir
        if mode := folder and server_properties(folder).get("online-mode"):
            is_offline = mode.strip().lower() != "true"
        else:  # such a server makes each UUID from the name, and that is version 3
            is_offline = uuid is not None and uuid[14:15] == "3"
        return "the server is in offline mode, where anyone can join under any name" if is_offline else None

    def fakeable(self, uuid: str | None = None) -> str | None:
        """The same, for a name in chat."""
        if self._link == "rcon" and self._config.rcon.chat_pattern:
            return self._by_pattern()
        return self.open_logins(uuid)

    def _by_pattern(self) -> str | None:
        if self._config.policy.trust_names_that_can_be_faked:
            return None
        return "chat is read by a chat plugin's pattern, where a nickname can pass for a name"

    def _doubt(self, chat: Event, serves: Served) -> str | None:
        if chat.is_echo:
            return "it is the Toolkit's own echo"
        if chat.is_replay:
            return "it was caught up on later"
        if not (serves.player and serves.uuid) or self._config.vantage != "server":
            return "its sender's account is not known"
        if serves.player not in str(chat.get("displayName") or serves.player):
            return "it came under a nickname"
        if chat.get("senderDoubt") == "body" or self._bodies.get(serves.player.lower()):
            return "it came from a body"
        if (chat.context or {}).get("timing") == "broadcast":
            return "it may have come from a command, and not from that player's keyboard"
        return self.fakeable(serves.uuid) or (self._by_pattern() if chat.get("senderDoubt") else None)
