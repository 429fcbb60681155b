import pytest
from playwright.sync_api import expect
from support.pages import button, visit

VIEWS = ["Overview", "Live", "Map", "Edits", "Agents", "Runs", "Deliveries", "Audit", "Health"]
MARKUP = "<img src=x onerror=alert(1)><b>bold</b></p>&amp;"


def card_of(page, ask):
    return page.get_by_role("article", name=f"Ask {ask['ask']}")


def tab_to(page, control, key="Tab"):
    expect(control).to_be_enabled()
    for _ in range(40):
        page.keyboard.press(key)
        if control.evaluate("element => element === document.activeElement"):
            return
    raise AssertionError("Tab never reaches it")


def test_an_allowed_ask_lets_the_mcp_client_finish_and_a_denied_one_does_not(server, page):
    give, op = card_of(page, server.ask("give Wren torch 16")), card_of(page, server.ask("op Wren"))
    expect(give.get_by_role("figure")).to_contain_text("agent's own words")
    expect(give.get_by_role("figure")).to_contain_text("give Wren torch 16")
    expect(give).to_contain_text("may use command:give (write), only torch, at most 16 at a time")
    expect(op).to_contain_text("command:op (destructive) with these exact arguments, once")
    expect(page).to_have_title("(2) Overview · Minecraft Toolkit")
    button(give, "Allow").click()
    button(op, "Deny").click()
    expect(give).to_contain_text("Allowed from now on")
    expect(op).to_contain_text("Denied")
    assert "Gave 16" in server.command("give Wren torch 16")["output"][0]
    assert server.command("op Wren")["code"] == "denied"


def test_an_asks_link_shows_nothing_until_signed_in_and_then_runs_once_on_a_phone(server, stranger):
    ask = server.ask("give Wren torch 3")
    stranger.set_viewport_size({"width": 320, "height": 640})
    stranger.goto(ask["url"])
    expect(stranger.locator("pre")).to_have_text(
        f"toolkit console --api-port {server.machine.port} {ask['ask']}"
    )
    expect(stranger.locator("body")).not_to_contain_text("torch")
    stranger.goto(server.machine.run("console", ask["ask"], "--no-open").stdout.strip())
    button(stranger, "Run once").click()
    button(stranger, "See the result").click()
    expect(stranger.get_by_role("dialog")).to_contain_text("Gave 3")
    assert stranger.url == ask["url"]
    assert not any(server.call("approvals").values())


def test_markup_stays_text_and_unseen_characters_show(server, page):
    server.game.type(f"Wren: {MARKUP}")
    expect(page.get_by_role("log")).to_contain_text(MARKUP)
    card = card_of(page, server.ask(f"give Wren a\u202eb\u200b\u00a0\u3164\U000e0041 {MARKUP}"))
    expect(card.locator("mark")).to_have_text(["U+202E", "U+200B U+00A0 U+3164 U+E0041"])
    for view in ("Audit", "Live", "Overview"):
        visit(page, view)
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)


def test_no_yes_is_given_to_arguments_that_were_cut(server, page):
    card = card_of(page, server.ask("give Wren " + "x" * 5000 + " the-end"))
    expect(button(card, "Deny")).to_be_enabled()
    expect(button(card, "Allow")).to_be_disabled()
    card.get_by_role("button", name="Show the rest").click()
    expect(card).to_contain_text("the-end")
    expect(button(card, "Allow")).to_be_enabled()


def test_the_keyboard_answers_and_news_moves_neither_focus_nor_button(server, page):
    first, second = server.ask("give Wren torch"), server.ask("tp Wren 0 70 0")
    allow = button(card_of(page, second), "Allow")
    tab_to(page, allow)
    place = allow.bounding_box()
    server.call("deny", id=first["ask"])
    expect(card_of(page, server.ask("op Wren"))).to_be_visible()
    expect(card_of(page, first)).to_contain_text("Denied")
    expect(allow).to_be_focused()
    assert allow.bounding_box() == place
    page.keyboard.press("Enter")
    expect(card_of(page, second)).to_contain_text("Allowed from now on")
    expect(allow).to_be_focused()


def test_a_list_holds_still_under_the_pointer(server, page):
    server.call("allow", agent="bot", key="command:tp")
    visit(page, "Agents")
    withdraw = button(page, "Withdraw the answer for command:tp")
    withdraw.hover()
    place = withdraw.bounding_box()
    server.ask("op Wren")
    server.call("allow", agent="bot", key="command:give")  # which sorts above it
    server.ask("kill Wren")
    expect(page).to_have_title("(2) Agents · Minecraft Toolkit")
    assert withdraw.bounding_box() == place
    page.mouse.move(0, 0)
    button(page, "Withdraw the answer for command:give").dblclick(delay=200)
    expect(page.get_by_text("command:give")).to_have_count(0)
    assert [answer["key"] for answer in server.call("approvals")["answers"]] == ["command:tp"]


def test_agents_are_managed(server, page):
    visit(page, "Agents")
    page.get_by_label("Allow ahead of time").fill("command:give")
    page.keyboard.press("Enter")
    every_time = page.get_by_role("switch", name="Ask every time for command:give")
    tab_to(page, every_time, "Shift+Tab")
    page.keyboard.press("Space")
    expect(every_time).to_be_checked()
    server.ask("give Wren torch")
    page.get_by_role("switch", name="mark", exact=True).click()
    expect(page.get_by_role("switch", name="mark", exact=True)).not_to_be_checked()
    assert [each["name"] for each in server.call("operation_switches") if not each["on"]] == ["mark"]
    button(page, "owner").click()
    page.keyboard.press("Escape")
    assert server.call("agent_list")[0]["role"] == "assistant"
    button(page, "observer").click()
    expect(button(page, "observer")).to_have_attribute("aria-pressed", "true")
    button(page, "Revoke bot").click()
    button(page.get_by_role("dialog"), "Revoke").click()
    expect(page.get_by_text("Revoked: bot")).to_be_visible()


def test_a_dead_letter_is_retried(server, page):
    server.receiver.status = 400
    server.game.type("Wren: anyone there?")
    visit(page, "Deliveries")
    retry = page.get_by_role("row").filter(has_text="anyone there?").get_by_role("button", name="Retry")
    expect(retry).to_be_visible()
    server.receiver.status = 202
    retry.click()
    refused, resent = (server.receiver.unseen.get(timeout=15) for _ in range(2))
    assert (resent.status, resent.body) == (202, refused.body)
    expect(page.get_by_text("No dead letters")).to_be_visible()


def test_the_map_has_north_up(server, page):
    player = server.call("state")["playerList"][0]
    server.call("command", command=f"summon zombie {player['x'] + 10} 70 {player['z'] - 10}")
    visit(page, "Map")
    zombie, wren = (
        page.locator(".chart .hostile").bounding_box(),
        page.locator(".chart .player").bounding_box(),
    )
    assert zombie["x"] > wren["x"] + 20
    assert zombie["y"] < wren["y"] - 20
    expect(page.locator(".census")).to_contain_text("zombie1")


def test_a_switched_off_operation_is_named_and_does_not_flood_the_audit(server, page):
    server.call("operation_switch", name="state", on=False)
    expect(page.get_by_text("The owner has switched state off.")).to_be_visible()
    for _ in range(6):
        page.wait_for_event("request", lambda request: '"status"' in request.post_data)
    assert [entry["operation"] for entry in server.call("audit")].count("state") == 1


def test_it_rides_out_a_restart_and_says_when_the_game_is_gone(server, page):
    page.may_log += ["net::ERR_"]
    server.game.type("Wren: before")
    expect(page.get_by_role("log")).to_contain_text("before")
    server.daemon.kill()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    server.start_daemon()
    server.game.type("Wren: after")
    expect(page.get_by_role("log").locator("p")).to_have_text(["Wrenbefore", "Wrenafter"])
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_text("Simulated world")).to_be_visible()
    server.game.kill()
    visit(page, "Health")
    expect(page.get_by_text("The game is not connected.")).to_be_visible()


def test_signing_out_holds_in_every_tab_and_a_used_link_does_not_undo_it(server, stranger):
    stranger.may_log += ["401"]
    link = server.call("console_link")["url"]
    stranger.goto(link)
    expect(button(stranger, "Sign out")).to_be_visible()
    other = stranger.context.new_page()
    other.goto("/")
    button(other, "Sign out").click()
    expect(stranger.get_by_text("Sign in to the console")).to_be_visible()
    stranger.goto(link)
    expect(stranger.get_by_text("already used")).to_be_visible()
    assert stranger.context.cookies() == []


def test_the_browser_enforces_the_policy(page):
    page.may_log += ["TrustedHTML", "frame-ancestors"]
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("() => { document.body.innerHTML = '<b>markup</b>' }")
    framer = page.context.new_page()
    with page.context.expect_event(
        "requestfailed", lambda request: request.is_navigation_request()
    ) as failed:
        framer.set_content(f'<iframe src="{page.url}"></iframe>')
    assert "BLOCKED" in failed.value.failure


def test_every_view_fits_a_phone(server, page):
    server.ask("give Wren " + "x" * 300)
    server.game.type("Wren: " + "y" * 250)
    page.set_viewport_size({"width": 340, "height": 640})
    for view in VIEWS:
        visit(page, view)
        expect(page.get_by_text("Loading…")).to_have_count(0)
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth"), view
        rights = page.locator("main :is(button, select, input)").evaluate_all(
            "all => all.map(each => each.getBoundingClientRect().right)"
        )
        assert max(rights, default=0) <= 340, view  # a card would clip it


def test_health_says_when_chat_is_not_read(page):
    def as_over_rcon(route):
        if route.request.post_data_json["method"] != "status":
            return route.continue_()
        answer, unread = route.fetch(), '"rcon":{"chatError":"Try chat_pattern"},"journalError"'
        return route.fulfill(response=answer, body=answer.text().replace('"journalError"', unread))

    page.route("**/api/call", as_over_rcon)
    visit(page, "Health")
    expect(page.get_by_text("Try chat_pattern").first).to_be_visible(timeout=20_000)
    page.unroute_all(behavior="ignoreErrors")


def test_the_sign_in_link_reaches_the_browser_by_a_private_file(server, stranger):
    server.machine.env["BROWSER"] = "echo"
    link, argument = sorted(server.machine.run("console").stdout.split(), reverse=True)
    assert link.partition("#code=")[2] not in argument
    assert (server.machine.home / "sign-in.html").stat().st_mode & 0o077 == 0
    stranger.goto(argument)
    expect(stranger.get_by_role("heading", name="Overview")).to_be_visible()
