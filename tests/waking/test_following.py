"""Receivers follow the settings file, and no change loses an event or repeats or cuts off a try."""

import contextlib
import threading

import attrs
import pytest
from support.receiver import Receiver
from support.rig import open_rig, until
from support.waking import ended, heard, noted

from toolkit._features.deliveries.backlog import Deliveries
from toolkit._settings.loading import settings_from

SLOW = """
text = json.loads(given)["data"]["text"]
note(text)
if text == "slow":
    wait_for("go")
print(sys.argv[1:], text)
"""


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("toolkit._transports.forwarder._LOOK_SECONDS", 0.01)


@contextlib.asynccontextmanager
async def following(folder):
    """A daemon that starts with no receiver, and what saves others in its file."""
    async with open_rig(folder, transports=["jsonl", "forwarder"]) as rig:
        await rig.agent()
        settings = rig.core.settings
        (settings.home / "toolkit.toml").touch()

        async def save(given):
            receivers = settings_from(given, home=settings.home).receivers
            object.__setattr__(settings, "reread", lambda: attrs.evolve(settings, receivers=receivers))
            await rig.call("reload")

        yield rig, save


def status(rig):
    return rig.core.parts[Deliveries].status()


async def test_a_command_is_added_changed_and_removed_under_its_runs(tmp_path, program):
    def version(word, **options):
        settings = program(SLOW, **options)
        settings["receivers"]["helper"]["command"].append(word)
        return settings

    async with following(tmp_path) as (rig, save):
        await save(version("old", daily_runs=1))
        await rig.chat("slow")
        await noted(tmp_path, "slow")
        await rig.chat("next")
        await save(version("new", daily_runs=3))
        (tmp_path / "go").touch()
        assert [run["answer"] for run in await ended(rig, 2)] == ["['old'] slow", "['new'] next"]

        for name in ("go", "slow"):
            (tmp_path / name).unlink()
        await rig.chat("slow")
        await noted(tmp_path, "slow")
        await save({})
        await rig.chat("unwanted")
        (tmp_path / "go").touch()
        await until(lambda: not status(rig))
        assert [run["outcome"] for run in await rig.call("runs")] == ["answered"] * 3

        await save(version("back", daily_runs=3))
        await rig.chat("fourth")
        await until(lambda: "limit" in heard(rig)[-1])


async def test_a_webhook_is_added_and_moved_with_a_post_under_way(tmp_path, receiver):
    arrived, go = threading.Event(), threading.Event()
    receiver.status = lambda _: arrived.set() or (go.wait(30) and 202)
    with Receiver() as other:
        async with following(tmp_path) as (rig, save):
            await save(receiver.settings(events="chat"))
            await rig.chat("first")
            await until(arrived.is_set)
            await rig.chat("second")
            await save(other.settings(events="chat"))
            await rig.chat("third")
            go.set()
            await until(lambda: status(rig)["hook"]["delivered"] == 3)
            assert [[post.text for post in each.posts] for each in (receiver, other)] == [
                ["first"],
                ["second", "third"],
            ]
            await save({})
            await until(lambda: not status(rig))


async def test_a_command_hands_over_to_a_webhook_and_back(tmp_path, program, receiver):
    async with following(tmp_path) as (rig, save):
        await save(program(SLOW))
        await rig.chat("slow")
        await noted(tmp_path, "slow")
        await save(receiver.settings("helper", events="chat"))
        await rig.chat("posted")
        (tmp_path / "go").touch()
        await until(lambda: status(rig)["helper"]["delivered"] == 2)
        await save(program(SLOW))
        await rig.chat("again")
        assert [run["text"] for run in await ended(rig, 2)] == ["slow", "again"]
        assert [post.text for post in receiver.posts] == ["posted"]


async def test_a_wrong_webhook_says_why_and_a_removed_one_keeps_its_letters(tmp_path, receiver):
    async with following(tmp_path) as (rig, save):
        await save(receiver.settings(events="chat", url="nowhere", agent="bot"))
        await rig.chat("kept")
        await until(lambda: "needs a url" in status(rig)["hook"]["advice"])
        await save({})
        await rig.chat("unwanted")
        assert "Put it back" in status(rig)["hook"]["advice"]
        await save(receiver.settings(events="chat"))
        await until(lambda: status(rig)["hook"]["delivered"])
        await save({})
        await until(lambda: not status(rig))
        assert [post.text for post in receiver.posts] == ["kept"]
        assert "bot" in rig.core.authority.woken


async def test_a_secrets_file_is_followed_too(tmp_path, receiver):
    file = tmp_path / "secret"
    async with following(tmp_path) as (rig, save):
        await save({"receivers": {"hook": {"url": receiver.url, "secret_file": str(file), "events": "chat"}}})
        await rig.chat("kept")
        await until(lambda: str(file) in status(rig)["hook"]["advice"])
        file.write_text("a secret that came late")
        assert (await receiver.next()).text == "kept"
