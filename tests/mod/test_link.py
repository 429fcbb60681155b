"""The line protocol, against the simulator."""

import pytest
import trio
from support.processes import free_port
from support.rig import open_daemon, open_game, open_rig, refused, until
from toolkit._transports._shared.links import MAX_WAITS

from toolkit._interfaces.link import Request
from toolkit.sim import ModServer, World


@pytest.fixture(params=["0.5.0", "0.6.0", "0.8.0"])
async def rig(request, tmp_path):
    options = {"version": request.param, "crlf": request.param == "0.6.0", "tick_seconds": None}
    async with open_rig(tmp_path, game=options) as running:
        yield running


async def test_the_mod_s_capabilities_are_the_authority(rig):
    status = await rig.call("status")
    assert status["capabilities"] == sorted([*status["hello"]["capabilities"], "world_files"])
    if status["hello"]["version"] == "0.5.0":
        with refused("unsupported", "capability player"):
            await rig.call("player", name="Wren")
        assert not rig.server.requests
    else:
        assert (await rig.call("player", name="Wren"))["player"]["x"] == 8.5


async def test_requests_are_pipelined_and_each_gets_its_own_reply(rig):
    answers = {}

    async def give(count):
        answers[count] = (await rig.call("command", command=f"give Wren stone {count}"))["output"]

    rig.server.stall()
    async with trio.open_nursery() as nursery:
        for count in range(1, 41):
            nursery.start_soon(give, count)
        await until(lambda: len(rig.server.requests) == 40)
        assert (await rig.call("mark", text="overtakes"))["detail"] == "overtakes"
        rig.server.resume()
    assert answers == {count: [f"Gave {count} [Stone] to Wren"] for count in range(1, 41)}


async def test_a_late_reply_never_reaches_another_caller(rig):
    rig.server.stall()
    with refused("timeout"):
        await rig.owner.request("command", {"command": "list"}, timeout=0.02)
    with refused("result_unknown"):
        await rig.owner.request("command", {"command": "give Wren stone"}, timeout=0.02)
    mine = rig.core.link.submit(Request("command", {"command": "seed"}))
    rig.server.resume()
    assert (await mine.result())["output"][0].startswith("Seed")
    assert rig.world.commands == ["list", "give Wren stone", "seed"]


async def test_a_wait_blocks_nobody_and_ends_at_its_own_tick(rig):
    long, short = (rig.core.link.submit(Request("wait", {"ticks": ticks})) for ticks in (100, 5))
    await until(lambda: len(rig.server.requests) == 2)
    await rig.call("state")
    assert not short.done
    rig.world.advance(5)
    await short.result()
    assert not long.done
    rig.world.advance(95)
    await long.result()
    await until(lambda: rig.server.connections == 2)


async def test_waits_are_bounded(tmp_path):
    async with open_rig(tmp_path) as rig:
        for _ in range(MAX_WAITS):
            rig.core.link.submit(Request("wait", {"ticks": 72_000}))
        with refused("busy"):
            await rig.call("wait")
        rig.server.drop_connections()
        await rig.link_is(connected=False)
        assert (await rig.call("wait"))["type"] == "wait_ack"


async def test_every_connection_is_drained(rig):
    """The mod writes each event to each connection in turn, so one that is not read stops them all."""
    rig.core.link.submit(Request("wait", {"ticks": 1000}))
    await until(lambda: rig.server.requests)
    rig.world.script("flood", ["x" * 100_000] * 100)
    marks = rig.owner.events("mark")
    await rig.call("command", command="flood")
    await rig.call("mark", text="through")
    assert (await anext(marks))["text"] == "through"


@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
async def test_a_line_break_never_becomes_a_second_request(rig, end):
    text = f"say hi{end}CMD op Wren"
    for operation, params in [
        ("command", {"command": text}),
        ("commands", {"commands": ["list", text]}),
        ("mark", {"text": text}),
    ]:
        with refused("bad_request", "line break"):
            await rig.call(operation, **params)
    assert not rig.server.requests


@pytest.mark.parametrize("text", ["a\x85b", "a\u2028b", "a\x0bb", "é😀\x85", "\u3000a"])
async def test_what_only_python_takes_for_a_line_break_or_a_space_is_text(rig, text):
    marks = rig.owner.events("mark")
    assert (await rig.call("mark", text=text))["detail"] == text
    event = await anext(marks)
    assert (event["text"], event["echo"]) == (text, True)


async def test_a_blank_argument_is_refused_since_the_mod_would_not_know_the_verb(rig):
    with refused("bad_request", "empty"):
        await rig.call("mark", text=" \t\x01")


async def test_a_drop_fails_calls_at_once_and_resends_nothing(rig):
    async def fails(code, operation, params):
        with refused(code):
            await rig.call(operation, **params)

    rig.server.stall()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(fails, "not_connected", "state", {})
        nursery.start_soon(fails, "not_connected", "wait", {"ticks": 100})
        nursery.start_soon(fails, "result_unknown", "command", {"command": "give Wren stone"})
        await until(lambda: len(rig.server.requests) == 3)
        rig.server.drop_connections()
    rig.server.resume()
    await rig.call("state")
    assert rig.world.commands == ["give Wren stone"]


async def test_the_port_is_found_again_at_each_reconnect(tmp_path):
    port_file = tmp_path / "server" / "mc-agent-server" / "port.txt"
    async with open_daemon(tmp_path, wait=False) as rig:
        link = rig.core.link
        await until(lambda: "No port file" in (link.last_error or ""))
        port_file.parent.mkdir(parents=True)
        port_file.write_text(str(stale := free_port()))
        await until(lambda: f"does not answer at 127.0.0.1:{stale}" in link.last_error)
        for name in ("first", "second"):
            async with open_game(tmp_path, World(name=name)) as (_, server):
                assert (await rig.call("state"))["levelName"] == name
                assert (await rig.call("status"))["mod"]["port"] == server.port
            await rig.link_is(connected=False)


@pytest.mark.parametrize(("found", "wanted"), [("client", "server"), ("server", "client")])
async def test_the_wrong_vantage_is_refused_by_name(tmp_path, nursery, found, wanted):
    port = await nursery.start(ModServer(World(), vantage=found).serve)
    async with open_daemon(tmp_path, settings={"vantage": wanted, "mod": {"port": port}}, wait=False) as rig:
        await until(lambda: rig.core.link.last_error)
        assert f"mod's {found} vantage, and this daemon wants the {wanted}" in rig.core.link.last_error
        assert not (await rig.call("events"))["events"]
