import sys
import textwrap
import types

import pytest

PREAMBLE = """
import contextlib, enum, sys
from typing import *
import attrs, trio
from toolkit import Assessment, Call, Effect, Image, Param, Plugin, ToolkitError, on, operation
read, write = operation(effect=Effect.READ), operation(effect=Effect.WRITE, requires=["command"])
"""


@pytest.fixture
def module(monkeypatch):
    """A plugin's module from its source, with the usual imports."""

    def make(source, first_line=""):
        made = types.ModuleType(f"plugin_{len(sys.modules)}")
        monkeypatch.setitem(sys.modules, made.__name__, made)
        exec(first_line + PREAMBLE + textwrap.dedent(source), vars(made))
        return made

    return make


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay a package out as pip would, in a folder on the path."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    names = []

    def lay_out(name, source, *, package=None, version="1.0", group="toolkit.operations", target=""):
        package = package or name
        names.append(module := f"installed_{package}")
        (site / f"{module}.py").write_text(PREAMBLE + textwrap.dedent(source))
        (info := site / f"{package}-0.dist-info").mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n")
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {module}{target}\n")
        monkeypatch.syspath_prepend(site)  # also empties the import system's caches
        return site

    yield lay_out
    for name in names:
        sys.modules.pop(name, None)
