import json
import socket
import subprocess
import sys

COMMAND = [sys.executable, "-m", "toolkit.sim", "--server-dir"]


def test_input_lines_become_chat_on_every_port(tmp_path):
    arguments = [*COMMAND, tmp_path, "--serve", "mod,rcon,control", "--player", "Wren"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            ports = json.loads(process.stdout.readline())
            assert set(ports) == {"simulator", "mod", "rcon", "control"}
            with socket.create_connection(("127.0.0.1", ports["mod"])) as link, link.makefile("rb") as lines:
                lines.readline()
                process.stdin.write(b"\xef\xbb\xbfWren: time: 5\r\n")
                chat = json.loads(lines.readline())
            assert (chat["sender"], chat["text"]) == ("Wren", "time: 5")
        finally:
            process.terminate()
        assert process.wait() == 0 or sys.platform == "win32"
    assert "<Wren> time: 5" in (tmp_path / "logs" / "latest.log").read_text()


def test_a_players_command_is_no_chat_and_paper_logs_it(tmp_path):
    arguments = [*COMMAND, tmp_path, "--serve", "rcon", "--paper"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            process.stdout.readline()
            process.stdin.write(b"Wren: /ai my base?\n")
            assert process.stdout.readline().startswith(b"to Wren: Unknown")
        finally:
            process.terminate()
    assert "]: Wren issued server command: /ai my base?" in (tmp_path / "logs" / "latest.log").read_text()


def test_a_real_servers_folder_is_refused(tmp_path):
    (tmp_path / "server.properties").write_text("motd=Ours\n")
    result = subprocess.run([*COMMAND, tmp_path, "--serve", "rcon"], capture_output=True, text=True)
    assert (result.returncode, result.stderr[:7]) == (1, "error: ")
    assert [path.name for path in tmp_path.iterdir()] == ["server.properties"]
