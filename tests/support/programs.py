"""The start of a program that chat wakes."""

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
