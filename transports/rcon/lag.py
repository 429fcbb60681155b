"""Lag on Paper, which from 1.21.9 no longer logs "Can't keep up!"."""

import contextlib

import trio

from toolkit import ToolkitError
from toolkit.formats import parse_tick_query
from toolkit.links import LinkHost, Op, Request

from .console import Console
from .log_events import LogEvents, lag_event

LOOK_EVERY = 4.0  # the game reports on its last 100 ticks, which take 5 s or more
# The game's own warning has these limits.
_QUIET_SECONDS = 15.0
_LEAST_MILLIS = 2000


async def watch_for_lag(host: LinkHost, console: Console, log_events: LogEvents) -> None:
    previous = None
    with console.asking_for(Request(Op.PROBE, {})):
        while True:
            await trio.sleep(LOOK_EVERY)
            if log_events.logs_lag:
                continue
            with contextlib.suppress(ToolkitError):
                report = parse_tick_query(await console.ask("tick query"))
                allowed = 1000 / report.target_rate
                # Of 100 ticks, the 99th percentile is the slowest.
                behind = max(
                    (report.ms_per_tick - allowed) * (report.samples or 1), (report.p99 or 0) - allowed
                )
                is_new, previous = report != previous, report  # a paused server repeats its last figures
                if is_new and behind >= _LEAST_MILLIS and not log_events.logs_lag:
                    event = lag_event(round(behind), round(behind / allowed))
                    host.publish([event | {"millis": int(host.now() * 1000)}])
                    await trio.sleep(_QUIET_SECONDS - LOOK_EVERY)
