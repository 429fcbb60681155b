"""A real `valkey-server` on loopback, which must be on PATH."""

import shutil
import socket

from support.processes import Process, free_port

KEY = "a key for tests that is long enough to be one"
PASSWORD = "p@ss/word"


class Valkey:
    def __init__(self, folder, *options):
        self.port, self.folder, self.options = free_port(), folder / "valkey", options
        self.folder.mkdir(parents=True)
        self.env = {
            "MC_AGENT_FLEET_URL": f"redis://:p%40ss%2Fword@127.0.0.1:{self.port}",
            "MC_AGENT_FLEET_KEY": KEY,
        }

    def __enter__(self):
        program = shutil.which("valkey-server")
        assert program, "These tests need valkey-server on PATH."
        usual = ("--bind", "127.0.0.1", "--port", self.port, "--appendonly", "yes", "--requirepass", PASSWORD)
        self.process = Process([program, *map(str, (*usual, *self.options))], None, self.folder)
        self.process.wait_for("Ready to accept connections")
        return self

    def __exit__(self, *_):
        self.process.kill()

    def restart(self):
        """With `kill -9`."""
        self.process.kill()
        self.__enter__()

    def command(self, *words):
        """As an intruder would, with a client that shares no code with ours."""
        with socket.create_connection(("127.0.0.1", self.port), 10) as sock, sock.makefile("rb") as replies:
            sock.sendall(_packed("AUTH", PASSWORD) + _packed(*words))
            return [_reply(replies) for _ in range(2)][1]


def _packed(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)


def _reply(replies):
    line = replies.readline()
    kind, rest = line[:1], line[1:-2]
    if kind == b"*":
        return [_reply(replies) for _ in range(int(rest))]
    if kind == b"$":
        return replies.read(int(rest) + 2)[:-2] if int(rest) >= 0 else None
    assert kind != b"-", rest
    return int(rest) if kind == b":" else rest
