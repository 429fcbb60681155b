"""Who may read what is private: a player's private questions, and what was whispered to them."""

from attrs import frozen

from toolkit._base.values import Json, decode
from toolkit._core.events.fields import served_in
from toolkit._interfaces.plugin import Role, Served


@frozen
class Audience:
    """With no proof of whom it serves, it reads only what is public: a proof can always be left out."""

    serves: Served | None = None
    is_owner: bool = False

    @classmethod
    def of(cls, role: Role, serves: Served | None) -> "Audience":
        return cls(serves, is_owner=role is Role.OWNER and serves is None)

    def hears(self, player: str | None, uuid: str | None) -> bool:
        """Whether it may read what is private to that player. A name can pass to another account."""
        if not (self.serves and self.serves.player):
            return self.is_owner
        if uuid and self.serves.uuid:
            return uuid.lower() == self.serves.uuid.lower()
        return (player or "").lower() == self.serves.player.lower()

    def sees(self, body: bytes) -> bool:
        """For an event as it is stored. Few are private, so few are decoded."""
        if self.is_owner or b'"private":true' not in body:
            return True
        event: Json = decode(body)
        if event.get("private") is not True or (self.serves and self.serves.seq == event["seq"]):
            return True
        speaker = served_in(event)
        return self.hears(speaker.player, speaker.uuid)


PUBLIC = Audience()
