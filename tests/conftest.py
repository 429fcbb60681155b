import json
import math
import os
import signal
import subprocess
import sys
from typing import NamedTuple

import hypothesis
import pytest
from support.own_commands import checking_own_commands
from support.processes import Machine
from support.receiver import Receiver
from support.rig import open_rig

from toolkit._features.past import recording
from toolkit.cli import main

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100
)
hypothesis.settings.load_profile("seeded")

# A run in a shell's background ignores SIGINT, and so would every process to which a test sends one.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _private_environment(monkeypatch, tmp_path_factory):
    """No test may find the developer's own daemon or home."""
    for name in [name for name in os.environ if name.startswith("MC_AGENT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("MC_AGENT_HOME", str(tmp_path_factory.getbasetemp() / "unused-home"))


@pytest.fixture(autouse=True)
def _own_commands_parse():
    with checking_own_commands():
        yield


@pytest.fixture(autouse=True)
def _no_samples(monkeypatch):
    """Many tests watch what reaches the game. A daemon in its own process still asks where players are."""
    monkeypatch.setattr(recording, "SAMPLE_SECONDS", math.inf)


@pytest.fixture
async def rig(tmp_path):
    async with open_rig(tmp_path, transports=["jsonl"]) as running:
        yield running


@pytest.fixture
def machine(tmp_path):
    with Machine(tmp_path) as private:
        yield private


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(machine, monkeypatch, capsys, _private_environment):
    """The command line in this process, which is quicker, with the machine's home and port."""
    machine.env["HERMES_HOME"] = str(machine.folder / "hermes")
    for name, value in machine.env.items() - os.environ.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(machine.folder)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["toolkit", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Done(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def _in_process(machine, cli, monkeypatch):
    """`machine.run` starts no process, for a test of many commands that is not about their processes."""

    def run(*arguments, env=None):
        with monkeypatch.context() as patch:
            for name, value in (env or {}).items():
                patch.setenv(name, value)
            return subprocess.CompletedProcess(arguments, *cli(*arguments))

    machine.run = run
