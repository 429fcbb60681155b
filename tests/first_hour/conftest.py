import pytest


@pytest.fixture
def settings_file(machine):
    machine.home.mkdir(mode=0o700, exist_ok=True)
    return machine.home / "toolkit.toml"
