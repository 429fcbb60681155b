"""`toolkit console`."""

import os
import sys
import webbrowser
from typing import Annotated

import typer

from toolkit.cli.options import Target, with_target
from toolkit.cli.output import say


@with_target
def console(
    target: Target,
    ask: Annotated[str | None, typer.Argument(help="An ask's id, to open that ask alone.")] = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the link.")] = False,
) -> None:
    """Open the web console, signed in by a one-use link."""
    with target.connect() as client:
        url = client.request("console_link", {"ask": ask}, timeout=target.timeout)["url"]
    say(url)
    print("This link signs one browser in as the owner. It works once, within ten minutes.", file=sys.stderr)
    if not no_open:
        open_in_browser(url)


def open_in_browser(url: str) -> None:
    """With no desktop, Python would hand the terminal to a text browser, which cannot run the page."""
    has_desktop = sys.platform in ("win32", "darwin") or any(
        os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    )
    if has_desktop:
        webbrowser.open(url)
