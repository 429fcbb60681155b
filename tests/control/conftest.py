import functools

import pytest
from support.rig import open_linked_game


@pytest.fixture
def open_game(tmp_path):
    return functools.partial(open_linked_game, tmp_path, "control")


@pytest.fixture
async def game(open_game):
    async with open_game() as running:
        yield running


@pytest.fixture(autouse=True)
def _settle_quickly(monkeypatch):
    monkeypatch.setattr("toolkit._transports.control.link.OVERDUE_SECONDS", 0.02)
