"""A regular expression that an owner wrote, for text that a player wrote."""

import logging
import math
import re
import sys
import time
from typing import Any

from toolkit._base.dialect import respelled

log = logging.getLogger("toolkit.patterns")

# An ordinary match takes microseconds. Time beyond `_ALWAYS` comes out of a reserve that refills slowly,
# so a flood of slow texts costs little, and the ordinary texts among them still match.
_ALWAYS = 0.002 if sys.platform == "win32" else 0.00025  # the library's clock is coarse on Windows
_RESERVE = 0.05
_REFILL_SECONDS = 1.0
_WARN_EVERY = 60


class BoundedPattern:
    """A pattern in the syntax of `re`, whose methods raise TimeoutError rather than take long.

    `name` says where the owner wrote it. Giving up is logged, and `error` describes it from then on.
    """

    def __init__(self, name: str, pattern: str, flags: re.RegexFlag = re.NOFLAG) -> None:
        import regex  # only a daemon that has a pattern pays for it

        self.groups = frozenset(re.compile(pattern).groupindex)
        self.error: str | None = None
        self._name = name
        self._given_up = 0
        self._reserve = _RESERVE
        self._used_at = time.perf_counter()
        self._warned_at = -math.inf
        self._compiled = None
        letters = "".join(letter for letter in "aimsx" if flags & re.RegexFlag[letter.upper()])
        try:
            self._compiled = regex.compile(respelled(f"(?{letters}){pattern}" if letters else pattern))
        except (regex.error, OverflowError, RecursionError) as error:
            self.error = f"{name} matches nothing, because it cannot be run safely: {error}."
            log.warning("%s", self.error)

    def search(self, text: str) -> re.Match[str] | None:
        return self._run("search", text)

    def match(self, text: str) -> re.Match[str] | None:
        return self._run("match", text)

    def fullmatch(self, text: str) -> re.Match[str] | None:
        return self._run("fullmatch", text)

    def _run(self, method: str, text: str) -> re.Match[str] | None:
        if not self._compiled:
            return None
        start = time.perf_counter()
        reserve = min(_RESERVE, self._reserve + _RESERVE * (start - self._used_at) / _REFILL_SECONDS)
        run: Any = getattr(self._compiled, method)
        try:
            # The library counts the whole process's time, so other threads must not run meanwhile.
            found: re.Match[str] | None = run(text, timeout=_ALWAYS + reserve, concurrent=False)
        except TimeoutError:
            self._give_up(start)
            raise
        finally:
            self._used_at = time.perf_counter()
            self._reserve = max(0, reserve - max(0, self._used_at - start - _ALWAYS))
        return found

    def _give_up(self, now: float) -> None:
        self._given_up += 1
        self.error = (
            f"{self._name} took too long on {self._given_up:,} of its lines, which were skipped. "
            r"The usual cause is a repeat inside a repeat, as in (\w+\s?)+."
        )
        if now - self._warned_at >= _WARN_EVERY:
            self._warned_at = now
            log.warning("%s", self.error)
