"""The chaos run must be able to fail."""

import json

from support.receiver import Post

from chaos.verdict import Plan, Record, Round, broken_promises, starvation


def chat(seq, number):
    return {"eventId": f"s:{seq}", "text": f"chat {number}"}


def post(seq, status=202, **extra):
    body = json.dumps({"eventId": f"s:{seq}", "sequence": seq, **extra}).encode()
    return Post("/", {"X-Request-ID": f"s:{seq}"}, body, status)


def test_each_broken_promise_is_counted():
    record = Record(
        journalled=[chat(1, 0), chat(2, 1), chat(3, 1)],
        posts=[post(2, 500), post(2, changed=True), post(1), post(3, 500)],
        ran=["a", "a"],
        outcomes={"a": ["ok"], "b": ["ok"], "c": ["result_unknown"]},
        wrong_replies=1,
    )
    counts = broken_promises(Plan("control", seed=1, chats=3, commands=3, kills=0), record)
    assert list(counts.values()) == [1] * 8


def test_each_kind_of_starvation_is_counted():
    fine = Round("fine", [0.2], [0.1], peak_megabytes=120, told={"ok": 1})
    starved = Round("starved", [0.2, 1.1], [], contexts_lost=1, peak_megabytes=201)
    assert list(starvation([fine, starved]).values()) == [1] * 5
