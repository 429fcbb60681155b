"""What an event's fields mean, and who may read them: what is private to a player, or would find one."""

from collections.abc import Iterable

from attrs import frozen

from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.event import Event
from toolkit._base.values import decode, encode
from toolkit._interfaces.plugin import Served
from toolkit._settings.model import CATEGORIES

_PUBLIC_CATEGORIES = frozenset({"approval", "error", "hello", "plugin"})
_PUBLIC_TYPES = frozenset({"chat", "join", "leave", "death", "advancement", "lag", "start", "stop"})
_PUBLIC_FIELDS = frozenset(
    """type category seq streamId eventId receivedAt happenedAt millis replay echo conversation text sender
    displayName player uuid frame title behindMillis ticks seconds""".split()  # noqa: SIM905
)


def category_of(kind: str) -> str:
    if kind in ("hello", "chat", "game", "mark"):
        return kind
    if kind.startswith("sample"):
        return "sample"
    return "error" if kind in ("error", "bridge_disconnected") or kind.endswith("_error") else "other"


def parse_categories(given: str | Iterable[str] | None) -> frozenset[str]:
    """From a list or comma-separated text. Nothing, or `*`, is everything."""
    words = given.split(",") if isinstance(given, str) else given or ()
    chosen = frozenset(word.strip().lower() for word in words) - {""}
    for word in chosen - CATEGORIES - {"*"}:
        hint = did_you_mean(word, CATEGORIES) or f" They are: {', '.join(sorted(CATEGORIES))}."
        raise ToolkitError("bad_request", f"There is no event category {word[:40]!r}.{hint}")
    return CATEGORIES if not chosen or "*" in chosen else chosen


def served_in(event: Event) -> Served:
    """Only chat has a speaker."""
    player = event.player if event.category == "chat" else None
    return Served(event.seq) if player is None else Served(event.seq, player, event.uuid)


def public_part(event: Event) -> Event:
    """Of a chat or a game event: what every player read in the game."""
    return Event({key: value for key, value in event.items() if key in _PUBLIC_FIELDS})


@frozen
class Audience:
    """With no proof of whom it serves, it reads only what is public: a proof can always be left out."""

    serves: Served | None = None
    is_owner: bool = False
    is_scoped: bool = False  # it sees no other player's place, and no command's output

    def hears(self, player: str | None, uuid: str | None) -> bool:
        """Whether it may read what is private to that player. A name can pass to another account."""
        if not (self.serves and self.serves.player):
            return self.is_owner
        if uuid and self.serves.uuid:
            return uuid.lower() == self.serves.uuid.lower()
        return (player or "").lower() == self.serves.player.lower()

    def shown(self, body: bytes) -> bytes | None:
        """What it may read of an event as that is stored. Few are private, so most readers decode few."""
        if self.is_owner or not (self.is_scoped or b'"private":true' in body):
            return body
        event = Event(decode(body))
        uuid = None if event.category == "chat" and event.player is None else event.uuid
        if (self.serves and self.serves.seq == event.seq) or self.hears(event.player, uuid):
            return body
        if event.is_private:
            return None
        if not self.is_scoped or event.category in _PUBLIC_CATEGORIES:
            return body
        is_public = event.type in _PUBLIC_TYPES and not event.is_echo  # ours may be a whisper
        return encode(public_part(event)) if is_public else None


PUBLIC = Audience()
