"""How well the server keeps up."""

from toolkit import Call, Effect, operation
from toolkit._base.values import Record
from toolkit._minecraft.failures import is_unknown_command
from toolkit.formats import ReplyError, parse_tick_query


class Health(Record, frozen=True, tag="health"):
    known: bool
    reason: str | None = None  # why it is not
    status: str | None = None
    tick_rate: float | None = None
    target_tick_rate: float | None = None
    ms_per_tick: float | None = None
    ms_percentiles: dict[str, float] | None = None


@operation(effect=Effect.READ, requires=["command"], vantage="server")
async def health(call: Call) -> Health:
    """The server's tick rate and time for each tick."""
    output = await call.game.command("tick query")
    try:
        report = parse_tick_query("".join(output))
    except ReplyError as error:
        too_old = "This server has no `tick query`, which came with Minecraft 1.20.3."
        return Health(known=False, reason=too_old if is_unknown_command(output) else error.message)
    # The game states its target and how long a tick takes; the rate follows from those.
    possible = 1000 / report.ms_per_tick if report.ms_per_tick else report.target_rate
    rates = {"frozen": 0.0, "sprinting": possible}
    percentiles = {"p50": report.p50, "p95": report.p95, "p99": report.p99}
    rate = round(rates.get(report.status, min(possible, report.target_rate)), 1)
    told = {name: value for name, value in percentiles.items() if value is not None}
    return Health(True, None, report.status, rate, report.target_rate, report.ms_per_tick, told)
