"""A woken run serves a player through MCP, on Paper."""

from mcp_front.clients import call, over_http, tools_of
from support.rig import until


async def test_remember_take_me_there_and_tell_me(open_hamlet, monkeypatch):
    monkeypatch.setattr("toolkit._features.conversation.watches.LOOK_EVERY", 0.01)
    async with open_hamlet(game={"paper": True}, transports=["mcp"]) as hamlet:
        hamlet.sleep("Wren", (10, 70, 2))
        said = await hamlet.chat("@agent this is my base")
        async with over_http(hamlet, hamlet.run_token(said)) as run:
            listed = (await tools_of(run)).keys()
            assert {"mc_note", "mc_travel", "mc_remind"} <= listed
            assert listed.isdisjoint({"mc_events", "mc_whoami", "mc_status", "mc_notes", "mc_home"})
            await call(run, "mc_note", name="base", here=True, context_id=said["context_id"])
            await call(run, "mc_remind", when="visitor", place="base", text="Someone is at your base.")
            hamlet.move("Wren", (8, 70, 42))
            assert (await call(run, "mc_note", name="base"))["notes"][0]["way"] == "40 blocks north"
            assert (await call(run, "mc_travel", to="base"))["at"] == [8, 70, 2]
        hamlet.move("Moss", (12, 70, 8))
        await until(
            lambda: "[bot] Reminder: Someone is at your base." in hamlet.world.player("Wren").messages
        )
