"""`changes` and `as_of`, as an agent that serves a player uses them."""

import base64
import contextlib
import io
import json
import sqlite3

import pytest
import trio
from PIL import Image
from support.building import box as step
from support.past import CHEST, HOLE, WALL, open_home, recorded, write_counts
from support.rig import Clock, open_daemon, refused

from toolkit._features.past import recording
from toolkit._features.past.feature import PastRecord

AROUND = [-8, 60, -8, 16, 80, 16]


async def moss_breaks_in(rig):
    moss = rig.world.add_player("Moss", position=(4.5, 70.0, 7.5))
    await recorded(rig)
    for at in HOLE:
        rig.world.break_block(*at)
    rig.world.take_item(*CHEST, 0)
    write_counts(rig.core.link.files.world.folder, moss.uuid, mined={"oak_planks": 4})
    await recorded(rig)
    return moss


async def asks(rig, player, operation="changes", **params):
    chat = await rig.chat("who broke my wall?", player)
    place = {} if params.keys() & {"box", "x"} else {"context_id": chat["context_id"]}
    return await rig.woken(chat).call(operation, **place, **params)


@pytest.mark.parametrize(("link", "options"), [("rcon", {"paper": True}), ("rcon", {}), ("mod", {})])
async def test_who_broke_my_wall(tmp_path, link, options):
    async with open_home(tmp_path, link, **options) as rig:
        await rig.agent()
        rig.world.add_player("Fern", position=(200.5, 70.0, 0.5))
        rig.world.add_player("Opal", position=(4.5, 72.0, 3.5), game_mode="spectator")  # is never named
        await moss_breaks_in(rig)
        rig.world.set_block(9, 70, 9, "water[level=3]")
        rig.world.set_block(9, 60, 9, "coal_ore")
        told = await asks(rig, "Wren")
        (episode,) = told["episodes"]
        assert told["blocks"] == 5
        assert episode["box"] == [3, 70, 2, 5, 71, 4]
        assert episode["went"] == {"oak_planks": 4}
        assert episode["containers"] == [{"at": [*CHEST], "lost": {"diamond": 12}}]
        assert (sorted(episode["near"]), episode["fits"]) == (["Moss", "Wren"], {"Moss": "mined 4 of 4"})
        assert "not proof" in told["note"]

        then = await asks(rig, "Wren", "block", x=5, y=70, z=2, as_of=episode["since"])
        assert [(each["id"], each["count"]) for each in then["items"]] == [
            ("minecraft:diamond", 12),
            ("minecraft:bread", 5),
        ]
        for as_of, planks in ((episode["since"], len(WALL)), (episode["until"], len(WALL) - 4)):
            wall = await asks(rig, "Wren", "blocks", box=[2, 70, 4, 6, 72, 4], as_of=as_of)
            assert wall["counts"]["minecraft:oak_planks"] == planks


async def test_the_daemon_records_by_itself(tmp_path, monkeypatch):
    for name in ("SAMPLE_SECONDS", "LOOK_SECONDS"):
        monkeypatch.setattr(recording, name, 0.02)
    async with open_home(tmp_path) as rig:
        database = rig.core.parts[PastRecord].recording.past.database

        async def comes_to(select):
            while not await trio.to_thread.run_sync(database.value, select):  # noqa: ASYNC110
                await trio.sleep(0.01)

        rig.world.add_player("Moss", position=(400.5, 70.0, 0.5))
        await comes_to("SELECT count(*) FROM chunks WHERE (x, z)=(25, 0)")
        rig.world.set_block(403, 70, 3, "bricks")
        await comes_to("SELECT count(*) FROM versions WHERE is_made")
        (episode,) = (await rig.call("changes", player="Moss"))["episodes"]
        assert (episode["came"], episode["near"]) == ({"bricks": 1}, ["Moss"])


async def test_a_stranger_learns_nobodys_trail_no_far_chest_and_no_digging(tmp_path):
    async with open_home(tmp_path) as rig:
        await rig.agent()
        await moss_breaks_in(rig)
        for y in (40, 41):
            rig.world.set_block(-20, y, -20, "air")
        rig.world.set_block(-20, 69, -20, "air")
        while_open = await recorded(rig)
        assert (await rig.call("changes", at=[-20, 69, -20], radius=2))["blocks"] == 3
        rig.world.set_block(-20, 69, -20, "dirt")
        rig.world.add_player("Fern", position=(30.5, 70.0, 30.5))
        await recorded(rig)

        told = await asks(rig, "Fern", radius=64)
        assert [each.keys() - {"box", "since", "until", "ago"} for each in told["episodes"]] == [{"went"}]
        assert "Moss" not in json.dumps(told)
        assert "only to the player whose place" in told["note"]
        assert "near" not in (await asks(rig, "Moss"))["episodes"][0]
        shaft = {"box": [-20, 69, -20, -20, 69, -20], "as_of": while_open}
        assert (await rig.call("blocks", **shaft))["counts"] == {"minecraft:air": 1}
        assert (await asks(rig, "Fern", "blocks", **shaft))["counts"] == {"minecraft:dirt": 1}
        for params in ({"box": [500, 0, 500, 510, 9, 510]}, {"radius": 200}):
            with refused("approval_required", "see:others"):
                await asks(rig, "Fern", **params)
        with refused("approval_required", "see:others"):
            await asks(rig, "Fern", "block", x=5, y=70, z=2, as_of="now")
        await rig.call("allow", agent="bot", key="see:others")
        assert "Moss" in (await asks(rig, "Fern", box=AROUND))["episodes"][0]["near"]


@pytest.mark.parametrize(("sleeper", "resident"), [("Wren", "Moss"), ("Moss", "Wren")])
async def test_a_bed_alone_does_not_make_a_lived_in_place_ones_own(tmp_path, sleeper, resident):
    async with open_home(tmp_path) as rig:
        await rig.agent()
        await moss_breaks_in(rig)
        for name in (sleeper, resident):
            rig.world.set_respawn(name, -3, 70, -3)
        await recorded(rig)
        trails, lately = rig.core.parts[PastRecord].recording.past.trails, rig.core.now() - 9000
        sample = [(rig.world.player(resident).uuid, "minecraft:overworld", (4, 70, 0))]
        for seconds in range(0, 4000, 10):
            trails.note(sample, lately + seconds)
        assert "near" not in (await asks(rig, sleeper))["episodes"][0]
        assert "near" in (await asks(rig, resident))["episodes"][0]


async def test_placing_a_block_is_no_test_for_a_base_below(tmp_path):
    async with open_home(tmp_path) as rig:
        await rig.agent()
        rig.world.place_block(-20, 56, -20, "red_bed")
        rig.world.add_player("Fern", position=(-21.5, 56.0, -19.5))
        rig.world.set_respawn("Fern", -20, 56, -20)
        moss = rig.world.add_player("Moss")
        for x, z in ((-20, -20), (-20, 24)):
            moss.position = (x + 1.5, 70.0, z + 0.5)
            moment = await recorded(rig)
            rig.world.set_block(x, 70, z, "bricks")
            await recorded(rig)
            (episode,) = (await asks(rig, "Moss", radius=3, since=moment))["episodes"]
            assert episode["near"] == ["Moss"]


async def test_with_no_record_it_says_so(tmp_path):
    async with open_home(tmp_path) as rig:
        nowhere = await rig.call("changes", box=[9000, 0, 9000, 9009, 9, 9009])
        earlier = await rig.call("changes", box=AROUND, since="3d", until="2d")
        for told in (nowhere, earlier):
            assert "blocks" not in told
            assert "no record" in told["note"]
        assert (nowhere["recordedSince"], bool(earlier["recordedSince"])) == (None, True)
        then = await rig.call("block", x=3, y=70, z=4, as_of="2d")
        assert not then["known"]
        assert "no record" in then["reason"]
        for params, words in (({"since": "soon"}, "since must be"), ({"until": "2999-01-01"}, "future")):
            with refused("bad_request", words):
                await rig.call("changes", box=AROUND, **params)
        with refused("too_large"):
            await rig.call("changes", box=[-(10**7), 0, -(10**7), 10**7, 9, 10**7])


async def test_episodes_part_by_place_time_and_kind_and_our_own_are_named(tmp_path):
    clock = Clock()
    async with open_home(tmp_path, daemon={"clock": clock}) as rig:
        for at in ((14, 70, 14), (15, 70, 14), (16, 70, 14), (-20, 70, -20)):
            rig.world.set_block(*at, "bricks")
        await recorded(rig)
        rig.world.break_block(16, 70, 14)
        await recorded(rig)
        built = await rig.call("build", steps=[step(0, 0, 0, 1, 0, 0, block="dirt")], at=[14, 70, 12])
        episodes = (await rig.call("changes", at=[0, 70, 0], limit=9))["episodes"]
    assert [(each.get("went"), each.get("came"), each.get("edit")) for each in episodes[:2]] == [
        (None, {"dirt": 2}, built["edit"]),
        ({"bricks": 1}, None, None),
    ]
    assert (episodes[0]["by"], "near" in episodes[0]) == (["the Toolkit"], False)
    assert {(each["came"]["bricks"], *each["near"]) for each in episodes[2:]} == {(3, "Wren"), (1,)}


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
async def test_coreprotect_makes_a_name_certain_and_its_chat_stays_shut(tmp_path, journal):
    (folder := tmp_path / "server" / "plugins" / "CoreProtect").mkdir(parents=True)
    async with open_home(tmp_path) as rig:
        at = int(rig.core.now())
        await moss_breaks_in(rig)
        with contextlib.closing(sqlite3.connect(folder / "database.db")) as log:
            log.executescript(f"""PRAGMA journal_mode={journal};
                CREATE TABLE co_world (id, world);
                INSERT INTO co_world VALUES (1, 'world'), (2, 'world_nether');
                CREATE TABLE co_user (id, time, user, uuid);
                INSERT INTO co_user VALUES (1, 0, 'Moss', ''), (2, 0, 'Fern', ''), (3, 0, 'Opal', '');
                CREATE TABLE co_chat (message); INSERT INTO co_chat VALUES ('/login secret');
                CREATE TABLE co_block (time, user, wid, x, y, z, action, rolled_back);
                CREATE TABLE co_container (time, user, wid, x, y, z, action, rolled_back);
                INSERT INTO co_block VALUES ({at}, 1, 1, 3, 70, 4, 0, 0), ({at}, 1, 1, 4, 70, 4, 0, 0),
                    ({at}, 3, 2, 3, 70, 4, 0, 0), (9, 3, 1, 3, 70, 4, 1, 0),
                    ({at}, 3, 1, 3, 70, 4, 2, 0);
                INSERT INTO co_container VALUES ({at}, 2, 1, 5, 70, 2, 0, 0);""")
            (episode,) = (await rig.call("changes", box=AROUND))["episodes"]
            assert (episode["by"], "fits" in episode) == (["Moss", "Fern"], False)
            log.executescript("""DROP TABLE co_user;
                CREATE VIEW co_user AS SELECT 1 AS id, message AS user FROM co_chat""")
        assert "secret" not in json.dumps(await rig.call("changes", box=AROUND))
        assert [each.name for each in folder.iterdir()] == ["database.db"]


async def test_pictures_show_the_past_and_mark_what_went_and_came(tmp_path):
    def colours(result):
        pixels = Image.open(io.BytesIO(base64.b64decode(result["image"]["data"]))).convert("RGB")
        return [colour for _, colour in pixels.getcolors(1 << 20)]

    def marks(result):
        red = any(r > 2.5 * max(g, b) and r > 90 for r, g, b in colours(result))
        return red, any(g > 1.5 * r and g > 4 * b and g > 120 for r, g, b in colours(result))

    async with open_home(tmp_path) as rig:
        view = {"view": "corner", "at": [4, 70, 4], "radius": 6}
        moment = await recorded(rig)
        before = await rig.call("picture", **view, as_of="now")
        await moss_breaks_in(rig)
        assert marks(await rig.call("changes", box=AROUND, picture=True)) == (True, False)
        rig.world.set_block(1, 70, 6, "bricks")
        await recorded(rig)
        assert marks(await rig.call("changes", box=AROUND, picture=True)) == (True, True)
        assert (await rig.call("picture", **view, as_of=moment))["image"] == before["image"]
        assert (await rig.call("picture", **view, as_of="now"))["image"] != before["image"]


async def test_building_spares_dirt_that_a_player_placed_even_after_the_record_has_aged(tmp_path):
    clock, cover = Clock(), [step(0, 0, 0, block="stone")]
    async with open_home(tmp_path, daemon={"clock": clock}) as rig:
        await rig.call("build", steps=[step(0, 0, 0, block="dirt")], at=[-6, 70, -8])
        for at in ((-6, 70, -6), (-25, 70, -25)):  # the second is far from everyone
            rig.world.set_block(*at, "dirt")
        await recorded(rig)
        clock.ahead = 90 * 86400
        await rig.core.parts[PastRecord].recording.age(None)
        tried = [
            await rig.call("build", steps=cover, at=at, preview=True)
            for at in ([-6, 70, -6], [-25, 70, -25], [-6, 70, -8])
        ]
    assert [(each["changed"], each.get("spared")) for each in tried] == [
        (0, {"placed": 1}),
        (1, None),
        (1, None),
    ]


async def test_it_catches_up_after_downtime_and_claims_no_witness(tmp_path):
    async with open_home(tmp_path) as rig:
        world, server = rig.world, rig.server
    world.break_block(*HOLE[0])
    world._disk.save_all(flush=True)
    with contextlib.closing(sqlite3.connect(rig.core.settings.state / "past.sqlite3")) as stored, stored:
        for table in ("stays", "watches"):  # as if that had been long before
            stored.execute(f"UPDATE {table} SET since=since-9000, until=until-9000")
    async with open_daemon(tmp_path, (world, server), {"link": "files"}) as rig:
        told = await rig.call("changes", box=AROUND)
    assert [(each["went"], "near" in each) for each in told["episodes"]] == [({"oak_planks": 1}, False)]
    assert "whereabouts" in told["note"]


async def test_one_players_records_can_be_erased_from_the_file_itself(tmp_path):
    async with open_home(tmp_path) as rig:
        moss = await moss_breaks_in(rig)
        rig.world.remove_player("Moss")
        await recorded(rig)
        assert (await rig.call("past_forget", player=" moss"))["records"] >= 2
        (episode,) = (await rig.call("changes", box=AROUND))["episodes"]
        assert (episode["near"], "fits" in episode) == (["Wren"], False)
        files = rig.core.settings.state.glob("past.sqlite3*")
        assert not any(moss.uuid.encode() in each.read_bytes() for each in files)
        with refused("bad_request", "No player"):
            await rig.call("past_forget", player="x" * 36)


async def test_the_owner_can_leave_players_out_or_switch_it_all_off(tmp_path):
    async with open_home(tmp_path / "a", settings={"past": {"players": False}}) as rig:
        await moss_breaks_in(rig)
        (episode,) = (await rig.call("changes", box=AROUND))["episodes"]
        assert (episode["went"], episode.keys() & {"near", "fits"}) == ({"oak_planks": 4}, set())
        game = rig.world, rig.server
    settings = {"link": "files", "world": str(tmp_path / "a/server/world"), "past": {"enabled": False}}
    async with open_daemon(tmp_path / "b", game, settings) as rig:
        with refused("unsupported", "not being recorded"):
            await rig.call("changes", box=AROUND)
        assert not (await rig.call("past"))["enabled"]
        assert not list(rig.core.settings.state.glob("past*"))
