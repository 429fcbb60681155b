"""The entry points that are installed, and whose they are."""

import functools
import importlib.util
import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

DISTRIBUTION = "minecraft-toolkit"


def installed(group: str) -> list[EntryPoint]:
    """Ours first, then by package, so that a clash is settled the same way each time."""
    return sorted(entry_points(group=group), key=lambda entry: (not is_ours(entry), _package_of(entry)))


def is_ours(entry: EntryPoint) -> bool:
    return _package_of(entry) == DISTRIBUTION


def _package_of(entry: EntryPoint) -> str:
    return _name_of(entry.dist) if entry.dist else ""


@functools.lru_cache(maxsize=64)
def _name_of(distribution: Any) -> str:
    return str(distribution.name)  # parses its whole metadata file each time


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
