"""Answers for one player, proposed tools and services' keys."""

from playwright.sync_api import expect


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_a_card_shows_who_spoke_and_answers_for_that_player_first(stage):
    stage.start({"policy": {"trust_names_that_can_be_faked": True}})
    stage.do(stage.world.add_player, "Moss")
    asks = [stage.ask_for(name, "give Wren bread") for name in ("Wren", "Moss")]
    asks.append(stage.ask_for("Wren", "tp Wren 0 70 0", replay=True))
    page = stage.open("Overview")
    wrens, mosses, unsure = (page.get_by_role("article", name=ask) for ask in asks)
    expect(wrens).to_contain_text("Wren said @agent <b>please</b>")
    expect(wrens.get_by_role("button").first).to_have_text("Allow for Wren")
    expect(unsure).to_contain_text("This may not be that player: it was caught up on later")
    expect(button(unsure, "Allow for Wren")).to_have_count(0)
    button(wrens, "Allow for Wren").click()
    expect(wrens).to_contain_text("Allowed from now on: command:give (write) for Wren, only bread")
    button(mosses, "Deny for Moss").click()
    expect(mosses).to_contain_text("Refused: command:give (write) for Moss")
    assert stage.ask_for("Wren", "give Wren bread") is None

    page.get_by_role("navigation").get_by_text("Agents").click()
    button(page, "Withdraw the answer for command:give for Wren").click()
    expect(page.get_by_role("row", name="for Wren")).to_have_count(0)
    assert [each["for"] for each in stage.call("approvals")["playerAnswers"]] == ["Moss"]


def test_a_no_for_one_player_asks_before_it_ends_their_yes(stage):
    stage.start({"policy": {"trust_names_that_can_be_faked": True}})
    ask = stage.ask_for("Wren", "give Wren bread")
    stage.call("allow", agent="bot", key="command:give", players=["Wren"])
    assert "since allowed command:give (write) for Wren" in stage.call("ask", id=ask)["standing"]
    page = stage.open("Overview")
    button(page, "Deny for Wren").click()
    expect(page.get_by_role("dialog")).to_contain_text("ends your yes to command:give (write) for Wren")
    button(page.get_by_role("dialog"), "Deny").click()
    expect(page.get_by_role("article", name=ask)).to_contain_text("Refused: command:give (write) for Wren")


def test_an_ask_that_the_owner_is_running_is_not_shown_as_an_unused_yes(stage):
    stage.start()
    ask, asks = stage.ask_for("Wren", "give Wren bread"), stage.rig.core.approvals.asks
    page = stage.open("Overview")
    card = page.get_by_role("article", name=ask)
    expect(card).to_contain_text("Expires in")
    stage.do(lambda: asks.begin_run(asks.get(ask)))
    expect(card).to_contain_text("Working…")
    expect(card).not_to_contain_text("That yes expires")
    expect(button(card, "Withdraw")).to_have_count(0)


def test_a_proposed_tool_is_read_promoted_and_demoted(stage):
    stage.start()
    params = {"kit": {"type": "choice", "choices": {"food": "bread 3"}}}
    stage.as_agent(
        "bot", "propose_tool", name="kit", description="A kit.", commands=["give @a {kit}"], params=params
    )
    page = stage.open("Agents")
    card = page.get_by_role("article", name="Proposal")
    expect(card).to_contain_text("give @a bread 3 if kit is food")
    card.get_by_label("Effect of server__kit").select_option("speak")
    button(card, "Promote").click()
    expect(page.get_by_role("dialog")).to_contain_text("Every assistant may use it without asking")
    button(page, "Promote all the same").click()
    expect(card).to_contain_text("Promoted")
    assert stage.as_agent("bot", "server__kit", kit="food")["results"]
    button(card, "Demote").click()
    expect(card).to_contain_text("Does nothing yet")
    button(card, "Discard").click()
    expect(card).to_have_count(0)


def test_a_key_is_entered_on_the_page_that_the_link_names(stage):
    stage.start()
    secrets, address = stage.rig.core.secrets, "https://notes.example.org"
    stage.do(secrets.find, "NOTES_KEY", address)
    page = stage.open("Overview")
    page.goto(stage.do(secrets.link))
    expect(page.get_by_text(f"It is sent only to {address}")).to_be_visible()
    page.get_by_label("Key", exact=True).fill("a-key")
    page.keyboard.press("Enter")
    expect(page.get_by_label("New key")).to_have_value("")
    assert stage.do(secrets.find, "NOTES_KEY", address) == "a-key"
    button(page, "Delete NOTES_KEY").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(page.get_by_text("Missing")).to_be_visible()


def test_live_shows_replies_and_filters_by_player_and_words(stage):
    stage.start()
    stage.do(stage.world.add_player, "Moss")
    for player, text in (("Wren", "Wo sind die ÄPFEL?"), ("Moss", "hello")):
        stage.wait(stage.rig.chat, text, player)
    stage.as_agent("bot", "reply", player="Wren", text="In the barn.")
    page = stage.open("Live")
    lines = page.get_by_role("log").locator("li.chat, li.reply")
    expect(lines).to_contain_text(["ÄPFEL", "hello", "bot to WrenIn the barn."])
    page.get_by_label("Player").select_option("Wren")
    expect(lines).to_have_count(2)
    page.get_by_label("Search").fill("äpfel")
    expect(lines).to_have_count(1)
    page.get_by_label("Player").select_option("Moss")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_a_proposal_is_announced_until_it_is_decided_and_approvers_are_managed(stage):
    stage.start({"policy": {"trust_names_that_can_be_faked": True}})
    stage.as_agent("bot", "propose_tool", name="day", description="Day.", commands=["time set day"])
    page = stage.open("Overview")
    alerts = page.get_by_role("navigation").get_by_role("link", name="Agents").locator("b")
    expect(alerts).to_have_text("1")
    page.get_by_role("link", name="Read it under Agents").click()
    for answer in ("Promote", "Demote"):
        button(page, answer).click()
    expect(button(page, "Promote")).to_be_visible()
    expect(alerts).to_have_count(0)

    page.get_by_label("Player").fill("wren")
    page.keyboard.press("Enter")
    button(page, "Make approver").click()
    expect(button(page, "Remove Wren")).to_be_visible()
    assert [each["name"] for each in stage.call("approvers")] == ["Wren"]
    button(page, "Remove Wren").click()
    expect(page.get_by_text("There are none.")).to_be_visible()
