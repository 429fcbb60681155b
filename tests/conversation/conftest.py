import pytest
from support.rig import Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(autouse=True)
def _look_quickly(monkeypatch):
    monkeypatch.setattr("toolkit._transports.rcon.follower.POLL_SECONDS", 0.005)
    monkeypatch.setattr("toolkit._features.conversation.reminders.SETTLE_SECONDS", 0.005)
