"""The store, with no daemon: what reads back, what is nature, and what is let go."""

import contextlib
import random
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from support.past import Files, done, write_counts
from support.rig import refused

from toolkit.worlds import _decoder, nbt
from toolkit.worlds._past import database

DAY = 86400
STATES = [f"minecraft:{name}" for name in ("stone", "dirt", "oak_planks", "water[level=3]", "kelp[age=2]")]


def chest(*counts):
    items = [{"Slot": nbt.Byte(slot), "id": "minecraft:diamond", "count": n} for slot, n in enumerate(counts)]
    return {"id": "minecraft:chest", "Items": items}


def change_at_random(files, chance):
    for _ in range(chance.randrange(12)):
        at = chance.randrange(12, 20), chance.choice((3, 4, 40, 90)), chance.randrange(14, 18)
        files.blocks.pop(at, None)
        files.entities.pop(at, None)
        if (roll := chance.random()) < 0.2:
            files.blocks[at], files.entities[at] = "minecraft:chest", chest(chance.randrange(1, 4))
        elif roll < 0.7:
            files.blocks[at] = chance.choice(STATES)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.mark.parametrize("seed", range(6))
def test_every_recorded_moment_reads_back_through_kills_imports_and_removals(files, seed):
    chance, moments, backups = random.Random(seed), {}, {}
    for number in range(14):
        change_at_random(files, chance)
        if chance.random() < 0.35:  # while the daemon is away, and only a backup knows of it
            backups[f"backup{number}"] = files.save(into=f"backup{number}"), files.as_it_is()
            continue
        moment = files.save()
        if chance.random() < 0.4:  # it dies between two steps of its look
            for _ in zip(
                range(chance.randrange(4)), files.recorder.follow_changes(files.world), strict=False
            ):
                pass
            files.restart()
        files.look()
        moments[moment] = files.as_it_is()
    names = chance.sample(sorted(backups), len(backups))
    sources = {name: files.take(name) for name in names}
    assert len(moments) > 3
    for moment, expected in [*moments.items(), *backups.values()]:
        assert files.at(moment) == files.at(moment + 30) == expected
    for name in names[::2]:
        done(files.keeper.remove(sources[name]))
        del backups[name]
    for moment, expected in [*moments.items(), *backups.values()]:
        assert files.at(moment) == expected


def test_taking_in_a_save_reads_no_other_chunks_history(files):
    def steps_of_sqlite(y):
        files.blocks[1, y, 1], steps = "minecraft:oak_planks", []
        files.save()
        stored._connection.set_progress_handler(lambda: steps.append(1), 1)
        files.look()
        return len(steps)

    stored = files.past.database
    files.save()
    files.look()
    alone = steps_of_sqlite(1)
    ((other,),) = stored.run("INSERT INTO chunks (dimension, x, z) VALUES ('other', 0, 0) RETURNING id")
    for at in range(2000):
        stored.run("INSERT INTO versions (chunk, source, at, seen) VALUES (?,0,?,?)", other, at, at)
    assert steps_of_sqlite(2) < alone + 2000


def test_two_backups_of_an_untouched_chunk_are_taken_newest_first(files):
    files.blocks[1, 1, 1] = "minecraft:oak_planks"
    first, before = files.save(into="older"), files.as_it_is()
    shutil.copytree(files.folder / "older", files.folder / "newer")
    level = {"Data": {"LastPlayed": nbt.Long((first + 9) * 1000)}}
    (files.folder / "newer" / "level.dat").write_bytes(nbt.dumps(level))
    files.blocks = {}
    files.save()
    files.look()
    for name in ("newer", "older", "newer"):
        files.take(name)
    assert (files.at(first), files.at(first + 9), files.at(files.now)) == (before, before, ({}, {}))
    assert [each.chunks for each in files.keeper.imports()] == [4, 4]
    (passage,) = files.world.dimension().history((0, 0, 0, 9, 9, 9)).passages
    assert (passage.since, passage.until) == (first + 9, files.now)


def test_a_process_that_is_killed_within_a_step_leaves_the_record_whole(files):
    files.blocks[1, 1, 1] = "minecraft:oak_planks"
    first, before = files.save(), files.as_it_is()
    files.look()
    files.past.database.close()
    files.blocks = {(2, 2, 2): "minecraft:dirt"}
    second = files.save()
    code = """
import os, sys
from pathlib import Path
from toolkit.worlds import SavedWorld
from toolkit.worlds._past.past import Past
from toolkit.worlds._past.versions import Versions
Versions._add_row = lambda *_: os._exit(9)  # the step before it has been written
world = SavedWorld(Path(sys.argv[1], "world"))
world.past = Past(Path(sys.argv[1], "past.sqlite3"))
world.dimension().history((0, 0, 0, 9, 9, 9))
"""
    assert subprocess.run([sys.executable, "-c", code, files.folder], check=False).returncode == 9
    files.restart()
    files.look()
    assert (files.at(first), files.at(second)) == (before, files.as_it_is())


def test_before_the_record_a_chunk_is_unknown_unless_it_has_lain_untouched(files):
    files.blocks[1, 1, 1] = "minecraft:stone"
    saved = files.save(InhabitedTime=nbt.Long(0))
    files.look()
    assert files.past.database.value("SELECT count(*) FROM chunks") == 0  # nobody has been there
    assert files.at(saved + 5) == files.as_it_is()
    assert files.at(saved - 5) is None


def test_a_look_at_unchanged_files_decodes_nothing(files, monkeypatch):
    files.save()
    files.look()
    files.restart()
    monkeypatch.setattr(nbt, "parse", None)
    monkeypatch.setattr(_decoder, "decode_chunk", None)
    done(files.recorder.survey(files.world), files.recorder.follow_changes(files.world))
    assert files.past.database.value("SELECT count(*) FROM versions") == 4


@pytest.mark.parametrize(
    ("old", "new", "is_made"),
    [
        ("air", "water[level=2]", False),
        ("air", "lava[level=0]", True),
        ("water[level=1]", "water[level=0]", False),
        ("water[level=0]", "kelp_plant", False),
        ("water[level=0]", "ice", False),
        ("water[level=0]", "cobblestone", True),
        ("lava[level=2]", "cobblestone", False),
        ("stone", "coal_ore", False),
        ("stone", "granite", False),
        ("diamond_ore", "stone", True),
        ("stone", "dirt", True),
        ("dirt", "grass_block[snowy=false]", False),
        ("air", "dirt", True),
        ("air", "cave_air", False),
        ("oak_leaves[distance=3,persistent=false]", "air", False),
        ("oak_leaves[distance=3,persistent=true]", "air", True),
        ("wheat[age=2]", "wheat[age=5]", False),
        ("wheat[age=7]", "air", True),
        ("poppy", "air", True),
        ("oak_door[facing=north,open=false]", "oak_door[facing=north,open=true]", False),
        ("oak_stairs[facing=north]", "oak_stairs[facing=east]", True),
        ("oak_slab[type=bottom]", "oak_slab[type=double]", True),
        ("copper_block", "exposed_copper", False),
        ("oak_sapling[stage=1]", "oak_log[axis=y]", False),
        ("oak_planks", "fire[age=3]", True),
        ("torch", "water[level=4]", True),
    ],
)
def test_nature_is_recorded_but_is_nobodys_doing(files, old, new, is_made):
    files.blocks[1, 1, 1] = f"minecraft:{old}"
    first = files.save()
    files.look()
    files.blocks[1, 1, 1] = f"minecraft:{new}"
    files.save()
    assert files.made() == ({(1, 1, 1)} if is_made else set())
    assert files.world.dimension().as_of(first).chunk(0, 0).state(1, 1, 1) == f"minecraft:{old}"


def test_a_tree_grows_gravel_falls_and_a_hopper_works_by_themselves(files):
    files.blocks = {
        (8, 9, 8): "minecraft:gravel",
        (9, 3, 9): "minecraft:hopper",
        (9, 2, 9): "minecraft:chest",
    }
    files.entities = {(9, 3, 9): chest(3), (9, 2, 9): chest(3)}
    files.save()
    files.look()
    files.blocks |= {(2, y, 2): "minecraft:oak_log" for y in (1, 2, 3)} | {(14, 1, 14): "minecraft:oak_log"}
    files.blocks |= {(x, 4, z): "minecraft:oak_leaves[persistent=false]" for x in (1, 3) for z in (1, 3)}
    files.blocks[8, 2, 8] = files.blocks.pop((8, 9, 8))
    files.entities = {(9, 3, 9): chest(1), (9, 2, 9): chest(1)}
    files.save()
    assert files.made() == {(14, 1, 14), (9, 2, 9)}


@pytest.mark.parametrize(
    ("hopper", "count", "is_made"),
    [
        ((9, 3, 9), 5, False),
        ((8, 2, 9), 5, False),
        ((9, 1, 9), 1, False),
        ((9, 1, 9), 5, True),
        ((8, 1, 9), 1, True),
    ],
)
def test_what_a_hopper_fills_or_drains_is_nobodys_doing(files, hopper, count, is_made):
    files.blocks = {hopper: "minecraft:hopper", (9, 2, 9): "minecraft:chest"}
    for held in (3, count):
        files.entities = {hopper: chest(), (9, 2, 9): chest(held)}
        files.save()
        files.look()
    assert files.made() == ({(9, 2, 9)} if is_made else set())


def test_counts_go_with_the_days_or_when_forgotten_and_come_back_only_with_their_player(files):
    def counted():
        done(files.past.trails.count(files.world.statistics_files(), files.now))
        return files.past.database.value("SELECT count(*) FROM counts")

    files.save()
    write_counts(files.world.folder, WREN, mined={"stone": 3})
    assert counted() == 1
    files.past.trails.forget(WREN)
    files.restart()
    assert counted() == 0
    files.past.trails.note([(WREN, "minecraft:overworld", (0, 0, 0))], files.now)
    assert counted() == 1
    files.now += 31 * DAY
    files.past.trails.note([], files.now)
    done(files.keeper.age(30))
    assert counted() == 0


def test_a_backup_of_another_world_is_refused(files):
    for seed, name in enumerate(("one", "other")):
        files.save(into=name)
        level = {
            "Data": {"LastPlayed": nbt.Long(files.now * 1000), "WorldGenSettings": {"seed": nbt.Long(seed)}}
        }
        (files.folder / name / "level.dat").write_bytes(nbt.dumps(level))
    files.take("one")
    with refused("bad_request", "another seed"):
        files.take("other")


def test_an_upgrade_and_a_chunk_that_is_generated_anew_blame_nobody(files):
    files.blocks, files.entities = {(1, 1, 1): "minecraft:chest"}, {(1, 1, 1): chest()}
    files.entities[1, 1, 1]["Items"] = [{"Slot": nbt.Byte(0), "id": "minecraft:bow", "tag": {"Damage": 3}}]
    first = files.save(version=3700)
    files.look()
    files.entities[1, 1, 1]["Items"][0] = {"id": "minecraft:bow", "components": {"minecraft:damage": 3}}
    files.save()
    files.look()
    files.blocks, files.entities = {}, {}
    files.save(InhabitedTime=nbt.Long(5))
    assert files.made() == set()
    then = files.world.dimension().as_of(first).chunk(0, 0)
    assert (then.data_version, then.block_entities[1, 1, 1]["Items"][0]["tag"]) == (3700, {"Damage": 3})


def test_days_end_the_record_but_not_an_import(files):
    moments = []
    for number, (after, into) in enumerate(
        [(1, "backup"), (DAY, "world"), (DAY, "world"), (40 * DAY, "world")]
    ):
        files.blocks[number, 1, 1] = "minecraft:oak_planks"
        moments.append((files.save(after, into), files.as_it_is()))
        files.look()
    source = files.take("backup")
    done(files.keeper.age(30))
    assert [files.at(at) == state for at, state in moments] == [True, False, True, True]
    done(files.keeper.remove(source))
    assert [files.at(at) for at, _ in moments] == [None, None, moments[2][1], moments[3][1]]


def test_after_a_day_only_natures_saves_are_joined(files):
    moments = []
    for state in ("water[level=1]", "water[level=2]", "water[level=3]", "water[level=4]", "dirt", "stone"):
        files.blocks[1, 1, 1] = f"minecraft:{state}"
        moments.append((files.save(), files.as_it_is()))
        files.look()
    files.now += 2 * DAY
    done(files.keeper.age(30))
    assert [files.at(at) == state for at, state in moments] == [True, False, False, True, True, True]


def test_at_its_cap_the_oldest_goes_and_the_newest_still_reads(tmp_path):
    files, chance, moments = Files(tmp_path, most_bytes=120_000), random.Random(1), []
    for _ in range(30):
        cells = ((chance.randrange(32), chance.randrange(16), chance.randrange(32)) for _ in range(1500))
        files.blocks = {at: chance.choice(STATES) for at in cells}
        moments.append((files.save(), files.as_it_is()))
        files.look()
        assert files.past.database.size() <= 120_000
    assert files.at(moments[0][0]) is None
    assert all(files.at(at) == state for at, state in moments[-3:])


def test_a_nearly_full_disk_is_left_alone_and_the_record_still_reads(files, monkeypatch):
    first, before = files.save(), files.as_it_is()
    files.look()
    files.blocks[1, 1, 1] = "minecraft:dirt"
    files.save()
    monkeypatch.setattr(database, "SPARE_BYTES", shutil.disk_usage(files.folder).total)
    for job in (files.look, lambda: files.past.trails.note([], files.now)):
        with refused("busy", "nearly full"):
            job()
    assert files.at(first) == before
    assert "nearly full" in files.world.dimension().history((0, 0, 0, 9, 9, 9)).stale
    monkeypatch.undo()
    files.look()
    assert files.at(files.now) == files.as_it_is()


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [("PRAGMA user_version=2", "unsupported", "a newer Toolkit"), (None, "internal", "is damaged")],
)
def test_a_file_that_cannot_be_used_is_left_as_it_is(files, script, code, words):
    files.save()
    files.look()
    files.past.database.close()
    path = files.past.database.path
    if script:
        with contextlib.closing(sqlite3.connect(path)) as connection:
            connection.execute(script)
    else:
        path.write_bytes(b"not a database" * 100)
    before = path.read_bytes()
    files.restart()
    with refused(code, words):
        files.made()
    assert files.world.dimension().placed(0, 0) == set()  # so building goes on
    assert path.read_bytes() == before


def test_a_record_of_the_first_format_opens_whole(tmp_path):
    """It was made by these saves, the first as an import."""
    stored = Path(__file__).parents[1] / "formats" / "past1" / "past.sql"
    with contextlib.closing(sqlite3.connect(tmp_path / "past.sqlite3")) as connection:
        connection.executescript(stored.read_text("utf-8"))
    files = Files(tmp_path)
    assert files.at(1_700_000_060) == ({(1, 1, 1): "minecraft:chest"}, {(1, 1, 1): chest(3)["Items"]})
    assert files.at(1_700_000_120) == ({(1, 1, 1): "minecraft:chest"}, {(1, 1, 1): chest(1)["Items"]})
    assert files.at(1_700_000_180) == ({(2, 1, 1): "minecraft:dirt"}, {})
    assert files.world.dimension().placed(0, 0) == {(2, 1, 1)}
    assert [each.chunks for each in files.keeper.imports()] == [4]
    (passage,) = files.world.dimension().history((0, 0, 0, 9, 9, 9), 1_700_000_120).passages
    assert files.past.trails.rises(passage.since, passage.until)[WREN].used == {"minecraft:dirt": 1}


WREN = "00000000-0000-4000-8000-000000000001"
