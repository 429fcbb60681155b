import pytest
import trio
from support.rig import refused

from toolkit._core.storage import store as storage
from toolkit._core.storage.journal import open_journal


@pytest.fixture
def store(tmp_path):
    with open_journal(tmp_path) as journal:
        storage.JournalStore(journal, "plugin:other").set("a:other", 0)
        yield storage.JournalStore(journal, "plugin:p")


def test_bytes_come_back_as_bytes(store):
    values = {"empty": b"", "json": b'"text"', "raw": bytes(range(256)), "text": "text"}
    for key, value in values.items():
        store.set(key, value)
    assert (dict(store.items()), store.get("empty")) == (values, b"")
    store.set("raw", [1])
    assert store.get("raw") == [1]


def test_a_prefix_is_no_pattern(store):
    keys = ["a", "a:", "a:%", "a:é", "a:\U0010ffff!", "a;", "A:b", "a_"]
    for key in keys:
        store.set(key, 1)
    for prefix in ("", "a:", "a:%", "a_", "z"):
        assert [key for key, _ in store.items(prefix)] == sorted(
            key for key in keys if key.startswith(prefix)
        )


def test_a_transaction_is_kept_whole_or_not_at_all(store):
    store.set("old", 1)

    def change():
        store.set("new", 2)
        store.delete("old")
        assert (store.items(), store.get("old")) == ([("new", 2)], None)

    with pytest.raises(ZeroDivisionError), store.transaction():
        _ = change(), 1 / 0
    assert store.items() == [("old", 1)]
    with store.transaction():
        change()
        with pytest.raises(ZeroDivisionError), store.transaction():
            _ = store.set("inner", 3), 1 / 0
        with store.transaction():
            store.set("kept", 4)
    assert store.items() == [("kept", 4), ("new", 2)]


async def test_a_transaction_that_awaits_takes_in_no_other_tasks_writes(store):
    begun, written = trio.Event(), trio.Event()

    async def other():
        await begun.wait()
        store.set("theirs", store.get("mine"))
        written.set()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(other)
        with trio.CancelScope() as scope, store.transaction():
            store.set("mine", 1)
            begun.set()
            await written.wait()
            scope.cancel()
            await trio.lowlevel.checkpoint()
    assert store.items() == [("theirs", None)]


def test_the_limit_on_keys_follows_inserts_deletions_and_rollbacks(store, monkeypatch):
    monkeypatch.setattr(storage, "MAX_KEYS", 2)
    store.set("a", 1)
    with refused("too_large", "2 keys"), store.transaction():
        _ = store.set("b", 1), store.set("c", 1)
    store.set("b", 2)
    store.set("b", 3)
    store.delete("a")
    store.set("c", 4)
    with refused("too_large"):
        store.set("d", 5)
    assert store.items() == [("b", 3), ("c", 4)]
