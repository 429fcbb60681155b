"""`toolkit backup` and `restore`. A backup is a zip file of the settings and one server's state."""

import contextlib
import os
import re
import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from toolkit._base.errors import SetupError, ToolkitError
from toolkit._base.files import make_private_folder, replace_file, typed_path
from toolkit._base.values import Record
from toolkit._core.plugins.registry import Registry
from toolkit._core.storage.journal import holding, open_journal
from toolkit._settings.home import JOURNAL_FILE, RESTORING
from toolkit._settings.model import Settings
from toolkit._settings.state import choose_state
from toolkit._version import __version__
from toolkit.cli.options import Target, with_target
from toolkit.cli.output import local_time, say
from toolkit.cli.settings_file import settings_path

FORMAT = 1
_LABEL, _SETTINGS = "toolkit-backup.json", "toolkit.toml"
_STATE = re.compile(r"(journal|past)\.sqlite3|server\.json|[\w-]+\.secret")
_REPLACED = "before-restore"
_ANSWERS = (
    "SELECT agent, key, answer, name, effect, bounds, ends, times, period FROM {}.grants WHERE answer='{}'"
)

File = Annotated[Path, typer.Argument(parser=typed_path, metavar="FILE")]


class Label(Record, frozen=True):
    version: int
    toolkit: str = ""
    at: int = 0


@with_target
def backup(target: Target, file: File) -> None:
    """Save the settings, the journal and the record of the past in one file. The daemon may be running."""
    settings = target.settings()
    if ((state := choose_state(settings).folder) / RESTORING).exists():
        raise SetupError(f"A restore into {state} was cut short. Run `toolkit restore` again first.")
    if not (state / JOURNAL_FILE).exists():
        raise SetupError(f"There is nothing to back up: {state} has no journal.")
    if file.exists() and not _is_backup(file):
        raise SetupError(f"{file} exists and is no backup, so it is left as it is. Name a new file.")
    label = Label(FORMAT, __version__, int(time.time() * 1000))
    with _failing_as(f"Cannot write {file}"), _scratch(file.absolute().parent) as scratch:
        (draft := scratch / "draft").touch(mode=0o600)
        with zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as out:
            out.writestr(_LABEL, msgspec.json.encode(label))
            if settings.file:
                out.write(settings.file, _SETTINGS)
            for path in sorted(each for each in state.iterdir() if _STATE.fullmatch(each.name)):
                method = zipfile.ZIP_STORED if path.stem == "past" else None  # its chunks are packed already
                out.write(_snapshot(path, scratch) if path.suffix == ".sqlite3" else path, path.name, method)
        replace_file(_synced(draft), file)
    say(f"Wrote {file}, {file.stat().st_size / 1e6:,.1f} MB. It holds secrets and chat, so keep it private.")


@with_target
def restore(target: Target, file: File) -> None:
    """Put a backup in place of the settings and the state. The daemon must be stopped."""
    with contextlib.suppress(ToolkitError), target.connect():
        raise typer.BadParameter("the daemon is running. Run `toolkit stop` first.")
    path, home = settings_path(target), target.endpoint().home
    with _failing_as(f"Cannot restore {file}"):
        make_private_folder(home)
        with _scratch(home) as scratch:
            label = _unpack(file, scratch)
            settings = _settings_in(scratch, target)
            tables = [plugin.feature.tables for plugin in Registry(settings).plugins if plugin.feature]
            with open_journal(scratch, tables=tables) as journal:  # it refuses one from a newer Toolkit
                journal.write("UPDATE asks SET state='expired' WHERE state IN ('pending', 'approved')")
            with holding(state := choose_state(settings).folder):
                was_moved = (state / RESTORING).exists() and (state / _REPLACED / JOURNAL_FILE).exists()
                present = (state / _REPLACED if was_moved else state) / JOURNAL_FILE
                news = _keep_shut_out(scratch / JOURNAL_FILE, present)
                _swap(scratch, state, path)
    say(f"Restored the backup of {local_time(label.at)}.")
    if any((state / _REPLACED).iterdir()):
        say(
            f"What it replaced is in {state / _REPLACED}. That holds chat, so delete it once you are content."
        )
    say("\n".join([*news, "Start the daemon again."]))


@contextlib.contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, sqlite3.Error, zipfile.BadZipFile, zlib.error) as error:
        raise SetupError(f"{what}: {getattr(error, 'strerror', None) or error}.") from None


@contextlib.contextmanager
def _scratch(parent: Path) -> Iterator[Path]:
    """Private, and on the disk where its files will go."""
    with tempfile.TemporaryDirectory(prefix=".toolkit-", dir=parent) as folder:
        yield Path(folder)


def _synced(file: Path) -> Path:
    """Before it replaces another, or a power cut could leave neither."""
    with file.open("rb+") as opened:
        os.fsync(opened.fileno())
    return file


def _is_backup(file: Path) -> bool:
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return _LABEL in archive.namelist()
    return False


def _snapshot(database: Path, scratch: Path) -> Path:
    """As of one moment, while the daemon goes on writing."""
    with _open(database) as live, _open(copy := scratch / database.name) as copied:
        live.backup(copied)
    return copy


def _open(database: Path) -> contextlib.closing[sqlite3.Connection]:
    return contextlib.closing(sqlite3.connect(database, isolation_level=None))


def _unpack(file: Path, scratch: Path) -> Label:
    """Each file's checksum is tested as it is read."""
    with zipfile.ZipFile(file) as archive:
        try:
            label = msgspec.json.decode(archive.read(_LABEL), type=Label)
            if label.version > FORMAT:
                raise SetupError(
                    f"{file} has format {label.version}, from a newer Toolkit. Upgrade this one."
                )
            archive.getinfo(JOURNAL_FILE)
        except (KeyError, msgspec.DecodeError):
            raise SetupError(f"{file} is not a file that `toolkit backup` wrote.") from None
        for name in archive.namelist():
            if name == _SETTINGS or _STATE.fullmatch(name):
                Path(archive.extract(name, scratch)).chmod(0o600)
    return label


def _settings_in(scratch: Path, target: Target) -> Settings:
    """They are read where they will be, since their relative paths start there."""
    (scratch / _SETTINGS).touch(mode=0o600)  # a backup may have none
    draft = settings_path(target).with_suffix(".restoring")
    try:
        shutil.copy(scratch / _SETTINGS, draft)
        return target._replace(config=draft).settings()
    finally:
        draft.unlink(missing_ok=True)


def _keep_shut_out(restored: Path, present: Path) -> list[str]:
    """A token that was replaced or revoked since must not work again. Returns what else becomes allowed."""
    if not present.exists():
        return []
    with _open(restored) as journal:
        try:
            journal.execute("ATTACH ? AS present", [str(present)])
            journal.execute(
                "UPDATE agents SET token_hash=now.token_hash, revoked=now.revoked "
                "FROM present.agents AS now WHERE now.name=agents.name"
            )
            yeses = f"{_ANSWERS.format('main', 'yes')} EXCEPT {_ANSWERS.format('present', 'yes')}"
            noes = f"{_ANSWERS.format('present', 'no')} EXCEPT {_ANSWERS.format('main', 'no')}"
            rows = [*journal.execute(yeses), *journal.execute(noes)]
        except sqlite3.DatabaseError:
            return [
                "The old journal cannot be read. Revoke again whatever you have revoked since the backup."
            ]
    return [
        f"Your {answer} to {agent} about {key} for {whom} {'stands again' if answer == 'yes' else 'is gone'}."
        for agent, key, answer, whom, *_ in rows
    ]


def _swap(scratch: Path, state: Path, settings_file: Path) -> None:
    """No daemon opens the folder while it has the mark, so none runs on half of each."""
    mark, replaced = state / RESTORING, state / _REPLACED
    if not mark.exists():  # else it holds what an unfinished restore replaced
        shutil.rmtree(replaced, ignore_errors=True)
    make_private_folder(replaced)
    mark.touch()
    for path in list(state.iterdir()):
        # server.json stays until it is replaced, since the folder is found by it.
        if _STATE.fullmatch(re.sub("-(wal|shm)$", "", path.name)) and path.suffix != ".json":
            path.unlink() if (replaced / path.name).exists() else path.rename(replaced / path.name)
    if settings_file.exists() and not (replaced / _SETTINGS).exists():
        shutil.copy(settings_file, replaced / _SETTINGS)
    for path in list(scratch.iterdir()):
        if _STATE.fullmatch(path.name):
            shutil.move(_synced(path), state / path.name)
    shutil.move(_synced(scratch / _SETTINGS), settings_file.resolve())
    mark.unlink()
