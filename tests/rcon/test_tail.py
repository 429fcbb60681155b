import gzip
import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toolkit._transports.rcon.log_files import _Reopened
from toolkit._transports.rcon.tail import Place, Tail

from toolkit.sim import RconServer, World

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


@pytest.mark.parametrize(
    ("encoding", "mark"), [("utf-8", ""), ("utf-8-sig", ""), ("utf-16", ""), ("utf-16-be", "\ufeff")]
)
def test_only_whole_lines_are_read_and_only_lf_ends_one(tmp_path, encoding, mark):
    path, lines = tmp_path / "latest.log", ["[a\u2028b\x85c\rd 😀", "[ĊĀ\u0a41"]
    data = (mark + "".join(f"{line}\r\n" for line in lines)).encode(encoding)
    place, read = START, []
    for size in range(len(data) + 1):
        path.write_bytes(data[:size])
        new, place = drain(Tail(path), place)
        read += new
    assert read == lines


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_is_refused(tmp_path, encoding):
    (path := tmp_path / "latest.log").write_text("[a\n", encoding)
    with pytest.raises(OSError, match="UTF-16 with no BOM"):
        drain(Tail(path))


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


def gaps(tail, place):
    found = []
    while batch := tail.read(place):
        found, place = found + [batch.gap] * bool(batch.gap), batch.end
    return found


def make_room(path, *, pack=False):
    """As logrotate does, so that latest.log.1 is free."""
    for old in sorted(path.parent.glob("latest.log.*"), key=lambda each: -int(each.name.split(".")[2])):
        new = path.with_name(f"latest.log.{int(old.name.split('.')[2]) + 1}")
        if old.suffix == ".gz":
            old.rename(f"{new}.gz")
        elif pack:
            Path(f"{new}.gz").write_bytes(gzip.compress(old.read_bytes()))
            old.unlink()
        else:
            old.rename(new)
    return path.with_name("latest.log.1")


def replace_with_a_copy(folder):
    """Every file gets a new inode and time, and the oldest looks newest."""
    old = folder.rename(folder.with_name("old"))
    folder.mkdir()
    for number, file in enumerate(sorted(old.iterdir(), reverse=True)):
        os.utime(shutil.copy(file, folder), ns=(time.time_ns() + number * 10**6,) * 2)
    shutil.rmtree(old)


@pytest.mark.parametrize("ways", [["roll"], ["truncate", "rename", "pack"]])
@given(data=st.data())
def test_no_rotation_or_copy_loses_or_repeats_a_line(ways, data):
    steps = data.draw(st.lists(st.sampled_from(["write", "write", "read", "copy", *ways]), max_size=25))
    with tempfile.TemporaryDirectory() as folder:
        log = RconServer(World(), server_dir=folder).log
        for old in range(3):
            log.rotate()
            log.write(f"history {old}")
        log.rotate()
        place, written, read = Tail(path := log.path).near_end(0), [], []
        for step in [*steps, "read"]:
            if step == "write":
                written.append(f"line {len(written)}")
                log.write(written[-1])
            elif step == "roll":
                log.rotate()
            elif step == "copy":
                replace_with_a_copy(path.parent)
            elif step == "truncate":
                shutil.copy(path, make_room(path))
                path.write_bytes(b"")
            elif step != "read":
                path.rename(make_room(path, pack=step == "pack"))
                path.touch()
            else:
                assert gaps(Tail(path), place) == []
                lines, place = drain(Tail(path), place)
                read += [line.partition(": ")[2] for line in lines]
        assert read == written


def test_a_writer_that_keeps_its_position_in_a_truncated_log(tmp_path):
    (path := tmp_path / "latest.log").write_text("a\n")
    _, place = drain(Tail(path))
    (tmp_path / "latest.log.bak").write_text("a\nb\n")
    path.write_bytes(bytes(200_000) + b"c\n")
    assert drain(Tail(path), place)[0] == ["b", "c"]


@pytest.mark.parametrize(
    ("files", "lines", "gap"),
    [
        ({"latest.log": "x\n"}, ["x"], "emptied or replaced"),
        ({"latest.log": "a\n"}, [], "earlier copy"),
        ({"latest.log.1": "a\n", "latest.log": "x\n"}, ["x"], "no whole copy"),
        ({"{}-2.log": "c\n", "latest.log": "x\n"}, ["c", "x"], "no whole copy"),
        ({"{}-1.log": "a\nb\n", "{}-3.log": "c\n", "latest.log": "x\n"}, ["c", "x"], "is missing"),
        ({"{}-1.log": "a\nb\n", "{}-2.log.gz": "junk", "latest.log": "x\n"}, ["x"], "is damaged"),
    ],
)
def test_what_cannot_be_found_is_one_gap_and_nothing_is_read_twice(tmp_path, files, lines, gap):
    (path := tmp_path / "latest.log").write_text("a\nb\n")
    _, place = drain(Tail(path))
    for name, text in files.items():
        (tmp_path / name.format(time.strftime("%Y-%m-%d"))).write_text(text)
    (found,) = gaps(Tail(path), place)
    assert gap in found
    assert drain(Tail(path), place)[0] == lines


def test_a_long_archive_is_read_in_small_steps_and_unpacked_once(tmp_path, monkeypatch):
    lines = [os.urandom(50).hex() for _ in range(20_000)]
    (archive := tmp_path / "2020-01-01-1.log.gz").write_bytes(gzip.compress("\n".join([*lines, ""]).encode()))
    (path := tmp_path / "latest.log").touch()
    sizes, read = [], _Reopened.read
    monkeypatch.setattr(_Reopened, "read", lambda *given: sizes.append(len(data := read(*given))) or data)
    assert drain(Tail(path))[0] == lines
    assert sum(sizes) == archive.stat().st_size
    assert len(Tail(path).read(START).lines) < 1000
