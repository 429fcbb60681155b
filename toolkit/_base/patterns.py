"""A regular expression that an owner wrote, for text that a player wrote.

That library has syntax where `re` has plain text (`{e}`, `[[:alpha:]]`), and other ideas of what a word
is: to it, the invisible mark that ends many an emoji is a letter.
"""

import logging
import math
import re
import sys
import time
from typing import Any

from attrs import define

_MAX_SIZE = 20_000  # the library writes a counted repeat out in full, at some 300 bytes each time

_ESCAPE = r"\\N\{[^}]*\}|\\."
_TOKEN = re.compile(
    rf"{_ESCAPE}|(?P<set>\[\^?)(?P<members>\]?(?:\\.|[^\]\\])*)\]|\{{(?=[0-9,])(?P<least>[0-9]*)(?:,[0-9]*)?\}}"
    r"|(?P<comment>\(\?#(?:\\.|[^)\\])*\))|\(\?(?P<on>[a-z]*)(?:-(?P<off>[a-z]+))?[:)]|.",
    re.S,
)
_ONE = rf"\\x..|\\u.{{4}}|\\U.{{8}}|\\[0-7]{{1,3}}|{_ESCAPE}|."
_MEMBER = re.compile(rf"({_ONE})(?:-({_ONE}))?", re.S)
_REST_OF_LINE = re.compile(r"(?:\\.|[^\n\\])*", re.S)
_WORD = r"[\p{L}\p{N}_]"
_CLASSES = {r"\w": _WORD, r"\W": r"[^\p{L}\p{N}_]", r"\s": r"[\s\x1c-\x1f]", r"\S": r"[^\s\x1c-\x1f]"}
_IN_UNICODE = _CLASSES | {
    r"\b": rf"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": rf"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
log = logging.getLogger("toolkit.patterns")

# An ordinary match takes microseconds. Time beyond `_ALWAYS` comes out of a reserve that refills slowly,
# so a flood of slow texts costs little, and the ordinary texts among them still match.
_ALWAYS = 0.002 if sys.platform == "win32" else 0.00025  # the library's clock is coarse on Windows
_RESERVE = 0.05
_REFILL_SECONDS = 1.0
_WARN_EVERY = 60


@define
class _Group:
    flags: set[str]
    size: int = 0


def respelled(pattern: str) -> str:
    """`pattern` must be one that `re` accepts. Raises OverflowError if its counted repeats are huge."""
    groups, parts, at, last_size = [_Group(set())], ["(?V1)(?-f)"], 0, 1
    while token := _TOKEN.match(pattern, at):
        text, at, group, size = token[0], token.end(), groups[-1], 1
        if text == "#" and "x" in group.flags and (comment := _REST_OF_LINE.match(pattern, at)):
            at = comment.end()
            continue
        if token["comment"] or (text in " \t\n\r\v\f" and "x" in group.flags):
            parts.append("(?#)")
            continue
        if token["on"] is not None and text.endswith(")"):
            group.flags |= set(token["on"])
        elif text.startswith("("):
            off = (token["off"] or "") + "a" * ("u" in (token["on"] or ""))
            groups.append(_Group(group.flags.union(token["on"] or "").difference(off)))
        elif text == ")":
            size = groups.pop().size
        elif token["least"] is not None:
            size = last_size * int(token["least"] or 0)
        elif token["set"]:
            text = f"{token['set']}{_members(token['members'], {} if 'a' in group.flags else _CLASSES)}]"
        elif text == "{" or text.isspace():
            text = rf"\u{ord(text):04x}"
        elif "a" not in group.flags:
            text = _IN_UNICODE.get(text, text)
        parts.append(text)
        groups[-1].size += (last_size := size)
    if groups[0].size > _MAX_SIZE + len(pattern):
        raise OverflowError(f"it repeats something over {_MAX_SIZE:,} times")
    return "".join(parts)


def _members(members: str, classes: dict[str, str]) -> str:
    def plain(one: str) -> str:
        return f"\\{one}" if one in "[]^&|~-:" else classes.get(one, one)

    return _MEMBER.sub(lambda found: "-".join(map(plain, filter(None, found.groups()))), members)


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
