"""What an answer covers is exactly what the card says."""

from playwright.sync_api import expect
from support.pages import button, visit


def test_cards_follow_one_anothers_answers_and_an_unused_yes_is_withdrawn(stage):
    stage.start()
    asks = [stage.ask("give Wren bread", "op Wren"), *(stage.ask(f"give Wren cake {n}") for n in (1, 2))]
    page = stage.open("Overview")
    mixed, second, third = (page.get_by_role("article", name=ask) for ask in asks)
    button(mixed, "Allow").click()
    expect(mixed).to_contain_text("Allowed from now on: command:give (write). Allowed for this one call")
    expect(third).to_contain_text("You have since allowed this. Deny would end a yes.")
    button(second, "Deny").click()
    expect(page.get_by_role("dialog")).to_contain_text("ends your yes to command:give")
    button(page.get_by_role("dialog"), "Deny").click()
    expect(mixed).to_contain_text("The yes to command:give (write) no longer stands.")
    expect(third).to_contain_text("You have since said no")
    expect(button(third, "Run once")).to_be_disabled()

    visit(page, "Agents")
    button(page, f"Withdraw the yes to ask {asks[0]}").click()
    expect(page.get_by_text("Unused yes")).to_have_count(0)
    assert stage.call("ask", id=asks[0])["state"] == "dismissed"


def test_a_doubtful_grant_and_a_half_closed_door_are_pointed_out(stage):
    stage.start()
    page = stage.open("Agents")
    page.get_by_label("Allow ahead of time").fill("command:gvie")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Did you mean 'give'?")
    button(page, "Cancel").click()
    page.get_by_role("switch", name="command", exact=True).click()
    expect(page.get_by_text("can still run game commands through command_output, commands")).to_be_visible()
    button(page, "Switch those off too").click()
    expect(page.get_by_role("switch", name="commands", exact=True)).not_to_be_checked()
    assert stage.call("approvals")["answers"] == []
