"""The list holds what works on this server, and promises only what this link gives."""

import contextlib

import pytest
import trio
from mcp_front.clients import call, list_changes, over_http, tools_of
from support.rig import open_daemon, open_linked_game, open_rig, plugin

from toolkit import Call, Effect, operation
from toolkit.sim import World


@contextlib.asynccontextmanager
async def open_client(folder, link, *, carpet=False, settings=None, **agent):
    async with (
        open_linked_game(folder, link, World(carpet=carpet)) as game,
        open_daemon(folder, settings={"link": link} | (settings or {}), transports=["mcp"]) as rig,
        over_http(rig, await rig.token(**agent)) as client,
    ):
        yield game, rig, client


@pytest.mark.parametrize("link", ["mod", "rcon"])
@pytest.mark.parametrize("carpet", [False, True])
async def test_bodies_are_listed_only_with_carpet_and_asking_changes_nothing(tmp_path, link, carpet):
    async with open_client(tmp_path, link, carpet=carpet) as (game, rig, client):
        assert sum(name.startswith("mc_body_") for name in await tools_of(client)) == 6 * carpet
        sent = rig.core.link.commands_sent
        await tools_of(client)
        assert rig.core.link.commands_sent == sent
        assert (await rig.call("audit", agent="bot"), list(game.world.players)) == ([], [])


async def test_a_tool_that_is_not_listed_answers_as_it_did_and_the_owner_is_not_asked_in_vain(tmp_path):
    async with open_client(tmp_path, "rcon") as (_, rig, client):
        assert (await tools_of(client)).keys().isdisjoint({"mc_command_output", "mc_restore"})
        assert (await call(client, "mc_command_output", command="seed"))["source"] == "ack"
        assert await call(client, "mc_body_list") == {"type": "bodies", "bodies": []}
        refusal = await call(client, "mc_body_spawn", name="Scout", x=0, y=70, z=0)
        assert (refusal["code"], refusal["details"]) == ("unsupported", {"missing": ["carpet"]})
        assert (await rig.call("approvals"))["asks"] == []


@pytest.mark.parametrize(
    "choice", [{"tools": ["body_say"]}, {"settings": {"mcp": {"include": ["body_say"]}}}]
)
async def test_a_tool_that_the_owner_names_is_listed(tmp_path, choice):
    async with open_client(tmp_path, "rcon", **choice) as (_, _, client):
        assert (await tools_of(client)).keys() == {"mc_body_say"}


async def test_bodies_come_when_a_game_with_carpet_does(tmp_path):
    async with (
        open_daemon(tmp_path, transports=["mcp"], wait=False) as rig,
        over_http(rig, await rig.token()) as client,
    ):
        assert "mc_body_spawn" not in await tools_of(client)
        async with list_changes(client) as changes, open_linked_game(tmp_path, "mod", World(carpet=True)):
            await anext(changes)
            while "mc_body_spawn" not in await tools_of(client):  # the world's files may be found first
                await anext(changes)


@pytest.mark.parametrize("link", ["mod", "rcon"])
async def test_descriptions_follow_the_link(tmp_path, link):
    async with open_client(tmp_path, link) as (_, _, client):
        tools = await tools_of(client)
    assert ("view" in tools["mc_player"].description) == (link == "mod")
    assert ("deaths" in tools["mc_history"].description) == (link == "rcon")


async def test_a_link_that_hears_no_chat_promises_none(tmp_path):
    deaf = {"rcon": {"log_file": str(tmp_path / "none.log")}}
    async with open_client(tmp_path, "rcon", settings=deaf) as (_, _, client):
        tools = await tools_of(client)
    assert tools.keys().isdisjoint({"mc_history", "mc_context"})
    assert "context_id" not in tools["mc_reply"].description
    assert "hears no chat" in tools["mc_events"].description


async def test_a_hook_that_hangs_or_crashes_does_not_stop_the_list(tmp_path, monkeypatch):
    monkeypatch.setattr("toolkit._features.admin.daemon.PATIENCE", 0.01)

    async def hang(call):
        await trio.sleep_forever()

    async def crash(call):
        raise KeyError

    @operation(effect=Effect.READ, listing=hang)
    async def slow(call: Call) -> None: ...

    @operation(effect=Effect.READ, listing=crash)
    async def broken(call: Call) -> None: ...

    async with open_rig(tmp_path, plugins={"lab": plugin(slow, broken)}) as rig:
        listed = {each["name"]: each["listed"] for each in await rig.owner.operations(fitted=True)}
    assert (listed["lab__slow"], listed["lab__broken"]) == (False, True)


async def test_a_program_that_lists_operations_sends_the_game_nothing(rig):
    assert "body_spawn" in {each["name"] for each in await rig.owner.operations()}
    assert rig.world.commands == []
