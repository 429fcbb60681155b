import subprocess
import sys
import tomllib

import pytest


def test_a_new_plugins_tests_pass_as_written(machine):
    done = machine.run("plugin", "new", "Night-Sky")
    folder = machine.folder / "night_sky"
    assert sys.executable in done.stdout
    assert "minecraft-toolkit" not in done.stdout + (folder / "pyproject.toml").read_text()
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["toolkit.operations"] == {"night_sky": "night_sky_plugin"}
    tested = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, capture_output=True, text=True)
    assert "2 passed" in tested.stdout
    assert "nothing was written" in machine.run("plugin", "new", "night_sky").stderr


@pytest.mark.parametrize("name", ["../up", "server"])
def test_a_wrong_name_writes_nothing(machine, name):
    assert machine.run("plugin", "new", name).returncode == 1
    assert list(machine.folder.iterdir()) == []


@pytest.mark.usefixtures("_in_process")
def test_plugins_and_tools_can_be_listed_and_tried_with_no_daemon(machine, install):
    install("broken", "import not_there")
    site = install(
        "sky", "@write\nasync def rain(call, n: int): await call.game.command(f'weather rain {n}s')"
    )
    machine.env["PYTHONPATH"] = str(site)
    machine.home.mkdir()
    (machine.home / "toolkit.toml").write_text(
        '[tools.hi]\ndescription = "Greets."\ncommands = "say {n}"\nparams.n = {type="integer", default=7}'
    )
    rows = [line.split() for line in machine.run("plugins").stdout.splitlines()]
    assert ["sky", "operations", "sky", "1.0", "loaded", "sky__rain"] in rows
    assert ["broken", "operations", "broken", "1.0", "failed", "ModuleNotFoundError:"] in [
        row[:6] for row in rows
    ]
    assert "simulator ran: weather rain 5s" in machine.run("call", "--sim", "sky__rain", "n=5").stderr
    described = machine.run("call", "server__hi", "--help").stdout
    assert "Greets." in described
    assert described.split()[-3:] == ["n", "integer", "7"]
