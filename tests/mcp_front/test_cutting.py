import json

from hypothesis import given
from hypothesis import strategies as st
from toolkit._transports.mcp.tools import MAX_BYTES, success

from toolkit import Image

_leaves = (
    st.none() | st.integers() | st.builds(str.__mul__, st.text(max_size=4), st.sampled_from([1, 90, 20_000]))
)
_values = st.recursive(
    _leaves,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=4),
    max_leaves=12,
)


def shown(value):
    text = success(value).content[0].text
    assert len(text.encode()) <= MAX_BYTES
    return json.loads(text)


@given(_values)
def test_any_result_fits_and_keeps_its_small_fields(value):
    whole = {"data": value, "total": 7, "failed": True}
    body = shown(whole)
    assert (body["total"], body["failed"]) == (7, True)
    assert body == whole or body["resultCut"]["shown"]


def test_a_long_list_at_the_top_is_wrapped():
    body = shown(list(range(20_000)))
    assert body["result"] == list(range(len(body["result"])))
    assert body["resultCut"]["shown"] == {"result": f"{len(body['result'])} of 20000 items"}


def test_an_object_with_very_many_fields_loses_the_largest():
    body = shown({f"key{number}": "x" * 50 for number in range(50_000)} | {"ok": True})
    assert body["ok"]
    assert body["resultCut"]["shown"]["."].endswith("of 50001 fields")


def test_one_huge_event_is_shortened_and_the_next_is_not_skipped():
    events = [{"seq": 4, "text": '"' * 100_000}, {"seq": 9, "text": "hi"}]
    body = shown({"next": 12, "events": events})
    assert (body["next"], [event["seq"] for event in body["events"]]) == (4, [4])
    assert body["events"][0]["text"].endswith('"...')


def test_an_image_is_image_content_and_is_never_cut():
    image = Image(b"\x89PNG\r\n" + bytes(2 * MAX_BYTES))
    not_one = {"mediaType": "image/png", "data": "a player's words"}
    text, shown = success({"changed": 3, "views": [image], "sign": not_one}).content
    assert (shown.type, shown.mime_type, shown.data) == ("image", "image/png", image["data"])
    left = {"mediaType": "image/png", "attachment": 1}
    assert json.loads(text.text) == {"changed": 3, "views": [left], "sign": not_one}
