import json
import re
import shutil
from pathlib import Path

import pytest
from support.processes import symlink
from support.rig import RawClient, open_daemon, open_rig, refused
from toolkit._operations.snapshots import restoration

from toolkit import Assessment
from toolkit._base.tasks import open_background
from toolkit._minecraft.snbt import uuid_to_ints
from toolkit.sim import RconServer, World

HERE = {"dry_run": False, "expect_level": "simulated-world"}
IN_LAB = {"dry_run": False, "expect_level": "lab"}


@pytest.fixture
async def mill(rig):
    """The folder of a snapshot of the whole overworld."""
    return Path((await rig.call("snapshot", name="mill"))["dir"])


def edit_row(folder, index=0, **changes):
    rows = [json.loads(line) for line in (folder / "entities.jsonl").read_text().splitlines()]
    rows[index] |= changes
    (folder / "entities.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def empty(world):
    for entity in world.entities[1:]:
        world._remove(entity)


async def ask_for(agent, operation, **params):
    with refused("approval_required") as asked:
        await agent.call(operation, **params)
    return asked.value.details


@pytest.mark.parametrize("version", ["0.5.0", "0.8.0", "0.9.0"])
async def test_a_fork_restores_into_a_second_world_and_verify_catches_one_item(
    open_source, open_lab, version
):
    async with open_source(version) as source:
        fork = await source.call("fork", name="mill")
        originals = [entity.uuid for entity in source.world.entities[1:]]
    async with open_lab(fork["forkDir"], version) as lab:
        assert lab.world.block(1, 70, 1) == "minecraft:barrel"
        where = {"directory": fork["snapshotDir"]}
        done = await lab.call("restore", **where, dry_run=False, expect_world_dir=fork["forkDir"] + "/.")
        assert (done["verdict"], done["ok"], done["issued"], done["skipped"]) == ("ok", True, 3, 1)
        assert [entity.uuid for entity in lab.world.entities] == originals
        assert not lab.world.frozen
        if version != "0.5.0":  # whose hash has the players in it
            assert (await lab.call("snapshot"))["orderHash"] == fork["orderHash"]

        lab.world.entities[0].nbt["Items"][0]["count"] = 4
        assert (await lab.call("order", **where))["match"]
        found = await lab.call("verify", dir=fork["snapshotDir"])
        assert (found["ok"], found["orderHash"]["match"]) == (False, True)
        assert found["nbtMismatches"] == [
            {"uuid": originals[0], "type": "minecraft:chest_minecart"}
            | {"path": "Items[0].count", "expected": "5", "actual": "4"}
        ]
        assert (await lab.call("verify", **where, ignore_nbt_keys=["Items"]))["ok"]


async def test_verify_names_each_kind_of_difference(rig, mill):
    _, cart, _, _, cow = rig.world.entities
    stranger = rig.world.summon("sheep")
    assert not (await rig.call("verify", directory="mill"))["ok"]
    assert (await rig.call("verify", directory="mill", strict=False))["ok"]
    cart.position, cart.velocity = (3.02, 70.0, -2.0), (0.0, 0.0, 0.0)
    loose = {"strict": False, "pos_tolerance": 0.1, "vel_tolerance": 0.2}
    assert (await rig.call("verify", directory="mill", **loose))["ok"]
    rig.world._remove(cow)
    found = await rig.call("verify", directory="mill")
    kinds = ("missing", "unexpected", "positionMismatches", "velocityMismatches", "nbtMismatches")
    assert [[each["uuid"] for each in found[kind]] for kind in kinds] == [
        *([cow.uuid], [stranger.uuid], [cart.uuid], [cart.uuid], [])
    ]
    assert [path.name for path in mill.parent.iterdir()] == ["mill"]


async def test_verify_catches_the_same_entities_in_another_order(rig, mill):
    cart = rig.world.entities[1]
    rig.world._entities[cart.uuid] = rig.world._entities.pop(cart.uuid)
    found = await rig.call("verify", directory="mill", strict=False)
    assert (found["ok"], found["counts"]["match"]) == (False, True)


async def test_a_dry_run_is_the_default_and_a_read(rig, mill):
    plan = await (await rig.agent(role="observer")).call("restore", directory="mill")
    assert (plan["verdict"], plan["ok"], len(plan["commands"])) == ("dry-run", None, 3)
    assert plan["commands"][0].startswith('summon minecraft:chest_minecart 3.0 70.0 -2.0 {"Motion"')
    assert rig.world.commands == []


@pytest.mark.parametrize(
    "proof",
    [
        {},
        {"target": "simulated-world"},
        {"expect_level": "lab"},
        {"expect_world_dir": "/srv/lab", "allow_unproven_destination": True},
        {"expect_instance": "client"},
        {"expect_level": "simulated-world", "expect_dimension": "the_nether"},
    ],
)
async def test_the_destination_must_be_proven(rig, mill, proof):
    with refused("bad_request", "Nothing was sent"):
        await rig.call("restore", directory="mill", dry_run=False, **proof)
    assert rig.world.commands == []


async def test_an_ack_is_not_proof(open_lab, mill):
    async with open_lab() as lab:
        lost = await lab.call("restore", directory=str(mill), forceload=False, **IN_LAB)
        assert (lost["issued"], lost["failed"], lost["verdict"], lost["ok"]) == (3, [], "failed", False)
        assert lost["verification"]["differences"]["missing"] == 4
        unchecked = await lab.call("restore", directory=str(mill), verify=False, **IN_LAB)
        assert (unchecked["verdict"], unchecked["ok"]) == ("unverified", None)


@pytest.mark.parametrize(("keep_going", "issued"), [(False, 1), (True, 3)])
async def test_a_refused_summon_fails_the_restore_and_frees_its_chunks(open_lab, mill, keep_going, issued):
    async with open_lab() as lab:
        lab.world.script(re.compile("summon minecraft:chest"), "Unable to summon entity")
        done = await lab.call("restore", directory=str(mill), keep_going=keep_going, verify=False, **IN_LAB)
        assert (done["verdict"], done["issued"], done["notAttempted"]) == ("failed", issued, 3 - issued)
        assert not lab.world._forced


async def test_only_chunks_that_we_loaded_are_released(open_lab, mill):
    async with open_lab() as lab:
        await lab.call("command", command="forceload add 0 0")
        assert (await lab.call("restore", directory=str(mill), release_forceload=True, **IN_LAB))["ok"]
        assert lab.world._forced == {("minecraft:overworld", 0, 0)}


async def test_entities_go_back_to_their_own_dimension(rig, open_lab):
    rig.world.add_player("Moss", dimension="the_nether")
    rig.world.summon("strider", (-1.0, 40.0, -17.0), dimension="the_nether")
    folder = (await rig.call("snapshot", name="below", dimension="the_nether"))["dir"]
    async with open_lab() as lab:
        assert (await lab.call("restore", directory=folder, **IN_LAB))["ok"]
        assert [(e.dimension, e.position) for e in lab.world.entities] == [
            ("minecraft:the_nether", (-1, 40, -17))
        ]


@pytest.mark.parametrize("frozen", [False, True])
async def test_collisions_refuse_it_and_replacing_kills_only_those(rig, mill, monkeypatch, frozen):
    world, kill = rig.world, rig.world.kill
    world.frozen = frozen
    twin = world.summon("cow", (-100.0, 70.0, 40.0))
    spared = [world.summon(*each) for each in [("cow", (-98.0, 70.0, 40.0)), ("item", (3.0, 70.0, -2.0))]]
    with refused("game_error", "5 collision") as error:
        await rig.call("restore", directory="mill", **HERE)
    assert error.value.details["collisions"][-1] == {
        "reason": "position",
        "type": twin.type,
        "uuid": twin.uuid,
    }
    assert world.frozen is frozen

    def kill_with_drops(victim):
        if victim.type != "minecraft:item":
            assert not world.frozen
            world.summon("item", victim.position)
        kill(victim)

    monkeypatch.setattr(world, "kill", kill_with_drops)
    done = await rig.call("restore", directory="mill", replace_existing=True, strict=False, **HERE)
    assert (done["verdict"], done["replaced"], world.frozen) == ("ok", 5, frozen)
    assert [each["uuid"] for each in done["verification"]["unexpected"]] == [each.uuid for each in spared]


async def test_over_rcon_it_restores_but_claims_nothing(mill, tmp_path):
    world = World(name="lab", spawn_chunks=None)
    server = RconServer(world, server_dir=tmp_path / "lab" / "server", tick_seconds=0.002)
    async with open_background() as nursery:
        await nursery.start(server.serve)
        async with open_daemon(tmp_path / "lab", settings={"link": "rcon"}) as lab:
            params = {"directory": str(mill), "dry_run": False, "allow_unproven_destination": True}
            assert (await lab.call("restore", **params))["verdict"] == "unverified"
            with refused("game_error", "collision"):
                await lab.call("restore", **params)
            await lab.call("restore", **params, replace_existing=True)
            assert (len(world.entities), world.frozen) == (4, False)
            edit_row(mill, 3, nbt='{a:"%s"}' % ("x" * 1500))
            world.commands.clear()
            with refused("too_large"):
                await lab.call("restore", **params)
            assert not [command for command in world.commands if command.startswith(("tick f", "summon"))]


async def test_only_the_owner_names_a_path_outside_the_snapshot_folder(rig, mill, tmp_path):
    bot, outside = await rig.agent(), shutil.copytree(mill, tmp_path / "outside")
    symlink(mill.parent / "link", outside)
    for operation in ("restore", "verify", "order", "restore_tool", "verify_tool"):
        for path in (outside, f"{mill}/../../../../outside", "../../../outside", "link", tmp_path / "absent"):
            with refused("forbidden", "only the owner"):
                await bot.call(operation, directory=str(path))
        assert await bot.call(operation, directory=str(mill))
    assert (await rig.call("verify", directory=str(outside)))["ok"]


async def test_an_old_script_passes_back_the_folder_that_fork_gave_it(open_source):
    async with open_source(settings={"api": {"no_auth": True}}, transports=["jsonl"]) as rig:
        script = await RawClient.connect(rig.port())
        unused = {"name": "", "radius": None, "world_dir": ""}
        fork = (await script.ask({"id": "1", "method": "fork", "params": unused}))["result"]
        empty(rig.world)
        params = {"directory": fork["snapshotDir"], "dry_run": False, "expect_world_dir": fork["worldDir"]}
        assert (await script.ask({"id": "2", "method": "restore", "params": params}))["result"]["ok"]


@pytest.mark.parametrize("operation", ["restore", "restore_tool"])
async def test_a_yes_covers_that_content_once(rig, mill, operation):
    empty(rig.world)
    bot = await rig.agent()
    params = {"directory": "mill", "dry_run": False, "expect_world_dir": str(rig.world.directory)}
    asked = await ask_for(bot, operation, **params)
    assert asked["keys"] == ["restore"]
    await rig.call("approve", id=asked["ask"])
    approved = (mill / "entities.jsonl").read_bytes()
    edit_row(mill, type="minecraft:wither")
    await ask_for(bot, operation, **params)
    (mill / "entities.jsonl").write_bytes(approved)
    assert (await bot.call(operation, **params))["ok"]
    await ask_for(bot, operation, **params)


async def test_a_snapshot_that_changes_after_the_yes_is_not_restored(rig, mill, monkeypatch):
    def swap_once_assessed(*arguments, **options):
        edit_row(mill, type="minecraft:wither")
        return Assessment(*arguments, **options)

    monkeypatch.setattr(restoration, "Assessment", swap_once_assessed)
    with refused("bad_request", "changed after"):
        await rig.call("restore", directory="mill", **HERE)
    assert rig.world.commands == []


@pytest.mark.parametrize(
    ("command", "replace"), [("summon cow", False), ("kill Wren", True), ("tick freeze", False)]
)
async def test_a_no_to_a_command_holds_for_restore(rig, mill, command, replace):
    bot = await rig.agent()
    await rig.call("allow", agent="bot", key="restore")
    await rig.call("deny", id=(await ask_for(bot, "command", command=command))["ask"])
    with refused("denied", f"command:{command.split()[0]}"):
        await bot.call("restore", directory="mill", replace_existing=replace, **HERE)


async def test_a_planted_command_needs_a_yes_of_its_own(rig, mill):
    bot = await rig.agent()
    for key in ("restore", "command:summon"):
        await rig.call("allow", agent="bot", key=key)
    edit_row(mill, nbt='{Passengers:[{id:"command_block_minecart","\\u0043ommand":"op Wren"}]}')
    assert (await ask_for(bot, "restore", directory="mill", **HERE))["keys"] == ["command:summon"]


@pytest.mark.parametrize(
    "change",
    [
        {"type": "minecraft:cow ~ ~ ~ {}"},
        {"type": "minecraft:cow\n"},
        {"nbt": "{}\nop Wren"},
        {"nbt": "{} run op Wren"},
        {"nbt": "[]"},
        {"nbt": "{a:" * 5000},
        {"pos": [0, "~", 0]},
        {"pos": [0, float("nan"), 0]},
        {"uuid": "@e"},
        {"uuid": "00000000-0000-4000-8000-000000000001"},
    ],
)
async def test_a_row_cannot_break_out_of_its_command(rig, mill, change):
    edit_row(mill, **change)
    with refused("bad_request", "Cannot use"):
        await rig.call("restore", directory="mill", **HERE)
    assert rig.world.commands == []


async def test_a_player_is_never_killed_to_make_room(rig):
    uuid = "00000000-0000-4000-8000-000000000001"
    cow = rig.world.summon("cow", nbt={"UUID": uuid_to_ints(uuid)})
    await rig.call("snapshot", name="mill")
    rig.world._remove(cow)
    rig.world.add_player("Moss", uuid=uuid)
    with refused("bad_request", "UUID of a player"):
        await rig.call("restore", directory="mill", replace_existing=True, **HERE)


async def test_a_half_written_snapshot_is_refused(rig, mill):
    rows = mill / "entities.jsonl"
    rows.write_text("".join(rows.read_text().splitlines(keepends=True)[:2]))
    with refused("bad_request", "2 rows"):
        await rig.call("restore", directory="mill")
    (mill / "meta.json").unlink()
    with refused("bad_request", "meta.json"):
        await rig.call("restore", directory="mill")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_snapshot_saved_on_windows_reads_the_same(rig, mill, encoding):
    for path in mill.iterdir():
        path.write_text(path.read_text() + "\n", encoding=encoding, newline="\r\n")
    assert (await rig.call("verify", directory="mill"))["ok"]


@pytest.mark.parametrize("lacks", ["forceload query", r"execute in \S+ if loaded"])
async def test_a_server_without_a_query_about_chunks_keeps_its_own_forced(mill, open_lab, monkeypatch, lacks):
    monkeypatch.setattr("toolkit._operations.snapshots.hold._BLIND_LOAD_SECONDS", 0.01)
    async with open_lab() as lab:
        lab.world.script(re.compile(lacks), "Incorrect argument for command")
        await lab.call("command", command="forceload add 0 0")
        assert (await lab.call("restore", directory=str(mill), release_forceload=True, **IN_LAB))["ok"]
        assert lab.world._forced == {("minecraft:overworld", 0, 0)}


async def test_the_tick_state_needs_no_figures(rig):
    rig.world.script("tick query", "The game is frozen")
    await rig.call("fork", regions=False)
    assert "tick unfreeze" not in rig.world.commands


async def test_replacing_does_not_wait_for_ever_on_a_paused_server(tmp_path, populated, monkeypatch):
    monkeypatch.setattr("toolkit._operations.snapshots.destination._DEATH_PATIENCE", 0.05)
    async with open_rig(tmp_path, world=populated, game={"tick_seconds": None}) as rig:
        await rig.call("snapshot", name="mill")
        options = {"replace_existing": True, "freeze_timeout_seconds": 5}
        with refused("game_error", "nothing was summoned.*pause-when-empty-seconds"):
            await rig.call("restore", directory="mill", **options, **HERE)
        assert not rig.world.frozen


async def test_a_rider_that_has_not_taken_its_seat_is_restored(rig):
    boat, pig = rig.world.entities[2:4]
    pig.position = seat = (12.5, 70.1875, 2.3)
    await rig.call("snapshot", name="mill")
    empty(rig.world)
    await rig.call("command", command="tick freeze")
    assert (await rig.call("restore", directory="mill", **HERE))["verdict"] == "ok"
    (pig,) = [entity for entity in rig.world.entities if entity.uuid == pig.uuid]
    assert pig.position == boat.position
    rig.world.frozen = False
    rig.world.advance()
    assert pig.position == seat
    pig.position = (12.5, 75.0, 2.3)
    assert (await rig.call("verify", directory="mill"))["positionMismatches"]


async def test_a_fishing_bobber_is_skipped_and_left_alone(rig):
    bobber = rig.world.summon("fishing_bobber", (5.0, 70.0, 5.0))
    rig.world.summon("sheep", (6.0, 70.0, 5.0))
    before = {entity.uuid for entity in rig.world.entities}
    await rig.call("snapshot", name="mill")
    done = await rig.call("restore", directory="mill", replace_existing=True, **HERE)
    assert (done["verdict"], done["skipped"]) == ("ok", 2)
    assert {entity.uuid for entity in rig.world.entities} == before
    assert bobber in rig.world.entities
