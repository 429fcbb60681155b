import gzip
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkit.sim import RconServer, World
from transports.rcon.tail import Place, Tail

START = Place(0, None, 0)


def drain(tail, place=START):
    lines = []
    while batch := tail.read(place):
        lines, place = lines + batch.lines, batch.end
    return lines, place


@given(st.lists(st.sampled_from(["write", "write", "rotate", "read"]), max_size=25))
def test_every_line_is_read_once_whenever_the_log_rolls(steps):
    with tempfile.TemporaryDirectory() as folder:
        log = RconServer(World(), server_dir=folder).log
        log.rotate()
        place, written, read = START, [], []
        for step in [*steps, "read"]:
            if step == "write":
                written.append(f"line {len(written)}")
                log.write(written[-1])
            elif step == "rotate":
                log.rotate()
            else:
                lines, place = drain(Tail(Path(folder, "logs", "latest.log")), place)
                read += [line.partition(": ")[2] for line in lines]
        assert read == written


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_only_whole_lines_are_read_and_only_lf_ends_one(tmp_path, encoding):
    path, lines = tmp_path / "latest.log", ["[a\u2028b\x85c\rd 😀", "[ĊĀ\u0a41"]
    data = "".join(f"{line}\r\n" for line in lines).encode(encoding)
    place, read = START, []
    for size in range(len(data) + 1):
        path.write_bytes(data[:size])
        new, place = drain(Tail(path), place)
        read += new
    assert read == lines


@pytest.mark.parametrize(("saved", "named", "text"), [("cp1252", None, "café"), ("gbk", "gbk", "你好")])
def test_legacy_encodings(tmp_path, monkeypatch, saved, named, text):
    monkeypatch.setattr("locale.getencoding", lambda: "UTF-8")
    (path := tmp_path / "latest.log").write_bytes(f"{text}\n".encode(saved))
    assert drain(Tail(path, named))[0] == [text]


@pytest.mark.parametrize("new", ["", "b\n", "b\n" * 10])
def test_a_truncated_log_is_read_from_its_start(tmp_path, new):
    (path := tmp_path / "latest.log").write_text("aaaa\n")
    _, place = drain(Tail(path))
    (tmp_path / "2020-01-01-1.log.gz").write_bytes(gzip.compress(b"history\n"))
    path.write_text(new)
    assert drain(Tail(path), place)[0] == new.split()


def test_a_log_caught_while_it_is_packed(tmp_path):
    (path := tmp_path / "latest.log").write_text("a\n")
    _, place = drain(Tail(path))
    (tmp_path / "2020-01-01-1.log").write_text("a\nb\n")
    (tmp_path / "2020-01-01-1.log.gz").write_bytes(gzip.compress(b"a\nb\n")[:12])
    path.write_text("c\n")
    assert drain(Tail(path), place)[0] == ["b", "c"]


def test_no_part_of_an_endless_line_is_a_line(tmp_path):
    (path := tmp_path / "latest.log").write_text("a\n" + "x" * 600_000 + "\nb\n")
    assert drain(Tail(path))[0] == ["a", "b"]
