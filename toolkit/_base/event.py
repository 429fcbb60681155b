"""An event as it is journalled. One that waits for a receiver is a `Delivery`, in `delivery.py`."""

from typing import Any, NoReturn, Self


class Event(dict[str, Any]):
    """A frozen record that is also its own JSON, since a link or a plugin may give an event any field.

    An attribute is None where the event has no such field, or has it in another type.
    """

    __slots__ = ()

    @property
    def type(self) -> str:
        return str(self.get("type"))

    @property
    def category(self) -> str:
        return str(self["category"])

    @property
    def seq(self) -> int:
        return int(self["seq"])

    @property
    def received_at(self) -> float:
        """In Unix seconds."""
        return float(self["receivedAt"]) / 1000

    @property
    def happened_at(self) -> float:
        """In Unix seconds. Only a replayed event is older than its arrival."""
        arrived = float(self["receivedAt"])
        if self.is_replay:
            # An age measured on the game's own clock is best: its machine's time may not be ours.
            if isinstance(age := self.get("ageMillis"), int | float):
                return (arrived - max(0, min(age, arrived))) / 1000
            if isinstance(millis := self.get("millis"), int | float):
                return max(0, min(millis, arrived)) / 1000
        return arrived / 1000

    @property
    def text(self) -> str | None:
        return _text(self.get("text"))

    @property
    def player(self) -> str | None:
        """The sender of a chat, or else the player whom it tells of."""
        return _text(self.get("sender" if self.category == "chat" else "player"))

    @property
    def uuid(self) -> str | None:
        """That player's. The mod gives it in a chat's context."""
        in_context = self.category == "chat" and (self.context or {}).get("uuid")
        return _text(self.get("uuid") or in_context)

    @property
    def display_name(self) -> str | None:
        return _text(self.get("displayName"))

    @property
    def context_id(self) -> str | None:
        return _text(self.get("context_id"))

    @property
    def context(self) -> dict[str, Any] | None:
        return context if isinstance(context := self.get("context"), dict) else None

    @property
    def is_private(self) -> bool:
        return self.get("private") is True

    @property
    def is_echo(self) -> bool:
        return bool(self.get("echo"))

    @property
    def is_replay(self) -> bool:
        return bool(self.get("replay"))

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("an Event is frozen: change a copy, such as dict(event)")

    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse

    def __ior__(self, other: Any) -> Self:  # type: ignore[override,misc]
        return self.__class__(self | other)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.__class__, (dict(self),)


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
