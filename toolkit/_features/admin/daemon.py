"""The daemon about itself: its status, its operations and its plugins."""

import logging
from collections import defaultdict
from typing import Annotated

import msgspec
import trio

from toolkit import Effect, ToolkitError
from toolkit._base.tasks import contained
from toolkit._base.values import Json, Record, digest
from toolkit._core.calls.call import RunningCall
from toolkit._core.features import MAX_POLL
from toolkit._core.game.connection import FROZEN_AFTER
from toolkit._core.plugins.registry import OPERATIONS_GROUP, LoadedPlugin, Operation, installed, is_ours
from toolkit._core.policy.people import EVERYONE
from toolkit._features.admin.feature import Admin
from toolkit._features.approvals.grant_operations import listed
from toolkit._interfaces.operation import Declaration, Param
from toolkit._settings.home import normal_key
from toolkit._settings.loading import TRANSPORTS_GROUP
from toolkit._version import __version__

log = logging.getLogger("toolkit.plugins")

PATIENCE = 2.0


async def described_offers(call: RunningCall) -> list[Json]:
    """What the caller is offered. Nothing waits between the last look at the link and the return."""
    parts = Admin.of(call)
    verdicts = call.link.listings
    unanswered = set()
    while True:
        agent = parts.agents.identify(call.request.credential)
        offered = parts.access.offered(agent)
        hooked = {each.declared.listing: each for each in offered if each.declared.listing}
        if not (open_hooks := [hook for hook in hooked if hook not in verdicts and hook not in unanswered]):
            break
        if (verdict := await _ask(call, hooked[open_hooks[0]])) is None:
            unanswered.add(open_hooks[0])
        else:
            verdicts[open_hooks[0]] = verdict
        verdicts = call.link.listings  # new and empty, if the link has changed meanwhile

    fitting = {
        "ticket": agent.name in call.permit.authority.woken and not call.origin,
        "woken": call.permit.is_woken,
        "chosen": agent.tools is not None,
    }

    def described(operation: Operation) -> Json:
        verdict = verdicts.get(hook, False) if (hook := operation.declared.listing) else True
        words = {"description": verdict} if verdict and isinstance(verdict, str) else {}
        return operation.describe() | words | fitting | {"listed": bool(verdict) or fitting["chosen"]}

    return [described(operation) for operation in offered]


async def _ask(call: RunningCall, operation: Operation) -> bool | str | None:
    """None if the game did not answer. It is then asked again for the next list."""
    assert operation.declared.listing
    try:
        with (
            trio.move_on_after(PATIENCE),
            call.inner(operation) as inner,
            contained(),
        ):
            return await operation.declared.listing(inner) or False
    except ToolkitError:
        pass
    except Exception:
        log.exception("The listing hook of %s failed.", operation.label)
        return True
    return None


class OwnAnswer(Record, frozen=True):
    """What any run of an agent may know: neither who has answers of their own, nor any place."""

    agent: str
    key: str
    effect: str
    answer: str | None
    ask_every_time: bool
    at: int
    covers: str | None = None


class Identity(Record, frozen=True):
    name: str
    role: str
    player: str | None
    tools: list[str] | None
    unattended: bool
    answers: list[OwnAnswer]


@Declaration(effect=Effect.READ, tool=False, always=True)
async def ping(call: RunningCall) -> dict[str, bool]:
    """Check that the daemon answers."""
    return {"pong": True}


@Declaration(effect=Effect.READ)
async def status(call: RunningCall) -> Json:
    """Whether the game answers, and the daemon's state."""
    parts, link = Admin.of(call), call.link
    transports = parts.transports.status()
    api = transports.get("jsonl", {})
    stalled = link.stalled_seconds()
    health = {
        "connected": link.connected,
        "frozen": stalled >= FROZEN_AFTER,
        "stalledSeconds": round(stalled, 1),
        "link": link.name,
        "simulated": link.driver.simulated,
        "server": parts.daemon.server_name(),
        "vantage": call.config.vantage,
        "instance": _instance(call),
    }
    if not call.scope.is_whole:  # the rest has addresses, paths and the words of errors
        return health | {"version": __version__}
    return health | {
        "mod": None,
        "discovery": None,
        **link.driver.details(),
        "capabilities": sorted(link.capabilities) if link.hello else None,
        "hello": link.hello,
        **_deafness(call),
        "lastError": link.last_error,
        "api": {
            "host": call.config.api.host,
            "port": api.get("port"),
            "clients": api.get("clients", 0),
            "noAuth": call.config.api.no_auth,
        },
        "events": parts.events.status(),
        "schedules": parts.schedules.status(),
        "receivers": {
            name: state
            | ({"runs": parts.wakers.configured[name].status()} if name in parts.wakers.configured else {})
            for name, state in parts.deliveries.status().items()
        },
        "journalError": parts.journal.error,  # after the counts, whose reading may be what finds it
        "settings": msgspec.to_builtins(parts.reloader.state),
        "transports": transports,
        "failedPlugins": {plugin.name: plugin.error for plugin in parts.registry.plugins if plugin.error},
        "version": __version__,
        "uptimeSeconds": round(trio.current_time() - parts.daemon.started_at, 3),
    }


@Declaration(effect=Effect.READ, tool_arguments={"brief": True})
async def capabilities(
    call: RunningCall,
    brief: Annotated[bool, Param(description="Only which tools are absent, and why")] = False,
) -> Json:
    """What this game link can do, and why not the rest."""
    parts, link = Admin.of(call), call.link
    hello = link.hello or {}
    advertised = list(hello.get("capabilities") or sorted(link.capabilities)) if link.hello else None
    if brief:
        return {"connected": link.connected, "capabilities": advertised, "absent": _absent_tools(call)}
    entries = []
    for operation in parts.registry.operations.values():
        if operation.declared.stands_for or not parts.access.permits(call.agent, operation):
            continue
        missing = parts.access.missing(operation)
        entry = {
            "name": operation.name,
            "description": operation.summary,
            "requires": list(operation.declared.requires),
            "supported": not missing,
        }
        if missing:
            entry |= {"missing": missing, "reason": link.unsupported(operation.name, missing).message}
        entries.append(entry)
    return {
        "type": "capabilities",
        "connected": link.connected,
        "millis": int(call.now() * 1000),
        **{name: hello.get(name) for name in ("protocol", "mod", "version", "instance")},
        "capabilities": advertised,
        "modCapabilities": advertised,
        "surface": {
            "instance": _instance(call),
            "vantage": call.config.vantage,
            "modCapabilities": advertised,
            "supported": [entry["name"] for entry in entries if entry["supported"]],
            "unsupported": [entry["name"] for entry in entries if not entry["supported"]],
            "operations": entries,
        },
    }


def _absent_tools(call: RunningCall) -> list[str]:
    """A sentence for each thing that the link lacks. The tools of the other vantage are not missed."""
    parts, absent = Admin.of(call), defaultdict(list)
    for operation in parts.registry.operations.values():
        is_apt = operation.declared.vantage in (None, call.config.vantage)
        if is_apt and operation.tool_name and parts.access.permits(call.agent, operation):
            absent[tuple(parts.access.missing(operation))].append(operation.key)
    return [
        call.link.unsupported(" or ".join(names), list(missing)).message
        for missing, names in absent.items()
        if missing
    ]


@Declaration(effect=Effect.READ, tool=False, always=True, timeout=lambda arguments: arguments["wait"] + 10)
async def operations(
    call: RunningCall,
    since: Annotated[str | None, Param(description="An earlier `version`")] = None,
    wait: Annotated[float, Param(ge=0, le=MAX_POLL, description="Seconds to wait for another version")] = 0,
    fitted: Annotated[bool, Param(description="Add `listed`, and descriptions for this link")] = False,
) -> Json:
    """The operations that you are offered, each with its schema."""
    parts = Admin.of(call)

    async def listing() -> Json:
        if fitted:  # it may put a question to the game
            offered = await described_offers(call)
        else:
            agent = parts.agents.identify(call.request.credential)
            offered = [operation.describe() for operation in parts.access.offered(agent)]
        return {"operations": offered, "version": digest(offered)[:16]}

    with trio.move_on_after(wait):
        while wait and (await listing())["version"] == since:
            await parts.daemon.changed.wait()
    return await listing()


@Declaration(effect=Effect.READ, always=True)
async def whoami(call: RunningCall) -> Identity:
    """Your role, your standing answers, and your user's player."""
    agent = call.agent
    grants = Admin.of(call).grants.all(agent.name)
    public = listed([each for each in grants if each.whom.id == EVERYONE and not each.bounds.place])
    answers = [msgspec.convert(each, OwnAnswer, from_attributes=True) for each in public]
    return Identity(agent.name, agent.role, agent.player, agent.tools, agent.unattended, answers)


@Declaration(effect=Effect.DESTRUCTIVE, owner_only=True)
async def stop(call: RunningCall) -> dict[str, bool]:
    """Stop the daemon. The game goes on."""
    Admin.of(call).daemon.stop_requested.set()
    return {"stopping": True}


class Reloaded(Record, frozen=True):
    changed: list[str]
    need_restart: list[str]
    tools: list[str]


@Declaration(effect=Effect.WRITE, owner_only=True)
async def reload(call: RunningCall) -> Reloaded:
    """Read toolkit.toml again, now, and name the settings that need a restart."""
    parts = Admin.of(call)
    changed = parts.reloader.reload()
    tools = [name for name in parts.registry.operations if name.startswith("server__")]
    return Reloaded(changed, parts.reloader.state.need_restart, tools)


def _deafness(call: RunningCall) -> dict[str, str]:
    link = call.link
    if not link.connected or link.config.vantage == "client" or "events:chat" in link.capabilities:
        return {}
    return {"deaf": link.unsupported("Hearing chat", ["events:chat"]).message}


def _instance(call: RunningCall) -> str | None:
    link = call.link
    return link.config.vantage if link.hello else None


class PluginEntry(Record, frozen=True):
    name: str
    kind: str
    package: str | None
    version: str | None
    state: str
    note: str | None
    operations: list[str]
    listens_to: list[str] = []


@Declaration(effect=Effect.READ, owner_only=True)
async def plugins(call: RunningCall) -> list[PluginEntry]:
    """The plugins that loaded, those that failed and why, and those that wait for a restart."""
    parts = Admin.of(call)
    on_disk = _third_party(OPERATIONS_GROUP)
    rows = [
        _describe(plugin, on_disk.pop((plugin.name, plugin.package), None))
        for plugin in parts.registry.plugins
        if plugin.error or not plugin.builtin
    ]
    for (name, package), version in on_disk.items():
        note = "installed since the daemon started"
        rows.append(PluginEntry(name, "operations", package, version, "waits for a restart", note, []))
    known = {normal_key(row.name) for row in rows}
    for name in call.config.plugins:
        if normal_key(name) not in known:
            note = f"the settings have [plugins.{name}]"
            rows.append(PluginEntry(name, "operations", None, None, "not installed", note, []))
    statuses = parts.transports.status() | {
        call.link.name: {"state": "running", "lastError": call.link.last_error}
    }
    for (name, package), version in _third_party(TRANSPORTS_GROUP).items():
        status = statuses.get(name, {"state": "off", "lastError": "name it in --transport to run it"})
        rows.append(
            PluginEntry(
                name, "transport", package, version, str(status["state"]), status.get("lastError"), []
            )
        )
    return rows


def _third_party(group: str) -> dict[tuple[str, str | None], str]:
    """Versions by entry point and package, as they are on disk now."""
    entries = (entry for entry in installed(group) if not is_ours(entry))
    return {(entry.name, entry.dist.name): entry.dist.version for entry in entries if entry.dist}


def _describe(plugin: LoadedPlugin, version_on_disk: str | None) -> PluginEntry:
    state = "disabled" if plugin.disabled else "failed" if plugin.error else "loaded"
    note = plugin.error
    if version_on_disk != plugin.version:
        state = "waits for a restart"
        note = f"{version_on_disk} is installed now" if version_on_disk else "it has been uninstalled"
    names = [operation.name for operation in plugin.operations]
    heard = sorted({kind for listener in plugin.listeners for kind in listener.kinds})
    return PluginEntry(plugin.name, "operations", plugin.package, plugin.version, state, note, names, heard)
