"""Hermes's side, as its files tell it. They are only read."""

import json
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from attrs import field, frozen

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import SetupError, ToolkitError
from toolkit._base.files import read_text
from toolkit._base.prompts import SKILL_NAME
from toolkit._base.values import Json
from toolkit._clients.blocking import SyncClient
from toolkit._clients.endpoint import Endpoint
from toolkit._settings.model import Settings
from toolkit.cli.doctor.daemon import OTHERS_ANY, loose_mode
from toolkit.cli.doctor.finding import Finding
from toolkit.cli.setup.entry import SERVER_NAME
from toolkit.cli.setup.hermes import DEFAULT_PORT, hermes_home, route_of
from toolkit.cli.setup.skill import describe_skill, is_current, skill_path
from toolkit.webhooks import Destination

_AS_PRINTED = "as `toolkit setup hermes` prints it, and restart the gateway."


@frozen
class Route:
    file: Path
    config: Json = field(repr=False)
    listener: Json = field(repr=False)
    fields: Json = field(repr=False)

    def ignores(self, event_type: str) -> bool:
        events = self.fields.get("events")
        return isinstance(events, list | str) and bool(events) and event_type not in events


def find_route(destination: Destination) -> Route:
    """The route that this URL reaches. Raises SetupError, saying why, if the files do not show one."""
    import yaml

    file = hermes_home() / "config.yaml"
    try:
        config = _table(yaml.safe_load(read_text(file)))
    except (yaml.YAMLError, ValueError, RecursionError) as error:  # its text would quote the file
        mark = getattr(error, "problem_mark", None)
        raise SetupError(f"{file} is not valid YAML{f' (line {mark.line + 1})' if mark else ''}.") from None
    listener = _table(config, "platforms", "webhook", "extra")
    port, name = route_of(destination)
    fields = _table(listener, "routes", name) or _table(_subscriptions(file.parent), name)
    if not fields or str(listener.get("port", DEFAULT_PORT)) != str(port):
        raise SetupError(f"{file} has no route for this receiver's port and path.")
    return Route(file, config, listener, fields)


def check_route(name: str, settings: Settings, route: Route, daemon: Endpoint | None) -> Iterator[Finding]:
    check, wanted = f"route {name}", settings.receivers[name]
    if route.fields.get("deliver_only"):  # it starts no run
        if route.ignores("approval_asked") and "approval" in wanted.events:
            yield Finding(check, "fail", "The route ignores asks.", f"Set its events {_AS_PRINTED}")
        yield from _signed(check, route)
        return
    servers = _table(route.config, "mcp_servers")
    ours = [server for server in servers if _is_ours(server, _table(servers, server))]
    if not ours:
        message = f"{route.file} has no MCP entry for the Toolkit."
        yield Finding(check, "fail", message, f"Add mcp_servers.{SERVER_NAME} {_AS_PRINTED}")
    elif daemon:
        environments = [_table(servers, server, "env") for server in ours]  # there is one for each server
        here = (each for each in environments if str(each.get("MC_AGENT_API_PORT")) == str(daemon.port))
        yield from _agent(check, next(here, environments[0]), daemon)
    if wanted.agent and "{ticket}" not in str(route.fields.get("prompt")):
        message = "The route's prompt has no ticket, so no answer for a player holds."
        yield Finding(check, "note", message, f"Set its prompt {_AS_PRINTED}")
    if wanted.events and route.ignores("chat"):
        yield Finding(check, "fail", "The route ignores chat.", f"Set its events {_AS_PRINTED}")
    if any(each.receiver == name for each in settings.schedules.values()) and route.ignores("schedule"):
        yield Finding(
            check, "fail", "The route ignores schedules.", f"Set its events and prompt {_AS_PRINTED}"
        )
    search = _table(route.config, "tools").get("tool_search")
    if str(search.get("enabled") if isinstance(search, dict) else search).lower() not in ("off", "false"):
        message = "Hermes may hide the Toolkit's tools behind a search, which costs each run more turns."
        yield Finding(check, "note", message, f"Set tools.tool_search.enabled {_AS_PRINTED}")
    yield from _skill(check, route)

    everywhere, own = _table(route.config, "platform_toolsets").get("webhook"), route.fields.get("toolsets")
    if _only(everywhere, ours) and (own is None or _only(own, ours)):
        yield Finding(check, "ok", "The route is restricted to the Toolkit's tools.")
    else:
        message = "The route is not restricted: chat can drive Hermes's other tools."
        fix = f"Make platform_toolsets.webhook and the route's toolsets a list {_AS_PRINTED}"
        yield Finding(check, "risk", message, fix)
    if not is_loopback(str(route.listener.get("host"))):
        message = "Hermes's webhook port is open beyond loopback."
        yield Finding(check, "risk", message, f"Set platforms.webhook.extra.host {_AS_PRINTED}")
    yield from _signed(check, route)
    if str(route.fields.get("prompt", "")).lstrip().startswith("{"):
        message = "The route's prompt starts with a player's text, which could pass for a gateway command."
        yield Finding(check, "risk", message, "Start it with words of your own.")
    yield from loose_mode(route.file, OTHERS_ANY)


def _signed(check: str, route: Route) -> Iterator[Finding]:
    if route.fields.get("secret", route.listener.get("secret")) == "INSECURE_NO_AUTH":
        yield Finding(check, "risk", "The route checks no signature.", f"Set its secret {_AS_PRINTED}")


def _agent(check: str, environment: Json, daemon: Endpoint) -> Iterator[Finding]:
    """Whom the daemon takes Hermes for. A token that Hermes fills in from a variable cannot be tried."""
    token = str(environment.get("MC_AGENT_TOKEN", "")).strip()
    if not token or "${" in token:
        return
    renew = "Run `toolkit setup hermes --rotate`, give Hermes what it prints, and restart both."
    try:
        with SyncClient(daemon._replace(token=token, agent=None)) as client:
            agent = client.call("whoami")
    except ToolkitError as error:
        yield Finding(check, "fail", f"The daemon refuses Hermes's token. {error.message}", renew)
        return
    change = f"Run `toolkit agent set {agent['name']} --role assistant --unattended`."
    if agent["role"] == "owner":
        message = "Hermes has the owner's role, so a player can talk it into any command."
        yield Finding(check, "risk", message, renew if agent["name"] == "owner" else change)
    elif agent["role"] == "observer":
        yield Finding(check, "note", "Hermes is an observer, so it cannot reply.", change)
    elif not agent["unattended"]:
        yield Finding(check, "risk", "Hermes is not unattended: each ask stalls it for a minute.", change)
    else:
        yield Finding(check, "ok", f"Its token is that of the unattended assistant {agent['name']}.")


def _skill(check: str, route: Route) -> Iterator[Finding]:
    skills = route.file.parent / "skills"
    install = describe_skill(skills).install
    if SKILL_NAME not in str(route.fields.get("skills")):
        yield Finding(check, "note", "The route does not load the Skill.", f"Set its skills {_AS_PRINTED}")
    elif not any(skills.rglob(f"{SKILL_NAME}/SKILL.md")):
        yield Finding(
            check, "fail", "The Skill is not installed.", f"Run `{install}`, and restart the gateway."
        )
    elif skill_path(skills).exists() and not is_current(skill_path(skills)):
        message = "The Skill was edited, or is from another version."
        yield Finding(check, "note", message, f"`{install} --force` replaces it.")


def _is_ours(name: object, entry: Json) -> bool:
    program = PureWindowsPath(str(entry.get("command"))).stem  # splits at either kind of slash
    is_on = bool(entry) and entry.get("enabled") is not False
    return is_on and (name == SERVER_NAME or program in ("toolkit", "mc-bridge"))


def _only(toolsets: object, allowed: list[str]) -> bool:
    """Hermes takes a string, or an empty list, for no limit on its MCP servers."""
    return isinstance(toolsets, list) and bool(toolsets) and all(name in allowed for name in toolsets)


def _subscriptions(home: Path) -> object:
    """Routes made by `hermes webhook subscribe`."""
    try:
        return json.loads(read_text(home / "webhook_subscriptions.json"))
    except (SetupError, ValueError, RecursionError):
        return {}


def _table(value: Any, *keys: str) -> Json:
    for key in keys:
        value = _table(value).get(key)
    return value if isinstance(value, dict) else {}
