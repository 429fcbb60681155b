"""`toolkit agent` and `toolkit operations`."""

from typing import Annotated, Any, Literal

import typer

from toolkit._base.errors import SetupError, printable
from toolkit._settings.model import Receiver
from toolkit.cli.administration import administer, name_failures, on_each, on_every_server
from toolkit.cli.options import AsJson, Target, with_fleet, with_target
from toolkit.cli.output import print_json, print_table, say
from toolkit.cli.settings_file import editing, spelling

agent = typer.Typer(help="Make and manage the agents that may use this daemon.", no_args_is_help=True)
operations = typer.Typer(help="List operations, or switch one off for everyone.")

Role = Literal["observer", "assistant", "owner"]
_ROLES = "An observer reads. An assistant also speaks, and asks for the rest. An owner does anything."
Tools = Annotated[str | None, typer.Option(help="The only operations it may call, with commas; * for all.")]
Player = Annotated[str | None, typer.Option(help="Which player its user is.")]
_ATTENDED = "Whether a person sits at its MCP client, who may then answer its asks there."
_ATTENDED_FLAGS = "--attended/--unattended"


@agent.command()
@with_fleet
def add(
    target: Target,
    name: str,
    role: Annotated[Role, typer.Option(case_sensitive=False, help=_ROLES)] = "assistant",
    tools: Tools = None,
    player: Player = None,
    attended: Annotated[bool, typer.Option(_ATTENDED_FLAGS, help=_ATTENDED)] = False,
    as_json: AsJson = False,
) -> None:
    """Make an agent, and show its token this once."""
    described = {"name": name, "role": role, "tools": _split(tools), "player": player}
    _give_token(target, "agent_add", described | {"unattended": not attended}, as_json)


@agent.command("list")
@on_every_server
def list_agents(target: Target, as_json: AsJson = False) -> None:
    """Show every agent."""
    listed = administer(target, "agent_list")
    print_json(listed) if as_json else _show_agents(listed)


@agent.command()
@on_every_server
def show(target: Target, name: str, as_json: AsJson = False) -> None:
    """Say all that an agent may see and do."""
    sentences = administer(target, "agent_show", name=name)
    print_json(sentences) if as_json else say("\n".join(map(printable, sentences)))


@agent.command()
@with_target
def limit(
    target: Target,
    name: str,
    dollars: Annotated[float | None, typer.Option(min=0, max=1e6, help="The most in 24 hours.")] = None,
    runs: Annotated[int | None, typer.Option(min=1, help="The most in 24 hours.")] = None,
) -> None:
    """Cap what an agent that chat wakes can cost in a day."""
    if (dollars is None) == (runs is None):
        raise typer.BadParameter("give either --dollars or --runs.")
    found = {key: to for key, to in target.settings().receivers_of(name).items() if to.command}
    if len(found) != 1:
        raise SetupError(
            f"{name} is started by {', '.join(found)}. Set daily_runs for each in the settings."
            if found
            else f"The Toolkit starts no program as {name}, so limit its cost on its API key."
        )
    ((key, receiver),) = found.items()
    runs = runs or _runs_within(dollars or 0, receiver)
    with editing(target) as document:
        table: Any = document[spelling(document, "receivers")]
        table = table[spelling(table, key)]
        table[spelling(table, "daily_runs")] = runs
        if receiver.daily_runs_per_player == Receiver(daily_runs=receiver.daily_runs).daily_runs_per_player:
            table[spelling(table, "daily_runs_per_player")] = Receiver(daily_runs=runs).daily_runs_per_player
    say(target.settings().receivers[key].ceiling)


def _runs_within(dollars: float, receiver: Receiver) -> int:
    if not (each := receiver.dollars_a_run):
        raise SetupError(
            "Its program has no limit on what one run costs. Give --runs, and limit its API key."
        )
    if not dollars >= each:
        raise SetupError(f"One run may cost {each:g} dollars, so give at least that.")
    return int(round(dollars / each, 6))


@agent.command("set")
@on_every_server
def set_agent(
    target: Target,
    name: str,
    role: Annotated[Role | None, typer.Option(case_sensitive=False, help=_ROLES)] = None,
    tools: Tools = None,
    player: Player = None,
    attended: Annotated[bool | None, typer.Option(_ATTENDED_FLAGS, help=_ATTENDED)] = None,
    as_json: AsJson = False,
) -> None:
    """Change an agent, at once. --player "" clears its player."""
    changes = {"role": role, "tools": _split(tools), "player": player, "no_player": player == ""}
    unattended = None if attended is None else not attended
    changed = administer(target, "agent_set", name=name, unattended=unattended, **changes)
    print_json(changed) if as_json else _show_agents([changed])


@agent.command()
@with_fleet
def rotate(target: Target, name: str, as_json: AsJson = False) -> None:
    """Give an agent a new token. The old one stops working at once."""
    _give_token(target, "agent_rotate", {"name": name}, as_json)


@agent.command()
@on_every_server
def revoke(target: Target, name: str, as_json: AsJson = False) -> None:
    """Shut an agent out, at once."""
    revoked = administer(target, "agent_revoke", name=name)
    print_json(revoked) if as_json else say(f"{revoked['name']} is revoked.")


@operations.callback(invoke_without_command=True)
@on_every_server
def list_operations(target: Target, as_json: AsJson = False) -> None:
    offered = administer(target, "operations")["operations"]
    if as_json:
        return print_json(offered)
    rows = [(entry["name"], entry["effect"], entry["description"].partition("\n")[0]) for entry in offered]
    print_table(("Operation", "At most", "What it does"), rows, empty="None is offered.")
    is_owner = any(entry["name"] == "operation_switches" for entry in offered)
    switches = administer(target, "operation_switches") if is_owner else []
    if off := [switch["name"] for switch in switches if not switch["on"]]:
        say(f"\nSwitched off: {', '.join(off)}")
    return None


@operations.command()
@on_every_server
def off(target: Target, name: str) -> None:
    """Switch an operation off for everyone."""
    done = administer(target, "operation_switch", name=name, on=False)
    say(f"{name} is off.")
    if others := done.get("stillRunCommands"):
        say(f"Still on, and able to run any game command: {', '.join(others)}.")


@operations.command()
@on_every_server
def on(target: Target, name: str) -> None:
    """Switch an operation on again."""
    administer(target, "operation_switch", name=name, on=True)
    say(f"{name} is on.")


def _split(names: str | None) -> list[str] | None:
    return None if names is None else names.replace(",", " ").split()


def _give_token(target: Target, operation: str, params: dict[str, Any], as_json: bool) -> None:
    """In a fleet, one token is good on every server."""
    if not target.fleet:
        return _show_token(administer(target, operation, **params), as_json)
    from toolkit._core.policy.agents import new_token

    token = new_token()
    done, failed = on_each(target, lambda each: administer(each, operation, **params, secret=token))
    if done:
        if not as_json:
            say(f"Done on {', '.join(done)}.")
        _show_token(next(iter(done.values())) | {"servers": list(done)}, as_json)
    return name_failures(
        failed,
        f"Once each is up and has the agent (`toolkit agent add {params['name']} --server NAME`), "
        f"`toolkit agent rotate {params['name']} --fleet` gives them all one token.",
    )


def _show_token(made: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(made)
    else:
        say(f"The token of {made['name']}, shown this once. Give it as MC_AGENT_TOKEN, or as a bearer token:")
        say(made["token"])


def _show_agents(agents: list[dict[str, Any]]) -> None:
    rows = [
        (
            each["name"],
            "revoked" if each["revoked"] else each["role"],
            "all" if each["tools"] is None else ",".join(each["tools"]) or "none",
            each["player"],
            "yes" if each["unattended"] else "no",
        )
        for each in agents
    ]
    print_table(("Agent", "Role", "Tools", "Player", "Unattended"), rows, empty="There are no agents yet.")
