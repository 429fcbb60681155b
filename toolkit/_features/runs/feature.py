"""What command receivers add to the daemon."""

import trio
from attrs import frozen

from toolkit._core.events.log import Events
from toolkit._core.features import Feature
from toolkit._core.hosting.transports import Transports
from toolkit._features.runs.records import Runs
from toolkit._features.runs.runner import Runner
from toolkit._features.runs.waker import Wakers

_TABLES = {
    2: """
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, receiver TEXT NOT NULL, agent TEXT NOT NULL,
        seq INTEGER NOT NULL, type TEXT NOT NULL, player TEXT, uuid TEXT, shown_as TEXT, text TEXT NOT NULL,
        asked REAL NOT NULL, at REAL NOT NULL, ended REAL, outcome TEXT, process BLOB,
        acted INTEGER NOT NULL DEFAULT 0, calls INTEGER NOT NULL DEFAULT 0,
        answer TEXT, printed TEXT, error TEXT, stderr TEXT
    );
    CREATE INDEX runs_by_age ON runs (receiver, at, outcome);
    CREATE TABLE run_calls (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, number INTEGER NOT NULL, at REAL NOT NULL,
        operation TEXT NOT NULL, words TEXT NOT NULL, outcome TEXT, message TEXT, ended REAL,
        PRIMARY KEY (run, number)
    ) WITHOUT ROWID;
    """,
}


@frozen
class Waking(Feature):
    runs: Runs
    runner: Runner
    wakers: Wakers
    events: Events
    transports: Transports

    tables = _TABLES

    async def start(self, nursery: trio.Nursery) -> None:
        if self.transports.hosts:  # a daemon, which a run can call
            nursery.start_soon(self.runner.tidy_up)
            for waker in self.wakers.configured.values():
                await nursery.start(waker.serve)

    def prune(self) -> bool:
        return self.runs.prune()
