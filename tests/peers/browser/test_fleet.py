"""One console for every server of a fleet. It needs valkey-server on PATH."""

import tomllib

import pytest
from peers.browser.conftest import watched_page
from playwright.sync_api import expect
from support.fleet import Network

import toolkit


@pytest.mark.timeout(120)
def test_one_console_answers_every_servers_asks_and_switches_between_them(browser, tmp_path):
    with Network(tmp_path, ("lobby", "survival"), "fleet,console") as network:
        for server in ("lobby", "survival"):
            token = network.call(server, "agent_add", name=f"{server}-bot")["token"]
            with network.machines[server].connect(token=token) as agent, pytest.raises(toolkit.ToolkitError):
                agent.call("command", command="time set noon")
        settings = tomllib.loads((network.machines["lobby"].home / "toolkit.toml").read_text())
        with watched_page(browser, settings["console"]["port"]) as page:
            page.goto(network.call("lobby", "console_link")["url"])
            expect(page.get_by_role("heading", name="lobby-bot asks to run command on lobby")).to_be_visible()
            card = page.locator(".ask", has_text="survival-bot asks to run command on survival")
            card.get_by_role("button", name="Run once").click()
            expect(card).to_contain_text("Ran once")
            assert [len(network.call(each, "approvals")["asks"]) for each in ("lobby", "survival")] == [1, 0]

            page.get_by_label("Server", exact=True).select_option("survival")
            page.get_by_role("link", name="Agents").first.click()
            expect(page.get_by_role("main")).to_contain_text("survival-bot")
            expect(page.get_by_role("main")).not_to_contain_text("lobby-bot")

            network.daemons["survival"].kill()
            page.get_by_role("link", name="Overview").click()
            expect(page.get_by_label("Server", exact=True)).to_contain_text("survival (down)")
            page.get_by_label("Server", exact=True).select_option("")
            expect(page.get_by_text("The asks of survival are not known.")).to_be_visible()
