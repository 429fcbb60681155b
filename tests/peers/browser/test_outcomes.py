"""What came of the owner's press is shown truly, in sight, and no longer than it holds."""

import re

from playwright.sync_api import expect
from support.building import box
from support.pages import button, visit
from support.rig import until

PHONE = {"width": 375, "height": 700}
FEED = {"description": "Feed.", "effect": "write", "commands": ["give {who} bread"]}
TOOLS = {
    "feed": FEED | {"params": {"who": {"type": "player"}}},
    "feed_speaker": FEED | {"params": {"who": {"type": "player", "from_context": True}}},
}


def run_once(page, ask):
    button(card := page.get_by_role("article", name=ask), "Run once").click()
    return card


def test_a_run_that_did_nothing_or_cannot_be_known_is_not_green(stage):
    stage.start({"tools": TOOLS})
    words = {
        stage.as_agent("bot", "server__feed", who="Moss").details[
            "ask"
        ]: "Moss is not online. Nothing was run",
        stage.as_agent("bot", "server__feed_speaker", context_id="ctx-9").details[
            "ask"
        ]: "unknown. Nothing was",
        stage.ask("execute as @e[type=cow] run give @s bread"): "1 ran.",
    }
    page = stage.open("Overview")
    for (ask, said), tone in zip(words.items(), ("bad", "bad", "warn"), strict=True):
        expect(run_once(page, ask).locator(f".notice.{tone}")).to_contain_text(said)
    expect(page.locator(".ask .good")).to_have_count(0)
    outcomes = [each["outcome"] for each in stage.call("audit", agent="bot")]
    assert outcomes[-3:] == ["not_found", "not_found", "unconfirmed"]


def test_a_build_that_is_run_while_the_game_lags_shows_its_outcome_through_a_reload(stage):
    stage.start()
    stage.call("command", command="setblock 4 70 4 chest")
    steps = [box(0, 0, 0, 2, 1, 2)]
    ask = stage.as_agent("bot", "build", at=[3, 70, 3], steps=steps, replace="all").details["ask"]
    page, core = stage.open("Overview"), stage.rig.core
    authorise = core.approvals.authorise

    def lag_from_the_yes_on(*arguments):
        if (allowed := authorise(*arguments))[0]:
            stage.game.server.stall()
        return allowed

    core.approvals.authorise = lag_from_the_yes_on
    card = run_once(page, ask)
    stage.wait(until, lambda: ask in core.approvals.asks.in_use)
    assert stage.call("ask", id=ask)["ran"]["outcome"] == "running"
    expect(card).to_contain_text("It is running.")
    page.reload()
    expect(card).to_contain_text("It is running.")
    stage.do(stage.game.server.resume)
    expect(card.locator(".notice.good")).to_contain_text("Blocks changed by edit 1: 18.")
    page.wait_for_function("() => sessionStorage['toolkit.own-runs.v1'] === '[]'")


def test_an_answer_elsewhere_moves_no_button_under_the_pointer(stage):
    stage.start({"policy": {"trust_names_that_can_be_faked": True}})
    stage.do(stage.world.add_player, "Moss")
    asks = [stage.ask_for(name, f"give {name} bread") for name in ("Wren", "Moss")]
    page = stage.open("Overview")
    allow = button(page, "Allow for Moss")
    allow.hover()
    expect(allow).to_be_enabled()
    place = allow.bounding_box()
    stage.call("deny", id=asks[0], players=["Wren"])
    stage.call("allow", agent="bot", key="command:give", players=["Moss"], only=["cake", "cooked_*"])
    stage.call("approve", id=stage.ask("time set day"), run=True)
    stage.call("ask_every_time", agent="bot", key="command:give", on=True)  # which takes the button away
    expect(page.get_by_text("holds still while the pointer")).to_be_visible()
    assert allow.bounding_box() == place
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("article", name=asks[1])).to_contain_text("Allowed for this one call")
    expect(page.get_by_role("article", name=asks[0])).to_contain_text("Refused")


def test_a_notice_is_on_a_phones_screen_and_ends_with_its_cause(stage):
    stage.start()
    ask = stage.ask("give Wren bread")
    stage.page.set_viewport_size(PHONE)
    page = stage.open("Overview")
    card = page.get_by_role("article", name=ask)
    expect(button(card, "Run once")).to_be_enabled()
    button(card, "Run once").evaluate("button => button.scrollIntoView(false)")
    stage.stop_daemon()
    run_once(page, ask)
    expect(card.locator(".notice.bad")).to_be_in_viewport(ratio=1)
    stage.start_daemon()
    expect(card.locator(".notice.bad")).to_have_count(0)

    visit(page, "Agents")
    page.get_by_label("Allow ahead of time").fill("no such key")
    page.keyboard.press("Enter")
    expect(page.locator("#toasts .bad")).to_be_in_viewport(ratio=1)
    visit(page, "Audit")
    assert not page.locator("#toasts .bad").count()


def test_behind_the_public_address_the_page_names_the_command_for_that(stage):
    stage.start_game()
    stage.start_daemon({"console": {"public_url": "https://localhost"}})
    page = stage.page
    page.goto("/asks/abc")
    expect(page.locator("pre")).to_have_text(re.compile("^toolkit console.* abc$"))
    way = page.request.get("/way-in.json").json()
    assert way["publicUrl"] == "https://localhost"
    way["publicUrl"] = f"http://127.0.0.1:{stage.console_port}"  # as if the page had come through the proxy
    page.route("/way-in.json", lambda route: route.fulfill(json=way))
    page.reload()
    expect(page.locator("pre")).to_have_text(re.compile(" abc --public$"))
