"""Running the daemon, its demo or its forwarder, finding the mod, and opening the console."""

import contextlib
import functools
import html
import logging
import os
import re
import sys
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import attrs
import trio
import typer

from toolkit._base.errors import SetupError, did_you_mean
from toolkit._base.files import write_private
from toolkit._clients.remote import open_remote
from toolkit._settings.loading import override_receiver
from toolkit._settings.model import Settings, Vantage
from toolkit.cli.options import Target, with_target
from toolkit.cli.output import print_json, say
from toolkit.cli.process import exit_delays, exit_soon, hide_secrets, run_until_signalled, start_logging

log = logging.getLogger("toolkit")

Side = Annotated[
    Vantage | None, typer.Option(case_sensitive=False, help="The mod's side; server by default.")
]
ServerDir = Annotated[Path | None, typer.Option(help="The Minecraft server's folder.")]
ModPort = Annotated[int | None, typer.Option(min=1, max=65535, help="The mod's port.")]
PortFile = Annotated[Path | None, typer.Option(help="The mod's port.txt.")]
ReconnectDelay = Annotated[
    float | None, typer.Option(min=0, help="Seconds between attempts to connect; 2 by default.")
]
LogJson = Annotated[bool, typer.Option("--log-json", help="Log one JSON object a line.")]
Unused = Annotated[int | None, typer.Option(hidden=True)]  # mc-bridge's bound on what we keep on disk


def _folder_name(text: str | None) -> str | None:
    if text is not None and not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", text := text.strip().lower()):
        raise typer.BadParameter("it is a folder's name in the home's `daemons`: letters, digits, _ and -.")
    return text


State = Annotated[
    str | None,
    typer.Option(metavar="NAME", callback=_folder_name, help="Give this server that state, from now on."),
]


def _port(text: str) -> Any:
    return typer.Option(min=0, max=65535, metavar="PORT", help=text)


def _daemon_command(usual: list[str], summary: str) -> Callable[..., None]:
    def command(
        target: Target,
        transport: Annotated[
            list[str] | None,
            typer.Option(
                help="Only these beside jsonl, with commas: mcp, mcp-stdio, console, ws, forwarder, fleet. "
                "It may also name the link: mod, rcon, control, files or sim."
            ),
        ] = None,
        server_dir: ServerDir = None,
        world: Annotated[
            Path | None, typer.Option(help="The world's folder, if it is not the server's own.")
        ] = None,
        vantage: Side = None,
        mod_host: Annotated[str | None, typer.Option(help="The mod's address; 127.0.0.1 by default.")] = None,
        mod_port: ModPort = None,
        port_file: PortFile = None,
        rcon_host: Annotated[
            str | None, typer.Option(help="For the rcon link: the server's address.")
        ] = None,
        rcon_port: Annotated[int | None, _port("For the rcon link; else from server.properties.")] = None,
        control_host: Annotated[
            str | None, typer.Option(help="For the control link: the mod's address.")
        ] = None,
        control_port: Annotated[int | None, _port("For the control link: the mod's port.")] = None,
        mcp_port: Annotated[int | None, _port("For MCP over HTTP; 8770 by default.")] = None,
        console_port: Annotated[int | None, _port("For the console; 8771 by default.")] = None,
        ws_port: Annotated[int | None, _port("For the ws transport; 8772 by default.")] = None,
        include: Annotated[str | None, typer.Option(help="Only these MCP tools, with commas.")] = None,
        exclude: Annotated[str | None, typer.Option(help="Not these MCP tools.")] = None,
        no_auth: Annotated[
            bool, typer.Option("--no-auth", help="Let old mc-bridge scripts in with no token.")
        ] = False,
        state: State = None,
        reconnect_delay: ReconnectDelay = None,
        log_json: LogJson = False,
        buffer: Unused = None,
    ) -> None:
        settings = target.settings(
            {
                "transport": transport and ",".join(transport),
                "server_dir": server_dir,
                "world": world,
                "vantage": vantage,
                "mod.host": mod_host,
                "mod.port": mod_port,
                "mod.port_file": port_file,
                "rcon.host": rcon_host,
                "rcon.port": rcon_port,
                "control.host": control_host,
                "control.port": control_port,
                "mcp.port": mcp_port,
                "mcp.include": include,
                "mcp.exclude": exclude,
                "mcp.agent": target.agent,
                "console.port": console_port,
                "ws.port": ws_port,
                "api.no_auth": no_auth or None,
                "reconnect_delay": reconnect_delay,
            }
        )
        settings = attrs.evolve(settings, state_name=state)
        names = list(dict.fromkeys(["jsonl", *(settings.transport or usual)]))
        # With mcp-stdio, standard output is the client's: no log line or plugin's print may reach it.
        with contextlib.redirect_stdout(sys.stderr if "mcp-stdio" in names else sys.stdout):
            start_logging(settings, as_json=log_json)
            run_until_signalled(functools.partial(_serve, settings, names))

    command.__doc__ = summary
    return with_target(command)


def _has_webhooks(settings: Settings) -> bool:
    return any(not receiver.command for receiver in settings.receivers.values())


async def _serve(settings: Settings, names: list[str]) -> None:
    from toolkit._core.embedding import open_serving

    async with open_serving(settings, names) as core:
        if _has_webhooks(settings) and "forwarder" not in names:
            log.info("Webhooks wait for `toolkit forward`: forwarder is not among the transports.")
        core.reloader.followers.insert(0, hide_secrets)
        exit_delays.append(lambda: bool(core.dispatcher.cleanups))
        log.info("Ready. State is in %s.", core.settings.state)
        await core.stop_requested.wait()
        exit_soon()
        await trio.sleep(0.05)  # lets the answer to `stop` leave


serve = _daemon_command(
    ["mcp", "console", "forwarder"], "Run the daemon, with MCP over HTTP, the console and webhooks."
)
run = _daemon_command([], "Run the daemon with the JSON-lines API alone, as mc-bridge does.")


@with_target
def demo(
    target: Target,
    once: Annotated[bool, typer.Option("--once", help="Show the hops, then exit.")] = False,
) -> None:
    """See the whole loop on a simulated server. It needs no game, no model and no settings."""
    from toolkit.cli.demo import tour

    run_until_signalled(functools.partial(tour, target.api_port, once=once))


@with_target
def forward(
    target: Target,
    receiver: Annotated[list[str] | None, typer.Option(help="Serve only this receiver.")] = None,
    events: Annotated[str | None, typer.Option(help="Categories; chat,game,mark,error by default.")] = None,
    max_attempts: Annotated[
        int | None, typer.Option(min=1, help="Else tries go on until the event is too old.")
    ] = None,
    backoff: Annotated[
        float | None, typer.Option(min=0, help="The first pause in seconds; 1 by default.")
    ] = None,
    max_backoff: Annotated[
        float | None, typer.Option(min=0, help="The longest pause; 30 by default.")
    ] = None,
    delivery_timeout: Annotated[
        float | None, typer.Option(help="Seconds for one attempt; 10 by default.")
    ] = None,
    reconnect_delay: ReconnectDelay = None,
    log_json: LogJson = False,
    fleet: Annotated[
        bool, typer.Option("--fleet", help="Be one of a fleet's workers, for its commands as well.")
    ] = False,
    queue: Unused = None,
) -> None:
    """Send a daemon's events as signed webhooks. --config also takes mc-bridge's JSON file."""
    is_json = target.config is not None and target.config.suffix.lower() != ".toml"
    webhook_file, target = (target.config, target._replace(config=None)) if is_json else (None, target)
    settings = target.settings({"reconnect_delay": reconnect_delay}, webhook_file)
    for name in set(receiver or ()) - set(settings.receivers):
        raise SetupError(
            f"There is no receiver {name!r} in the settings.{did_you_mean(name, settings.receivers)}"
        )
    flags = {"events": events, "max_attempts": max_attempts, "backoff": backoff, "max_backoff": max_backoff}
    receivers = {
        name: override_receiver(configured, flags | {"timeout": delivery_timeout}, "command line")
        for name, configured in settings.receivers.items()
        if not receiver or name in receiver
    }

    async def main() -> None:
        if fleet:
            from toolkit.cli.worker import work

            return await work(settings, receivers)
        from toolkit._transports.forwarder import forward as send_webhooks

        async with open_remote(target.endpoint()) as client:
            await send_webhooks(client, receivers, settings.reconnect_delay)
        return None

    start_logging(settings, as_json=log_json)
    run_until_signalled(main)


@with_target
def discover(
    target: Target,
    server_dir: ServerDir = None,
    vantage: Side = None,
    mod_port: ModPort = None,
    port_file: PortFile = None,
) -> None:
    """Show where the mod's port would be found. Exits with 2 if nowhere."""
    from toolkit._transports.mod import discovery

    flags = {"server_dir": server_dir, "vantage": vantage, "mod.port": mod_port, "mod.port_file": port_file}
    found = discovery.discover(target.settings(flags))
    print_json(found.describe())
    raise typer.Exit(0 if found.port else 2)


@with_target
def console(
    target: Target,
    ask: Annotated[str | None, typer.Argument(help="An ask's id, to open that ask alone.")] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
    public: Annotated[
        bool, typer.Option("--public", help="Only print the link with console.public_url.")
    ] = False,
) -> None:
    """Open the web console, signed in by a one-use link."""
    links = target.call("console_link", ask=ask)
    if public and not links.get("publicUrl"):
        raise SetupError("Set public_url under [console], and restart the daemon.")
    say(links.get("publicUrl") or links["url"])
    print("This link signs one browser in as the owner. It works once, within ten minutes.", file=sys.stderr)
    if links.get("publicUrl") and not public:  # a code of its own, or this browser would use up the phone's
        links = target.call("console_link", ask=ask)
        print(f"On this machine, you can also use {links['url']}", file=sys.stderr)
    if not (no_open or public):
        open_in_browser(links["url"], target.endpoint().home)


def open_in_browser(url: str, home: Path) -> None:
    """With no desktop, Python would hand the terminal to a text browser, which cannot run the page."""
    has_desktop = sys.platform in ("win32", "darwin") or any(
        os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    )
    if has_desktop:
        # Other users can read a browser's command line, so the link goes by a file that they cannot.
        page = home / "sign-in.html"
        write_private(page, f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(url)}">')
        webbrowser.open(page.absolute().as_uri())
