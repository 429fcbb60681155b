"""The installed command line, as real processes."""

import contextlib
import json
import os
import queue
import socket
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path
from subprocess import PIPE, STDOUT

import pytest

import toolkit

TOOLKIT = str(Path(sysconfig.get_path("scripts"), "toolkit"))
SHARED = Path(__file__).parents[3] / "shared"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def symlink(path, target):
    try:
        path.symlink_to(target)
    except OSError:
        pytest.skip("this user may not make symbolic links")


class Process:
    """A child whose output, both streams together, can be waited on."""

    def __init__(self, arguments, env, cwd):
        self.popen = subprocess.Popen(
            arguments, env=env, cwd=cwd, stdin=PIPE, stdout=PIPE, stderr=STDOUT, encoding="utf-8"
        )
        self.lines = []
        self._unseen = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.popen.stdout:
            self.lines.append(line)
            self._unseen.put(line)
        self._unseen.put(None)

    def wait_for(self, text, timeout=30):
        """The next line that holds `text`."""
        with contextlib.suppress(queue.Empty):
            while (line := self._unseen.get(timeout=timeout)) is not None:
                if text in line:
                    return line
        raise AssertionError(f"never printed {text!r}:\n{''.join(self.lines[-40:])}")

    def type(self, line):
        self.popen.stdin.write(line + "\n")
        self.popen.stdin.flush()

    def kill(self):
        self.popen.kill()
        self.popen.wait()
        self._reader.join(5)
        for pipe in (self.popen.stdin, self.popen.stdout):
            with contextlib.suppress(OSError):
                pipe.close()


class Machine:
    """A private home and API port. Every process that it starts ends with it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.server_dir = self.folder / "server"
        self.port = free_port()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("MC_AGENT_")}
        self.env |= {"MC_AGENT_HOME": str(self.home), "MC_AGENT_API_PORT": str(self.port), "PYTHONUTF8": "1"}
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()

    def run(self, *arguments, env=None, **options):
        command = [TOOLKIT, *map(str, arguments)]
        env = self.env | (env or {})
        return subprocess.run(
            command, env=env, cwd=self.folder, capture_output=True, encoding="utf-8", timeout=50, **options
        )

    def json(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def start(self, *arguments, env=None, program=(TOOLKIT,)):
        process = Process([*program, *map(str, arguments)], self.env | (env or {}), self.folder)
        self._processes.append(process)
        return process

    def start_game(self, *arguments, player="Wren"):
        """The simulator, with Wren online. `.type("Wren: hi")` is chat; `.ports` has its ports."""
        program = (sys.executable, "-m", "toolkit.sim")
        game = self.start("--server-dir", self.server_dir, "--player", player, *arguments, program=program)
        game.ports = json.loads(game.wait_for("{"))
        return game

    def start_daemon(self, *arguments, env=None, ready="Connected to"):
        daemon = self.start(
            "run", "--server-dir", self.server_dir, "--reconnect-delay", 0.05, *arguments, env=env
        )
        daemon.wait_for(ready)
        return daemon

    def connect(self, **options):
        owner = json.loads((self.home / "daemons" / str(self.port) / "daemon.json").read_text())["token"]
        return toolkit.connect_sync("127.0.0.1", self.port, **{"token": owner} | options)
