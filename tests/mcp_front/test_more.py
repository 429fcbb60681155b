"""What players' requests seldom need is folded into one tool, and nothing is lost by that."""

import json

import pytest
from mcp_front.clients import body_of, call, over_http, tools_of
from mcp_front.test_listing import open_client
from support.rig import open_rig

WOKEN = {"receivers": {"hook": {"url": "http://127.0.0.1:9/", "secret": "s" * 32, "agent": "bot"}}}


@pytest.fixture
async def served(tmp_path):
    async with open_rig(tmp_path, WOKEN, transports=["mcp"]) as running:
        yield running


async def test_an_agent_that_no_receiver_wakes_is_shown_every_tool(served):
    async with over_http(served, await served.token("desk")) as client:
        tools = await tools_of(client)
    assert ("mc_status" in tools, "mc_more" in tools) == (True, False)


async def test_a_folded_tool_is_named_described_and_called(served, generation):
    async with over_http(served, await served.token(), generation) as client:
        tools = await tools_of(client)
        folded = await call(client, "mc_more")
        assert {"wait", "status", "restore"} <= folded.keys()
        assert all(f"mc_{name}" not in tools and name in tools["mc_more"].description for name in folded)
        assert list(folded["wait"]["arguments"]["properties"]) == ["ticks", "ticket"]
        assert tools["mc_more"].annotations.destructive_hint  # as the worst that it holds

        assert (await call(client, "mc_more", tool="status"))["connected"]
        assert (await call(client, "mc_status"))["connected"]
        refusal = await call(client, "mc_more", tool="fork", arguments={"name": "one"})
    (ask,) = (await served.call("approvals"))["asks"]
    assert (refusal["code"], ask["operation"], ask["params"]) == (
        "approval_required",
        "fork",
        {"name": "one"},
    )


@pytest.mark.parametrize(
    "given", [{"tool": "mc_Mark", "arguments": json.dumps({"text": "x"})}, {"tool": "mark", "text": "x"}]
)
async def test_sloppy_forms_are_taken_as_they_were_meant(served, given):
    async with over_http(served, await served.token()) as client:
        await call(client, "mc_more", **given)
    assert (await served.call("audit", agent="bot"))[0]["params"] == {"text": "x"}


async def test_it_is_no_way_round_a_harness_or_the_owners_exclusions(tmp_path):
    async with open_client(tmp_path, "rcon", settings=WOKEN | {"mcp": {"exclude": ["mark"]}}) as (
        _,
        _,
        client,
    ):
        for given in ({"tool": "command"}, {"tool": "mark"}, {"tool": "wait", "arguments": [1]}):
            assert body_of(await client.call_tool("mc_more", given))["code"] == "bad_request"
        assert "mark" not in await call(client, "mc_more")


async def test_capabilities_says_only_what_is_absent(tmp_path):
    async with open_client(tmp_path, "rcon") as (_, _, client):
        told = await call(client, "mc_capabilities")
    assert any("fork" in each and "interface mod" in each for each in told["absent"])
    assert len(json.dumps(told)) < 900
