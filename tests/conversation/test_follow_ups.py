import pytest
from support.rig import open_rig, until

from toolkit._features.conversation.reminders import Reminders


@pytest.fixture
async def rig(tmp_path, clock):
    hook = {"url": "http://127.0.0.1:9/", "secret": "x", "events": ["chat"], "pattern": "@agent"}
    receivers = {
        "keen": hook | {"follow_up": 60},
        "plain": hook,
        "other": hook | {"pattern": "@b", "follow_up": 60},
    }
    async with open_rig(tmp_path, {"receivers": receivers}, clock=clock) as running:
        running.world.add_player("Moss")
        yield running


async def woken_by(rig, receiver):
    return [each["event"]["text"] for each in await rig.call("deliveries", receiver=receiver)]


async def test_each_reply_lets_one_message_through_from_that_player_for_a_while(rig, clock):
    await rig.chat("@agent which wood?")
    await rig.chat("before the reply")
    await rig.call("reply", player="wren", text="Oak or birch?")
    await rig.chat("someone else", "Moss")
    await rig.chat("the second one")
    await rig.chat("talk with Moss")
    await rig.call("reply", player="Wren", text="Done.")
    clock.ahead += 61
    await rig.chat("too late")

    assert await woken_by(rig, "keen") == ["@agent which wood?", "the second one"]
    assert await woken_by(rig, "plain") == ["@agent which wood?"]
    assert await woken_by(rig, "other") == []


async def test_a_greeting_opens_nothing_and_an_answer_to_all_opens_only_for_who_asked(rig):
    await rig.agent()
    await rig.call("reply", player="Moss", text="Welcome!")
    await rig.chat("thanks", "Moss")
    await rig.chat("@agent hi", "Moss")
    await rig.woken(await rig.chat("@agent tell everyone")).call("reply", everyone=True, text="Hear ye.")
    await rig.chat("not for Moss", "Moss")
    await rig.chat("again")
    assert await woken_by(rig, "keen") == ["@agent hi", "@agent tell everyone", "again"]


async def test_a_reminder_opens_nothing(rig):
    await rig.chat("@agent remind me")
    await rig.call("remind", player="Wren", when="now", text="the furnace")
    await until(lambda: not rig.core.parts[Reminders].all())
    await rig.chat("talk with Moss")
    assert await woken_by(rig, "keen") == ["@agent remind me"]
