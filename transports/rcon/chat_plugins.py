"""Chat as plugins write it. Paper logs chat on a thread of its own, where `say` never appears."""

import re
from collections.abc import Container

_TAG = r"(?:\[[^\[\]]{1,64}\]|\([^()]{1,64}\))"
_TAGS = rf"(?:{_TAG} ?){{0,4}}"
# Only ranks may stand beside the name, so nothing that the player typed is ever taken for the sender.
TAGGED = re.compile(rf"{_TAGS}<(?P<sender>.{{1,256}}?)> (?P<text>.*)", re.S)
RANKED = re.compile(
    rf"(?P<sender>{_TAGS}[.*]?\w{{1,16}}(?: ?{_TAG}){{0,2}}) ?(?::|»|>>?|→) (?P<text>.*)", re.S
)
_SEPARATOR = re.compile(r" ?[^\w\s'\"\\\[\]()]{1,3} ")
_IN_A_ROW = 3  # plugins log the odd notice on that thread too


def words_in_tags(heading: str) -> set[str]:
    return {word for tag in re.findall(_TAG, heading) for word in re.findall(r"[.*]?\w+", tag)}


class UnreadChat:
    """Notices that chat goes by unread, and works out a pattern for it."""

    def __init__(self) -> None:
        self._patience = 1
        self._pattern: str | None = None

    @property
    def error(self) -> str | None:
        if self._patience > 0:
            return None
        setting = f"Try this under [rcon]: chat_pattern = '{self._pattern}'"
        how = setting if self._pattern else "Set chat_pattern under [rcon] to match it."
        return f"The log has chat whose sender cannot be told, so it raises no event. {how}"

    def understood(self) -> None:
        self._patience = _IN_A_ROW

    def missed(self, message: str, names: Container[str]) -> None:
        self._patience -= 1
        heading = message[:256]
        words = (word for word in re.finditer(r"[.*]?\w+", heading) if word[0] in names)
        name_end = next((word.end() for word in words), 0)
        if separator := _SEPARATOR.search(heading, name_end):
            spaces = heading.count(" ", 0, separator.start())
            literal = re.escape(separator[0]).replace("\\ ", " ")
            self._pattern = rf"(?P<sender>(?:\S+ ){{0,{spaces}}}?\S+?){literal}(?P<text>.*)"
