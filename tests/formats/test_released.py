"""What a release stored opens whole in every later one."""

import contextlib
import sqlite3
from pathlib import Path

import attrs
import pytest
from support.rig import refused
from toolkit._operations.building.revision import Source

from toolkit import Effect, SetupError
from toolkit._core.lifecycle import open_core
from toolkit._core.storage import journal
from toolkit._features.edits.editor import Editor
from toolkit._features.edits.undo import traces_of
from toolkit._settings.loading import load_settings
from toolkit._settings.model import Retention

V1, V2, V3, V4, V5 = FORMATS = [Path(__file__).parent / f"v{number}" for number in range(1, 6)]
A_MINUTE_LATER = 1_800_000_060


def settings_of(release, home):
    return load_settings(file=release / "toolkit.toml", environ={"MC_AGENT_HOME": str(home)})


def test_settings_of_format_1(tmp_path):
    settings = settings_of(V1, tmp_path)
    assert (settings.link, settings.server_dir, settings.mcp.port) == ("rcon", V1 / "server", 9770)
    assert (settings.policy.commands, settings.plugins) == ({"tps": Effect.READ}, {"sky": {"longest": 60}})
    assert (settings.receivers["hook"].sender_rate, settings.rcon.log_encoding) == (5, "cp1252")


def restored(release, home, more=""):
    """The settings of a home that holds that release's journal."""
    settings = settings_of(V1, home)
    state = home / "daemons" / str(settings.api.port)
    state.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(state / "journal.sqlite3")) as connection:
        connection.executescript((release / "journal.sql").read_text("utf-8") + more)
    return settings


@pytest.mark.parametrize("release", FORMATS, ids=lambda folder: folder.name)
async def test_a_journal(tmp_path, release):
    settings = restored(release, tmp_path)
    async with open_core(settings, clock=lambda: A_MINUTE_LATER) as core:
        host = core.host_for("test")
        owner, bot = map(host.authenticate, ("owner-token-of-the-fixture", "token-of-the-fixture"))

        first, second = (await owner.call("events", since=0, category="chat"))["events"]
        assert (first["text"], second["text"]) == ("@agent first", "@agent second")
        assert (await owner.call("history"))["lines"][:2] == [
            "1m Wren: @agent first",
            "1m Wren: @agent second",
        ]
        frozen = await owner.call("context", id=first["context_id"])
        assert frozen["context"]["view"]["block"] == "minecraft:barrel"
        waiting = [(each["seq"], each["state"]) for each in await owner.call("deliveries")]
        assert waiting == [(first["seq"], "dead"), (second["seq"], "waiting")]

        me = await bot.call("whoami")
        assert (me["role"], me["player"], me["tools"]) == ("assistant", "Wren", ["command", "whoami"])
        assert {each["key"]: each["answer"] for each in me["answers"] if "effect" not in each["key"]} == {
            "command:ban": "no",
            "command:give": "yes",
        }
        assert [ask["params"] for ask in (await owner.call("approvals"))["asks"]] == [{"command": "op Wren"}]
        repeated = await bot.request("command", {"command": "give Wren cake"}, key="k")
        assert repeated["output"] == ["Gave 1 [Cake] to Wren"]
        assert (await owner.call("audit", agent="bot"))[0]["steps"] == ["give Wren cake"]
        assert core.store("plugin:sky").get("last") == {"kind": "rain"}
        with refused("forbidden", "switched mark off"):
            await owner.call("mark", text="x")


@pytest.mark.parametrize("release", FORMATS, ids=lambda folder: folder.name)
async def test_each_stored_effect_keeps_its_meaning(tmp_path, release):
    async with open_core(restored(release, tmp_path), clock=lambda: A_MINUTE_LATER) as core:
        owner = core.client("test")
        listed, audit = await owner.call("approvals"), await owner.call("audit", agent="bot")
    answers = {(each["key"], each["effect"], each["answer"]) for each in listed["answers"]}
    assert answers >= {("command:give", "write", "yes"), ("command:ban", "destructive", "no")}
    assert [need["effect"] for need in listed["asks"][0]["needs"]] == ["destructive"]
    effects = {each["params"].get("command"): each["effect"] for each in audit}
    assert (effects["give Wren cake"], effects["op Wren"]) == ("write", "destructive")


@pytest.mark.parametrize("release", FORMATS, ids=lambda folder: folder.name)
async def test_a_journal_is_copied_whole_before_it_is_migrated(tmp_path, release):
    def contents(path):
        with contextlib.closing(sqlite3.connect(path)) as connection:
            return [*connection.iterdump(), connection.execute("PRAGMA user_version").fetchone()]

    settings = restored(release, tmp_path)
    before = contents(next(tmp_path.rglob("journal.sqlite3")))
    for _ in range(2):
        async with open_core(settings, clock=lambda: A_MINUTE_LATER):
            pass
    copies = {path.name: contents(path) for path in tmp_path.rglob("journal-*")}
    assert copies == ({} if release is V5 else {f"journal-format{release.name[1:]}.sqlite3": before})


async def test_a_migration_that_fails_leaves_the_old_format(tmp_path, monkeypatch):
    settings = restored(V2, tmp_path)
    monkeypatch.setattr(journal, "MIGRATIONS", [*journal.MIGRATIONS, "DROP TABLE absent"])
    with pytest.raises(SetupError, match="no such table"):
        async with open_core(settings):
            pass
    with contextlib.closing(sqlite3.connect(next(tmp_path.rglob("journal.sqlite3")))) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)


async def test_what_format_2_added(tmp_path):
    async with open_core(restored(V2, tmp_path), clock=lambda: A_MINUTE_LATER) as core:
        assert core.store("plugin:sky").get("icon") == b"\0\xff"
        assert (await core.client("test").call("history"))["lines"][-1] == "1m bot to Wren: A barrel."
        assert [ask.key for ask in core.approvals.asks.pending()] == ["waiting"]
        (run,) = await core.client("test").call("runs")
        assert (run["answer"], run["calls"][0]["operation"]) == ("Hello.", "reply")
        (limited,) = (await core.client("test").call("approvals"))["playerAnswers"]
        assert (limited["for"], limited["rate"]) == ("ops", {"times": 5, "seconds": 86400})
        records = core.parts[Editor].records
        (trace,) = (await traces_of(records, records.get(1))).values()
        assert (trace.old.stacks[0]["id"], trace.new[0].state) == ("minecraft:cake", "minecraft:stone")
        assert [zone.name for zone in core.parts[Editor].zones.describe()] == ["spawn"]
        (answer,) = (await core.client("test", "plugin:sky").call("whoami"))["answers"]
        assert (answer["key"], answer["answer"]) == ("command:weather", "yes")


async def test_what_format_3_added(tmp_path):
    async with open_core(restored(V3, tmp_path), clock=lambda: A_MINUTE_LATER) as core:
        (narrow,) = core.approvals.grants.all("bot", "command:effect")
        assert (narrow.bounds.only, narrow.bounds.most, narrow.bounds.follows_speaker) == (
            ("speed",),
            60,
            True,
        )
        assert core.parts[Editor].records.get(1).player == "Wren"


async def test_what_format_5_added(tmp_path):
    async with open_core(restored(V5, tmp_path), clock=lambda: A_MINUTE_LATER) as core:
        records = core.parts[Editor].records
        assert Source.of(records.source(1)).steps[0].block == "stone"
        assert records.describe(records.get(1)).words == "build me a hut"
        assert await core.client("test").call("audit", player="Wren")


async def test_an_agent_that_was_attended_only_by_default_no_longer_is(tmp_path):
    of_setup = "INSERT INTO agents VALUES ('codex', 'assistant', NULL, CAST('null' AS BLOB), 0, 0, NULL);"
    async with open_core(restored(V2, tmp_path, of_setup), clock=lambda: A_MINUTE_LATER) as core:
        assert [core.agents.get(name).unattended for name in ("bot", "codex")] == [True, False]


async def test_format_1_keeps_its_bodies_names_its_count_of_keys_and_all_its_audit_entries(
    tmp_path, monkeypatch
):
    coined = """INSERT INTO store VALUES ('builtin:bodies:names', 'scout', CAST('{"version":1}' AS BLOB));"""
    settings = attrs.evolve(restored(V1, tmp_path, coined), retention=Retention(audit_megabytes=0.0001))
    async with open_core(settings, clock=lambda: A_MINUTE_LATER) as core:
        assert core.store("builtin:bodies").items() == [("coined:scout", {"version": 1})]
        owner = core.client("test")
        before = await owner.call("audit")
        await owner.call("agent_add", name="another")
        assert (await owner.call("audit"))[:-1] == before
        monkeypatch.setattr("toolkit._core.storage.store.MAX_KEYS", 1)
        with refused("too_large"):
            core.store("plugin:sky").set("second", 2)
