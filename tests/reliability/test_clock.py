"""Setting the clock back holds nobody up."""

from support.rig import Clock, open_rig, refused

from toolkit._features.deliveries.backlog import Deliveries


async def test_a_clock_set_back_keeps_nobody_rate_limited(tmp_path):
    async with open_rig(tmp_path, clock=(clock := Clock())) as rig:
        await rig.call("delivery_next", receiver="hook", wanted={"sender_rate": 1})
        for clock.ahead, text in [(0, "one"), (0, "two"), (-3600, "three"), (-3600, "four")]:
            await rig.chat(text)
        assert [each["event"]["text"] for each in await rig.call("deliveries")] == ["one", "three"]
        rig.core.parts[Deliveries].prune()
        assert rig.core.parts[Deliveries].first("hook").seconds_left <= 1800


async def test_a_clock_set_back_neither_lengthens_nor_ends_a_cooldown(tmp_path, mock_clock):
    tools = {"tools": {"it": {"description": "It.", "commands": ["say hi"], "cooldown": 60}}}
    async with open_rig(tmp_path, tools, clock=(clock := Clock())) as rig:
        await rig.call("server__it")
        clock.ahead = -3600
        mock_clock.jump(20)
        with refused("busy", "in 0:00:40"):
            await rig.call("server__it")
        mock_clock.jump(41)
        await rig.call("server__it")
