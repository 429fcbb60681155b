"""Small things that the built-in plugins lean on, and that any other may."""

from toolkit._base.files import read_text
from toolkit._base.lines import LineFramer
from toolkit._base.patterns import BoundedPattern
from toolkit._base.tasks import Signal, backoff, open_background
from toolkit._base.values import Json
from toolkit._base.wire import Wire, open_wire

__all__ = [
    "BoundedPattern",
    "Json",
    "LineFramer",
    "Signal",
    "Wire",
    "backoff",
    "open_background",
    "open_wire",
    "read_text",
]
