"""Respells a pattern of Python's `re`, so that it means the same to version 1 of the `regex` library.

That library has syntax where `re` has plain text (`{e}`, `[[:alpha:]]`), and other ideas of what a word
is: to it, the invisible mark that ends many an emoji is a letter.
"""

import re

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
