"""What talking with players adds to the daemon."""

import trio
from attrs import frozen

from toolkit._core.events.log import Events
from toolkit._core.features import Feature
from toolkit._core.plugins.registry import Registry
from toolkit._core.policy.access import Access
from toolkit._features.conversation.history import History
from toolkit._features.conversation.reminders import Reminders
from toolkit._features.conversation.schedules import Schedules
from toolkit._features.conversation.watches import Watches
from toolkit._features.deliveries.backlog import Deliveries
from toolkit._settings.model import Settings

_TABLES = {
    2: """
    CREATE TABLE lines (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, kind TEXT NOT NULL, author TEXT,
        player TEXT COLLATE NOCASE, uuid TEXT COLLATE NOCASE, is_private INTEGER NOT NULL, text TEXT NOT NULL
    );
    WITH kept AS (
        SELECT seq, at, category,
            CASE WHEN json_valid(CAST(body AS TEXT)) THEN CAST(body AS TEXT) END AS event
        FROM events WHERE category IN ('chat', 'game') ORDER BY seq DESC LIMIT 100000
    ) INSERT INTO lines SELECT
        NULL, at, category, CAST(json_extract(event, '$.displayName') AS TEXT),
        json_extract(event, CASE category WHEN 'chat' THEN '$.sender' ELSE '$.player' END),
        coalesce(json_extract(event, '$.uuid'), json_extract(event, '$.context.uuid')),
        0, substr(json_extract(event, '$.text'), 1, 2000)
    FROM kept WHERE json_type(event, '$.text')='text'
        AND json_extract(event, '$.type') IN ('chat', 'join', 'leave', 'death', 'advancement') ORDER BY seq;
    """,
}


@frozen
class Conversation(Feature):
    history: History
    reminders: Reminders
    watches: Watches
    schedules: Schedules
    deliveries: Deliveries
    events: Events
    access: Access
    registry: Registry

    operations = ("operations", "reminder_operations")
    tables = _TABLES

    def register(self) -> None:
        self.events.recorders.append(self.history.recorder)
        self.deliveries.conversation = self.history.conversation

    async def start(self, nursery: trio.Nursery) -> None:
        nursery.start_soon(self.reminders.run)
        nursery.start_soon(self.watches.run)
        nursery.start_soon(self.schedules.run)

    def reload(self, settings: Settings) -> None:
        self.schedules.reload()

    def prune(self) -> bool:
        return self.history.prune()
