"""`toolkit servers`, and watching a fleet."""

import secrets

import typer

from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._clients.client import Client
from toolkit._core.events.fields import parse_categories
from toolkit.cli.broker import FleetMember, in_fleet
from toolkit.cli.options import AsJson, Target, with_target
from toolkit.cli.output import print_json, print_table, say

servers = typer.Typer(help="List the servers of a fleet, and who plays on each.")


@servers.callback(invoke_without_command=True)
@with_target
def list_servers(target: Target, as_json: AsJson = False) -> None:
    endpoint = target.endpoint()
    listed = in_fleet(lambda fleet: fleet.network(endpoint.token, endpoint.agent).call("servers"))["servers"]
    rows = [
        (each["name"], "up" if each["up"] else "down", each.get("error") or ", ".join(each["players"]))
        for each in listed
    ]
    print_json(listed) if as_json else print_table(("Server", "State", "Players"), rows, empty="")


@servers.command()
def forget(name: str) -> None:
    """Take a server that is gone for good off the list. One that still runs comes back."""
    if not in_fleet(lambda fleet: fleet.forget(name.strip())):
        raise ToolkitError("bad_request", f"There is no server {name[:80]!r}. `toolkit servers` lists them.")
    say(f"{name} is forgotten.")


@servers.command("new-key")
def new_key() -> None:
    """Print a new value for MC_AGENT_FLEET_KEY."""
    print(secrets.token_urlsafe(32))


def watch_fleet(target: Target, categories: str, since: int | None) -> None:
    endpoint, wanted = target.endpoint(), parse_categories(categories)

    async def follow(client: Client) -> None:
        async for event in client.events(categories, since=since):
            print_json(event, indent=None)

    def show(event: Json) -> None:
        if event["category"] in wanted or event.get("dropped"):
            print_json(event, indent=None)

    if target.server is not None:
        FleetMember(target.server, endpoint).using(follow)
    elif since is not None or endpoint.token or endpoint.agent:
        raise typer.BadParameter("--fleet shows the owner everything from now on. For less, give --server.")
    else:
        in_fleet(lambda fleet: fleet.follow(show))
