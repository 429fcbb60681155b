"""What commands read of the daemon's `status`. A field has a default where an older daemon may lack it."""

from toolkit._base.values import Json, Record
from toolkit._core.hosting.reloading import SettingsState


class Api(Record, frozen=True):
    no_auth: bool


class RconStatus(Record, frozen=True):
    version: str | None = None
    plugins: bool | None = None
    log_error: str | None = None
    chat_error: str | None = None
    pattern_error: str | None = None


class RunsStatus(Record, frozen=True):
    in_a_day: int | None
    daily_runs: int
    problem: str | None
    unset: tuple[str, ...]


class ReceiverStatus(Record, frozen=True):
    served: bool
    delivered: int
    backlog: int | None
    dead_letters: int | None
    rate_limited: int
    last_error: str | None
    pattern_error: str | None = None
    advice: str = "Run `toolkit forward`."
    runs: RunsStatus | None = None


class Status(Record, frozen=True):
    version: str
    connected: bool
    link: str
    simulated: bool
    vantage: str
    capabilities: tuple[str, ...] | None
    last_error: str | None
    journal_error: str | None
    failed_plugins: dict[str, str]
    api: Api
    receivers: dict[str, ReceiverStatus]
    transports: dict[str, Json]  # each reports what it likes, as the game does in its hello
    hello: Json | None = None
    rcon: RconStatus = RconStatus()
    server: str = "the server"
    frozen: bool = False
    uptime_seconds: float = 0
    settings: SettingsState = SettingsState()

    def offers(self, capability: str) -> bool:
        return capability in (self.capabilities or ())
