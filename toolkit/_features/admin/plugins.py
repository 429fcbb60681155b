"""What is plugged in."""

from toolkit._base.effect import Effect
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._core.plugins.entry_points import installed, is_ours
from toolkit._core.plugins.registry import OPERATIONS_GROUP, LoadedPlugin
from toolkit._features.admin.feature import Admin
from toolkit._interfaces.operation import Declaration
from toolkit._settings.home import normal_key
from toolkit._settings.loading import TRANSPORTS_GROUP


@Declaration(effect=Effect.READ, owner_only=True)
async def plugins(call: RunningCall) -> list[Json]:
    """The plugins that loaded, those that failed and why, and those that wait for a restart."""
    parts = Admin.of(call)
    on_disk = _third_party(OPERATIONS_GROUP)
    rows = [
        _describe(plugin, on_disk.pop((plugin.name, plugin.package), None))
        for plugin in parts.registry.plugins
        if plugin.error or not plugin.builtin
    ]
    for (name, package), version in on_disk.items():
        rows.append(_row(name, package, version, "waits for a restart", "installed since the daemon started"))
    known = {normal_key(row["name"]) for row in rows}
    for name in call.config.plugins:
        if normal_key(name) not in known:
            rows.append(_row(name, None, None, "not installed", f"the settings have [plugins.{name}]"))
    statuses: Json = parts.transports.status() | {
        call.link.name: {"state": "running", "lastError": call.link.last_error}
    }
    for (name, package), version in _third_party(TRANSPORTS_GROUP).items():
        status = statuses.get(name, {"state": "off", "lastError": "name it in --transport to run it"})
        rows.append(_row(name, package, version, status["state"], status.get("lastError"), kind="transport"))
    return rows


def _third_party(group: str) -> dict[tuple[str, str | None], str]:
    """Versions by entry point and package, as they are on disk now."""
    entries = (entry for entry in installed(group) if not is_ours(entry))
    return {(entry.name, entry.dist.name): entry.dist.version for entry in entries if entry.dist}


def _describe(plugin: LoadedPlugin, version_on_disk: str | None) -> Json:
    state = "disabled" if plugin.disabled else "failed" if plugin.error else "loaded"
    note = plugin.error
    if version_on_disk != plugin.version:
        state = "waits for a restart"
        note = f"{version_on_disk} is installed now" if version_on_disk else "it has been uninstalled"
    names = [operation.name for operation in plugin.operations]
    heard = sorted({kind for listener in plugin.listeners for kind in listener.kinds})
    row = _row(plugin.name, plugin.package, plugin.version, state, note) | {"operations": names}
    return row | {"listensTo": heard} if heard else row


def _row(
    name: str,
    package: str | None,
    version: str | None,
    state: str,
    note: str | None,
    kind: str = "operations",
) -> Json:
    about = {"name": name, "kind": kind, "package": package, "version": version}
    return about | {"state": state, "note": note, "operations": []}
