"""The game's own formats: SNBT, the text of commands and of their replies, and a server's files."""

from toolkit._minecraft import snbt
from toolkit._minecraft.classifier import classify
from toolkit._minecraft.grammar import namespaced_command
from toolkit._minecraft.replies import (
    ListedPlayer,
    PlayerList,
    ReplyError,
    Truncated,
    is_failure,
    parse_data,
    parse_list,
    parse_tick_query,
    verdict_of,
)

__all__ = [
    "ListedPlayer",
    "PlayerList",
    "ReplyError",
    "Truncated",
    "classify",
    "is_failure",
    "namespaced_command",
    "parse_data",
    "parse_list",
    "parse_tick_query",
    "snbt",
    "verdict_of",
]
