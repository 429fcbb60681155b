"""Format 3 keeps every stored answer as a grant."""

from formats.test_released import A_MINUTE_LATER, V2, restored

from toolkit import Effect
from toolkit._core.lifecycle import open_core
from toolkit._core.policy.people import Origin
from toolkit._interfaces.plugin import Served
from toolkit._minecraft.forms import form_of

OPAL, MOSS = (f"00000000-0000-4000-8000-00000000000{n}" for n in (1, 2))
ROWS = f"""
    INSERT INTO answers VALUES ('bot', 'command:time', 2, 'yes', 1, 1), ('bot', 'command:op', 3, NULL, 0, 1),
        ('bot', 'command:kick', 3, 'yes', 0, 1), ('bot', 'command:summon', 2, 'yes', 0, 1);
    INSERT INTO player_answers VALUES
        ('bot', 'command:summon', 2, '{MOSS}', 'Moss', 0, NULL, NULL, NULL, 1, 0),
        ('bot', 'command:effect', 2, '{OPAL}', 'Opal', 1, NULL, 2, 3600, 1, 0),
        ('bot', 'command:enchant', 2, '{OPAL}', 'Opal', 1, NULL, NULL, NULL, 1, 1),
        ('bot', 'command:loot', 2, '*', 'everyone', 1, {A_MINUTE_LATER - 1}, NULL, NULL, 1, 0);
    INSERT INTO answer_uses VALUES
        (NULL, 'bot', 'command:effect', 2, '{OPAL}', 1, {A_MINUTE_LATER - 9}, 3600);
    UPDATE asks SET needs=CAST('[{{"key":"command:weather","effect":2,"once":false}}]' AS BLOB);
"""


async def test_each_kind_of_answer_keeps_its_meaning(tmp_path):
    async with open_core(restored(V2, tmp_path, ROWS), clock=lambda: A_MINUTE_LATER) as core:

        def ruling(verb, uuid=None, effect=Effect.WRITE, times=1):
            origin = uuid and Origin(Served(1, "Someone", uuid), "hook", is_chat=True)
            uses = {form_of("give Wren diamond 64"): times}
            return core.approvals.grants.ruling("bot", f"command:{verb}", effect, origin, uses)

        assert ruling("give").allows
        assert not ruling("give", effect=Effect.DESTRUCTIVE).allows
        assert ruling("ban", effect=Effect.DESTRUCTIVE).no
        assert ruling("kick", effect=Effect.DESTRUCTIVE).allows
        assert not ruling("op", effect=Effect.DESTRUCTIVE).every_time
        assert (ruling("time").allows, ruling("time").every_time) == (False, True)
        assert [ruling("summon", who).allows for who in (OPAL, MOSS, None)] == [True, False, False]
        assert (ruling("effect", OPAL).allows, ruling("effect", MOSS).allows) == (True, False)
        assert ruling("effect", OPAL, times=2).is_spent
        assert not ruling("enchant", OPAL).allows
        assert not ruling("loot").allows

        owner = core.client("test")
        listed = await owner.call("approvals")
        assert all(each["wide"] for each in listed["answers"] if each["answer"] == "yes")
        await owner.call("approve", id=listed["asks"][0]["id"])  # a waiting ask no longer opens its verb
        assert not ruling("weather").allows
