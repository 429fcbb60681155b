"""Times as a model or a person writes them."""

import re
from datetime import datetime, time, timedelta

from toolkit._base.errors import ToolkitError

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
_SHOWN = (("d", 86400, 2), ("h", 3600, 3), ("m", 60, 1))  # each from that many of it
_PART = r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+) ?"


def parse_span(text: str) -> float | None:
    """The seconds in a span such as `90s`, `1h30m` or `2 days`. None for other text, a bare number too."""
    text = " ".join(text.lower().split())
    parts = re.findall(_PART, text) if re.fullmatch(f"(?:{_PART})+", text) else []
    if not parts or any(unit not in _UNITS for _, unit in parts):
        return None
    return sum(float(amount) * _UNITS[unit] for amount, unit in parts)


def span_in_words(seconds: float) -> str:
    """Roughly and briefly, such as `5m` or `3d`. Under a minute it is `now`."""
    return next(
        (f"{seconds // size:.0f}{unit}" for unit, size, least in _SHOWN if seconds >= size * least), "now"
    )


def parse_moment(name: str, text: str, now: float, *, ahead: bool) -> float:
    """Unix seconds, from an ISO 8601 date, or a span or time of day that lies `ahead` of now or behind it."""
    text = " ".join(text.split())
    span = text.lower().removeprefix("in ") if ahead else text.lower().removesuffix(" ago")
    if span == "now":
        return now
    if (seconds := parse_span(span)) is not None:
        return now + seconds if ahead else now - seconds
    try:
        if re.fullmatch(r"\d\d?:\d\d", span):  # a model seldom knows today's date
            moment = datetime.combine(datetime.fromtimestamp(now), time.fromisoformat(span.zfill(5)))
            if (moment.timestamp() > now) != ahead:
                moment += timedelta(days=1 if ahead else -1)
            return moment.timestamp()
        return datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError, OSError):
        forms = "a span such as 20m or 1h30m, a time such as 18:00, or a date such as 2030-05-17T18:00"
        raise ToolkitError("bad_request", f"{name} must be {forms}, not {text[:40]!r}.") from None
