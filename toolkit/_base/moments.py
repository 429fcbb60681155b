"""Times as a model or a person writes them."""

import re
from datetime import datetime

from toolkit._base.errors import ToolkitError

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
_PART = r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+) ?"


def parse_moment(name: str, text: str, now: float, *, ahead: bool) -> float:
    """Unix seconds, from a span that lies `ahead` of now or behind it, or from an ISO 8601 date and time."""
    text = " ".join(text.split())
    span = text.lower().removeprefix("in ") if ahead else text.lower().removesuffix(" ago")
    if span == "now":
        return now
    try:
        if not re.fullmatch(f"(?:{_PART})+", span):
            return datetime.fromisoformat(text.upper()).timestamp()
        seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, span))
    except (KeyError, ValueError, OverflowError, OSError):
        forms = "a span such as 20m, 1h30m or 2d, or a date and time such as 2030-05-17T18:00"
        raise ToolkitError("bad_request", f"{name} must be {forms}, not {text[:40]!r}.") from None
    return now + seconds if ahead else now - seconds
