"""What receivers add to the daemon."""

from attrs import frozen

from toolkit._core.events.log import Events
from toolkit._core.features import Feature
from toolkit._core.hosting.transports import Daemon
from toolkit._features.deliveries.backlog import Deliveries

_TABLES = {
    1: """
    CREATE TABLE receivers (name TEXT PRIMARY KEY, filter BLOB NOT NULL);
    CREATE TABLE deliveries (
        receiver TEXT NOT NULL REFERENCES receivers ON DELETE CASCADE, seq INTEGER NOT NULL,
        dead INTEGER NOT NULL DEFAULT 0, since REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
        reason TEXT, body BLOB NOT NULL, PRIMARY KEY (receiver, seq)
    );
    CREATE INDEX deliveries_in_order ON deliveries (receiver, dead, seq, since);
    """,
}


@frozen
class Receivers(Feature):
    deliveries: Deliveries
    events: Events
    daemon: Daemon

    tables = _TABLES

    def register(self) -> None:
        self.events.recorders.insert(0, self.deliveries.queue)  # a chat is no part of its own conversation

    def prune(self) -> bool:
        return self.deliveries.prune()
