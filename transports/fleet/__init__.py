"""Joins a network of servers through Valkey or Redis. It dials out, and listens on no port."""

import contextlib
from collections.abc import Iterator
from typing import Any

import trio

from toolkit import Host, SetupError


async def serve(host: Host, *, task_status: trio.TaskStatus[None]) -> None:
    with _needing_the_extra():
        from .member import join

    await join(host, task_status)


def open_fleet() -> Any:
    """For the command line."""
    with _needing_the_extra():
        from .._broker import fleet

    return fleet.open_fleet()


@contextlib.contextmanager
def _needing_the_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(
            f'A fleet needs {error.name}. In the Toolkit\'s folder, run: pip install ".[fleet]"'
        ) from None
