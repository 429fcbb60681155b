"""The game shows operators each command that succeeds. A build must not push their chat away."""

from unittest import mock

import pytest
from support.building import HUT, NETHERITE, box, name_at, trusted
from support.rig import refused, until

from toolkit._features.edits import forceload, sender
from toolkit.sim import World, run_command

AT, NETHER = [0, 70, 0], "minecraft:the_nether"
DOTS = [box(0, 0, z, repeat=[20, 2, 0, 0]) for z in range(0, 20, 2)]  # 200 commands


def watching(world):
    run_command(world, "op Wren")
    (lines := world.player("Wren").messages).clear()
    return lines


def is_as_found(world):
    return not (world._without_feedback or world._forced)


@pytest.mark.parametrize("is_paper", [False, True])
def test_the_simulator_shows_operators_what_succeeds_unless_the_rule_is_off(is_paper):
    world = World()
    world._is_paper = is_paper
    world.add_player("Wren", dimension=NETHER)
    other, lines = world.add_player("Moss").messages, watching(world)
    for command in (
        "setblock 0 70 0 stone",
        "setblock 0 70 0 stone",
        "list",
        "gamerule send_command_feedback",
    ):
        run_command(world, command)
    run_command(world, "setblock 0 70 0 dirt", player="Wren")
    assert (lines, other) == (["[Server: Changed the block at 0, 70, 0]"], [])
    for command in ("gamerule send_command_feedback false", "setblock 0 70 0 sand", "save-all"):
        run_command(world, command)
    run_command(world, "execute in the_nether run setblock 0 70 0 glass")
    assert len(lines) == 1 + is_paper


@pytest.mark.parametrize(("version", "paper"), [("26.2", False), ("1.20.4", False), ("26.2", True)])
async def test_a_build_and_its_undo_show_at_most_five_lines_each(live, version, paper):
    async with live(version=version, paper=paper) as rig:
        rig.world.set_block(1, 70, 1, "chest", nbt=NETHERITE)
        lines = watching(rig.world)
        built = await rig.call("build", at=AT, steps=[*DOTS, *HUT], replace="all")
        assert (built["changed"] > 300, len(lines) <= 5, is_as_found(rig.world)) == (True,) * 3, lines
        lines.clear()
        await rig.call("undo", edit=built["edit"])
        assert (name_at(rig.world, 1, 70, 1), len(lines) <= 5) == ("chest", True), lines
        assert is_as_found(rig.world)


async def test_a_build_over_a_chest_in_papers_nether_shows_five_lines(live):
    async with live(paper=True) as rig:
        rig.world.player("Wren").dimension = NETHER
        rig.world.advance()
        rig.world.set_block(1, 70, 1, "chest", nbt=NETHERITE, dimension=NETHER)
        lines = watching(rig.world)
        built = await rig.call("build", at=AT, dimension=NETHER, steps=HUT, replace="all")
        assert (built["replaced"]["chest"], len(lines) <= 5) == (1, True), lines


@pytest.mark.parametrize("paper", [False, True])
async def test_many_raw_commands_in_another_dimension_are_as_quiet(live, paper):
    async with live(paper=paper) as rig:
        rig.world.player("Wren").dimension = NETHER
        bot, lines = await trusted(rig, "command:setblock"), watching(rig.world)
        commands = [f"execute in the_nether run setblock {x} 70 0 stone" for x in range(30)]
        done = await bot.call("commands", commands=commands)
        assert (done["counts"]["failed"], len(lines)) == (0, 1 + paper), lines
        assert is_as_found(rig.world)


async def test_looking_round_shows_one_line(live):
    async with live() as rig:
        lines = watching(rig.world)
        for _ in range(3):
            await rig.call("state")
            await rig.call("look", player="Wren")
            await rig.call("block", x=0, y=69, z=0)
            await rig.call("blocks", box=[0, 68, 0, 3, 71, 3])
            await rig.call("terrain", player="Wren")
        assert len(lines) <= 1, lines


async def test_an_owners_own_rule_stays_off(live):
    async with live() as rig:
        run_command(rig.world, "gamerule send_command_feedback false")
        await rig.call("build", at=AT, steps=DOTS[:1])
        assert rig.world._without_feedback


async def test_a_backup_that_begins_in_a_build_is_seen(live):
    async with live() as rig:
        backup = lambda *_: run_command(rig.world, "save-off")  # noqa: E731
        await rig.owner.request("build", {"at": AT, "steps": DOTS[:1]}, on_progress=backup)
        with refused("busy", "Saving is off"):
            await (await trusted(rig, "command:fill")).call("command", command="fill 0 80 0 9 89 9 stone")


async def test_what_a_killed_daemon_left_switched_is_put_back(server, monkeypatch):
    async with server() as game:
        with monkeypatch.context() as patch:
            patch.setattr(forceload.Loans, "_give_back", mock.AsyncMock())
            async with game.daemon() as rig:
                await rig.call("build", at=AT, steps=DOTS[:1])
        assert (bool(game.world._without_feedback), len(game.world._forced)) == (True, 3)
        async with game.daemon():
            await until(lambda: is_as_found(game.world))


@pytest.mark.parametrize("is_daemon_up", [True, False])
async def test_what_a_save_kept_is_put_back_after_the_game_crashes(server, monkeypatch, is_daemon_up):
    send = sender.Sending.send

    async def through_an_autosave(*arguments):
        await send(*arguments)
        run_command(game.world, "save-all flush")

    def crash():
        assert is_as_found(game.world)
        game.server.kill()
        assert (bool(game.world._without_feedback), len(game.world._forced)) == (True, 3)

    monkeypatch.setattr(sender.Sending, "send", through_an_autosave)
    async with server() as game:
        async with game.daemon() as rig:
            await rig.call("build", at=AT, steps=DOTS[:1])
            if is_daemon_up:
                crash()
                await until(lambda: is_as_found(game.world))
                return
        crash()
        async with game.daemon():
            await until(lambda: is_as_found(game.world))


async def test_a_loan_is_forgotten_once_no_save_holds_it(live):
    async with live() as rig:
        await rig.call("build", at=AT, steps=DOTS[:1])
        assert rig.core.store("loaded_chunks").items() == []
