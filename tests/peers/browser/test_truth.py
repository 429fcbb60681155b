"""The page never says that all is well when it is not."""

import re
import time

from playwright.sync_api import expect
from support.pages import button, visit
from support.rig import until

GIFTS = [
    *["give Wren bread"] * 350,
    "give Nobody cake",
    *["give Wren bread"] * 48,
    "give Wren netherite_ingot",
]


def test_a_run_is_shown_as_it_went(stage):
    stage.start()
    rejected, lost = stage.ask(*["give Ash bread"] * 3), stage.ask(*["give Wren bread"] * 150)
    page = stage.open("Overview")
    card = page.get_by_role("article", name=rejected)
    button(card, "Run once").click()
    expect(card.locator(".notice.bad")).to_contain_text(
        "0 ran, 3 failed. Command 1, give Ash bread: No player"
    )
    button(card, "See the result").click()
    expect(page.get_by_role("dialog").get_by_text('"total": 3')).to_be_in_viewport()
    page.keyboard.press("Escape")

    card = page.get_by_role("article", name=lost)
    stage.do(stage.game.server.stall)
    button(card, "Run once").click()
    stage.wait(until, lambda: stage.rig.core.audit.entries("bot", None, 1, 0)[0]["stepCount"] > 3)
    stage.stop_game()
    expect(card.locator(".notice.warn")).to_contain_text("0 ran, 64 unknown, 86 not run.")
    expect(page.locator(".ask .good")).to_have_count(0)
    page.goto(f"/asks/{lost}")
    expect(page.get_by_text("Disconnected")).to_be_visible()
    page.get_by_role("link", name="Open in Audit").click()
    expect(page.locator(".entry")).to_contain_text("86 not run")


def test_the_audit_is_whole_searchable_and_holds_still(stage):
    stage.start()
    stage.call("commands", commands=GIFTS)
    stage.call("agent_add", name="x" * 64)
    stage.as_agent("x" * 64, "command", command="op Mallory")
    page = stage.open("Audit")
    assert page.locator(".entry code").first.bounding_box()["x"] < 600
    batch = page.locator(".entry", has_text="399 ran, 1 failed")
    batch.locator("summary").click()
    expect(batch.locator("li[value='351']")).to_have_text("failed give Nobody cakeNo player was found")
    button(batch, "Show them all").click()
    expect(batch.locator("li").last).to_have_text("give Wren netherite_ingot")
    page.mouse.move(0, 0)
    stage.call("command", command="say news")
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: '"audit"' in request.post_data)
    expect(page.get_by_text("holds still while an entry is open")).to_be_visible()
    expect(page.get_by_text("say news")).to_have_count(0)

    page.get_by_label("Outcome").select_option("not_ok")
    page.get_by_label("Search").fill("mallory")
    page.keyboard.press("Enter")
    page.reload()
    expect(page.locator(".entry")).to_contain_text("op Mallory")
    stage.stop_daemon()
    page.get_by_label("Agent").select_option("owner")
    expect(page.get_by_text("Not known")).to_be_visible()
    expect(page.locator(".entry")).to_have_count(0)
    visit(page, "Overview")
    expect(page.get_by_role("link", name="Problems")).to_contain_text("Unknown")
    expect(page.get_by_role("alert")).to_contain_text("toolkit serve")
    visit(page, "Health")
    expect(page.get_by_role("row", name="console unknown")).to_be_visible()


def test_a_receiver_that_refuses_is_failing_and_an_old_one_can_be_forgotten(stage, receiver):
    stage.start(receiver.settings("old"))
    stage.stop_daemon()
    stage.start_daemon(receiver.settings("new"), "forwarder")
    receiver.status, receiver.answer = 403, b'{"error": "This route is disabled"}'
    stage.wait(stage.rig.chat, "anyone there?")
    page = stage.open("Deliveries")
    expect(page.get_by_role("row", name="new failing")).to_contain_text("This route is disabled")
    button(page, "Retry all").click()
    button(page.get_by_role("dialog"), "Retry").click()
    expect(page.locator(".notice.bad", has_text="Retried")).to_contain_text(re.compile(r"\d failed again"))
    expect(page.get_by_text("toolkit deliveries forget old")).to_be_visible()
    button(page, "Forget old").click()
    button(page.get_by_role("dialog"), "Forget").click()
    expect(page.get_by_role("row", name="old")).to_have_count(0)


def test_a_wrong_password_and_a_missing_log_are_named_with_their_remedy(stage):
    stage.start_game("rcon")
    stage.start_daemon({"rcon": {"password": "wrong"}}, wait=False)
    page = stage.open("Live")
    expect(page.get_by_role("log")).to_contain_text(re.compile("not connected.*password"))
    expect(page.get_by_text("All quiet")).to_have_count(0)
    visit(page, "Map")
    expect(page.get_by_role("application")).to_contain_text("password")
    visit(page, "Deliveries")
    expect(page.get_by_text("toolkit setup hermes")).to_be_visible()
    stage.stop_daemon()
    stage.start_daemon({"rcon": {"log_file": str(stage.folder / "missing.log")}})
    visit(page, "Live")
    expect(page.get_by_role("log")).to_contain_text("missing.log")
    expect(page.get_by_text("All quiet")).to_have_count(0)


def test_chat_has_its_own_time_and_speaker_and_is_not_drowned(stage):
    family = "\U0001f468\u200d\U0001f469\u200d\U0001f467 \u2764\ufe0f"
    stage.start()
    spoken = {"type": "chat", "sender": None, "displayName": "~Birdie", "text": f"{family} a\u200db"}
    an_hour_ago = (time.time() - 3600) * 1000
    publish = stage.rig.core.events.publish
    stage.do(publish, [spoken | {"replay": True, "millis": an_hour_ago}])
    stage.do(publish, [{"type": "game", "text": "noise"}] * 301)
    page = stage.open("Live")
    button(page, "Chat").click()
    line = page.get_by_role("log").locator("li.chat")
    expect(line).to_contain_text(f"“~Birdie”{family}")
    expect(line.locator("mark")).to_have_text(["U+200D"])
    expect(line.locator("time")).to_contain_text(
        time.strftime("%H:%M:%S", time.localtime(an_hour_ago / 1000))
    )


def test_the_map_of_a_game_client_has_everyone_and_drops_nothing_that_matters(stage):
    stage.start_game(vantage="client")
    for name in ("Ash", "Juniper"):
        stage.do(stage.world.add_player, name, position=(9.5, 70.0, 2.5))
    stage.do(lambda: [stage.world.summon("armor_stand", (20.5, 70.0, 9.5)) for _ in range(1510)])
    stage.do(stage.world.summon, "warden", (10.5, 70.0, 2.5))
    stage.start_daemon({"vantage": "client"})
    page = stage.open("Map")
    expect(page.locator(".chart .hostile")).to_contain_text("warden")
    expect(page.get_by_role("application")).to_contain_text("the 1500 that are hostile or nearest")
    expect(page.locator(".where")).to_contain_text(re.compile("^overworld"))
    tops = sorted(name.bounding_box()["y"] for name in page.locator(".chart .name").all())
    assert len(tops) == 3
    assert min(tops[1] - tops[0], tops[2] - tops[1]) > 12
    stage.call("operation_switch", name="entities", on=False)
    expect(page.get_by_text("It could not look")).to_be_visible()


def test_a_mob_whose_type_rcon_cannot_tell_goes_by_its_name(stage):
    stage.start_game("rcon")
    stage.do(stage.world.summon, "dolphin", (10.5, 70.0, 2.5), '{CustomName: "Flipper"}')
    stage.start_daemon()
    expect(stage.open("Map").locator(".census")).to_contain_text("“Flipper”")


def test_only_news_that_would_move_a_control_waits_and_a_click_is_never_swallowed(stage):
    stage.start()
    page = stage.open("Agents")
    button(page, "assistant").hover()
    stage.call("agent_set", name="bot", role="observer")
    expect(button(page, "observer")).to_have_attribute("aria-pressed", "true")
    stage.call("agent_add", name="ada")  # which sorts above it
    stage.call("agent_set", name="bot", role="assistant")
    expect(page.get_by_text("holds still while the pointer")).to_be_visible()
    page.mouse.move(0, 0)
    expect(page.get_by_text("holds still")).to_have_count(0)
    switch = page.get_by_role("switch", name="mark", exact=True)
    switch.dblclick(delay=300)
    expect(switch).not_to_be_checked()
    assert [each["operation"] for each in stage.call("audit")].count("operation_switch") == 1


def test_a_second_sign_in_ends_the_first_and_an_ended_one_says_why(stage):
    stage.start()
    page = stage.open("Overview")
    first = page.evaluate("localStorage['toolkit.session.v1']")
    stage.call("agent_add", name="deputy", role="owner")
    page.goto(stage.as_agent("deputy", "console_link")["url"])
    page.wait_for_function("first => localStorage['toolkit.session.v1'] !== first", arg=first)
    assert page.request.post("/api/call", headers={"Authorization": f"Bearer {first}"}).status == 401
    stage.call("agent_revoke", name="deputy")
    expect(page.get_by_text("was replaced or revoked")).to_be_visible()
