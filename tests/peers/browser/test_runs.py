"""The view of runs never says that all is well when it is not."""

import sys

import pytest
from playwright.sync_api import expect

from toolkit.cli.settings_file import toml_value

AGENT = """
import json, sys, toolkit
event = json.load(sys.stdin)
if "crash" in event["data"]["text"]:
    sys.exit("<b>No credit</b>\\nTop it up.")
with toolkit.connect_sync() as tools:
    tools.call("commands", commands=["give Wren bread", "give Nobody bread"])
print("All done!")
"""


@pytest.fixture(autouse=True)
def _command_receiver(machine):
    machine.home.mkdir()
    command = toml_value([sys.executable, "-c", AGENT])
    (machine.home / "toolkit.toml").write_text(f'[receivers.helper]\ncommand = {command}\nagent = "bot"\n')


def say(server, text):
    server.game.type(f"Wren: {text}")
    server.daemon.wait_for(" of helper")


def test_a_run_is_shown_as_it_was_and_trouble_says_what_to_do(server, page):
    server.call("allow", agent="bot", key="command:give")
    page.get_by_role("link", name="Runs").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    say(server, "bread please")
    rows = page.locator(".run")
    expect(rows).to_contain_text("1 of 2 calls not ok")
    rows.locator("summary").click()
    expect(rows).to_contain_text("1 ran, 1 failed")
    expect(rows).to_contain_text("give Nobody bread: No player was found")

    say(server, "crash")
    page.mouse.move(0, 0)
    expect(page.get_by_text("The last request to helper went wrong.")).to_be_visible()
    expect(page.get_by_text("holds still while a run is open")).to_be_visible()
    expect(rows).to_have_count(1)
    rows.locator("summary").click()
    page.mouse.move(0, 0)
    expect(rows).to_have_count(2)

    rows.first.locator("summary").click()
    expect(rows.first.locator("pre").last.locator(".line")).to_have_text(["<b>No credit</b>", "Top it up."])
    page.get_by_role("button", name="Start it again").click()
    page.mouse.move(0, 0)
    expect(rows.locator("summary .badge.bad")).to_have_text(["failed", "failed"])
    page.get_by_role("link", name="Deliveries").click()
    expect(page.get_by_role("row", name="helper failing")).to_be_visible()

    server.call("agent_revoke", name="bot")
    page.get_by_role("link", name="Health").click()
    expect(page.get_by_text("The agent 'bot' was revoked")).to_be_visible()


def test_a_filter_outlives_a_reload_and_never_shows_anothers_rows(server, page):
    page.may_log.append("net::ERR")
    say(server, "crash once")
    say(server, "crash twice")
    page.get_by_role("link", name="Runs").click()
    page.get_by_label("Search").fill("TWICE")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator(".run")).to_contain_text("crash twice")

    server.daemon.kill()
    expect(page.get_by_text("This is how things last stood.")).to_be_visible()
    page.get_by_label("Outcome").select_option("answered")
    expect(page.locator(".run")).to_have_count(0)
