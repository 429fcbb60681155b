"""Adding to toolkit.toml. What the owner wrote is never changed."""

import json
import tomllib
from pathlib import Path

from toolkit._base.errors import SetupError
from toolkit._base.files import read_text, write_private
from toolkit._settings.home import find_home
from toolkit._settings.loading import settings_from
from toolkit.cli.options import Target

_NEW_FILE = "# Minecraft Toolkit. Flags and MC_AGENT_* variables beat this file.\nversion = 1\n"


def settings_path(target: Target) -> Path:
    return (target.config or find_home() / "toolkit.toml").absolute()


def toml_value(value: object) -> str:
    """A string, a number or a list of them. Single quotes keep a Windows path or a pattern readable."""
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, int):
        return str(value)
    text = str(value)
    if "\\" in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def add_to_settings(path: Path, *, keys: str = "", tables: str = "") -> None:
    """Top-level `keys` must come before any table, so they go first; `tables` go last."""
    exists = path.exists()
    parts = (keys, read_text(path), tables) if exists else (_NEW_FILE, keys, tables)
    text = "\n\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"
    try:
        text.encode()
        settings_from(tomllib.loads(text), home=find_home(), file=path)
    except (ValueError, SetupError) as error:
        raise SetupError(
            f"{path} is left as it is, since it would not load with this added ({error}). "
            f"Add it yourself: {' '.join(line for line in (keys + tables).splitlines() if line[:1] != '#')}"
        ) from None
    try:
        real = path.resolve()
        mode = real.stat().st_mode if exists else 0o600
        write_private(real, text)
        real.chmod(mode)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}.") from None
