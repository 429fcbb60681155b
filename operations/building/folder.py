"""The one folder that schematics are read from and written to."""

import itertools
import re
from pathlib import Path

from toolkit import ToolkitError
from toolkit.helpers import clipped, did_you_mean

MAX_FILES = 5000
MAX_FILE_BYTES = 16 << 20
MAX_FOLDER_BYTES = 1 << 30

_ENDINGS = (".schem", ".litematic", ".nbt", ".schematic")
_NEW_NAME = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))\w[\w -]{0,63}(?<! )", re.I)


def read(folder: Path, name: str) -> bytes:
    files = _listed(folder)
    wanted = name.strip().replace("\\", "/").casefold()
    if not (path := next((files[wanted + end] for end in ("", *_ENDINGS) if wanted + end in files), None)):
        known = f" There are: {clipped(', '.join(sorted(files)), 300)}" if files else " That folder has none."
        missing = f"There is no schematic {clipped(name, 80)!r} in the owner's schematics folder."
        raise ToolkitError("bad_request", missing + (did_you_mean(wanted, files) or known))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ToolkitError(
            "bad_request", f"The schematic {path.name} cannot be read: {error.strerror}."
        ) from None
    if len(data) > MAX_FILE_BYTES:
        raise ToolkitError("too_large", f"A schematic's file has at most {MAX_FILE_BYTES >> 20} MiB.")
    return data


def new_name(folder: Path, name: str) -> str:
    stem = re.sub(r"(?i)\.schem$", "", name.strip())
    if not _NEW_NAME.fullmatch(stem):
        raise ToolkitError(
            "bad_request", "Name it with up to 64 letters, digits, spaces, _ and -, and no folder."
        )
    files = _listed(folder)
    if f"{stem}.schem".casefold() in files:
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
        path for path in itertools.islice(root.rglob("*"), 4 * MAX_FILES) if path.suffix.lower() in _ENDINGS
    )
    inside = (path for path in paths if path.is_file() and path.resolve().is_relative_to(root))
    return {path.relative_to(root).as_posix().casefold(): path for path in inside}
