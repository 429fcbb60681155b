import pytest
import trio
from mcp_front.clients import body_of, call, list_changes, over_http, tools_of
from support.rig import open_daemon, open_game, open_rig, refused
from toolkit._transports.mcp.tools import Tool

from toolkit import Effect
from toolkit._base.tasks import open_background


async def test_tools_come_from_the_registry(served, generation):
    async with over_http(served, await served.token(), generation) as client:
        tools = await tools_of(client)
        assert tools["mc_state"].annotations.read_only_hint
        assert tools["mc_command"].annotations.destructive_hint
        assert tools["mc_reply"].annotations.destructive_hint is False
        assert tools["mc_context"].input_schema["required"] == ["context_id"]
        assert tools["lab__hang"].description == "Never finishes."
        assert "context_id" in client.instructions
        capabilities = client.server_capabilities
        assert capabilities.tools.list_changed
        assert (capabilities.resources, capabilities.prompts) == (None, None)

        result = await client.call_tool("mc_player", {"player": "Wren"})
        assert result.content[0].text.startswith('{"type":"player_context","')
        assert body_of(result)["found"]


async def test_a_model_gets_what_costs_a_command_without_asking(served):
    async with over_http(served, await served.token(), "2025") as client:
        assert "sky" not in (await tools_of(client))["mc_state"].input_schema["properties"]
        assert (await call(client, "mc_state"))["weather"] == "clear"
        assert (await call(client, "mc_player", player="Wren"))["player"]["lastDeath"] is None


async def test_the_default_list_is_at_most_16_kb(tmp_path):
    async with (
        open_rig(tmp_path, transports=["mcp"]) as rig,
        over_http(rig, await rig.token(), "2025") as client,
    ):
        ours = [tool for name, tool in (await tools_of(client)).items() if name.startswith("mc_")]
    assert sum(len(tool.model_dump_json(by_alias=True, exclude_none=True)) + 1 for tool in ours) <= 16_000


async def test_guards_are_checked_though_they_are_not_listed(served):
    async with over_http(served, await served.token(), "2025") as client:
        tools = await tools_of(client)
        assert tools["mc_look"].input_schema["properties"]["player"] == {"type": "string"}
        assert tools["mc_look"].input_schema["properties"]["range"]["maximum"] == 128
        for arguments, why in (({"player": "x" * 257}, "256"), ({"plyer": "Wren"}, "player")):
            assert why in (await client.call_tool("mc_look", arguments)).content[0].text


async def test_what_is_the_owners_stays_out_even_for_the_owners_token(served):
    async with over_http(served, served.core.owner_token) as client:
        tools = await tools_of(client)
        assert tools.keys().isdisjoint({"mc_stop", "mc_approve", "mc_agent_add", "mc_audit", "mc_ping"})
        assert list(tools["lab__look"].input_schema["properties"]) == ["at"]
        assert await call(client, "lab__look", at="sky") == "sky in usual"
        assert (await call(client, "lab__look", at="sky", folder="mine"))["code"] == "forbidden"
        for name in ("mc_stop", "stop"):
            assert body_of(await client.call_tool(name, {}))["code"] == "unknown_method"
    assert not served.core.stop_requested.is_set()


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "is_error", "words"),
    [
        ("mc_player", {"playr": "Wren"}, "bad_request", True, "'player'"),
        ("mc_stat", {}, "unknown_method", True, "Did you mean 'mc_state'"),
        ("lab__crash", {}, "internal", True, "plugin lab"),
        ("mc_command", {"command": "op Wren"}, "approval_required", False, "toolkit approve"),
        ("mc_mark", {"text": "x"}, "forbidden", False, "not among the tools"),
    ],
)
async def test_only_a_wrong_request_or_a_fault_is_an_error(served, tool, arguments, code, is_error, words):
    token = await served.token(tools=["player", "state", "command", "lab__crash"])
    async with over_http(served, token) as client:
        result = await client.call_tool(tool, arguments)
    body = body_of(result)
    assert (body["ok"], body["code"], result.is_error) == (False, code, is_error)
    assert words in body["error"]
    assert "question" not in body.get("details", {})


async def test_the_list_follows_the_agent_and_the_owners_switches(served, generation):
    async with over_http(served, await served.token(), generation) as client:
        await tools_of(client)
        async with list_changes(client) as changes:
            await served.call("agent_set", name="bot", tools=["state", "player"])
            await anext(changes)
            assert (await tools_of(client)).keys() == {"mc_state", "mc_player"}
            served.core.access.switch("player", on=False)
            await anext(changes)
            assert (await tools_of(client)).keys() == {"mc_state"}


async def test_the_list_follows_the_link(tmp_path, generation):
    async with (
        open_daemon(tmp_path, transports=["mcp"], wait=False) as rig,
        over_http(rig, await rig.token(), generation) as client,
    ):
        assert "mc_context" in await tools_of(client)
        async with list_changes(client) as changes, open_game(tmp_path, version="0.5.0"):
            await anext(changes)
            while "mc_context" in await tools_of(client):  # the world's files may be found first
                await anext(changes)
            assert (await call(client, "mc_context", context_id="x"))["code"] == "unsupported"


async def test_include_and_exclude_take_either_name(tmp_path):
    settings = {"mcp": {"include": ["state", "mc_reply", "Entities", "mark"], "exclude": ["mc_mark"]}}
    async with (
        open_rig(tmp_path, settings, transports=["mcp"]) as rig,
        over_http(rig, await rig.token()) as client,
    ):
        assert (await tools_of(client)).keys() == {"mc_state", "mc_reply", "mc_entities"}
        assert (await call(client, "mc_mark", text="x"))["code"] == "forbidden"


async def test_a_misspelled_exclusion_stops_the_start(tmp_path):
    with refused("bad_request", "exclude: there is no MCP tool 'comand'. Did you mean 'command'"):
        async with open_daemon(tmp_path, settings={"mcp": {"exclude": ["comand"]}}, transports=["mcp"]):
            pass


async def test_a_long_batch_reports_progress_and_is_cut_to_its_summary(served, generation):
    reports = []

    async def on_progress(done, total, _):
        reports.append((done, total))

    commands = ["list"] * 599 + ["no such verb"]
    async with over_http(served, served.core.owner_token, generation) as client:
        result = await client.call_tool("mc_commands", {"commands": commands}, progress_callback=on_progress)
    body = body_of(result)
    assert len(result.content[0].text) <= 30_000
    assert (body["counts"]["run"], body["failedAt"]) == (600, [599])
    assert body["resultCut"]["shown"] == {"results": f"{len(body['results'])} of 600 items"}
    assert len(reports) > 1
    assert max(reports) == (600, 600)


async def test_cut_pages_skip_no_event(served):
    texts = [f"{number} {'x' * 3000}" for number in range(30)]
    for text in texts:
        await served.chat(text)
    seen, pages, since = [], 0, 0
    async with over_http(served, await served.token()) as client:
        while (page := await call(client, "mc_events", since=since, category="chat"))["events"]:
            seen += [event["text"] for event in page["events"]]
            pages, since = pages + 1, page["next"]
    assert seen == texts
    assert pages > 2


async def test_cancelling_a_call_ends_its_operation(served, lab, generation):
    async with over_http(served, await served.token(), generation) as client:
        async with open_background() as nursery:
            nursery.start_soon(client.call_tool, "lab__hang", {})
            await lab.started.wait()
        with trio.fail_after(10):
            await lab.ended.wait()
        assert (await call(client, "mc_whoami"))["name"] == "bot"


async def test_a_stopping_daemon_answers_calls_with_a_result_not_an_error(tmp_path, lab, generation):
    async def run_daemon(task_status):
        async with open_rig(tmp_path, transports=["mcp"], plugins={"lab": lab}) as rig:
            task_status.started(rig)
            await lab.started.wait()

    async with trio.open_nursery() as nursery:
        rig = await nursery.start(run_daemon)
        async with over_http(rig, await rig.token(), generation) as client:
            await tools_of(client)
            assert (await call(client, "lab__hang"))["code"] == "result_unknown"


def test_a_tool_of_any_effect_can_be_listed():
    for effect in Effect:
        tool = Tool("mc_x", "x", "Does it.", str(effect), {"type": "object", "properties": {}}, [])
        assert bool(tool.for_model().annotations.read_only_hint) == (effect is Effect.READ)
