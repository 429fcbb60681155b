"""Flags beat `MC_AGENT_*`, which beats a file."""

import functools
import json
import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

from toolkit._base.errors import SetupError, did_you_mean
from toolkit._base.files import read_text, typed_path
from toolkit._base.values import Json
from toolkit._settings.convert import structure
from toolkit._settings.home import find_home, normal_key, read_toml, variable
from toolkit._settings.model import BUILT_IN_LINKS, Config, Receiver, Settings
from toolkit._settings.state import named_server

log = logging.getLogger("toolkit")

RECEIVER_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
DEFAULT_RECEIVER = "default"
TRANSPORTS_GROUP = "toolkit.transports"

_VARIABLES = {
    "API_HOST": "api.host",
    "API_PORT": "api.port",
    "SERVER_DIR": "server_dir",
    "PORT_FILE": "mod.port_file",
    "RCON_PASSWORD": "rcon.password",
    "CONTROL_TOKEN": "control.token",
    "CONTROL_FINGERPRINT": "control.fingerprint",
}
_WEBHOOK_VARIABLES = ("URL", "SECRET", "EVENTS", "MAX_ATTEMPTS", "BACKOFF", "MAX_BACKOFF", "TIMEOUT")


def load_settings(
    flags: Mapping[str, Any] | None = None,
    *,
    file: Path | None = None,
    webhook_file: Path | None = None,
    environ: Mapping[str, str] = os.environ,
) -> Settings:
    """`flags` maps dotted keys such as `api.port` to values; None means not given."""
    reread = functools.partial(load_settings, flags, file=file, webhook_file=webhook_file, environ=environ)
    home = find_home(environ)
    if file is None and (home / "toolkit.toml").exists():
        file = home / "toolkit.toml"
    file = file and file.absolute()
    settings = settings_from(read_toml(file) if file else {}, home=home, file=file)
    for name, key in _VARIABLES.items():
        settings = _override(settings, key, variable(name, environ), f"MC_AGENT_{name}")
    for key, value in (flags or {}).items():
        settings = _override(settings, key, value, "command line")
    receivers = settings.receivers | _default_receiver(settings, webhook_file, environ)
    token = variable("IPC_TOKEN", environ)
    return attrs.evolve(settings, receivers=receivers, owner_token=token, reread=reread)


def settings_from(data: Mapping[str, Any], *, home: Path, file: Path | None = None) -> Settings:
    source = str(file or "settings")
    if isinstance(version := data.get("version"), int) and version > Config().version:
        raise SetupError(f"{source} is version {version}, from a newer Toolkit. Upgrade this one.")
    config = structure(data, Config, source=source, folder=file and file.parent)
    if config.link not in BUILT_IN_LINKS and not _is_installed_transport(config.link):
        raise SetupError(
            f"{source}: link must be one of: {', '.join(BUILT_IN_LINKS)}, or a link that a plugin adds."
        )
    for name in config.receivers:
        if not RECEIVER_NAME.fullmatch(name):
            raise SetupError(f"{source}: name the receiver {name!r} with letters, digits, _ and - only.")
    for name, schedule in config.schedules.items():
        if schedule.receiver not in config.receivers:
            hint = did_you_mean(schedule.receiver, config.receivers)
            raise SetupError(
                f"{source}: schedules.{name} wakes {schedule.receiver!r}, which is no receiver.{hint}"
            )
    config = attrs.evolve(config, schematics=(file.parent if file else Path.cwd()) / config.schematics)
    on_file = str(server) if (server := named_server(config)) else None
    return Settings(home=home, file=file, server_on_file=on_file, **attrs.asdict(config, recurse=False))


def override_receiver(
    receiver: Receiver, values: Mapping[str, Any], source: str, folder: Path | None = None
) -> Receiver:
    given = {normal_key(key): value for key, value in values.items() if value not in (None, "")}
    read = structure(given, Receiver, source=source, folder=folder)
    return attrs.evolve(receiver, **{key: getattr(read, key) for key in given})


def _is_installed_transport(name: str) -> bool:
    from importlib.metadata import entry_points

    return any(entry.name.lower() == name for entry in entry_points(group=TRANSPORTS_GROUP))


def _override(settings: Settings, key: str, value: object, source: str) -> Settings:
    if value is None:
        return settings
    table, _, name = key.rpartition(".")
    read = structure({table: {name: value}} if table else {name: value}, Config, source=source)
    if not table:
        return attrs.evolve(settings, **{name: getattr(read, name)})
    changed = attrs.evolve(getattr(settings, table), **{name: getattr(getattr(read, table), name)})
    return attrs.evolve(settings, **{table: changed})


def _default_receiver(
    settings: Settings, file: Path | None, environ: Mapping[str, str]
) -> dict[str, Receiver]:
    """mc-bridge's one webhook, from its JSON file and its variables."""
    receiver = settings.receivers.get(DEFAULT_RECEIVER, Receiver())
    if named := file or variable("WEBHOOK_CONFIG", environ):
        path = typed_path(named).absolute()
        receiver = override_receiver(receiver, _read_webhook_file(path), str(path), path.parent)
    for name in _WEBHOOK_VARIABLES:
        value = variable(f"WEBHOOK_{name}", environ)
        receiver = override_receiver(receiver, {name: value}, f"MC_AGENT_WEBHOOK_{name}")
    has_secret = bool(receiver.secret or receiver.secret_env or receiver.secret_file)
    if DEFAULT_RECEIVER in settings.receivers or (receiver.url and has_secret):
        return {DEFAULT_RECEIVER: receiver}
    if receiver.url or has_secret:
        has, lacks = ("url", "secret") if receiver.url else ("secret", "url")
        log.warning(
            "The webhook is off: it has a %s but no %s (MC_AGENT_WEBHOOK_%s).", has, lacks, lacks.upper()
        )
    return {}


def _read_webhook_file(path: Path) -> Json:
    try:
        values = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is not valid JSON (no comments, no last comma): {error}.") from None
    if not isinstance(values, dict):
        raise SetupError(f"{path} must hold one JSON object with url and secret.")
    # The backlog is on disk, so a queue size bounds nothing.
    return {key: value for key, value in values.items() if normal_key(key) != "queue_size"}


def own_settings(
    settings: Settings, section: Literal["plugins", "transports"], name: str, kind: type | None
) -> Any:
    """A plugin's table: an instance of its `Settings` class, or a dict if it has none."""
    tables = {normal_key(key): table for key, table in getattr(settings, section).items()}
    given = tables.get(normal_key(name), {})
    if kind is None:
        return given
    if not attrs.has(kind):
        raise SetupError("its Settings must be an attrs class: put @attrs.frozen above it")
    return structure(given, kind, source=settings.source, at=f"{section}.{name}", folder=settings.folder)
