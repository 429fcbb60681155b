"""What is plugged in."""

from toolkit._base.effect import Effect
from toolkit._base.values import Record
from toolkit._core.calls.call import RunningCall
from toolkit._core.plugins.entry_points import installed, is_ours
from toolkit._core.plugins.registry import OPERATIONS_GROUP, LoadedPlugin
from toolkit._features.admin.feature import Admin
from toolkit._interfaces.operation import Declaration
from toolkit._settings.home import normal_key
from toolkit._settings.loading import TRANSPORTS_GROUP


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
