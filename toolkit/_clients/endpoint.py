"""How a client finds a daemon, and the token to show it. Light: `toolkit call` imports it."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from toolkit._base.addresses import is_loopback
from toolkit._base.errors import SetupError, ToolkitError
from toolkit._settings.home import (
    DEFAULT_HOST,
    DEFAULT_PORT,
    find_home,
    normal_key,
    port_folder,
    read_daemon_file,
    read_toml,
    variable,
)


class Endpoint(NamedTuple):
    """A daemon's address, and whom to call it as."""

    host: str
    port: int
    home: Path
    token: str | None = None
    agent: str | None = None

    def __repr__(self) -> str:
        return f"{self.host}:{self.port}"

    def credentials(self) -> dict[str, str]:
        """The `auth` and `as` of a request. Read at each connection: the daemon may be newer than we are."""
        fields = {"auth": self.token or self.owner_token(), "as": self.agent}
        return {name: value for name, value in fields.items() if value}

    def owner_token(self) -> str | None:
        if token := variable("IPC_TOKEN"):
            return token
        stored = read_daemon_file(port_folder(self.home, self.port))
        # A token for this machine's daemon is never sent to another machine.
        is_ours = is_loopback(self.host) or stored.get("address") == repr(self)
        return stored.get("token") if is_ours else None

    def unreachable(self, cause: object) -> ToolkitError:
        return ToolkitError(
            "not_connected",
            f"No Toolkit daemon answers at {self!r} ({cause}). Start one with `toolkit serve`.",
            {"daemon": repr(self)},
        )

    def lost(self, operation: str) -> ToolkitError:
        return ToolkitError(
            "result_unknown",
            f"The daemon at {self!r} went away before it answered {operation}, which may have run. "
            "Look before you try it again, or send it with a key.",
        )


def find_endpoint(
    host: str | None = None,
    port: int | None = None,
    token: str | None = None,
    agent: str | None = None,
    *,
    home: Path | None = None,
    config: Path | None = None,
) -> Endpoint:
    """Arguments, then `MC_AGENT_*`, then the `[api]` table of toolkit.toml."""
    home = home or find_home()
    host = host or variable("API_HOST")
    given_port = port or variable("API_PORT")
    api = {} if host and given_port else _api_table(config or home / "toolkit.toml", required=bool(config))
    host = host or str(api.get("host", DEFAULT_HOST)).strip()
    port_text = str(given_port or api.get("port", DEFAULT_PORT)).strip()
    if not (port_text.isdecimal() and len(port_text) < 6 and 0 < int(port_text) < 65536):
        raise SetupError(f"The API port must be a number from 1 to 65535, not {port_text!r}.")
    if token is None and "MC_AGENT_TOKEN" in os.environ:
        token = os.environ["MC_AGENT_TOKEN"]
    if token is not None and not token.strip():
        # An unset shell variable must not turn an agent into the owner.
        raise ToolkitError(
            "unauthorized", "The agent's token (MC_AGENT_TOKEN) is empty. Set it, or unset it."
        )
    if agent is not None and not agent.strip():
        raise ToolkitError("unauthorized", "The agent's name is empty.")
    host = DEFAULT_HOST if host in ("0.0.0.0", "::") else host
    return Endpoint(host, int(port_text), home, token and token.strip(), agent)


def _api_table(path: Path, *, required: bool) -> dict[str, Any]:
    if required or path.exists():
        for name, table in read_toml(path).items():
            if normal_key(name) == "api" and isinstance(table, dict):
                return {normal_key(key): value for key, value in table.items()}
    return {}
