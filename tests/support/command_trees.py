"""Whether a command parses against the game's own command trees, which are among the samples.

The trees give the grammar and each argument's type. The readers of those types are in `arguments.py`.
Names in the game's registries, such as blocks and their properties, are checked for their form only.
"""

import functools
import gzip
import json
import re

import pytest

from support.arguments import read_argument
from support.game_syntax import Cursor, RefusedError
from support.processes import SHARED

GAME = SHARED / "samples" / "game"
needs_trees = pytest.mark.skipif(not GAME.is_dir(), reason="the game's command trees are absent")


def numbers(version):
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


VERSIONS = sorted(
    (path.name.removesuffix(".json.gz") for path in GAME.glob("commands/*.json.gz")), key=numbers
)


@functools.cache
def tree(version):
    """The tree of that version, or of the nearest earlier one that has a sample."""
    if not VERSIONS:
        pytest.skip("the game's command trees are absent")
    nearest = max((each for each in VERSIONS if numbers(each) <= numbers(version)), key=numbers)
    return json.loads(gzip.decompress((GAME / "commands" / f"{nearest}.json.gz").read_bytes()))


def following(node, root):
    """What may come after a node. The trees leave out the redirect of `run`, which is to the root."""
    if "redirect" in node:
        return functools.reduce(lambda at, name: at["children"][name], node["redirect"], root)["children"]
    return node.get("children", {} if node.get("executable") else root["children"])


def refusal(command, version):
    """Why that version cannot parse the command, or None if it can. One leading slash is dropped."""
    root, text = tree(version), command.removeprefix("/")
    failures, pending = [], [(root["children"], 0)]
    while pending:
        children, start = pending.pop()
        word = text[start:].partition(" ")[0]
        if children.get(word, {}).get("type") == "literal":  # as in the game, it hides the arguments
            choices = [children[word]]
        else:
            choices = [node for node in children.values() if node["type"] == "argument"]
            failures.append(
                (start, f"expected one of {', '.join(children)}" if children else "trailing data")
            )
        for node in choices:
            cursor = Cursor(text, numbers(version), start)
            try:
                if node["type"] == "literal":
                    cursor.at += len(word)
                else:
                    read_argument(cursor, node["parser"], node.get("properties", {}))
                if cursor.at < len(text):
                    cursor.expect(" ")
                    pending.append((following(node, root), cursor.at))
                elif node.get("executable"):
                    return None
                else:
                    raise RefusedError("the command is incomplete")
            except RefusedError as error:
                failures.append((cursor.at, str(error)))
    at, why = max(reversed(failures), key=lambda failure: failure[0])
    return f"{version}: {why} at {text[max(0, at - 60) : at]}<--[HERE]{text[at : at + 30]}"


def assert_parses(commands, *versions):
    """Each command parses in each of the versions; with none named, in every one that has a tree."""
    commands = [commands] if isinstance(commands, str) else list(commands)
    tree("99")  # skips the test where there are none
    refused = [
        why for version in versions or VERSIONS for each in commands if (why := refusal(each, version))
    ]
    assert not refused, "\n".join(refused[:10])
