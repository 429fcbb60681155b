"""Stand-ins for what Windows does differently."""

import socket
from pathlib import Path

import pytest
from support.rig import open_daemon, refused

from toolkit._base.files import write_private
from toolkit._clients import blocking


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 2, Path.replace

    def held(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", held)
    write_private(tmp_path / "daemon.json", "new")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("daemon.json", "new")]


def test_a_silent_daemon_is_awaited_in_waits_that_let_ctrl_c_through():
    waits = []

    class Silent(socket.socket):
        def recv(self, size):
            waits.append(self.gettimeout())
            raise TimeoutError if len(waits) < 3 else KeyboardInterrupt

    with Silent() as connection:
        connection.settimeout(30)
        with pytest.raises(KeyboardInterrupt):
            blocking._read(connection)
        assert (max(waits) < 1, connection.gettimeout()) == (True, 30)


async def test_a_busy_port_is_explained_in_the_systems_own_words(tmp_path, monkeypatch):
    async def busy(*_, **__):
        raise OSError(10048, "Only one usage of each socket address is normally permitted")

    monkeypatch.setattr("trio.open_tcp_listeners", busy)
    with refused("bad_request", "Only one usage"):
        async with open_daemon(tmp_path, transports=["jsonl"], wait=False):
            pass
