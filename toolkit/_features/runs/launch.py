"""A run's program: what it is given, and its life from its start to the end of all that it started."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import trio
from attrs import Factory, define

from toolkit import SetupError
from toolkit._base.files import read_text
from toolkit._base.prompts import body_fields, fill_prompt, inert_json, playbook
from toolkit._base.values import Json, Record
from toolkit._minecraft.server_folder import docker_password, server_properties
from toolkit._settings.home import variable
from toolkit._settings.model import Receiver, Settings

# Without these a program cannot find its tools, its sign-in or, on Windows, the network.
_NEEDED = """PATH HOME USER LOGNAME LANG LC_ALL LC_CTYPE TZ TMPDIR SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC
PATHEXT USERPROFILE USERNAME HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES TEMP TMP"""
_NAMES_A_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|PROXY", re.IGNORECASE)
MAX_OUTPUT_BYTES = 1 << 16
_DRAIN_SECONDS = 0.5  # a process that got away may hold the pipes for good
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\r(?=\n)|\ufeff")

if sys.platform == "win32":
    _APART: Json = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _APART: Json = {"start_new_session": True}


def command_line(receiver: Receiver, folder: Path) -> list[str]:
    """A run starts in an empty folder, so a word that names a file in `folder` becomes its whole path."""
    name, *arguments = receiver.command
    path = os.path.expanduser(name)  # noqa: PTH111 (it never raises)
    has_folder = Path(path).name != path
    if not (program := (not has_folder and shutil.which(path)) or shutil.which(str(folder / path))):
        hint = ' Write command as a list of words, such as ["python", "agent.py"].' * (" " in Path(path).name)
        where = "is missing, or may not be run" if has_folder else "is not on the PATH"
        raise SetupError(f"The program {Path(path).name} {where}.{hint}")
    # `Path.is_file` raises for a word that is too long to be a name.
    words = [str(folder / word) if os.path.isfile(folder / word) else word for word in arguments]  # noqa: PTH113
    return [str(Path(program).absolute()), *words]


def environment(receiver: Receiver, withheld: Collection[str | None]) -> dict[str, str]:
    """Whatever a variable is called, it is left out if it holds one of those values."""
    given = {name: os.environ[name] for name in receiver.env if name in os.environ} | receiver.set_env
    listed = {name: value for name, value in given.items() if value.strip() not in withheld}
    needed = {name: os.environ[name] for name in _NEEDED.split() if name in os.environ}
    return {"PYTHONUTF8": "1"} | needed | listed  # the input is UTF-8, whatever Windows's code page


def our_secrets(settings: Settings, owner_token: str | None) -> set[str | None]:
    found = {
        owner_token,
        settings.rcon.password,
        settings.control.token,
        variable("FLEET_KEY"),
        variable("FLEET_URL"),
    }
    if folder := settings.server_dir:
        found |= {server_properties(folder).get("rcon.password"), docker_password(folder)}
    if file := settings.rcon.password_file:
        with contextlib.suppress(SetupError):  # the link says what is wrong with it
            found.add(read_text(file).strip())
    return found - {""}


def standard_input(receiver: Receiver, event: Json, server: str | None) -> bytes:
    body = body_fields(event, raw=receiver.raw_text, server=server)
    if receiver.prompt is None:
        return inert_json(body) + b"\n"
    return fill_prompt(receiver.prompt, body, playbook(), raw=receiver.raw_text).encode()


def without_secrets(text: str, variables: dict[str, str]) -> str:
    """A program that fails often prints its keys."""
    for name, value in variables.items():
        if len(value) >= 8 and _NAMES_A_SECRET.search(name):
            text = text.replace(value, f"[{name}]")
    return text


@contextlib.asynccontextmanager
async def empty_folder() -> AsyncIterator[str]:
    folder = tempfile.mkdtemp(prefix="toolkit-run-")
    try:
        yield folder
    finally:
        await remove(folder)


async def remove(folder: str) -> None:
    with trio.CancelScope(shield=True):
        await trio.to_thread.run_sync(lambda: shutil.rmtree(folder, ignore_errors=True))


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
