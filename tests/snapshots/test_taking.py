import itertools
import json
import shutil
from pathlib import Path

import pytest
from support.processes import SHARED, symlink
from support.rig import open_daemon, refused
from toolkit._operations.snapshots.files import order_hash

from toolkit._base.tasks import open_background
from toolkit._minecraft.snbt import uuid_to_ints
from toolkit.sim import ControlServer, ModServer

VERSIONS = ["0.5.0", "0.8.0", "0.9.0"]


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_no_rows_have_the_hash_of_nothing():
    assert order_hash([]) == "e3b0c44298fc1c14"


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the recordings of a real game")
async def test_the_hash_of_a_real_game_is_reproduced(open_lab):
    lines = (SHARED / "samples" / "game-recordings.jsonl").read_text(encoding="utf-8").splitlines()
    (recorded,) = [json.loads(line)["reply"] for line in lines if '"order_hash"' in line]
    uuids = recorded["seat_tick_order"] + recorded["tick_order"]
    assert order_hash(uuids) == recorded["order_hash"]
    async with open_lab() as lab:
        lab.world.add_player("Wren")
        for uuid in uuids:
            lab.world.summon("chest_minecart", nbt={"UUID": uuid_to_ints(uuid)})
        await lab.call("snapshot", name="carts")
        assert (await lab.call("order", directory="carts"))["actual"] == recorded["order_hash"]


@pytest.mark.parametrize("version", VERSIONS)
async def test_a_name_cannot_leave_the_folder(open_source, version, tmp_path):
    names = ["../out", str(tmp_path / "out"), "a b", "a:b", "con", ".x", "x" * 65, "toolkit-check-1"]
    async with open_source(version) as rig:
        for operation, name in itertools.product(("snapshot", "fork"), names):
            with refused("bad_request"):
                await rig.call(operation, name=name)
        assert not [line for line in rig.server.requests if line.startswith(("SNAPSHOT ", "CMD"))]


@pytest.mark.parametrize("version", ["0.8.0", "0.9.0"])
async def test_a_radius_means_the_same_on_every_version(open_source, version):
    async with open_source(version) as rig:
        ack = await rig.call("snapshot", name="near", radius=20)
        assert ack["entities"] == 3
        assert ack["orderHash"] == order_hash(e.uuid for e in rig.world.entities[1:4])
        (listed,) = (await rig.call("snapshots"))["snapshots"]
        assert (listed["id"], listed["radius"], listed["entities"]) == ("near", 20, 3)
        # The cow is outside what was recorded, so it is no stranger.
        assert (await rig.call("verify", directory="near"))["ok"]
        assert (await rig.call("order", directory="near"))["match"]
        with refused("game_error", "needs a player"):
            await rig.call("snapshot", radius=5, dimension="the_nether")


async def test_unnamed_snapshots_never_overwrite_each_other(rig, monkeypatch):
    monkeypatch.setattr(rig.world, "advance", lambda: None)  # a paused server
    acks = [await rig.call("snapshot") for _ in range(2)]
    assert [ack["replaced"] for ack in acks] == [False, False]


@pytest.mark.parametrize("operation", ["snapshot", "fork"])
async def test_overwriting_is_destructive(rig, operation):
    bot = await rig.agent()
    await rig.call("allow", agent="bot", key=operation)
    await bot.call(operation, name="mill")
    for name in ("mill", "MILL"):
        with refused("approval_required", rf"{operation} \(destructive\)"):
            await bot.call(operation, name=name)


async def test_a_fork_holds_the_blocks_and_nothing_of_the_players(rig, tmp_path):
    world = rig.world.directory
    for name in ("datapacks/pack/advancements/a.json", "dimensions/minecraft/the_end/entities/r.0.0.mca"):
        (world / name).parent.mkdir(parents=True)
        (world / name).write_text("x")
    symlink(world / "link", tmp_path / "home")
    reports = []
    fork = await rig.owner.request(
        "fork", {"name": "mill"}, on_progress=lambda *report: reports.append(report)
    )
    copied = ["datapacks/pack/advancements/a.json", "level.dat"]
    copied += [f"region/r.{x}.{z}.mca" for x in (-1, 0) for z in (-1, 0)]
    assert files_in(fork["forkDir"]) == copied
    assert all((world / name).read_bytes() == Path(fork["forkDir"], name).read_bytes() for name in copied)
    manifest = fork["manifest"]
    assert manifest["skipped"] == ["advancements", "link", "playerdata", "session.lock", "stats"]
    assert "dimensions/minecraft/the_end/entities/r.0.0.mca" in manifest["stripped"]
    assert (manifest["files"], manifest["bytes"]) == (
        6,
        sum((world / name).stat().st_size for name in copied),
    )
    assert reports[-1] == (manifest["bytes"], manifest["bytes"], "Copying the world")
    assert rig.world.commands == [
        *("tick query", "tick freeze", "save-off", "save-all flush", "tick unfreeze", "save-on")
    ]
    assert (await rig.call("snapshots"))["snapshots"][0]["forkDir"] == fork["forkDir"]


async def test_an_old_copy_never_passes_for_part_of_a_new_snapshot(rig):
    first = await rig.call("fork", name="mill")
    with refused("game_error", "no such dimension"):
        await rig.call("snapshot", name="mill", dimension="nowhere")
    assert Path(first["forkDir"]).is_dir()
    ack = await rig.call("snapshot", name="mill")
    assert not Path(first["forkDir"]).exists()
    assert Path(ack["oldForkDir"], "level.dat").exists()
    await rig.call("fork", name="mill")
    assert sorted(path.name for path in Path(ack["dir"]).iterdir()) == [
        "entities.jsonl",
        "meta.json",
        "world",
    ]


async def test_a_fork_that_would_fill_the_disk_is_refused(rig, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1 << 20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with refused("too_large", "1 MiB free"):
        await rig.call("fork", name="mill")
    assert not rig.world.frozen


async def test_only_the_owner_names_another_world(rig, tmp_path):
    with refused("forbidden", "world_dir"):
        await (await rig.agent()).call("fork", world_dir=str(tmp_path))
    fork = await rig.call("fork", name="all", world_dir=str(tmp_path / "server"))
    assert "mc-agent-server/snapshots" in fork["manifest"]["skipped"]  # or it would copy its own copy


async def test_on_the_control_link_the_games_paths_are_never_local(tmp_path, populated):
    server = ControlServer(ModServer(populated, server_dir=tmp_path / "server", version="0.9.0"))
    async with open_background() as nursery:
        port = await nursery.start(server.serve)
        control = {
            "host": "127.0.0.1",
            "port": port,
            "fingerprint": server.fingerprint,
            "token": server.token,
        }
        async with open_daemon(tmp_path, settings={"link": "control", "control": control}) as rig:
            with refused("unsupported", "regions=false"):
                await rig.call("fork", name="mill")
            fork = await rig.call("fork", name="mill", radius=20, regions=False)
            assert (fork["entities"], fork["radiusApplied"], fork["forkDir"]) == (4, False, None)
            assert not populated.frozen
            with refused("unsupported", "not on this machine"):
                await rig.call("verify", directory="mill")
            copy = str(shutil.copytree(fork["snapshotDir"], tmp_path / "copy"))
            assert (await rig.call("order", directory=copy))["match"]
            assert (await rig.call("verify", directory=copy))["verdict"] == "unverified"
