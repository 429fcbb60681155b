"""A core's life: what starts in which order, its upkeep, and how it ends."""

import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from types import ModuleType

import attrs
import trio

from toolkit._base.errors import SetupError, ToolkitError
from toolkit._base.tasks import open_background
from toolkit._core.core import Core
from toolkit._core.game.connection import GameConnection, NoLink, fetch_contexts
from toolkit._core.gate.gate import Gate
from toolkit._core.hosting.plugins import RunningListener, run_lifespan
from toolkit._core.hosting.reloading import own_copy
from toolkit._core.hosting.transports import START_SECONDS, Transport
from toolkit._core.plugins.registry import LoadedPlugin, Registry
from toolkit._core.storage.journal import open_journal
from toolkit._interfaces.keyring import keys_from
from toolkit._interfaces.link import Link
from toolkit._settings.model import Settings
from toolkit._settings.state import choose_state, leave_token

log = logging.getLogger("toolkit")

UPKEEP_EVERY = 60.0


@contextlib.asynccontextmanager
async def open_core(
    settings: Settings,
    *,
    link: type[Link] | None = None,
    transports: Mapping[str, Transport] | None = None,
    modules: Mapping[str, ModuleType] | None = None,
    clock: Callable[[], float] = time.time,
    connection: type[GameConnection] = GameConnection,
) -> AsyncIterator[Core]:
    """With no link it only administers its state, and runs no third party's hooks or listeners."""
    check_trio()
    state = choose_state(settings, serving=link is not None)
    settings = own_copy(attrs.evolve(settings, state_name=state.folder.name))
    registry = Registry(settings, modules)
    tables = [plugin.feature.tables for plugin in registry.plugins if plugin.feature]
    if not tables:  # the journal would get a version's number without its tables
        raise SetupError("The Toolkit's entry points are missing or out of date. Install it again with pip.")
    with open_journal(settings.state, clock, tables) as journal, contextlib.ExitStack() as at_the_end:
        state.record()
        if state.warning:
            log.warning("%s", state.warning)
        try:
            core = Core(settings, journal, registry, link or NoLink, connection)
        except ToolkitError as error:
            raise SetupError(error.message) from None
        at_the_end.callback(core.events.close)
        at_the_end.enter_context(core.budgets.timing())
        # Calls end first, then plugins clean up. The link is there for both, even when we are cancelled.
        link_scope = trio.CancelScope(shield=True)
        async with open_background() as outermost:
            try:
                async with open_background() as hooks, open_background() as nursery:
                    core.daemon.nursery = nursery
                    nursery.start_soon(core.events.flush_when_able)
                    core.secrets.can_be_entered = "console" in (transports or {})
                    with keys_from(core.secrets):
                        await _start_plugins(core, hooks, third_parties=link is not None)
                    for name, transport in (transports or {}).items():
                        await start_transport(core, name, transport)
                    if link:
                        await outermost.start(_run_link, core.gate, link_scope)
                        nursery.start_soon(fetch_contexts, core.contexts, core.link)
                        for feature in core.features:
                            await feature.start(nursery)
                        nursery.start_soon(_keep_up, core)
                        nursery.start_soon(core.reloader.watch)
                    yield core
            finally:
                core.link.is_closing = True
                link_scope.cancel()


def check_trio() -> None:
    try:
        trio.lowlevel.current_trio_token()
    except RuntimeError:
        advice = "Use `trio.run`, or reach a running daemon with `toolkit.connect()`, which asyncio can use."
        raise SetupError(
            f"An embedded Toolkit needs Trio, and this is another event loop. {advice}"
        ) from None


async def start_transport(core: Core, name: str, transport: Transport) -> None:
    await core.daemon.nursery.start(core.transports.run, host := core.host_for(name), transport)
    if name == "jsonl":
        leave_token(core.settings, host.status["port"], core.owner_token)


async def _start_plugins(core: Core, hooks: trio.Nursery, *, third_parties: bool) -> None:
    def fail(plugin: LoadedPlugin, cause: str) -> None:
        core.registry.fail(plugin, cause)
        core.changed.fire()

    working = [plugin for plugin in core.registry.plugins if not plugin.error]
    for plugin in working:
        if not plugin.builtin and (plugin.listeners or plugin.lifespan):
            core.agents.for_plugin(plugin.name)  # so that the owner can grant to it before it acts
    handles = [core.handle_of(plugin) for plugin in working if plugin.builtin or third_parties]
    core.listeners += [
        RunningListener(each, handle, core.events) for handle in handles for each in handle.loaded.listeners
    ]
    for handle in handles:
        if handle.loaded.lifespan:
            await hooks.start(run_lifespan, handle, fail)
    for listener in core.listeners:
        core.daemon.nursery.start_soon(listener.run)


async def _run_link(gate: Gate, scope: trio.CancelScope, task_status: trio.TaskStatus[None]) -> None:
    with scope:
        async with open_background() as nursery:
            link = gate.link
            nursery.start_soon(gate.syncing.run)
            with trio.move_on_after(START_SECONDS) as starting:
                await nursery.start(link.run)
            if starting.cancelled_caught:
                raise SetupError(f"The {link.name} link did not start within {START_SECONDS} s.")
            task_status.started()
            await trio.sleep_forever()


async def _keep_up(core: Core) -> None:
    """Apply retention, in steps short enough that no call notices."""
    kernel = core.events, core.contexts, core.keys, core.audit, core.asks, core.grants, core.tickets
    while True:
        for prune in [feature.prune for feature in core.features] + [part.prune for part in kernel]:
            try:
                while prune():
                    await trio.lowlevel.checkpoint()
            except ToolkitError:
                pass  # the journal has logged why
            except Exception:  # a damaged row can hold any type
                log.exception("Retention failed. The journal %s may be corrupt.", core.journal.path)
        await trio.sleep(UPKEEP_EVERY)
