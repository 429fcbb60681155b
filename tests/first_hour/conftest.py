import json
import os
import sys
from typing import NamedTuple

import pytest

from toolkit.cli import main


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
def settings_file(machine):
    machine.home.mkdir(mode=0o700, exist_ok=True)
    return machine.home / "toolkit.toml"
