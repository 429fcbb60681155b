"""What a run is given: its command line, its variables, its folder and its input."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Collection
from pathlib import Path

import trio

from toolkit import SetupError
from toolkit._base.files import read_text
from toolkit._base.prompts import body_fields, fill_prompt, inert_json, playbook
from toolkit._base.values import Json
from toolkit._minecraft.server_folder import docker_password, server_properties
from toolkit._settings.home import variable
from toolkit._settings.model import Receiver, Settings

# Without these a program cannot find its tools, its sign-in or, on Windows, the network.
_NEEDED = """PATH HOME USER LOGNAME LANG LC_ALL LC_CTYPE TZ TMPDIR SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC
PATHEXT USERPROFILE USERNAME HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES TEMP TMP"""
_NAMES_A_SECRET = re.compile("KEY|TOKEN|SECRET|PASS|PROXY", re.IGNORECASE)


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
