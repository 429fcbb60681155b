"""Calls through a real broker, and how an agent's find their server."""

import pytest
import trio
from support.processes import free_port
from support.rig import open_daemon, plugin, refused, until
from toolkit._transports._broker import calls
from toolkit._transports._broker.broker import open_broker
from toolkit._transports._broker.fleet import open_fleet

from toolkit import Call, Effect, SetupError, operation

TOKEN = "mct_" + "a" * 43


def gives(rig):
    return [command for command in rig.world.commands if command.startswith("give")]


async def add_everywhere(*rigs):
    for rig in rigs:
        await rig.call("agent_add", name="bot", secret=TOKEN)


async def test_authority_stays_in_each_daemon(network):
    async with network() as (fleet, lobby, survival):
        await add_everywhere(lobby, survival)
        await fleet.client("LOBBY").call("allow", agent="bot", key="command:give")
        await fleet.client("lobby", TOKEN).call("command", command="give Wren bread")
        with refused("approval_required"):
            await fleet.client("survival", TOKEN).call("command", command="give Moss bread")
        with refused("forbidden"):
            await fleet.client("lobby", TOKEN).call("agent_list")
        with refused("unauthorized"):
            await fleet.client("lobby", "").call("state")
        await survival.call("agent_revoke", name="bot")
        with refused("unauthorized"):
            await fleet.client("survival", TOKEN).call("state")
        assert (gives(lobby), gives(survival)) == (["give Wren bread"], [])
        entries = await lobby.call("audit")
        assert [(each["agent"], each["transport"]) for each in entries if each["operation"] == "command"] == [
            ("bot", "fleet")
        ]
        assert TOKEN not in str(entries)


async def test_a_token_belongs_to_one_agent(network):
    async with network() as (_, lobby, _):
        await add_everywhere(lobby)
        for taken in (TOKEN, lobby.core.owner_token):
            with refused("bad_request", "another's"):
                await lobby.call("agent_add", name="other", secret=taken)


async def test_an_agent_that_retries_hears_that_the_owner_has_run_it(network):
    async with network() as (fleet, lobby, _):
        await add_everywhere(lobby)
        with refused("approval_required") as asked:
            await fleet.client("lobby", TOKEN).call("command", command="give Wren bread")
        await fleet.client("lobby").call("approve", id=asked.value.details["ask"], run=True)
        with refused("already_run"):
            await fleet.client("lobby", TOKEN).call("command", command="give Wren bread")
        assert gives(lobby) == ["give Wren bread"]


async def test_a_context_a_player_and_a_ticket_find_their_server(network):
    async with network() as (fleet, lobby, survival):
        await add_everywhere(lobby, survival)
        agent = fleet.network(TOKEN, None)
        assert await agent.call("servers") == {
            "servers": [
                {"name": "lobby", "up": True, "players": ["Wren"]},
                {"name": "Survival", "up": True, "players": ["Moss"]},
            ]
        }
        chat = await survival.chat("hello", "Moss")
        ticket = survival.core.tickets.issue("hook", "bot", chat)
        found = [
            await agent.call("context", context_id=chat["context_id"]),
            await agent.call("player", player="wren"),
            await agent.request("state", ticket=ticket),
            await agent.call("state", server=" LOBBY "),
        ]
        assert [each["server"] for each in found] == ["Survival", "lobby", "Survival", "lobby"]
        for params, why in [
            ({}, "Give server, one of: lobby, Survival"),
            ({"player": "Nobody"}, "online on no server"),
            ({"context_id": "ctx-1"}, "knows that context_id"),
            ({"server": "loby"}, "Did you mean 'lobby'"),
        ]:
            with refused("bad_request", why):
                await agent.call("reply", text="hi", **params)


async def test_an_agent_that_one_server_wakes_sees_nobody_on_another(member):
    hook = {"url": "http://127.0.0.1:9", "secret": "unused", "agent": "bot"}
    async with (
        member("lobby", settings={"receivers": {"hook": hook}}) as lobby,
        member("survival", "Moss") as survival,
        open_fleet() as fleet,
    ):
        await add_everywhere(lobby, survival)
        agent = fleet.network(TOKEN, None)
        assert all(each["ticket"] for each in (await agent.operations(fitted=True))[1:])
        with refused("approval_required", "see:others"):
            await agent.call("player", player="Moss")


async def test_a_reply_follows_a_player_who_has_moved(network):
    async with network() as (fleet, lobby, survival):
        await add_everywhere(lobby, survival)
        chat = await lobby.chat("where is spawn?")
        lobby.world.remove_player("Wren")
        wren = survival.world.add_player("Wren")
        ticket = lobby.core.tickets.issue("hook", "bot", chat)
        sent = await fleet.network(TOKEN, None).request(
            "reply", {"context_id": chat["context_id"], "text": "North."}, ticket=ticket
        )
        assert (sent["server"], wren.messages) == ("Survival", ["[bot] North."])
        with refused("bad_request", "exactly one"):
            await fleet.network(TOKEN, None).call(
                "reply", context_id=chat["context_id"], player="Moss", text="For Moss."
            )


async def test_a_server_that_lacks_the_agent_is_up_and_says_why(network):
    async with network() as (fleet, lobby, _):
        await add_everywhere(lobby)
        _, survival = (await fleet.network(TOKEN, None).call("servers"))["servers"]
        assert survival["up"]
        assert "not valid here" in survival["error"]


async def test_a_worker_cannot_take_a_servers_own_receiver(member):
    own = {"receivers": {"hook": {"url": f"http://127.0.0.1:{free_port()}", "secret": "s" * 32}}}
    async with member("lobby", settings=own), open_fleet() as fleet:
        with refused("bad_request", "its own receiver hook"):
            await fleet.client("lobby").call("worker_enlist", receiver="hook", wanted={})


async def test_quotes_round_the_variables_do_not_make_another_fleet(member, valkey, monkeypatch):
    async with member("lobby"):
        for name, value in valkey.env.items():
            monkeypatch.setenv(name, f'"{value}" ')
        async with open_fleet() as fleet:
            assert await fleet.servers() == ["lobby"]


async def test_a_server_that_is_down_is_listed_and_is_never_guessed_away(member):
    async with member("lobby") as lobby, open_fleet() as fleet:
        async with member("survival"):
            tools = await (owner := fleet.network(None, None)).operations()
        await trio.sleep(calls._FRESH_SECONDS)
        assert [each["up"] for each in (await owner.call("servers"))["servers"]] == [True, False]
        assert await owner.operations() == tools
        with refused("not_connected", "Nothing was run"):
            await owner.call("command", command="give Wren bread", server="survival")
        with refused("bad_request", "Give server"):
            await owner.call("command", command="give Wren bread")
        assert await fleet.forget("Survival")
        await owner.call("command", command="give Wren bread")
        assert gives(lobby) == ["give Wren bread"]


async def test_a_long_call_reports_progress_and_outlives_the_broker(valkey, tmp_path):
    may_end, begun, heard = trio.Event(), [], []

    @operation(effect=Effect.WRITE)
    async def slow(call: Call) -> str:
        """Takes a while."""
        begun.append(call.progress(1, 2, "half"))
        await may_end.wait()
        return "done"

    async def disturb():
        await until(lambda: heard)
        valkey.process.kill()
        may_end.set()
        await trio.to_thread.run_sync(valkey.restart)

    settings, plugins = {"name": "lobby", "link": "sim"}, {"long": plugin(slow)}
    async with (
        open_daemon(tmp_path, settings=settings, transports=["fleet"], plugins=plugins),
        open_fleet() as fleet,
        trio.open_nursery() as nursery,
    ):
        nursery.start_soon(disturb)
        result = await fleet.client("lobby").request(
            "long__slow", on_progress=lambda *note: heard.append(note)
        )
    assert (result, len(begun), heard[0]) == ("done", 1, (1, 2, "half"))


async def test_two_daemons_with_one_name_are_refused(member):
    async with member("lobby") as first, open_fleet() as fleet:
        with pytest.raises(SetupError, match="already in the fleet as 'Lobby'"):
            async with member("Lobby", folder="copy"):
                pass
        status = await fleet.client("lobby").call("status")
        assert status["events"]["streamId"] == first.core.events.stream_id


async def test_of_two_that_meet_after_an_outage_the_first_keeps_the_name(member, valkey):
    async with member("lobby") as first:
        valkey.process.kill()
        async with member("lobby", folder="copy") as second:
            assert (await second.call("state"))["players"] == 1  # it serves with no broker
            await trio.to_thread.run_sync(valkey.restart)
            state = [rig.core.transports.hosts["fleet"].status for rig in (first, second)]
            await until(
                lambda: state[0]["connected"] and "already in the fleet" in str(state[1]["lastError"])
            )


@pytest.mark.parametrize(
    ("name", "value", "why"),
    [
        ("KEY", "short", "32 characters"),
        ("URL", "", "Set MC_AGENT_FLEET_URL"),
        ("URL", "http://127.0.0.1", "Set MC_AGENT_FLEET_URL"),
        ("URL", "redis://:hunter/2@127.0.0.1", "%2F"),
        ("URL", "rediss://127.0.0.1?ssl_cert_reqs=none", "takes only"),
        ("URL", "rediss://127.0.0.1?ssl_ca_certs=missing.pem", "missing.pem"),
    ],
)
async def test_a_bad_setting_is_named(member, monkeypatch, name, value, why):
    monkeypatch.setenv(f"MC_AGENT_FLEET_{name}", value)
    with pytest.raises(SetupError, match=why) as raised:
        async with member("lobby"):
            pass
    assert "hunter" not in str(raised.value)


async def test_a_wrong_password_and_a_wrong_key_are_named(member, valkey, monkeypatch):
    async with member("lobby"):
        monkeypatch.setenv("MC_AGENT_FLEET_KEY", "x" * 32)
        async with open_fleet() as fleet:
            with refused("not_connected", "check the key"):
                await fleet.servers()
        monkeypatch.setenv("MC_AGENT_FLEET_URL", f"redis://:hunter2@127.0.0.1:{valkey.port}")
        async with open_fleet() as fleet:
            for attempt in (fleet.servers, lambda: fleet.client("lobby").call("ping")):
                with refused("not_connected", "refuses the user or password") as raised:
                    await attempt()
                assert "hunter2" not in str(raised.value)


async def test_an_error_that_is_its_own_cause_is_named(valkey):
    error = ConnectionResetError()
    error.__cause__ = ExceptionGroup("closing", [error])
    async with open_broker() as broker:
        with refused("not_connected", "refused or closed"), broker.exchange():
            raise error
