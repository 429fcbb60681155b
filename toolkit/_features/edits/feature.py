"""What recorded, undoable changes to blocks add to the daemon."""

import trio
from attrs import frozen

from toolkit._core.features import Feature
from toolkit._core.gate.gate import Gate
from toolkit._features.edits.editor import Editor
from toolkit._features.edits.raw_command_guard import CommandGuard

_TABLES = {
    2: """
    CREATE TABLE edits (
        id INTEGER PRIMARY KEY AUTOINCREMENT, family INTEGER, is_undo INTEGER NOT NULL, at REAL NOT NULL,
        agent TEXT NOT NULL, operation TEXT NOT NULL, label TEXT NOT NULL, is_raw INTEGER NOT NULL,
        has_clone INTEGER NOT NULL DEFAULT 0, is_whole INTEGER NOT NULL DEFAULT 0,
        changed INTEGER NOT NULL DEFAULT 0, dimension TEXT NOT NULL DEFAULT '',
        kept INTEGER NOT NULL DEFAULT 0, box BLOB NOT NULL DEFAULT '[]', bytes INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX edits_by_family ON edits (family, at, bytes);
    CREATE TABLE edit_parts (
        id INTEGER PRIMARY KEY, edit INTEGER NOT NULL REFERENCES edits ON DELETE CASCADE, swaps BLOB NOT NULL
    );
    CREATE INDEX edit_parts_by_edit ON edit_parts (edit);
    CREATE TABLE edit_fates (
        part INTEGER PRIMARY KEY REFERENCES edit_parts ON DELETE CASCADE, fates BLOB NOT NULL
    );
    """,
    3: """
    ALTER TABLE edits ADD COLUMN player TEXT;
    ALTER TABLE edits ADD COLUMN served TEXT;
    ALTER TABLE edit_fates ADD COLUMN game_start INTEGER;
    ALTER TABLE edit_fates ADD COLUMN at REAL;
    ALTER TABLE edit_fates ADD COLUMN carrier INTEGER;
    CREATE INDEX edit_fates_provisional ON edit_fates (part) WHERE game_start IS NOT NULL;
    UPDATE edit_fates SET game_start=-1 WHERE part IN (
        SELECT edit_parts.id FROM edit_parts JOIN edits ON edit=edits.id
        WHERE NOT is_whole AND edit IN (SELECT max(id) FROM edits GROUP BY family)
    );
    """,
    5: """
    ALTER TABLE edits ADD COLUMN words TEXT;
    CREATE TABLE edit_blueprints (
        edit INTEGER PRIMARY KEY REFERENCES edits ON DELETE CASCADE, first INTEGER NOT NULL,
        source BLOB NOT NULL, picture BLOB
    );
    CREATE INDEX edit_blueprints_by_first ON edit_blueprints (first);
    """,
}


@frozen
class Edits(Feature):
    editor: Editor
    guard: CommandGuard
    gate: Gate

    operations = ("homes", "neighbours", "operations")
    tables = _TABLES

    def register(self) -> None:
        self.gate.blocks = self.guard
        self.gate.checks.append(self.guard.check)

    async def start(self, nursery: trio.Nursery) -> None:
        nursery.start_soon(self.editor.loans.run)
        nursery.start_soon(self.editor.recovery.run)

    def prune(self) -> bool:
        return self.editor.records.prune()
