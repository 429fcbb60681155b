"""Holds each command that our own code writes to the tree of the simulated game that receives it.

It runs round every test, so a new feature is covered as soon as it has a test in this process.
"""

import contextlib
import re
import sys
from unittest import mock

from support.command_trees import VERSIONS, numbers, refusal
from toolkit.links import Request
from toolkit.sim import World

# What is sent to find out whether the game has it, with the version from which the game does.
PROBES = {"tick ": "1.20.3", "execute if predicate {": "1.20.5", "time query minecraft:day": "26.1"}
PROBES["dialog "] = "1.21.6"
_CARPET = ("player ", "script ")
_PLUMBING = ("toolkit._core.gate.gate", "toolkit._core.gate.port", "toolkit._interfaces", __name__)
_RELAYS = (
    "toolkit._operations.commands",
    "toolkit._features.owner_tools",
)  # of what a caller or an owner wrote
_OURS = ("toolkit._operations.", "toolkit._transports.", "toolkit._core.", "toolkit._features.")


def _is_written_by_us():
    modules, frame = [], sys._getframe()
    while frame:
        modules.append(frame.f_globals.get("__name__", ""))
        frame = frame.f_back
    writer, *callers = (name for name in modules if not name.startswith(_PLUMBING))
    if writer.startswith(_RELAYS):
        return any(name.startswith("toolkit._operations.") and name != writer for name in callers)
    return writer.startswith(_OURS)


def _needs_parsing(command, version):
    is_probe = any(
        command.startswith(probe) and numbers(version) < numbers(since) for probe, since in PROBES.items()
    )
    return not (is_probe or command.startswith(_CARPET))


@contextlib.contextmanager
def checking_own_commands():
    """Gives the set of those commands so far."""
    ours, worlds, make_request, make_world = set(), [], Request.__init__, World.__init__

    def request(self, *arguments, **options):
        make_request(self, *arguments, **options)
        if "command" in self.params and _is_written_by_us():
            ours.add(re.sub(r"(^| run )minecraft:", r"\1", self.params["command"]))  # as the world keeps it

    def world(self, *arguments, **options):
        make_world(self, *arguments, **options)
        worlds.append(self)

    with mock.patch.object(Request, "__init__", request), mock.patch.object(World, "__init__", world):
        yield ours
    refused = [
        why for each in worlds if VERSIONS for why in _refusals(ours & set(each.commands), each.version)
    ]
    assert not refused, "The game would not parse what we sent:\n" + "\n".join(refused[:10])


def _refusals(commands, version):
    one_of_each_shape = {re.sub(r"\d{1,9}", "0", command): command for command in sorted(commands)}
    for command in one_of_each_shape.values():
        if _needs_parsing(command, version) and (why := refusal(command, version)):
            yield why
