"""What the page says of receivers and their letters is so."""

import sys

import pytest
from playwright.sync_api import expect
from support.pages import button, visit
from support.programs import PRELUDE

AGENT = """
if not (NOTES / "mended").exists():
    sys.exit("no credit")
call("commands", commands=["give Wren diamond", "say Here you are"])
sys.exit(int((NOTES / "crash").exists()))
"""


@pytest.fixture
def helper(stage, tmp_path):
    """The settings of a receiver whose runs fail until a file `mended` is there."""
    stage.start_game()
    return {
        "command": [sys.executable, "-S", "-c", PRELUDE.format(notes=str(tmp_path)) + AGENT],
        "agent": "bot",
    }


def start(stage, **receivers):
    stage.start_daemon({"receivers": receivers}, "jsonl", "forwarder")
    stage.call("agent_add", name="bot")
    stage.call("allow", agent="bot", key="command:give")


def test_retry_all_says_what_it_starts_and_nobody_gets_four_diamonds(stage, helper, receiver, tmp_path):
    receiver.status, receiver.answer = 200, b'{"status": "ignored"}'
    relay = receiver.settings(events="chat", senders=["Moss"])["receivers"]
    start(stage, helper=helper | {"pattern": "diamond"}, **relay)
    stage.do(stage.world.add_player, "Moss")
    stage.wait(stage.rig.chat, "good morning", "Moss")
    for _ in range(3):
        stage.wait(stage.rig.chat, "a diamond please")
    page = stage.open("Deliveries")
    expect(page.get_by_role("button", name="to helper")).to_have_count(6)
    expect(page.get_by_role("row", name="hook failing")).to_contain_text("ignored it")
    (tmp_path / "mended").touch()
    receiver.answer = b"{}"
    stage.wait(stage.rig.chat, "a diamond please")
    expect(page.get_by_role("row", name="helper delivering")).to_be_visible()

    dialog = page.get_by_role("dialog")
    button(page, "Retry all").click()
    expect(dialog).to_contain_text("hook is sent 1 event:")
    expect(dialog.get_by_role("listitem")).to_have_text(["Mossgood morning"])
    expect(dialog).to_contain_text("leaves out 3 stale letters")
    button(dialog, "Retry").click()
    expect(page.locator(".notice.good")).to_contain_text("Retried 1: 1 delivered")
    page.get_by_role("button", name="to helper").first.click()
    expect(dialog).to_contain_text("Its player has asked again since.")
    button(dialog, "Cancel").click()
    button(page, "Discard stale").click()
    button(dialog, "Discard").click()
    page.mouse.move(0, 0)
    expect(page.get_by_text("No dead letters")).to_be_visible()
    assert [run["acted"] for run in stage.call("runs")] == [False, False, False, True]

    visit(page, "Runs")
    page.mouse.move(0, 0)
    expect(page.locator(".run").first).to_contain_text("Here you are")
    expect(page.locator(".run").first).to_contain_text("answered")
    page.get_by_label("Search").fill("GIVE WREN")
    page.keyboard.press("Enter")
    expect(page.locator(".run")).to_have_count(1)


def test_a_retry_that_acts_and_crashes_is_red_and_stays_a_problem_after_a_restart(stage, helper, tmp_path):
    start(stage, helper=helper)
    stage.wait(stage.rig.chat, "a diamond please")
    page = stage.open("Deliveries")
    expect(page.get_by_role("row", name="helper failing")).to_be_visible()
    for name in ("mended", "crash"):
        (tmp_path / name).touch()
    button(page, "Retry all").click()
    expect(page.get_by_role("dialog")).to_contain_text("helper starts 1 run:")
    button(page.get_by_role("dialog"), "Retry").click()
    expect(page.locator(".notice.bad", has_text="Retried")).to_contain_text("0 delivered, 1 failed again")
    stage.stop_daemon()
    stage.start_daemon({"receivers": {"helper": helper}}, "jsonl")
    page.goto("about:blank")
    stage.open("Overview")
    expect(page.get_by_role("link", name="Problems")).to_contain_text(
        "The last request to helper went wrong."
    )


def test_dropped_chat_and_a_filter_that_cannot_match_are_announced(stage, receiver):
    stage.start_game()
    start(stage, **receiver.settings(types=["chat", "deaths"], sender_rate=1)["receivers"])
    for text in ("one", "two"):
        stage.wait(stage.rig.chat, text)
    page = stage.open("Health")
    expect(page.locator(".notice", has_text="hook may miss events")).to_contain_text("Did you mean 'death'")
    expect(page.locator(".notice", has_text="Chat to hook was dropped")).to_contain_text("Wren wrote more")
