"""Files as people really save them, and files that only their owner may read."""

import os
import time
from pathlib import Path

from toolkit._base.errors import SetupError

_MAX_TEXT_BYTES = 1 << 20
_REPLACE_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


def typed_path(text: str | Path) -> Path:
    """A path as people type it. Windows shells leave `~` and quotes in, and `"C:\\a b\\"` ends in one."""
    return Path(os.path.expanduser(str(text).strip().strip('"')))  # noqa: PTH111 - Path's raises for ~nobody


def read_text(path: Path) -> str:
    """Read a small text file, whatever Notepad or PowerShell made of it. Lines end in LF."""
    import webencodings  # a client that reads no settings does without it

    try:
        with path.open("rb") as file:
            data = file.read(_MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > _MAX_TEXT_BYTES:
        raise SetupError(f"{path} is larger than 1 MiB, which is too large for a settings file.")
    try:
        text: str = webencodings.decode(data, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise SetupError(f"{path} is not UTF-8 or UTF-16 text (line {line}). Save it as UTF-8.") from None
    if "\0" in text:
        raise SetupError(f"{path} has NUL characters, as UTF-16 with no BOM does. Save it as UTF-8.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def make_private_folder(path: Path) -> None:
    if not path.parent.exists():
        make_private_folder(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)


def replace_file(draft: Path, path: Path) -> None:
    """Windows refuses for as long as anyone has the old file open, such as a client or a virus scanner."""
    for pause in _REPLACE_PAUSES:
        try:
            draft.replace(path)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    draft.replace(path)


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, so that a crash leaves the old one or the new one."""
    make_private_folder(path.parent)
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
        replace_file(draft, path)
    finally:
        draft.unlink(missing_ok=True)
