"""Names and words from the game's data, cut to a length that a result can show."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from toolkit._base.errors import clipped
from toolkit.gamedata._versions import V1_21_5

MAX_LINE = 100


def short_id(value: Any) -> str | None:
    """An id without `minecraft:`."""
    return clipped(value.removeprefix("minecraft:"), MAX_LINE) if isinstance(value, str) else None


def plain_text(component: Any, version: int = 0, limit: int = MAX_LINE) -> str:
    """The words of a text component, without their styles and clicks. Before 1.21.5 it was JSON."""
    if isinstance(component, str) and version < V1_21_5 and component[:1] in ('"', "{", "["):
        with contextlib.suppress(ValueError, RecursionError):
            component = json.loads(component)
    text = re.sub("§.?", "", "".join(_words(component, 0)))
    return clipped(text, limit).encode(errors="replace").decode()  # JSON cannot carry half a surrogate pair


def _words(component: Any, depth: int) -> Iterator[str]:
    if isinstance(component, str):
        yield component
    elif isinstance(component, dict):
        shown = next((component[key] for key in ("text", "fallback", "translate") if key in component), "")
        yield from _words([shown, component.get("extra")], depth)
    elif isinstance(component, list) and depth < 16:
        for part in component:
            yield from _words(part, depth + 1)
