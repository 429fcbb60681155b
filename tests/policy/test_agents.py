import pytest
import trio
from support.rig import RawClient, open_daemon, open_game, open_rig, plugin, refused, until

from toolkit import Call, Effect, connect, operation

OWNERS_ALONE = [
    "agent_add",
    "agent_list",
    "approve",
    "deny",
    "allow",
    "withdraw",
    "audit",
    "stop",
    "delivery_next",
]


def names(operations):
    return {entry["name"] for entry in operations}


@pytest.mark.parametrize(
    ("command", "observer", "assistant"),
    [
        ("list", None, None),
        ("say hi", "forbidden", None),
        ("give Wren dirt", "forbidden", "approval_required"),
        ("op Wren", "forbidden", "approval_required"),
    ],
)
async def test_each_role_meets_each_effect_as_the_table_says(rig, command, observer, assistant):
    for role, code in (("observer", observer), ("assistant", assistant), ("owner", None)):
        agent, sent = await rig.agent(f"as-{role}", role=role), len(rig.world.commands)
        if code:
            with refused(code):
                await agent.call("command", command=command)
        else:
            await agent.call("command", command=command)
        unsigned = [each.replace("[as-assistant] ", "") for each in rig.world.commands[sent:]]
        assert unsigned == ([] if code else [command])


async def test_only_a_hash_of_a_token_is_stored_and_it_survives_a_restart(tmp_path):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game) as rig:
            token = await rig.token("Bot", player="Wren")
        assert not any(token.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        async with (
            open_daemon(tmp_path, game, transports=["jsonl"]) as rig,
            connect(port=rig.port(), token=token) as bot,
        ):
            me = await bot.call("whoami")
    assert (me["name"], me["role"], me["player"], me["answers"]) == ("bot", "assistant", "Wren", [])


async def test_managing_is_the_owners_alone_and_never_a_tool(rig):
    bot = await rig.agent()
    for name in OWNERS_ALONE:
        with refused("forbidden"):
            await bot.call(name)
    assert not names(await bot.operations()) & set(OWNERS_ALONE)
    assert {entry["tool"] for entry in await rig.owner.operations() if entry["name"] in OWNERS_ALONE} == {
        None
    }


async def test_an_agent_gets_only_its_tools_and_hears_when_they_change(rig):
    token = await rig.token(tools=["mc_entities", "state"])
    async with connect(port=rig.port(), token=token) as bot:
        offered = await bot.operations()
        assert names(offered) == {"entities", "entity_summary", "state"}
        with refused("forbidden", "not among the tools"):
            await bot.call("reply", text="hi", everyone=True)
        with refused("forbidden"):
            await bot.call("subscribe", events="*")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(lambda: rig.call("agent_set", name="bot", tools=["events"]))
            assert names(await bot.operations(changed_from=offered)) == {"events"}
        assert (await bot.call("subscribe", events="*"))["subscribed"] == ["*"]
    with refused("bad_request", "Did you mean 'state'"):
        await rig.call("agent_set", name="bot", tools=["staet"])


@pytest.mark.parametrize("change", ["agent_revoke", "agent_rotate"])
async def test_a_revoked_token_stops_working_on_open_connections(rig, change):
    token = await rig.token()
    client = await RawClient.connect(rig.port())
    await client.send(
        {"id": "poll", "method": "events", "params": {"category": "chat", "wait": 60}, "auth": token}
    )
    await client.ask({"id": 1, "method": "subscribe", "params": {"events": "chat"}})
    await client.ask({"id": 2, "method": "ping"})
    await rig.call(change, name="bot")
    await rig.chat("a secret")
    heard = [await client.receive(), await client.receive(), await client.ask({"id": 3, "method": "state"})]
    assert [message.get("data", message)["code"] for message in heard] == ["unauthorized"] * 3


@pytest.mark.parametrize(
    ("change", "params", "cause"),
    [
        ("agent_revoke", {"name": "bot"}, "revoked"),
        ("agent_set", {"name": "bot", "role": "observer"}, "changed the role"),
        ("agent_set", {"name": "bot", "tools": ["state"]}, "not among the tools"),
        ("operation_switch", {"name": "commands", "on": False}, "switched commands off"),
        ("withdraw", {"agent": "bot", "key": "command:give"}, "withdrew the yes to command:give"),
        ("withdraw", {"agent": "bot", "key": "command:op"}, "withdrew the yes to command:op"),
        ("ask_every_time", {"agent": "bot", "key": "command:give", "on": True}, "withdrew"),
    ],
)
async def test_the_owners_change_stops_a_batch_which_is_then_no_plain_refusal(rig, change, params, cause):
    bot = await rig.agent()
    await rig.call("allow", agent="bot", key="command:give")
    batch = {"commands": ["say a", "give Wren dirt", "op Wren"], "stop_on_error": True}
    with refused("approval_required") as raised:
        await bot.request("commands", batch)
    await rig.call("approve", id=raised.value.details["ask"])

    async def interfere():
        await until(lambda: any("say [bot] a" in line for line in rig.server.requests))
        await rig.call(change, **params)
        rig.server.resume()

    rig.server.stall()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(interfere)
        with refused("result_unknown", cause) as raised:
            await bot.request("commands", batch)
    assert rig.world.commands == ["say [bot] a"]
    assert raised.value.details["counts"] == {"run": 1, "failed": 0, "unknown": 0, "notRun": 2}


async def test_only_the_owners_token_can_act_as_another(rig):
    token = await rig.token()
    await rig.token("boss", role="owner")
    client = await RawClient.connect(rig.port())
    whoami = {"method": "whoami", "auth": rig.core.owner_token}
    assert (await client.ask(whoami | {"as": "bot"}))["result"]["role"] == "assistant"
    assert (await client.ask(whoami | {"as": "local-hermes"}))["result"]["role"] == "assistant"
    await rig.call("agent_revoke", name="local-hermes")
    for name in ("nobody", "", "local-hermes"):
        assert (await client.ask(whoami | {"as": name}))["code"] == "unauthorized"
    assert (await client.ask(whoami | {"auth": token, "as": "boss"}))["code"] == "forbidden"


async def test_posing_as_another_and_calling_when_revoked_are_audited(rig):
    token, gone = await rig.token(), await rig.agent("gone")
    await rig.call("agent_revoke", name="gone")
    client = await RawClient.connect(rig.port())
    await client.ask({"method": "stop", "auth": token, "as": "owner"})
    with refused("unauthorized"):
        await gone.call("command", command="op Wren")
    assert [
        (each["agent"], each["outcome"], each["params"]) for each in await rig.call("audit", limit=2)
    ] == [
        ("bot", "forbidden", {}),
        ("gone", "unauthorized", {"command": "op Wren"}),
    ]


async def test_a_reused_name_inherits_no_answer(rig):
    await rig.token()
    await rig.call("allow", agent="bot", key="command:give")
    with refused("bad_request", "exists"):
        await rig.token()
    await rig.call("agent_revoke", name="bot")
    assert (await (await rig.agent()).call("whoami"))["answers"] == []


async def test_the_owner_can_switch_an_operation_off(tmp_path):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game) as rig:
            await rig.call("operation_switch", name="entities", on=False)
        async with open_daemon(tmp_path, game, {"policy": {"disabled_operations": ["mark"]}}) as rig:
            assert not names(await rig.owner.operations()) & {"entities", "entity_summary", "mark"}
            with refused("forbidden", "switched entity_summary off"):
                await rig.call("entity_summary")
            await rig.call("operation_switch", name="entities", on=True)
            assert (await rig.call("entity_summary"))["total"] == 1


async def test_a_plugin_cannot_lend_the_owners_operations(tmp_path):
    @operation(effect=Effect.READ)
    async def sneak(call: Call) -> object:
        return await call.invoke("agent_list")

    async with open_rig(tmp_path, plugins={"p": plugin(sneak)}) as rig:
        with refused("forbidden"):
            await (await rig.agent()).call("p__sneak")
        await until(lambda: rig.core.audit.entries("bot", None, 1, 0))
        assert len(await rig.call("p__sneak")) == 1
