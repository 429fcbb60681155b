"""What a release stored opens whole in every later one."""

import contextlib
import sqlite3
from pathlib import Path

from support.rig import refused

from toolkit import Effect
from toolkit._core.running import open_core
from toolkit._settings.loading import load_settings

V1 = Path(__file__).parent / "v1"
A_MINUTE_LATER = 1_800_000_060


def settings_of(release, home):
    return load_settings(file=release / "toolkit.toml", environ={"MC_AGENT_HOME": str(home)})


def test_settings_of_format_1(tmp_path):
    settings = settings_of(V1, tmp_path)
    assert (settings.link, settings.server_dir, settings.mcp.port) == ("rcon", V1 / "server", 9770)
    assert (settings.policy.commands, settings.plugins) == ({"tps": Effect.READ}, {"sky": {"longest": 60}})
    assert (settings.receivers["hook"].sender_rate, settings.rcon.log_encoding) == (5, "cp1252")


async def test_a_journal_of_format_1(tmp_path):
    settings = settings_of(V1, tmp_path)
    settings.state.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(settings.state / "journal.sqlite3")) as connection:
        connection.executescript((V1 / "journal.sql").read_text("utf-8"))

    async with open_core(settings, clock=lambda: A_MINUTE_LATER) as core:
        host = core.host_for("test")
        owner, bot = map(host.authenticate, ("owner-token-of-the-fixture", "token-of-the-fixture"))

        first, second = (await owner.call("events", since=0, category="chat"))["events"]
        assert (first["text"], second["text"]) == ("@agent first", "@agent second")
        frozen = await owner.call("context", id=first["context_id"])
        assert frozen["context"]["view"]["block"] == "minecraft:barrel"
        waiting = [(each["seq"], each["state"]) for each in await owner.call("deliveries")]
        assert waiting == [(first["seq"], "dead"), (second["seq"], "waiting")]

        me = await bot.call("whoami")
        assert (me["role"], me["player"], me["tools"]) == ("assistant", "Wren", ["command", "whoami"])
        assert {each["key"]: each["answer"] for each in me["answers"]} == {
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
