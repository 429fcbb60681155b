"""`snapshot` and `entities` mean the same on every version of the mod."""

import json

import pytest
from support.rig import open_rig, refused

from toolkit._interfaces.link import Request

OLD = ["0.5.0", "0.6.0", "0.8.0"]
NETHER = "minecraft:the_nether"


async def snapshot(rig, **params):
    return await rig.core.link.submit(Request("snapshot", params, changes=True)).result()


def populate(world):
    world.summon("cow", (10.5, 70, 2.5))
    world.summon("pig", (60.5, 70, 2.5))
    world.add_player("Moss", position=(0.5, 70, 0.5), dimension=NETHER)
    world.summon("ghast", (3.5, 70, 4.5), dimension=NETHER)
    world.summon("blaze", (40.5, 70, 0.5), dimension=NETHER)


@pytest.mark.parametrize("version", OLD)
async def test_a_snapshot_s_arguments_are_never_taken_for_one_another(tmp_path, version):
    async with open_rig(tmp_path, game={"version": version}) as rig:
        populate(rig.world)
        assert (await snapshot(rig, name="2031"))["id"] == "2031"
        unnamed = await snapshot(rig, dimension="the_nether")
        assert (unnamed["id"][:5], unnamed["dimension"]) == ("snap-", NETHER)
        for radius in (1e-7, 5, 1e22):
            assert (await snapshot(rig, radius=radius, name="mill"))["id"] == "mill"
            meta = json.loads((tmp_path / "server/mc-agent-server/snapshots/mill/meta.json").read_text())
            assert meta["radius"] == radius
        listed = await rig.core.link.submit(Request("snapshots", {})).result()
        assert {entry["id"] for entry in listed["snapshots"]} == {"2031", "mill", unnamed["id"]}


@pytest.mark.parametrize("version", ["0.5.0", "0.9.0"])
async def test_a_name_that_is_not_one_never_reaches_the_mod(tmp_path, version):
    async with open_rig(tmp_path, game={"version": version}) as rig:
        for name in ["../x", "/tmp/x", "old mill", "a:b", ".a", "a.", "CON", "nul.txt", "x" * 65, "é", "a\n"]:
            with refused("bad_request", "cannot name a snapshot"):
                await snapshot(rig, name=name)
        with refused("bad_request", "not a dimension"):
            await snapshot(rig, name="mill", dimension="the nether")
        assert not rig.server.requests


async def test_mod_0_9_gets_no_radius_and_its_ack_says_so(tmp_path):
    async with open_rig(tmp_path, game={"version": "0.9.0"}) as rig:
        populate(rig.world)
        status = await rig.call("status")
        assert {"entities", "snapshot"} <= set(status["capabilities"]) - set(status["hello"]["capabilities"])
        ack = await snapshot(rig, radius=5, name="mill", dimension=NETHER)
        assert (ack["id"], ack["entities"], ack["schema"]) == ("mill", 2, "entity-nbt/1")
        with refused("bad_request", "Start the name with a letter"):
            await snapshot(rig, name="2031")
        assert list(rig.server.requests) == [f"SNAPSHOT mill {NETHER}"]


async def test_mod_0_9_lists_entities_in_our_shape_round_anyone(tmp_path):
    async with open_rig(tmp_path, game={"version": "0.9.0"}) as rig:
        populate(rig.world)
        reply = await rig.call("entities", radius=5, near="Moss")
        (ghast,) = reply["entities"]
        assert [ghast[key] for key in ("type", "x", "y", "z", "vx")] == ["minecraft:ghast", 3.5, 70, 4.5, 0]
        assert (reply["dimension"], reply["radius"]) == (NETHER, 5)
        assert {"yaw", "id", "players"} <= set(reply["unavailable"]) - set(ghast)
        summary = await rig.call("entity_summary", radius=10)
        assert (summary["counts"], summary["shown"][0]["distance"]) == ({"minecraft:cow": 1}, 2)
        rig.world.remove_player("Wren")
        assert (await rig.call("entity_summary"))["counts"] == {"minecraft:ghast": 1, "minecraft:blaze": 1}
