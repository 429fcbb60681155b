"""Our everyday operations send each version only what it parses."""

import pytest
from support.command_trees import VERSIONS, needs_trees
from support.own_commands import checking_own_commands
from support.rig import open_linked_game

from toolkit.sim import World, run_command

pytestmark = needs_trees
CALLS = {
    "state": {},
    "health": {},
    "player": {"player": "@a", "last_death": True},
    "inventory": {"player": "Wren"},
    "entities": {"radius": 16},
    "entity_summary": {"radius": 30_000_000},
    "reply": {"player": ".Sam Lee", "text": 'a "b" \\ c\n§d \u2028 😀'},
    "block": {"x": 1, "y": 69, "z": 1},
    "look": {"player": "Wren"},
}


@pytest.mark.parametrize("version", VERSIONS)
async def test_everyday_operations(tmp_path, version):
    world = World(version=version, spawn_chunks=1)
    for name in ("Wren", "@a", ".Sam Lee"):
        world.add_player(name, pitch=45)
    world.summon("cow", (1e-5, 70.0, -3.0))
    async with open_linked_game(tmp_path, "rcon", world, paper=True, tick_seconds=0.005) as game:
        with checking_own_commands() as ours:
            async with game.daemon() as rig:
                await rig.chat("hello")
                for operation, params in CALLS.items():
                    await rig.call(operation, **params)
                await (await rig.agent()).call("state")
                await rig.call("command", command="no such command")
    assert len(ours) > 20
    assert "no such command" not in ours


def test_a_command_that_the_game_would_not_parse_fails_its_test():
    with pytest.raises(AssertionError, match="strict"), checking_own_commands() as ours:  # noqa: PT012
        ours.add(command := "setblock 0 70 0 stone strict")
        run_command(World(version="1.21.4"), command)
