"""Finding and loading entry points, even where a local module hides a package of the same name."""

import functools
import importlib.util
import logging
import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

log = logging.getLogger("toolkit.plugins")

DISTRIBUTION = "minecraft-toolkit"
_BUILT_INS = Path(__file__).parents[3]


def installed(group: str) -> list[EntryPoint]:
    """Ours first, then by package, so that a clash is settled the same way each time."""
    return sorted(entry_points(group=group), key=lambda entry: (not is_ours(entry), _package_of(entry)))


def load_entry(entry: EntryPoint) -> Any:
    return load_builtin(entry) if is_ours(entry) else entry.load()


def is_ours(entry: EntryPoint) -> bool:
    return _package_of(entry) == DISTRIBUTION


def _package_of(entry: EntryPoint) -> str:
    return _name_of(entry.dist) if entry.dist else ""


@functools.lru_cache(maxsize=64)
def _name_of(distribution: Any) -> str:
    return str(distribution.name)  # parses its whole metadata file each time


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
