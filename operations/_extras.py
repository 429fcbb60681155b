"""Facts that cost a command, in answers that programs poll."""

from toolkit import Call


def is_wanted(call: Call, asked: bool | None) -> bool:
    """The mod shows each command and its output to all of its clients, so there a program has to ask."""
    return call.link.name in ("rcon", "files") if asked is None else asked
