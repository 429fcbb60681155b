"""Public modules import each name when it is first used, so that a script pays only for what it wants."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def lazy_exports(package: str, modules: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`. `modules` maps each private module to its names, with spaces between."""
    sources = {name: module for module, names in modules.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in sources:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{sources[name]}"), name)

    return find
