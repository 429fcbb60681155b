import sys
import textwrap

import pytest

PRELUDE = """\
import json, os, subprocess, sys, time
from pathlib import Path

NOTES = Path({notes!r})
given = sys.stdin.read()


def call(method, **params):
    import socket

    address = os.environ["MC_AGENT_API_HOST"], int(os.environ["MC_AGENT_API_PORT"])
    with socket.create_connection(address) as daemon:
        request = {{"method": method, "params": params, "auth": os.environ["MC_AGENT_TOKEN"]}}
        daemon.sendall(json.dumps(request).encode() + b"\\n")
        return json.loads(daemon.makefile().readline())


def note(name, value=None):
    (NOTES / f"{{name}}.part").write_text(json.dumps(value))
    (NOTES / f"{{name}}.part").replace(NOTES / name)


def wait_for(name):
    while not (NOTES / name).exists():
        time.sleep(0.005)
"""


@pytest.fixture
def program(tmp_path):
    """Settings for a receiver that runs this code, which can `call`, leave a `note` and `wait_for` one."""

    def settings(code, **options):
        script = tmp_path / "agent.py"
        script.write_text(PRELUDE.format(notes=str(tmp_path)) + textwrap.dedent(code), "utf-8")
        receiver = {"command": [sys.executable, "-S", str(script)], "agent": "bot"}
        return {"receivers": {"helper": receiver | options}}

    return settings
