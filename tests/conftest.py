import os
import signal

import hypothesis
import pytest
from support.processes import Machine
from support.receiver import Receiver
from support.rig import open_rig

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
