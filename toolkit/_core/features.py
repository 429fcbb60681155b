"""How a feature joins the kernel, which knows none by name."""

import functools
import importlib
import inspect
from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType
from typing import Any, ClassVar, Self, TypeVar, cast

import trio

from toolkit._interfaces.plugin import Plugin
from toolkit._settings.model import Settings

MAX_POLL = 60  # seconds for which an operation may wait for news

T = TypeVar("T")


class Feature:
    """A feature's `feature.py` has a subclass of this, whose fields name the parts that it is handed."""

    operations: ClassVar[Sequence[str]] = ()  # other modules of its folder that declare some
    # Its share of each version of the journal's format. Only a number past the last reaches a journal in use.
    tables: ClassVar[Mapping[int, str]] = {}

    @classmethod
    def of(cls, plugin: Plugin) -> Self:
        """For its own operations."""
        return cast(Self, plugin.state)

    @classmethod
    def modules(cls) -> list[ModuleType]:
        return [importlib.import_module(f"..{name}", cls.__module__) for name in ("feature", *cls.operations)]

    def register(self) -> None:
        """Hangs its checks on the gate and its recorders on the event log, before anything runs."""

    async def start(self, nursery: trio.Nursery) -> None:
        """Starts its tasks. A core with no link starts none."""

    def reload(self, settings: Settings) -> None:
        """The file was read again, and perhaps nothing changed. A `ToolkitError` is shown to the owner."""

    def prune(self) -> bool:
        """Applies retention for a moment. True if there may be more to do."""
        return False


class Parts:
    """One of each class. A feature's part is made when first wanted, of the parts that it annotates."""

    def __init__(self, kernel: Iterable[object]) -> None:
        self._made: dict[type, Any] = {kind: part for part in kernel for kind in type(part).__mro__}

    def __getitem__(self, kind: type[T]) -> T:
        if kind not in self._made:
            self._made[kind] = kind(*(self[wanted] for wanted in _wanted_by(cast(type, kind))))
        return cast(T, self._made[kind])


@functools.cache
def _wanted_by(kind: type) -> list[type]:
    parameters = inspect.signature(kind, eval_str=True).parameters.values()
    return [each.annotation for each in parameters if each.default is each.empty]
