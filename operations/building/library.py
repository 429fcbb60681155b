"""The one folder that schematics are read from and written to, and its files as this server can take them."""

from __future__ import annotations

import contextlib
import functools
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from attrs import Factory, define, evolve

from toolkit import Call, ToolkitError
from toolkit._base.errors import clipped, did_you_mean
from toolkit.gamedata import BlockState, Box

from . import states
from .states import refusals
from .steps import MAX_CELLS, Step

if TYPE_CHECKING:  # it imports numpy
    from .schematics import Schematic


MOST_NOTES, MOST_NAMES, MOST_PARTS = 12, 5, 12
MOST_LISTED = 200
MAX_FILES = 5000
MAX_FILE_BYTES = 16 << 20
MAX_FOLDER_BYTES = 1 << 30

_ENDINGS = (".schem", ".litematic", ".nbt", ".schematic", ".mcstructure")
_NEW_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w[\w -]{0,63}(?<! )", re.I)
_JOINERS = "\u200c\u200d"  # part of a word in Persian and in the scripts of India
_UNSPEAKABLE = re.compile("[\0-\x1f\ud800-\udfff]")  # the latter stand for bytes that are not UTF-8


@define
class Library:
    files: dict[str, Schematic]
    most_in_a_part: int
    # Pasting fills these in. They outlast an error, which needs them.
    extent: Box | None = None  # what the steps look at, though less of it may change
    parts: list[list[int]] = Factory(list)  # of a lone schematic

    @property
    def notes(self) -> list[str]:
        notes: list[str] = []
        for name, schematic in self.files.items():
            shown = dict(schematic.losses.most_common(MOST_NOTES))
            if rest := schematic.losses.total() - sum(shown.values()):
                shown["Other things cannot be converted, and are left out"] = rest
            notes += (f"{name}: {loss} ({count:,} in all)." for loss, count in shown.items())
        return notes

    @contextlib.contextmanager
    def advising(self) -> Iterator[None]:
        """Whichever limit a build passes, the error says how to cut it."""
        try:
            yield
        except ToolkitError as error:
            if error.code != "too_large" or len(self.parts) < 2:
                raise
            listed = ", ".join(str(part).replace(" ", "") for part in self.parts[:MOST_PARTS])
            more = " Then ask for the whole again, to get the rest." * (len(self.parts) > MOST_PARTS)
            advice = f" Build it at the same place with one `part` in each call: {listed}.{more}"
            raise ToolkitError(error.code, error.message + advice, error.details) from None


async def open_library(call: Call, steps: Sequence[Step], version: int) -> Library:
    names = dict.fromkeys(step.name for step in steps if step.shape == "schematic" and step.name)
    read = functools.partial(_read, call.config.schematics, [*names], version, call.link.max_command_bytes)
    files = await trio.to_thread.run_sync(read) if names else {}
    for name, schematic in files.items():
        files[name] = await _as_the_server_has_it(call, schematic, version)
    return Library(files, min(call.config.policy.blocks_per_call or MAX_CELLS, MAX_CELLS))


def _read(directory: Path, names: list[str], version: int, command_bytes: int | None) -> dict[str, Schematic]:
    from . import schematics

    files, cells = {}, 0
    for name in names:
        schematic = schematics.read(read_file(directory, name))
        files[name] = schematics.for_version(schematic, version, command_bytes)
        if (cells := cells + sum(piece.blocks.size for piece in schematic.pieces)) > schematics.MAX_CELLS:
            raise ToolkitError(
                "too_large", f"These files have more than {schematics.MAX_CELLS:,} blocks in all."
            )
    return files


async def _as_the_server_has_it(call: Call, schematic: Schematic, version: int) -> Schematic:
    """A state that it refuses loses what a mod added to it. If that is refused too, it is left out."""
    from .schematics import VOID

    refused = await refusals(call, map(states.brief, schematic.palette), version)
    if not (plain := {each: _plain(each) for each in schematic.palette if states.brief(each) in refused}):
        return schematic
    lacking = await refusals(call, map(states.brief, plain.values()), version)
    left_out, altered, palette = Counter[str](), Counter[str](), []
    for state, count in zip(schematic.palette, await trio.to_thread.run_sync(schematic.counts), strict=True):
        if state in plain:
            is_lacking = states.brief(plain[state]) in lacking
            (left_out if is_lacking else altered)[BlockState.parse(state).name] += count
            state = VOID if is_lacking else plain[state]
        palette.append(state)
    losses = Counter(
        {
            f"The server lacks some blocks, which are left out: {_names(left_out)}": left_out.total(),
            f"Blocks are placed without properties that the server lacks: {_names(altered)}": altered.total(),
        }
    )
    return evolve(schematic, palette=palette, losses=losses + schematic.losses)


def _plain(state: str) -> str:
    block = BlockState.parse(state)
    return block.without(*states.strange_properties(block)).whole.text


def _names(counts: Counter[str]) -> str:
    names = ", ".join(clipped(name, 48) for name, _ in counts.most_common(MOST_NAMES))
    return names + " and others" * (len(counts) > MOST_NAMES)


def names_in(folder: Path) -> list[str]:
    names = list(_listed(folder))
    return names[:MOST_LISTED] + [f"and {len(names) - MOST_LISTED:,} more"] * (len(names) > MOST_LISTED)


def read_file(folder: Path, name: str) -> bytes:
    files = _listed(folder)
    if not (found := _found(name.strip().replace("\\", "/"), files)):
        known = f" There are: {clipped(', '.join(files), 300)}" if files else " That folder has none."
        missing = f"There is no schematic {clipped(name, 80)!r} in the owner's schematics folder."
        raise ToolkitError("bad_request", missing + (did_you_mean(name, files) or known))
    try:
        with files[found].open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ToolkitError(
            "bad_request", f"The schematic {found} cannot be read: {error.strerror}."
        ) from None
    if len(data) > MAX_FILE_BYTES:
        raise ToolkitError("too_large", f"A schematic's file has at most {MAX_FILE_BYTES >> 20} MiB.")
    return data


def new_name(folder: Path, name: str) -> str:
    stem = _composed(re.sub(r"(?i)\.schem$", "", name.strip()))
    # To `re`, the vowel signs of Thai or Hindi are not letters.
    letters = ("a" if each in _JOINERS or unicodedata.category(each)[0] == "M" else each for each in stem[1:])
    if not _NEW_NAME.fullmatch(stem[:1] + "".join(letters)):
        raise ToolkitError(
            "bad_request", "Name it with up to 64 letters, digits, spaces, _ and -, and no folder."
        )
    files = _listed(folder)
    if _loose(f"{stem}.schem") in map(_loose, files):
        raise ToolkitError("bad_request", f"There is already a schematic {stem}.schem. Choose another name.")
    if len(files) >= MAX_FILES or sum(path.stat().st_size for path in files.values()) > MAX_FOLDER_BYTES:
        raise ToolkitError(
            "too_large", f"The schematics folder has {MAX_FILES:,} files or 1 GiB. The owner must clear some."
        )
    return f"{stem}.schem"


def write_file(folder: Path, name: str, data: bytes) -> None:
    path, is_ours = folder / name, False
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            is_ours = True
            file.write(data)
    except OSError as error:
        if is_ours:
            path.unlink(missing_ok=True)
        raise ToolkitError(
            "bad_request", f"{name} cannot be written to the schematics folder: {error.strerror}."
        ) from None


def _listed(folder: Path) -> dict[str, Path]:
    """A name is only ever looked up here, so none can lead out of the folder. Nor can a link."""
    root = folder.resolve()
    paths = (
        path
        for path in itertools.islice(root.rglob("*"), 4 * MAX_FILES)
        if path.suffix.lower() in _ENDINGS and not path.name.startswith("._")  # macOS puts those beside files
    )
    inside = sorted(path for path in paths if path.is_file() and path.resolve().is_relative_to(root))
    return {_spoken(path.relative_to(root).as_posix()): path for path in inside}


def _found(name: str, files: dict[str, Path]) -> str | None:
    """The very name comes before one in another letter case."""
    for form in (_composed, _loose):
        names = {form(each): each for each in files}
        for ending in ("", *_ENDINGS):
            if found := names.get(form(name + ending)):
                return found
    return None


def _spoken(name: str) -> str:
    """As it can be listed, and typed again."""
    return _UNSPEAKABLE.sub(lambda odd: f"%{ord(odd[0]) & 0xFF:02X}", _composed(name))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores an accent apart from its letter


def _loose(name: str) -> str:
    return _composed(name.casefold())
