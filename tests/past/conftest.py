import pytest
from toolkit._operations.pictures import views

from toolkit._core.game import saves
from toolkit._features.edits import sender
from toolkit.sim import _world


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    for name, value in {"LEAST_GAP": 0, "SHARE_OF_TIME": 0, "FLUSH_REST": 0, "QUIET_SECONDS": 0.02}.items():
        monkeypatch.setattr(saves, name, value)
    monkeypatch.setattr(_world, "_VIEW_CHUNKS", 2)  # so that there is less to save
    monkeypatch.setattr(views, "MODEL_SIZE", (200, 180))
    monkeypatch.setattr(sender, "TICK_SECONDS", 0)
