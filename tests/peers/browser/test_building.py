"""A build's ask, its undo, and zones."""

import re
from unittest import mock

import pytest
from playwright.sync_api import expect
from support.building import NETHERITE, box
from support.pages import button
from support.rig import refused, until

from toolkit._core.calls.call import RunningCall


def test_a_build_is_seen_before_its_yes_and_its_undo_says_what_it_kept(stage):
    stage.start()
    stage.call("command", command=f"setblock 4 70 4 chest{NETHERITE}")
    ask = stage.as_agent("bot", "build", at=[3, 70, 3], steps=[box(0, 0, 0, 2, 1, 2)], replace="all").details[
        "ask"
    ]
    page = stage.open("Overview")
    card = page.get_by_role("article", name=f"Ask {ask}")
    expect(card).to_contain_text(f"Ask {ask} on")
    expect(card.locator(".summary")).to_contain_text("It changes 18 blocks")
    expect(card.locator(".summary .bad").last).to_contain_text("64 netherite_ingot")
    expect(card.locator(".pictures figcaption")).to_have_text(["before", "after"])
    before, after = (each.get_attribute("src") for each in card.locator("img").all())
    assert before != after
    assert card.locator("img").first.evaluate("async image => (await image.decode(), image.naturalWidth)")
    card.get_by_role("button", name="Run once").click()
    expect(card).to_have_class("card ask closed")
    expect(card).not_to_contain_text("Working")

    stage.call("command", command="setblock 3 71 3 gold_block")
    page.get_by_role("link", name="Edits").click()
    edit = page.get_by_role("article", name="Edit 1")
    assert edit.locator("img").evaluate("async image => (await image.decode(), image.naturalWidth)")
    edit.get_by_role("button", name="Undo").click()
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(edit.locator(".notice.warn")).to_contain_text("17 blocks put back, 1 kept.")
    expect(edit.locator(".notice")).to_contain_text("3 71 3 minecraft:gold_block: changed since")
    assert "netherite" in stage.call("command", command="data get block 4 70 4")["output"][0]
    page.reload()
    expect(edit.locator(".badge")).to_have_text(["undone", "1 block kept"])

    expect(page.get_by_role("article", name="Edit 2")).to_contain_text("undo of edit 1: ")
    button(edit, "Redo").click()
    button(page.get_by_role("dialog"), "Redo").click()
    expect(edit.locator(".notice")).to_contain_text("17 blocks set again")
    expect(page.get_by_role("article", name="Edit 3")).to_contain_text("redo of edit 1: ")
    edit.get_by_role("link", name="3 70 3 to 5 71 5").click()
    expect(page.locator(".where")).to_contain_text("x 4, z 4")
    expect(page.locator(".marked")).to_be_visible()


def test_an_undo_that_is_cut_off_says_how_far_it_came(stage):
    stage.start()
    posts = [box(0, y, z, repeat=[12, 2, 0, 0]) for y in (0, 2) for z in range(0, 24, 2)]
    stage.call("build", at=[10, 80, 10], steps=posts)
    page = stage.open("Edits")
    edit = page.get_by_role("article", name="Edit 1")

    def stall_at_the_undo(call, *_):
        if call.operation.name == "undo":
            stage.game.server.stall()

    with mock.patch.object(RunningCall, "progress", stall_at_the_undo):
        button(edit, "Undo").click()
        button(page.get_by_role("dialog"), "Undo").click()
        expect(edit.locator(".badge")).to_have_text("Working…")
        stage.wait(until, lambda: stage.rig.core.link.stalled_seconds() > 0.5)
    stage.stop_game()
    expect(edit.locator(".notice")).to_contain_text(re.compile(r"at least [1-9]\d* of 288 blocks put back"))
    assert "Edit 2 was cut short after at least" in stage.call("audit")[-1]["message"]


def test_an_edit_that_was_cut_short_is_finished(stage):
    stage.start()
    stage.call("allow", agent="bot", key="build")
    posts = [box(0, y, z, repeat=[12, 2, 0, 0]) for y in (0, 2) for z in range(0, 24, 2)]
    core = stage.rig.core
    with refused("result_unknown", "withdrew"):
        stage.wait(
            core.client("test", "bot").request,
            "build",
            {"at": [10, 80, 10], "steps": posts},
            on_progress=lambda *_: core.approvals.grants.remove(core.approvals.grants.all("bot", "build")),
        )
    page = stage.open("Edits")
    edit = page.get_by_role("article", name="Edit 1")
    expect(edit.locator(".badge.bad")).to_have_text("cut short")
    edit.get_by_role("button", name="Finish").click()
    expect(edit.locator(".notice.good")).to_contain_text("blocks set, 0 kept")
    expect(edit).to_contain_text("288 blocks")
    expect(edit.locator(".badge")).to_have_text("done")


def test_zones_are_dragged_typed_drawn_and_removed(stage):
    stage.start()
    for command in ("tp Wren 0 70 0", "summon zombie 10.5 70 -11.5", "summon cow 20.5 70 5.5"):
        stage.call("command", command=command)
    page = stage.open("Map")
    zombie, cow = (page.locator(f".chart .{kind}").bounding_box() for kind in ("hostile", "creature"))
    page.get_by_role("button", name="Draw").click()
    page.mouse.move(cow["x"] + cow["width"] / 2, cow["y"] + cow["height"] / 2)
    page.mouse.down()
    page.mouse.move(zombie["x"] + zombie["width"] / 2, zombie["y"] + zombie["height"] / 2, steps=3)
    page.mouse.up()
    page.keyboard.type("Farm\n")
    expect(page.locator(".zone-list")).to_contain_text("10 -12 to 20 5, all heights")
    assert stage.call("zones")[0]["box"] == [10, -2032, -12, 20, 2031, 5]
    drawn = page.locator(".zone.protect path").bounding_box()
    assert (drawn["x"], drawn["y"]) == pytest.approx((zombie["x"], zombie["y"]), abs=6)

    page.get_by_label("Name").fill("plot")
    page.get_by_label("Corners").fill("1 2 3")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Give two corners")).to_be_visible()
    page.get_by_label("Corners").fill("\N{MINUS SIGN}4.5 / 60 / 0, 4 90 8")
    page.get_by_label("Dimension").fill("the_nether")
    page.get_by_role("button", name="free").click()
    page.get_by_role("button", name="Add zone").click()
    page.get_by_role("button", name="Set free").click()
    expect(page.locator(".zone-list")).to_contain_text("-5 60 0 to 4 90 8 in the nether")
    expect(page.locator(".zone")).to_have_count(1)

    page.get_by_role("button", name="Remove farm").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator(".zone")).to_have_count(0)
    assert [zone["name"] for zone in stage.call("zones")] == ["plot"]
