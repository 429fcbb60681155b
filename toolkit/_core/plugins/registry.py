"""Operations by name. Ours come through the same entry points as anyone's."""

import contextlib
import functools
import inspect
import itertools
import logging
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType
from typing import Any

from attrs import define, field, frozen

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError, did_you_mean
from toolkit._base.values import Json
from toolkit._core.features import Feature
from toolkit._core.plugins.signature import Signature
from toolkit._interfaces.operation import Declaration, Handler, Listener, declaration_of, listener_of
from toolkit._settings.home import normal_key
from toolkit._settings.loading import own_settings
from toolkit._settings.model import Settings

DISTRIBUTION = "minecraft-toolkit"
log = logging.getLogger("toolkit.plugins")

OPERATIONS_GROUP = "toolkit.operations"
_NAME = re.compile(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", re.IGNORECASE)
_MAX_NAME = 48  # harnesses put a prefix before it, and models take tool names of 64 characters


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


@define(eq=False)
class LoadedPlugin:
    name: str
    package: str | None = None
    version: str | None = None
    builtin: bool = False
    settings: Any = None
    lifespan: Callable[[Any], AbstractAsyncContextManager[Any]] | None = None
    listeners: list[Listener] = field(factory=list)
    feature: type[Feature] | None = None  # of which its `state` is then the instance
    state: Any = None
    error: str | None = None
    disabled: bool = False
    operations: list["Operation"] = field(factory=list)

    def qualified(self, name: str) -> str:
        return name if self.builtin else f"{self.name}__{name}"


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

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @functools.cached_property
    def key(self) -> str:
        """The name under which it is allowed."""
        stands_for = self.declared.stands_for
        return self.plugin.qualified(stands_for) if stands_for else self.name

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
        return f"mc_{self.key}" if self.plugin.builtin else self.key

    def describe(self) -> Json:
        return {
            "name": self.name,
            "tool": self.tool_name,
            "description": self.description,
            "effect": str(self.worst_effect),
            "requires": list(self.declared.requires),
            "schema": self.signature.schema,
            "ownerOnlyParams": self.signature.owner_only,
            **({"toolArguments": dict(given)} if (given := self.declared.tool_arguments) else {}),
            **({"secret": True} if self.declared.secret else {}),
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
                if plugin.builtin and entry.attr:
                    self._load_feature(plugin, entry.load())
                else:
                    self._load(plugin, entry.load)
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

    def key_of(self, given: str) -> str:
        """The name under which an operation is allowed. Owners see MCP tool names too, so those are taken."""
        name = given.strip()
        name = "events" if name == "subscribe" else name if "__" in name else name.lower().removeprefix("mc_")
        return operation.key if (operation := self.operations.get(name)) else name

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
        for operation in operations.values():
            other = operations.get(operation.key)
            if operation.declared.stands_for and (other is None or other.declared.tool):
                raise ValueError(
                    f"{operation.name} must stand for an operation of its plugin that has tool=False"
                )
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

    def _load_feature(self, plugin: LoadedPlugin, feature: type[Feature]) -> None:
        """It guards calls and owns tables, so one that is broken is not skipped."""
        plugin.feature = feature
        marked = (_marked_in(module, declaration_of) for module in feature.modules())
        self.install(plugin, itertools.chain.from_iterable(marked))

    def _load(self, plugin: LoadedPlugin, load: Callable[[], Any]) -> None:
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
            if not isinstance(module, ModuleType):
                raise ValueError("its entry point must name a module, with no colon")
            hook: Any = getattr(module, "lifespan", None)
            plugin.lifespan = (
                contextlib.asynccontextmanager(hook) if inspect.isasyncgenfunction(hook) else hook
            )
            if inspect.iscoroutinefunction(hook):
                raise ValueError("its lifespan hook must `yield` once, between start-up and clean-up")
            if not plugin.builtin:
                plugin.settings = own_settings(
                    self._settings, "plugins", plugin.name, getattr(module, "Settings", None)
                )
            handlers = _marked_in(module, declaration_of)
            plugin.listeners = list(filter(None, map(listener_of, _marked_in(module, listener_of))))
            if not (handlers or plugin.listeners or hasattr(module, "lifespan")):
                raise ValueError(
                    f"the module {module.__name__} has no function "
                    "marked with @operation(...), @on(...) or @every(...)"
                )
            self.install(plugin, handlers)
        except (Exception, SystemExit) as error:
            is_explained = isinstance(error, ToolkitError | ValueError) and error.args
            self.fail(plugin, str(error) if is_explained else f"{type(error).__name__}: {error}")


def _marked_in(module: ModuleType, mark_of: Callable[[object], object]) -> list[Handler]:
    package = module.__name__.partition(".")[0]
    marked = [value for value in vars(module).values() if inspect.isfunction(value) and mark_of(value)]
    # Not another plugin's, which it merely imported.
    own = [handler for handler in marked if handler.__module__.partition(".")[0] == package]
    return list(dict.fromkeys(own or marked))


def _build(plugin: LoadedPlugin, handler: Handler) -> Operation:
    declared = declaration_of(handler)
    assert declared
    bare = declared.name or handler.__name__
    name = plugin.qualified(bare)
    if not _NAME.fullmatch(bare) or len(name) > _MAX_NAME:
        raise ValueError(f"{name} must be at most {_MAX_NAME} ASCII letters, digits and single underscores")
    try:
        signature = _signature_of(
            name,
            handler,
            tuple(declared.aliases.items()),
            lenient=plugin.builtin,
            owner_only=declared.owner_only,
        )
    except (TypeError, NameError) as error:
        raise ValueError(f"{name} has a bad signature: {error}") from None
    return Operation(name, handler, declared, signature, plugin)


@functools.lru_cache(maxsize=512)
def _signature_of(
    name: str, handler: Handler, aliases: tuple[tuple[str, str], ...], *, lenient: bool, owner_only: bool
) -> Signature:
    """Reading them is half the work of opening a core, which a plugin's tests do once each."""
    return Signature(name, handler, dict(aliases), lenient=lenient, owner_only=owner_only)
