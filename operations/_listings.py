"""What the tool list says on this server, for tools that differ by link."""

from toolkit import Call


def _is_the_mod(call: Call) -> bool:
    return not {"mod", "modVersion"}.isdisjoint(call.link.hello or ())


async def on_a_client(call: Call) -> bool:
    return call.config.vantage == "client"


async def with_snapshots(call: Call) -> bool:
    return "snapshot" in call.link.capabilities


async def of_command(call: Call) -> bool | str:
    return (
        not await on_a_client(call)
        or "Send one game command as the player. For its output, use command_output."
    )


async def of_state(call: Call) -> bool | str:
    return not await on_a_client(call) or "The tick, the world, and where the client's player is."


async def of_player(call: Call) -> bool | str:
    return _is_the_mod(call) or "A player's place and last death. For the moment they spoke, use context."


async def of_context(call: Call) -> bool | str:
    return (
        _is_the_mod(call)
        or "world_files" in call.link.capabilities
        or "Who spoke and where they stood at the moment of a chat message, and their last lines."
    )
