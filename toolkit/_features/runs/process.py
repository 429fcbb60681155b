"""One program, from its start to the end of everything that it started."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import trio
from attrs import Factory, define

from toolkit._base.values import Json, Record

MAX_OUTPUT_BYTES = 1 << 16
_DRAIN_SECONDS = 0.5  # a process that got away may hold the pipes for good
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\r(?=\n)|\ufeff")

if sys.platform == "win32":
    _APART: Json = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _APART: Json = {"start_new_session": True}


@define
class Ending:
    """It is filled in as the program runs, so that one which is cut short has left its words."""

    code: int | None = None  # None: it did not end by itself
    stdout: bytearray = Factory(bytearray)  # its beginning
    stderr: bytearray = Factory(bytearray)  # its end


class Started(Record, frozen=True):
    """What is needed to tidy up after a program. It is empty for one on another machine."""

    pid: int = 0
    born: float | None = None
    folder: str = ""


def readable(output: bytearray) -> str:
    return _ESCAPES.sub("", output.decode(errors="replace")).strip()


async def run_program(
    words: list[str],
    given: bytes,
    variables: dict[str, str],
    folder: str,
    seconds: float,
    ending: Ending,
    on_start: Callable[[Started], None],
) -> None:
    """Raises OSError if it cannot start. `on_start` gets what `end_leftover` needs."""
    pipes: Json = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = await trio.lowlevel.open_process(words, env=variables, cwd=folder, **pipes, **_APART)
    assert process.stdin and process.stdout and process.stderr  # noqa: PT018
    async with process.stdin, process.stdout, process.stderr, trio.open_nursery() as streams:
        try:
            with _tree_of(process):
                streams.start_soon(_write, process.stdin, given)
                streams.start_soon(_read, process.stdout, ending.stdout, slice(MAX_OUTPUT_BYTES, None))
                streams.start_soon(_read, process.stderr, ending.stderr, slice(-MAX_OUTPUT_BYTES))
                on_start(Started(process.pid, _born(process.pid), folder))
                with trio.move_on_after(seconds):
                    ending.code = await process.wait()
        finally:
            streams.cancel_scope.relative_deadline = _DRAIN_SECONDS
            with trio.move_on_after(1, shield=True):
                await process.wait()


def end_leftover(known: Started) -> None:
    """A program that outlived a daemon. By now its number may be another's, which must be left alone."""
    if known.born is not None and _born(known.pid) == known.born:
        _kill_tree(known.pid, is_alive=True)


async def _write(stream: trio.abc.SendStream, given: bytes) -> None:
    async with stream:
        with contextlib.suppress(trio.BrokenResourceError):  # it need not read
            await stream.send_all(given)


async def _read(stream: Any, kept: bytearray, excess: slice) -> None:
    async for chunk in stream:
        kept += chunk
        del kept[excess]


def _born(pid: int) -> float | None:
    import psutil

    with contextlib.suppress(psutil.Error):
        return psutil.Process(pid).create_time()
    return None


@contextlib.contextmanager
def _tree_of(process: trio.Process) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if sys.platform == "win32":
            _put_in_job(process.pid, stack)
        stack.callback(lambda: _kill_tree(process.pid, is_alive=process.returncode is None))
        yield


def _kill_tree(pid: int, *, is_alive: bool) -> None:
    """Descent finds those that left the group, and the group finds those whose parent has gone."""
    import psutil

    family = []
    if is_alive:
        with contextlib.suppress(psutil.Error):
            family = [leader := psutil.Process(pid), *leader.children(recursive=True)]
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    if sys.platform != "win32":
        for group in {pid, *(member.pid for member in family)}:
            with contextlib.suppress(OSError):
                os.killpg(group, signal.SIGKILL)


if sys.platform == "win32":

    def _put_in_job(pid: int, stack: contextlib.ExitStack) -> None:
        """Windows ends a job's processes when its handle closes, even if that is because we were killed."""
        import pywintypes
        import win32api
        import win32con
        import win32job

        with contextlib.suppress(pywintypes.error):  # it may have ended already
            job = win32job.CreateJobObject(None, "")
            stack.callback(job.Close)
            kind = win32job.JobObjectExtendedLimitInformation
            limits = win32job.QueryInformationJobObject(job, kind)
            limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            win32job.SetInformationJobObject(job, kind, limits)
            rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
            win32job.AssignProcessToJobObject(job, win32api.OpenProcess(rights, False, pid))
