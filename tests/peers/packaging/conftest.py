"""The Toolkit as users get it: built, and installed in new environments outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import attrs
import pytest
from support.processes import free_port

CHECKOUT = Path(__file__).parents[3]
UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=240)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


@attrs.frozen
class Environment:
    folder: Path
    env: dict

    @classmethod
    def create(cls, folder, *requirements):
        run(*UV, "venv", "--python", sys.executable, "venv", cwd=folder)
        scripts = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        env = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith(("MC_AGENT_", "PYTHON", "HIP_"))
        }
        env |= {
            "MC_AGENT_HOME": str(folder / "home"),
            "MC_AGENT_API_PORT": str(free_port()),
            "PYTHONUTF8": "1",
        }
        made = cls(
            folder,
            env | {"PATH": os.pathsep.join([str(scripts), str(Path(sys.executable).parent), env["PATH"]])},
        )
        made.install(*requirements)
        return made

    def program(self, name):
        found = shutil.which(name, path=self.env["PATH"])
        assert Path(found).is_relative_to(self.folder)
        return found

    def install(self, *requirements):
        run(*UV, "pip", "install", "--python", self.program("python"), *requirements, cwd=self.folder)

    def run(self, name, *arguments):
        return run(self.program(name), *arguments, cwd=self.folder, env=self.env)


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("source")
    for name in run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    ).split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="session")
def from_git(tmp_path_factory, source):
    return Environment.create(tmp_path_factory.mktemp("git"), f"git+{source.as_uri()}")


@pytest.fixture(scope="session")
def from_wheel(tmp_path_factory, source):
    folder = tmp_path_factory.mktemp("wheel")
    run(*UV, "build", "--out-dir", folder / "dist", source, cwd=folder)  # by way of the sdist
    return Environment.create(folder, *(folder / "dist").glob("*.whl"))


@pytest.fixture(scope="session")
def with_examples(tmp_path_factory, source, from_wheel):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copytree(source / "examples", folder / "examples")
    wheel = next((from_wheel.folder / "dist").glob("*.whl"))
    examples = [f"./examples/{example.name}[test]" for example in (folder / "examples").iterdir()]
    return Environment.create(folder, wheel, *examples, "mypy")


@pytest.fixture(scope="session")
def scaffold(with_examples):
    """A new plugin, `fresh`, installed by the very command that the scaffold prints."""
    printed = with_examples.run("toolkit", "plugin", "new", "fresh")
    install = next(line for line in printed.splitlines() if "pip install" in line)
    subprocess.run(install, shell=True, check=True, cwd=with_examples.folder, env=with_examples.env)
    return with_examples
