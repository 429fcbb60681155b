"""The one folder that schematics are read from and written to."""

import itertools
import re
import unicodedata
from pathlib import Path

from toolkit import ToolkitError
from toolkit._base.errors import did_you_mean
from toolkit._base.printable import clipped

MAX_FILES = 5000
MAX_FILE_BYTES = 16 << 20
MAX_FOLDER_BYTES = 1 << 30

_ENDINGS = (".schem", ".litematic", ".nbt", ".schematic", ".mcstructure")
_NEW_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w[\w -]{0,63}(?<! )", re.I)
_JOINERS = "\u200c\u200d"  # part of a word in Persian and in the scripts of India
_UNSPEAKABLE = re.compile("[\0-\x1f\ud800-\udfff]")  # the latter stand for bytes that are not UTF-8


def read(folder: Path, name: str) -> bytes:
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


def write(folder: Path, name: str, data: bytes) -> None:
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
