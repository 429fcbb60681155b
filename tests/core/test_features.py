"""A feature joins the daemon through its entry point alone."""

import sys
import types

import attrs
import pytest
import trio
from support.rig import open_rig, plugin, refused, until

from toolkit import Call, Effect, SetupError, ToolkitError, operation
from toolkit._core.features import Feature
from toolkit._core.gate.gate import Gate
from toolkit._core.plugins import registry
from toolkit._core.storage.journal import Journal


@attrs.frozen
class Book:
    journal: Journal

    def write(self, line):
        self.journal.write("INSERT INTO book VALUES (?)", line)

    def lines(self):
        return [line for (line,) in self.journal.read("SELECT * FROM book")]


@attrs.frozen
class Diary(Feature):
    book: Book
    gate: Gate

    tables = {50: "CREATE TABLE book (line TEXT)"}

    @classmethod
    def modules(cls):
        return [sys.modules["diary"]]

    def register(self):
        self.gate.checks.append(self.check)

    def check(self, change):
        if "tnt" in change.command:
            raise ToolkitError("forbidden", "No TNT.")

    async def start(self, nursery):
        await trio.lowlevel.checkpoint()
        self.book.write("started")

    def prune(self):
        self.book.write("pruned")
        return False


@operation(effect=Effect.READ)
async def diary(call: Call) -> list:
    return Diary.of(call).book.lines()


def install(monkeypatch, load):
    entry = types.SimpleNamespace(name="diary", attr="Diary", load=load)
    entry.dist = (usual := registry.installed(registry.OPERATIONS_GROUP))[0].dist
    monkeypatch.setattr(registry, "installed", lambda _: [*usual, entry])
    monkeypatch.setitem(sys.modules, "diary", plugin(diary))


async def test_it_has_its_own_operations_tables_tasks_pruning_and_checks(tmp_path, monkeypatch):
    install(monkeypatch, lambda: Diary)
    async with open_rig(tmp_path) as rig:
        await until(lambda: len(rig.core.parts[Book].lines()) == 2)
        assert await rig.call("diary") == ["started", "pruned"]
        assert rig.core.journal.value("PRAGMA user_version") == 50
        with refused("forbidden", "No TNT"):
            await rig.call("command", command="give Wren tnt")


async def test_a_daemon_does_not_start_without_one_of_its_features(tmp_path, monkeypatch):
    install(monkeypatch, lambda: __import__("no_such_module"))
    with pytest.raises(ImportError):
        async with open_rig(tmp_path):
            pass
    assert not list(tmp_path.rglob("journal.sqlite3"))


async def test_a_daemon_that_finds_no_features_makes_no_journal(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "installed", lambda _: [])
    with pytest.raises(SetupError, match="Install it again"):
        async with open_rig(tmp_path):
            pass
    assert not list(tmp_path.rglob("journal.sqlite3"))
