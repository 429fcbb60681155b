import json

import pytest
from people.conftest import UUIDS
from support.rig import refused, until

from toolkit._features.approvals.in_game import Buttons
from toolkit._features.approvals.outcomes import Outcomes
from toolkit._features.conversation.reminders import Reminders
from toolkit.sim import World, run_command

OBJECTIVE = "toolkit_answer"


async def offered(town, command="give Moss bread", count=3):
    """Moss's ask, and the buttons that Wren gets for it."""
    await town.call("approver_add", player="wren")
    ask = await town.asks(await town.ticket("Moss"), command)
    return ask, await town.buttons("Wren", count)


async def polled(town):
    """Returns once Wren's score has been read anew, and acted on."""
    get = f"scoreboard players get Wren {OBJECTIVE}"
    before = town.world.commands.count(get)
    await until(lambda: town.world.commands.count(get) > before + 2)  # arming reads it too


@pytest.mark.parametrize(("link", "version"), [("mod", "26.2"), ("rcon", "26.2"), ("rcon", "1.20.4")])
async def test_a_click_runs_the_call_once_and_the_player_hears_of_it(open_town, link, version):
    async with open_town(link=link, version=version) as town:
        ask, buttons = await offered(town)
        shown = await town.told("Wren", ask["id"])
        assert 'Moss said: "@agent diamonds please"\nIt would run: give Moss bread' in shown
        await town.told("Moss", "waits for approval")
        assert town.types("Wren", buttons["Once"])[0].startswith("Triggered")
        await town.told("Moss", '"@agent diamonds please" was approved and carried out')
        await town.told("Wren", "done.")

        await town.asks(await town.ticket("Moss"), "give Moss cake")  # nothing stands
        await town.buttons("Wren", 6)
        town.types("Wren", buttons["Once"])
        await town.told("Wren", "no longer works")
        assert town.gives() == ["give Moss bread"]

        events = (await town.bot.call("events", since=0))["events"]
        (answer,) = (each for each in events if each["type"] == "approval_answered")
        assert (answer["ask"], answer["outcome"], answer["by"]) == (ask["id"], "ran", "Wren")
        audit = await town.call("audit")
        assert any(each["transport"] == "game:Wren" for each in audit)
        assert not any(command.split()[-1] in json.dumps([events, audit]) for command in buttons.values())
        assert not town.world.player("Moss").buttons


async def test_an_answer_shows_operators_no_line_and_the_next_ask_can_be_answered(open_town):
    async with open_town(link="rcon") as town:
        run_command(town.world, "op Opal")
        seen = town.world.player("Opal").messages
        for count, item in ((3, "bread"), (6, "cake")):
            seen.clear()
            _, buttons = await offered(town, f"give Moss {item}", count)
            town.types("Wren", buttons["Once"])
            await until(lambda: len(town.gives()) == count // 3)  # noqa: B023
            assert sum(line.startswith("[Rcon") and OBJECTIVE in line for line in seen) == 2  # on offering


async def test_always_stands_for_that_player_alone(town):
    _, buttons = await offered(town)
    town.types("Wren", buttons["Always"])
    await town.told("Moss", "carried out")
    await town.told(
        "Wren", "command:give (write) for Moss, only bread, at most 1 at a time, on the player who"
    )
    await town.run(await town.ticket("Moss"), "give Moss bread")
    await town.asks(await town.ticket("Moss"), "give Moss bread 2")
    await town.asks(await town.ticket("Opal"))
    assert town.gives() == ["give Moss bread", "give Moss bread"]


async def test_a_request_made_after_the_owners_run_is_no_retry_of_it(town):
    first, impatient = await town.ticket("Moss"), await town.ticket("Moss", "@agent well?")
    await town.call("approve", id=(await town.asks(first))["id"], run=True)
    for ticket in (first, impatient, None):
        with refused("already_run"):
            await town.run(ticket)
    town.clock.ahead = 1
    again = await town.asks(await town.ticket("Moss"))
    await town.call("approve", id=again["id"], run=True, players=["Moss"])
    town.clock.ahead = 2
    await town.run(await town.ticket("Moss"))
    assert len(town.gives()) == 3


async def test_a_request_that_is_woken_again_does_not_repeat_the_owners_run(open_town):
    async with open_town(wake_after_yes=True) as town:
        ticket = await town.ticket("Moss")
        give, home = await town.asks(ticket), await town.asks(ticket, "tp Moss 0 70 0")
        await town.call("approve", id=give["id"], run=True, players=["Moss"])
        town.clock.ahead = 1
        await town.call("approve", id=home["id"])
        with refused("already_run"):
            await town.run((await town.delivery())["ticket"])


async def test_no_leaves_no_standing_no(town):
    ask, buttons = await offered(town)
    town.types("Wren", buttons["No"])
    await town.told("Moss", "was not approved")
    assert (await town.asks(await town.ticket("Moss"), "give Moss bread"))["id"] != ask["id"]


async def test_another_players_click_and_a_wrong_code_do_nothing(town):
    await town.call("approver_add", player="Opal")
    ask, buttons = await offered(town)
    await town.buttons("Opal", 3)
    assert town.types("Moss", buttons["Once"]) == ["You cannot trigger this objective yet"]
    run_command(town.world, f"scoreboard players enable Moss {OBJECTIVE}")
    town.types("Moss", buttons["Once"])
    town.types("Opal", buttons["Once"])  # an approver, with another's code
    town.types("Wren", f"/trigger {OBJECTIVE} set 2")
    await town.told("Opal", "no longer works")
    await town.told("Wren", "no longer works")
    await polled(town)
    assert ((await town.call("ask", id=ask["id"]))["state"], town.gives()) == ("pending", [])

    town.types("Wren", buttons["Once"])  # a slip has cost them nothing
    await town.told("Moss", "carried out")


async def test_two_approvers_who_click_at_once_run_it_once(town):
    await town.call("approver_add", player="Opal")
    _, wrens = await offered(town)
    opals = await town.buttons("Opal", 3)
    town.types("Wren", wrens["Once"])
    town.types("Opal", opals["Always"])
    await town.told("Moss", "carried out")
    await until(lambda: not town.core.parts[Buttons]._seats)
    assert town.gives() == ["give Moss bread"]


async def test_no_agent_can_touch_the_objective_whatever_it_was_allowed(open_town):
    tool = {"description": "Clicks.", "commands": [f"scoreboard players set Wren {OBJECTIVE} 1"]}
    async with open_town({"tools": {"click": tool}}) as town:
        ask, buttons = await offered(town)
        code, ticket = buttons["Once"].split()[-1], await town.ticket("Moss")
        for key in ("command:scoreboard", "command:trigger", "command:execute-store", "server__click"):
            await town.allow(key=key)
        before = len(town.world.commands)
        for command in (
            f"scoreboard players set Wren {OBJECTIVE} {code}",
            f"/minecraft:scoreboard objectives remove {OBJECTIVE}",
            f"execute as Wren run trigger {OBJECTIVE} set {code}",
            f"execute store result score Wren {OBJECTIVE} run time query gametime",
            f"scoreboard players operation Wren {OBJECTIVE} = x y",
            f"scoreboard players get Wren {OBJECTIVE}",
            'setblock 0 70 0 command_block{Command:"scoreboard players set Wren toolkit\\u005fanswer 1"}',
            "scoreboard players reset @a[distance=..9, limit=3]",
        ):
            with refused("forbidden", "objective"):
                await town.run(ticket, command)
        with refused("forbidden", "objective"):
            await town.bot.call("server__click")
        await polled(town)
        assert all(" get Wren " in each or "tellraw" in each for each in town.world.commands[before:])
        assert [each["id"] for each in (await town.call("approvals"))["asks"]] == [ask["id"]]
        await town.run(ticket, "scoreboard objectives add deaths dummy")
        assert not (await town.run(ticket, "scoreboard players reset Wren deaths")).get("failed")


async def test_a_destructive_ask_stays_with_the_console_unless_the_owner_opts_in(open_town):
    async with open_town() as town:
        ask, buttons = await offered(town, "op Moss", 0)
        assert "only the owner can answer" in await town.told("Wren", ask["id"])
        assert not town.world.player("Wren").buttons
    async with open_town({"policy": {"approvers_answer_destructive": True}}) as town:
        buttons = await town.buttons("Wren", 2)  # it is offered again after a restart
        assert set(buttons) == {"Once", "No"}
        town.types("Wren", buttons["Once"])
        await town.told("Moss", "carried out")


async def test_what_chat_cannot_show_whole_gets_no_button(town):
    await town.call("approver_add", player="Wren")
    with refused("approval_required"):
        await town.bot.call("commands", commands=["give Moss bread"] * 40 + ["give Moss netherite_block 64"])
    await town.told("Wren", "too long to show here")
    assert not town.world.player("Wren").buttons


async def test_a_players_words_stay_text_and_private_ones_are_not_shown(open_town):
    async with open_town(link="rcon", private=True) as town:
        await town.call("approver_add", player="Wren")
        await town.asks(await town.ticket_for(text='"}, {"text":"\n§c' + "\N{GEM STONE}" * 200))
        await town.buttons("Wren", 3)
        await town.asks(await town.ticket_for(text="my secret base", private=True), "give Opal map")
        await town.buttons("Wren", 6)
        await town.told("Wren", "Opal asked in private")
        assert "secret base" not in str([town.world.player("Wren").messages, await town.bot.call("events")])


async def test_an_approver_who_joins_is_asked_and_one_who_was_removed_cannot_answer(open_town):
    async with open_town(link="rcon") as town:
        await town.call("approver_add", player="Wren")
        town.world.remove_player("Wren")
        ask = await town.asks(await town.ticket("Moss"))
        await town.told("Moss", "waits")
        town.world.add_player("Wren", uuid=UUIDS["Wren"])
        buttons = await town.buttons("Wren", 3)
        await town.call("approver_remove", player="Wren")
        town.types("Wren", buttons["Once"])
        await until(lambda: not any(seat.buttons for seat in town.core.parts[Buttons]._seats.values()))
        assert ((await town.call("ask", id=ask["id"]))["state"], town.gives()) == ("pending", [])


async def test_the_buttons_outlive_a_removed_objective(town):
    _, buttons = await offered(town)
    run_command(town.world, f"scoreboard objectives remove {OBJECTIVE}")
    await polled(town)
    town.types("Wren", buttons["Once"])
    await town.told("Moss", "carried out")


@pytest.mark.parametrize(
    ("answer", "params", "command", "words"),
    [
        ("approve", {}, "give Moss bread", "Ask again"),
        ("approve", {"run": True}, "give Nobody diamond", "did not work"),
        ("deny", {}, "give Moss bread", "was refused"),
        ("dismiss", {}, "give Moss bread", "was not approved"),
    ],
)
async def test_the_player_is_told_what_came_of_it(town, answer, params, command, words):
    ask = await town.asks(await town.ticket("Moss"), command)
    await town.call(answer, id=ask["id"], **params)
    await town.told("Moss", words)
    assert not town.world.player("Opal").messages


async def test_an_answer_to_one_of_a_requests_asks_is_not_told_as_the_whole(town):
    ticket = await town.ticket("Moss", "@agent both")
    give, home = await town.asks(ticket), await town.asks(ticket, "tp Moss 0 70 0")
    await town.call("approve", id=give["id"])
    await town.told("Moss", 'Part of your request "@agent both" was approved. The rest still waits.')
    await town.call("approve", id=home["id"], run=True)
    last = await town.told("Moss", "carried out")
    assert last.startswith("Part of")
    assert last.endswith("Ask again for the part that was approved earlier.")


async def test_the_player_hears_when_revoking_the_agent_closes_their_ask(town):
    await town.asks(await town.ticket("Moss"))
    await town.call("agent_revoke", name="bot")
    await town.told("Moss", "got no answer")


async def test_an_ask_that_expires_is_an_outcome_too_and_it_waits_for_a_player_who_has_left(town):
    await town.asks(await town.ticket("Moss"))
    await town.told("Moss", "waits")
    town.world.remove_player("Moss")
    town.clock.ahead = 86401
    town.core.parts[Outcomes].prune()
    await until(town.core.parts[Reminders].all)
    (reminder,) = await town.call("reminders")
    assert (reminder["player"], "no answer in time" in reminder["text"]) == ("Moss", True)


async def test_a_yes_wakes_the_receiver_again_with_the_same_request_and_a_fresh_proof(open_town):
    async with open_town(wake_after_yes=True) as town:
        town.world.chat("Moss", "@agent diamonds, and bring me home")
        first = await town.delivery()
        asks = [await town.asks(first["ticket"], each) for each in ("give Moss bread", "tp Moss 0 70 0")]
        town.clock.ahead = 3600
        await town.call("approve", id=asks[0]["id"], players=["Moss"])
        assert not await town.call("deliveries")  # the request still waits for the other
        await town.call("approve", id=asks[1]["id"], players=["Moss"])
        second = await town.delivery()
        await town.told("Moss", "taking it up again")
        await town.run(second["ticket"], "give Moss bread")

        await town.call("approve", id=(await town.asks(second["ticket"], "weather clear"))["id"])
        third = await town.delivery()
        for field in ("type", "text", "sender", "context_id"):
            assert first["event"][field] == second["event"][field] == third["event"][field]
        assert len({each["ticket"] for each in (first, second, third)}) == 3
        assert len({each["event"]["eventId"] for each in (first, second, third)}) == 3
        assert third["event"]["approved"] == "command:weather"

        for answer, params in (("approve", {"run": True}), ("dismiss", {}), ("deny", {})):
            await town.call(answer, id=(await town.asks(third["ticket"], f"op {answer}"))["id"], **params)
        assert not await town.call("deliveries")


async def test_no_receiver_is_woken_again_unless_it_opts_in(town):
    await town.call("approve", id=(await town.asks(await town.ticket("Moss")))["id"])
    assert not await town.call("deliveries")


def test_the_simulators_trigger_works_once_and_needs_no_rights():
    world = World()
    world.add_player("Wren")

    def wren(command):
        return run_command(world, command, player="Wren")[0]

    assert wren("trigger vote") == "Unknown scoreboard objective 'vote'"
    assert wren("scoreboard objectives add vote trigger").startswith("Unknown or incomplete")
    assert run_command(world, "scoreboard objectives add vote trigger") == ["Created new objective [vote]"]
    assert wren("trigger vote") == "You cannot trigger this objective yet"
    assert run_command(world, "scoreboard players enable @a vote") == ["Enabled trigger [vote] for Wren"]
    assert run_command(world, "trigger vote") == ["A player is required to run this command here"]
    assert wren("/trigger vote set 7") == "Triggered [vote] (set value to 7)"
    assert wren("trigger vote add 1") == "You cannot trigger this objective yet"
    assert run_command(world, "scoreboard players get Wren vote") == ["Wren has 7 [vote]"]
    run_command(world, "scoreboard players reset Wren")
    assert "none is set" in run_command(world, "scoreboard players get Wren vote")[0]
