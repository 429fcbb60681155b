"""Where settings and state live. Light: `toolkit call` imports it."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toolkit._base.errors import SetupError
from toolkit._base.files import read_text, typed_path

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8765
DAEMON_FILE = "daemon.json"
SIMULATOR_MARK = "#Written by the Minecraft Toolkit's simulator"  # in its server.properties
JOURNAL_FILE = "journal.sqlite3"
RESTORING = "restoring"  # a file that marks a state folder as half replaced


def variable(name: str, environ: Mapping[str, str] = os.environ) -> str | None:
    """An `MC_AGENT_*` variable. `set X=1 && ...` on Windows leaves a space behind."""
    return environ.get(f"MC_AGENT_{name}", "").strip() or None


def find_home(environ: Mapping[str, str] = os.environ) -> Path:
    if home := variable("HOME", environ):
        return typed_path(home).absolute()
    if sys.platform == "win32":
        base = environ.get("APPDATA") or Path.home() / "AppData" / "Roaming"
    elif sys.platform == "darwin":
        base = Path.home() / "Library" / "Application Support"
    else:
        base = environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(base) / "mc-agent"


def port_folder(home: Path, api_port: int) -> Path:
    return home / "daemons" / str(api_port)


def read_daemon_file(folder: Path) -> dict[str, Any]:
    try:
        stored = json.loads((folder / DAEMON_FILE).read_bytes())
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) else {}


def normal_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = ""
        if "\\" in str(error) or "hex" in str(error):
            hint = " Put a Windows path in single quotes: 'C:\\server'."
        elif any(quote in text for quote in "\u201c\u201d\u2018\u2019"):
            hint = " It has curly quotes; TOML needs straight ones."
        elif "\u00a0" in text:
            hint = " It has a no-break space, as text pasted from a web page can; type a plain one."
        elif "```" in text:
            hint = " Remove the ``` lines that were pasted with it."
        raise SetupError(f"{path} is not valid TOML: {error}.{hint}") from None
