"""Loading an entry point whose package a local module of the same name may hide."""

import importlib.util
import logging
import sys
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any

log = logging.getLogger("toolkit.plugins")

_BUILT_INS = Path(__file__).parents[2]


def load_builtin(entry: EntryPoint) -> Any:
    """`operations` and `transports` are common names. If an embedder has taken one, ours gets another."""
    package = entry.module.partition(".")[0]
    ours, alias = _BUILT_INS / package / "__init__.py", f"_toolkit_{package}"
    found = _origin(package)
    if found and found.samefile(ours):
        return entry.load()
    if alias not in sys.modules:
        log.warning("%s hides the Toolkit's package `%s`, and is skipped.", found or "A folder", package)
        spec = importlib.util.spec_from_file_location(alias, ours)
        assert spec
        sys.modules[alias] = importlib.util.module_from_spec(spec)
    return EntryPoint(entry.name, entry.value.replace(package, alias, 1), entry.group).load()


def explain_shadowing(entry: EntryPoint) -> str | None:
    """If some local file was imported in place of a plugin's package, say which."""
    package = entry.module.partition(".")[0]
    found = _origin(package)
    for folder in map(Path, sys.path if found else ()):
        for other in (folder / package / "__init__.py", folder / f"{package}.py"):
            if other.is_file() and not other.samefile(str(found)):
                return f"{found} hides the installed package `{package}`. Rename it."
    return None


def _origin(package: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None
