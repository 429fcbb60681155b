"""The parts of one Toolkit, and their life."""

import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from types import ModuleType

import trio

from toolkit._core.access import Access
from toolkit._core.agents import Agents, new_token
from toolkit._core.approvals import Approvals
from toolkit._core.audit import Audit
from toolkit._core.contexts import Contexts
from toolkit._core.deliveries import Deliveries
from toolkit._core.echoes import Echoes
from toolkit._core.events import Events
from toolkit._core.journal import Journal, open_journal
from toolkit._core.keys import Keys
from toolkit._core.lifespan import run_lifespan
from toolkit._core.link import Link, NoLink
from toolkit._core.local import Connection, LocalClient
from toolkit._core.registry import Registry
from toolkit._core.store import JournalStore
from toolkit._core.transports import START_SECONDS, Transport, Transports
from toolkit._errors import SetupError, ToolkitError
from toolkit._settings import Settings
from toolkit._tasks import Signal, open_background

log = logging.getLogger("toolkit")

UPKEEP_EVERY = 60.0

MakeLink = Callable[["Core"], Link]


class Core:
    nursery: trio.Nursery

    def __init__(
        self,
        settings: Settings,
        journal: Journal,
        registry: Registry,
        make_link: MakeLink,
        clock: Callable[[], float],
    ) -> None:
        self.settings = settings
        self.journal = journal
        self.registry = registry
        self.now = clock
        self.started_at = trio.current_time()
        self.changed = Signal()  # the link, an agent or the set of operations
        self.stop_requested = trio.Event()
        self.is_closed = False
        self.owner_token = settings.owner_token or self._stored_owner_token()
        self.agents = Agents(self, self.owner_token)
        self.access = Access(self)
        self.approvals = Approvals(self)
        self.audit = Audit(self)
        self.keys = Keys(self)
        self.events = Events(self)
        self.echoes = Echoes(self)
        self.contexts = Contexts(self)
        self.deliveries = Deliveries(self)
        self.transports = Transports(self)
        self.link = make_link(self)

    @property
    def server_name(self) -> str:
        settings = self.settings
        folder = settings.server_dir and settings.server_dir.resolve().name
        usual = "the simulator" if self.link.simulated else f"the server behind port {settings.api.port}"
        return settings.name or folder or usual

    def store(self, namespace: str) -> JournalStore:
        return JournalStore(self.journal, namespace)

    def client(self, transport: str, acting_as: str | None = None) -> LocalClient:
        """The owner, or the owner lowered to an agent. The audit log shows `transport`."""
        return LocalClient(self, Connection(transport), self.agents.owner_credential(acting_as))

    def _stored_owner_token(self) -> str:
        store = self.store("owner")
        if not store.get("token"):
            store.set("token", new_token())
        return str(store.get("token"))


@contextlib.asynccontextmanager
async def open_core(
    settings: Settings,
    *,
    link: MakeLink | None = None,
    transports: Mapping[str, Transport] | None = None,
    modules: Mapping[str, ModuleType] | None = None,
    clock: Callable[[], float] = time.time,
) -> AsyncIterator[Core]:
    """With no link it only administers its state, and runs no third party's hooks."""
    with open_journal(settings.state) as journal, contextlib.ExitStack() as at_the_end:
        try:
            core = Core(settings, journal, Registry(settings, modules), link or NoLink, clock)
        except ToolkitError as error:
            raise SetupError(error.message) from None
        at_the_end.callback(core.events.close)
        # Calls end first, then plugins clean up. The link is there for both, even when we are cancelled.
        link_scope = trio.CancelScope(shield=True)
        async with open_background() as outermost:
            try:
                async with open_background() as hooks, open_background() as core.nursery:
                    core.nursery.start_soon(core.events.flush_when_able)
                    for plugin in core.registry.plugins:
                        if plugin.lifespan and not plugin.error and (link or plugin.builtin):
                            await hooks.start(run_lifespan, core, plugin)
                    for name, transport in (transports or {}).items():
                        await core.transports.start(name, transport)
                    if link:
                        await outermost.start(_run_link, core.link, link_scope)
                        core.nursery.start_soon(core.contexts.fetch_as_they_arrive)
                        core.nursery.start_soon(_keep_up, core)
                    yield core
            finally:
                core.is_closed = True
                link_scope.cancel()


async def _run_link(link: Link, scope: trio.CancelScope, task_status: trio.TaskStatus[None]) -> None:
    with scope:
        async with trio.open_nursery() as nursery:
            with trio.fail_after(START_SECONDS):
                await nursery.start(link.run)
            task_status.started()


async def _keep_up(core: Core) -> None:
    """Apply retention, in steps short enough that no call notices."""
    while True:
        for part in (core.events, core.contexts, core.deliveries, core.keys, core.audit, core.approvals.asks):
            try:
                while part.prune():
                    await trio.lowlevel.checkpoint()
            except ToolkitError:
                pass  # the journal has logged why
            except Exception:  # a damaged row can hold any type
                log.exception("Retention failed. The journal %s may be corrupt.", core.journal.path)
        await trio.sleep(UPKEEP_EVERY)
