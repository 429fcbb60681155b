"""Operations by name. Ours come through the same entry points as anyone's."""

import contextlib
import functools
import inspect
import logging
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType
from typing import Any

from attrs import define, field, frozen, has

from toolkit._convert import structure
from toolkit._core.shadowing import explain_shadowing, load_builtin
from toolkit._core.signature import Signature
from toolkit._effect import Effect
from toolkit._errors import ToolkitError, did_you_mean
from toolkit._home import normal_key
from toolkit._json import Json
from toolkit._operation import Declaration, Handler, declaration_of
from toolkit._settings import Settings

log = logging.getLogger("toolkit.plugins")

DISTRIBUTION = "minecraft-toolkit"
OPERATIONS_GROUP = "toolkit.operations"
_NAME = re.compile(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", re.IGNORECASE)
_MAX_NAME = 48  # harnesses put a prefix before it, and models take tool names of 64 characters


@define(eq=False)
class LoadedPlugin:
    name: str
    package: str | None = None
    version: str | None = None
    builtin: bool = False
    settings: Any = None
    lifespan: Callable[[Any], AbstractAsyncContextManager[Any]] | None = None
    state: Any = None
    error: str | None = None
    disabled: bool = False
    operations: list["Operation"] = field(factory=list)


@frozen(eq=False)
class Operation:
    name: str
    handler: Handler
    declared: Declaration
    signature: Signature
    plugin: LoadedPlugin

    @property
    def label(self) -> str:
        """For an error that it causes."""
        return self.name if self.plugin.builtin else f"{self.name} (plugin {self.plugin.name})"

    @property
    def description(self) -> str:
        return inspect.getdoc(self.handler) or ""

    @functools.cached_property
    def needs_game(self) -> bool:
        return bool(self.declared.requires) and not self.declared.offline

    @functools.cached_property
    def worst_effect(self) -> Effect:
        if self.signature.commands:
            return Effect.DESTRUCTIVE
        return self.declared.worst if self.declared.assess else self.declared.effect

    @property
    def tool_name(self) -> str | None:
        if self.declared.owner_only or not self.declared.tool:
            return None
        return f"mc_{self.declared.stands_for or self.name}" if self.plugin.builtin else self.name

    def describe(self) -> Json:
        return {
            "name": self.name,
            "tool": self.tool_name,
            "description": self.description,
            "effect": str(self.worst_effect),
            "requires": list(self.declared.requires),
            "schema": self.signature.schema,
            "ownerOnlyParams": self.signature.owner_only,
        }


class Registry:
    """A broken plugin is named with its cause and skipped; the rest serve."""

    def __init__(self, settings: Settings, modules: Mapping[str, ModuleType] | None = None) -> None:
        self._settings = settings
        self.plugins: list[LoadedPlugin] = []
        self.operations: dict[str, Operation] = {}
        modules = modules or {}
        for entry in installed(OPERATIONS_GROUP):
            if is_ours(entry) or entry.name not in modules:
                plugin = LoadedPlugin(entry.name, builtin=is_ours(entry))
                if entry.dist and not plugin.builtin:
                    plugin.package, plugin.version = entry.dist.name, entry.dist.version
                self._load(plugin, functools.partial(load_entry, entry), None if plugin.builtin else entry)
        for name, module in modules.items():
            self._load(LoadedPlugin(name), functools.partial(lambda given: given, module))

    def find(self, name: str, offered: Callable[[], Iterable[str]] = tuple) -> Operation:
        if found := self.operations.get(name):
            return found
        prefix = name.partition("__")[0]
        for plugin in self.plugins:
            if "__" in name and plugin.name == prefix and (plugin.error or plugin.disabled):
                why = f"failed to load: {plugin.error}" if plugin.error else "is disabled in the settings."
                raise ToolkitError("unknown_method", f"There is no operation {name[:80]!r}: its plugin {why}")
        hint = did_you_mean(name.removeprefix("mc_"), offered()) or " `operations` lists them."
        if "__" in name and all(plugin.name != prefix for plugin in self.plugins):
            hint += " A new plugin loads at the daemon's next start: see `toolkit plugins`."
        raise ToolkitError("unknown_method", f"There is no operation {name[:80]!r}.{hint}")

    def install(self, plugin: LoadedPlugin, handlers: Iterable[Handler]) -> None:
        """Give a plugin these operations in place of any it had: all of them, or none if one is wrong."""
        operations: dict[str, Operation] = {}
        for handler in handlers:
            operation = _build(plugin, handler)
            taken = operations.get(operation.name) or self.operations.get(operation.name)
            if taken and (taken.plugin is not plugin or operation.name in operations):
                raise ValueError(
                    f"the name {operation.name} is taken by {taken.plugin.package or taken.plugin.name}"
                )
            operations[operation.name] = operation
        self._withdraw(plugin)
        plugin.operations, plugin.error = list(operations.values()), None
        self.operations |= operations
        if plugin not in self.plugins:
            self.plugins.append(plugin)

    def fail(self, plugin: LoadedPlugin, cause: str) -> None:
        log.error("The plugin %s is skipped: %s", plugin.name, cause)
        plugin.error = cause
        self._withdraw(plugin)

    def _withdraw(self, plugin: LoadedPlugin) -> None:
        for operation in plugin.operations:
            del self.operations[operation.name]
        plugin.operations = []

    def _load(self, plugin: LoadedPlugin, load: Callable[[], Any], entry: EntryPoint | None = None) -> None:
        twin = next((p for p in self.plugins if (p.name, p.builtin) == (plugin.name, plugin.builtin)), None)
        self.plugins.append(plugin)
        disabled = map(normal_key, self._settings.policy.disabled_plugins)
        if not plugin.builtin and normal_key(plugin.name) in disabled:
            plugin.disabled = True
            return
        try:
            if twin:
                raise ValueError(f"the package {twin.package} already has a plugin of this name")
            if not _NAME.fullmatch(plugin.name):
                raise ValueError("its entry point must be named with letters, digits, and single _ or -")
            module = load()
            hook: Any = getattr(module, "lifespan", None)
            plugin.lifespan = (
                contextlib.asynccontextmanager(hook) if inspect.isasyncgenfunction(hook) else hook
            )
            if inspect.iscoroutinefunction(hook):
                raise ValueError("its lifespan hook must `yield` once, between start-up and clean-up")
            if not plugin.builtin:
                plugin.settings = self._settings_for(plugin.name, getattr(module, "Settings", None))
            self.install(plugin, _handlers_in(module))
        except (Exception, SystemExit) as error:
            is_explained = isinstance(error, ToolkitError | ValueError) and error.args
            cause = str(error) if is_explained else f"{type(error).__name__}: {error}"
            self.fail(plugin, (entry and explain_shadowing(entry)) or cause)

    def _settings_for(self, name: str, kind: type | None) -> Any:
        settings = self._settings
        tables = {normal_key(key): table for key, table in settings.plugins.items()}
        given = tables.get(normal_key(name), {})
        if kind is None:
            return given
        if not has(kind):
            raise ValueError("its Settings must be an attrs class: put @attrs.frozen above it")
        return structure(given, kind, source=settings.source, at=f"plugins.{name}", folder=settings.folder)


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


def _handlers_in(module: Any) -> list[Handler]:
    if not isinstance(module, ModuleType):
        raise ValueError("its entry point must name a module, with no colon")
    package = module.__name__.partition(".")[0]
    declared = [
        value for value in vars(module).values() if inspect.isfunction(value) and declaration_of(value)
    ]
    # Not another plugin's operations, which it merely imported.
    handlers = [
        handler for handler in declared if handler.__module__.partition(".")[0] == package
    ] or declared
    if not handlers and not hasattr(module, "lifespan"):
        raise ValueError(f"the module {module.__name__} has no function marked with @operation(...)")
    return list(dict.fromkeys(handlers))


def _build(plugin: LoadedPlugin, handler: Handler) -> Operation:
    declared = declaration_of(handler)
    assert declared
    bare = declared.name or handler.__name__
    name = bare if plugin.builtin else f"{plugin.name}__{bare}"
    if not _NAME.fullmatch(bare) or len(name) > _MAX_NAME:
        raise ValueError(f"{name} must be at most {_MAX_NAME} ASCII letters, digits and single underscores")
    try:
        signature = Signature(name, handler, declared.aliases, lenient=plugin.builtin)
    except (TypeError, NameError) as error:
        raise ValueError(f"{name} has a bad signature: {error}") from None
    return Operation(name, handler, declared, signature, plugin)
