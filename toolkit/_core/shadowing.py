import importlib.util
import sys
from importlib.metadata import EntryPoint
from pathlib import Path


def explain_shadowing(entry: EntryPoint) -> str | None:
    """If some local file was imported in place of an entry point's package, say which."""
    package = entry.module.partition(".")[0]
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return None
    if not (spec and spec.origin):
        return None
    found = Path(spec.origin)
    for folder in map(Path, sys.path):
        for other in (folder / package / "__init__.py", folder / f"{package}.py"):
            if other.is_file() and not other.samefile(found):
                return (
                    f"{found} hides the installed package `{package}`. Rename it, or run from another folder."
                )
    return None
