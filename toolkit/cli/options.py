"""The options that every command takes, before its name or after it."""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from toolkit._base.errors import ToolkitError
from toolkit._base.files import typed_path
from toolkit._clients.blocking import SyncClient
from toolkit._clients.endpoint import Endpoint, find_endpoint

if TYPE_CHECKING:
    from toolkit._settings.model import Settings
    from toolkit.cli.broker import FleetMember

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _shared(kind: type, text: str, **options: Any) -> Any:
    return Annotated[kind | None, typer.Option(help=text, rich_help_panel="Daemon", **options)]


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("it must be a number of seconds above 0.")
    return value


_SHARED = {
    "api_host": _shared(str, "The daemon's address; 127.0.0.1 by default."),
    "api_port": _shared(int, "The daemon's port; 8765 by default.", min=1, max=65535),
    "timeout": _shared(
        float, "A call's deadline in seconds, in place of the operation's own.", callback=_seconds
    ),
    "agent": _shared(str, "Act as this agent, not as the owner."),
    "config": _shared(
        Path, "The settings file, in place of toolkit.toml in the home.", parser=typed_path, metavar="FILE"
    ),
}
_SERVER = {"server": _shared(str, "This server of the fleet, in place of the daemon here.", metavar="NAME")}
_FLEET = {
    "fleet": Annotated[
        bool | None, typer.Option("--fleet", help="Every server of the fleet.", rich_help_panel="Daemon")
    ]
}

Command = Callable[..., None]


class Target(NamedTuple):
    """Which daemon a command is about, and whom it acts as."""

    api_host: str | None = None
    api_port: int | None = None
    timeout: float | None = None
    agent: str | None = None
    config: Path | None = None
    server: str | None = None
    fleet: bool = False

    def endpoint(self) -> Endpoint:
        return find_endpoint(self.api_host, self.api_port, agent=self.agent, config=self.config)

    def connect(self) -> "contextlib.AbstractContextManager[SyncClient | FleetMember]":
        if self.server is not None:
            from toolkit.cli.broker import FleetMember

            return contextlib.nullcontext(FleetMember(self.server, self.endpoint()))
        return SyncClient(self.endpoint())

    def call(self, operation: str, /, **params: object) -> Any:
        with self.connect() as client:
            return client.request(operation, params, timeout=self.timeout)

    def settings(
        self, flags: Mapping[str, Any] | None = None, webhook_file: Path | None = None
    ) -> "Settings":
        """`flags` maps dotted settings such as `mod.port` to values; None means not given."""
        from toolkit._settings.loading import load_settings

        address = {"api.host": self.api_host, "api.port": self.api_port}
        return load_settings(address | dict(flags or {}), file=self.config, webhook_file=webhook_file)


def with_target(command: Command) -> Command:
    """Give a command the shared options. Its first parameter receives them as a `Target`."""
    return _with_options(command, _SHARED)


def with_server(command: Command) -> Command:
    """Those, and `--server`."""
    return _with_options(command, _SHARED | _SERVER)


def with_fleet(command: Command) -> Command:
    """Those, and `--fleet`, which the command must heed."""
    return _with_options(command, _SHARED | _SERVER | _FLEET)


def _with_options(command: Command, options: Mapping[str, Any]) -> Command:
    @functools.wraps(command)
    def wrapper(context: typer.Context, **arguments: Any) -> None:
        given = {name: value for name in options if (value := arguments.pop(name)) is not None}
        context.obj = (context.obj or Target())._replace(**given)
        if context.invoked_subcommand is not None:
            return
        if context.obj.fleet and context.obj.server is not None:
            raise typer.BadParameter("give --server or --fleet, not both.")
        try:
            command(context.obj, **arguments, **({"context": context} if wants_context else {}))
        except ToolkitError as error:
            if error.code == "unauthorized" and not context.obj.server:
                _explain_missing_token(context.obj.endpoint())
            raise

    keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    declared = inspect.signature(command).parameters
    wants_context = "context" in declared
    _, *own = (parameter for name, parameter in declared.items() if name != "context")
    parameters = [
        keyword("context", annotation=typer.Context),
        *(parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own),
        *(keyword(name, annotation=kind, default=None) for name, kind in options.items()),
    ]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    del wrapper.__wrapped__
    return wrapper


def _explain_missing_token(endpoint: Endpoint) -> None:
    """The daemon's own words are for a script's author. Here the usual cause is another OS user."""
    if "auth" not in endpoint.credentials():
        raise ToolkitError(
            "unauthorized",
            f"{endpoint.home} holds no token for the daemon at {endpoint!r}. Run this as the daemon's "
            "OS user and with its MC_AGENT_HOME, or put an agent's token in MC_AGENT_TOKEN.",
        )
