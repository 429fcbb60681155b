import pytest
from mcp import types
from mcp_front.clients import answering, body_of, call, changes_in, over_http
from support.rig import refused
from toolkit._transports.mcp import questions

GIVE = {"command": "give Wren minecraft:dirt 1"}
OP = {"command": "op Wren"}
WEATHER = {"command": "weather rain"}
YES = {"approval": types.ElicitResult(action="accept", content={})}


def attended(served, name="bot"):
    return served.token(name, unattended=False)


@pytest.fixture(autouse=True)
def _quick_reader(monkeypatch):
    monkeypatch.setattr(questions, "QUICKEST_ANSWER", 0)


@pytest.mark.parametrize("content", [None, {}, {"allow": "yes"}])
async def test_a_yes_runs_the_call_once_and_stands(served, generation, content):
    asked = []
    options = {"elicitation_callback": answering("accept", asked, content)}
    async with over_http(served, await attended(served), generation, **options) as client:
        assert "code" not in await call(client, "mc_command", **GIVE)
        assert changes_in(served.world) == [GIVE["command"]]
        assert "code" not in await call(client, "mc_command", **GIVE)
    (question,) = asked
    assert [each["agent"] for each in await served.call("audit") if each["operation"] == "approve"] == [
        "form:bot"
    ]
    assert "bot" in question.message
    assert GIVE["command"] in question.message
    assert question.requested_schema["properties"]  # else Codex would not show it
    assert not question.requested_schema.get("required")


async def test_a_destructive_command_is_never_asked_about_in_place(served, generation):
    asked = []
    options = {"elicitation_callback": answering("accept", asked)}
    async with over_http(served, await attended(served), generation, **options) as client:
        refusal = await call(client, "mc_command", **OP)
    with refused("forbidden", "Only the owner"):
        await served.call("answer_in_place", id=refusal["details"]["ask"], allow=True)
    assert (asked, changes_in(served.world)) == ([], [])


@pytest.mark.parametrize(("action", "content"), [("decline", None), ("accept", {"allow": "no"})])
async def test_a_considered_no_stands(served, generation, action, content):
    asked = []
    options = {"elicitation_callback": answering(action, asked, content)}
    async with over_http(served, await attended(served), generation, **options) as client:
        for _ in range(2):
            assert (await call(client, "mc_command", **GIVE))["code"] == "denied"
    assert (len(asked), changes_in(served.world)) == (1, [])


@pytest.mark.parametrize(
    ("action", "content", "limits"),
    [
        pytest.param("decline", None, {"QUICKEST_ANSWER": 60}, id="hasty decline"),
        pytest.param("accept", None, {"QUICKEST_ANSWER": 60}, id="hasty accept"),
        pytest.param("accept", {"allow": "yes"}, {"QUICKEST_ANSWER": 60}, id="hasty filled form"),
        pytest.param("accept", {"allow": False}, {}, id="not a choice"),
        pytest.param("cancel", None, {}, id="cancel"),
        pytest.param("accept", {}, {"ANSWER_SECONDS": 0}, id="late yes"),
    ],
)
async def test_no_answer_records_nothing(served, generation, monkeypatch, action, content, limits):
    for name, value in limits.items():
        monkeypatch.setattr(questions, name, value)
    options = {"elicitation_callback": answering(action, [], content)}
    async with over_http(served, await attended(served), generation, **options) as client:
        body = await call(client, "mc_command", **GIVE)
    approvals = await served.call("approvals")
    assert body["code"] == "approval_required"
    assert "question" not in body["details"]
    assert [ask["id"] for ask in approvals["asks"]] == [body["details"]["ask"]]
    assert (approvals["answers"], changes_in(served.world)) == ([], [])


async def test_a_new_agent_is_never_asked_in_place(served, generation):
    asked = []
    options = {"elicitation_callback": answering("accept", asked)}
    async with over_http(served, await served.token(), generation, **options) as client:
        assert (await call(client, "mc_command", **GIVE))["code"] == "approval_required"
    assert asked == []


async def test_an_open_question_is_void_once_the_agent_is_marked_unattended(served, generation):
    async def too_late(*_):
        await served.call("agent_set", name="bot", unattended=True)
        return YES["approval"]

    async with over_http(served, await attended(served), generation, elicitation_callback=too_late) as client:
        assert (await call(client, "mc_command", **WEATHER))["code"] == "approval_required"
    assert changes_in(served.world) == []


async def test_a_nonce_is_good_once_for_one_agent_and_one_call(served):
    def by_hand(client, arguments, **options):
        return client.session.call_tool("mc_command", arguments, allow_input_required=True, **options)

    options = {"elicitation_callback": answering("cancel", [])}
    async with (
        over_http(served, await attended(served), **options) as client,
        over_http(served, await attended(served, "other"), **options) as other,
    ):
        await served.call("ask_every_time", agent="bot", key="command:weather", on=True)
        spoiled, nonce = [(await by_hand(client, WEATHER)).request_state for _ in range(2)]
        for who, arguments, state in [
            (client, WEATHER, None),
            (client, WEATHER, nonce[::-1]),
            (other, WEATHER, nonce),
            (client, {"command": "weather thunder"}, spoiled),
            (client, WEATHER, spoiled),
        ]:
            result = await by_hand(who, arguments, request_state=state, input_responses=YES)
            assert isinstance(result, types.InputRequiredResult)
        assert changes_in(served.world) == []

        assert "code" not in body_of(await by_hand(client, WEATHER, request_state=nonce, input_responses=YES))
        replayed = await by_hand(client, WEATHER, request_state=nonce, input_responses=YES)
        assert isinstance(replayed, types.InputRequiredResult)
    assert changes_in(served.world) == ["weather rain"]
