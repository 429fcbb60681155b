"""The runs of command receivers."""

from typing import Annotated, Literal

import trio
from attrs import frozen

from toolkit import Effect, Event
from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._core.calls.call import RunningCall
from toolkit._core.events.log import Events
from toolkit._core.features import Feature
from toolkit._core.gate.gate import Gate
from toolkit._core.hosting.transports import Transports
from toolkit._features.deliveries.feature import Name, Seq
from toolkit._features.runs.records import Runs
from toolkit._features.runs.results import RunEntry
from toolkit._features.runs.runner import Runner
from toolkit._features.runs.speech import note_speech
from toolkit._features.runs.waker import Wakers
from toolkit._interfaces.operation import Declaration, Param
from toolkit._settings.model import Settings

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
Outcome = Literal[
    "running",
    "answered",
    "done",
    "silent",
    "undelivered",
    "failed",
    "timed_out",
    "interrupted",
    "not_started",
]
Text = Annotated[str | None, Param(max_length=256)]

_TEST = (
    "This is the owner's test, and no player spoke. "
    "Call the whoami tool once, through mc_more if you have that, and then answer: ok."
)


@frozen
class Waking(Feature):
    runs: Runs
    runner: Runner
    wakers: Wakers
    events: Events
    gate: Gate
    transports: Transports

    tables = _TABLES

    def register(self) -> None:
        self.gate.checks.append(note_speech)

    async def start(self, nursery: trio.Nursery) -> None:
        if self.transports.hosts:  # a daemon, which a run can call
            nursery.start_soon(self.runner.tidy_up)
            await self.wakers.start(nursery)

    def reload(self, settings: Settings) -> None:
        self.wakers.configure(settings.receivers)

    def prune(self) -> bool:
        return self.runs.prune()


@Declaration(effect=Effect.READ, owner_only=True)
async def runs(
    call: RunningCall,
    id: Seq | None = None,  # noqa: A002
    receiver: Name | None = None,
    player: Text = None,
    outcome: Outcome | None = None,
    contains: Text = None,
    before: Annotated[int | None, Param(ge=1, le=2**62, description="Only runs older than this id")] = None,
    limit: Annotated[int, Param(ge=1, le=200)] = 20,
) -> list[RunEntry]:
    """The newest runs of command receivers: who asked, the calls, the answer, errors and time."""
    wanted = {"id": id, "receiver": receiver, "player": player, "outcome": outcome, "contains": contains}
    return Waking.of(call).runs.list(wanted | {"before": before}, limit)


@Declaration(effect=Effect.WRITE, owner_only=True, timeout=3600)
async def run_test(call: RunningCall, receiver: Name) -> RunEntry:
    """Start one run with a test event that has no speaker, and return its record."""
    parts = Waking.of(call)
    if not (waker := parts.wakers.configured.get(receiver)) or not parts.transports.hosts:
        hint = did_you_mean(receiver, parts.wakers.configured)
        raise ToolkitError("bad_request", f"No running daemon has a command receiver {receiver!r}.{hint}")
    stream = parts.events.stream_id
    event = {"type": "toolkit_doctor", "category": "other", "text": _TEST, "seq": 0, "streamId": stream}
    run = await waker.probe(Event(event | {"eventId": f"{stream}:0", "receivedAt": int(call.now() * 1000)}))
    return parts.runs.list({"id": run}, 1)[0]
