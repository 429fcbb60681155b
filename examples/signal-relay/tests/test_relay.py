import base64
import json
import re
import sys
from pathlib import Path

import httpx
import pytest
import trio

from toolkit.testing import open_sandbox


@pytest.fixture
async def relay(tmp_path):
    command = [sys.executable, str(Path(__file__).with_name("scripted_signal_cli.py")), str(tmp_path)]
    table = {"command": command, "agent": "signal", "port": 0}
    settings = {"transport": ["signal-relay"], "transports": {"signal-relay": table}}
    async with open_sandbox(settings=settings) as sandbox:
        token = (await sandbox.call("agent_add", name="signal", role="observer"))["token"]
        port = (await sandbox.call("status"))["transports"]["signal-relay"]["port"]
        address = f"http://hermes:{token}@127.0.0.1:{port}/api/v1"
        async with httpx.AsyncClient(base_url=address, trust_env=False, timeout=20) as http:
            http.sandbox, http.go = sandbox, (tmp_path / "go").touch
            yield http
            http.go()


async def rpc(relay, method, **params):
    return await relay.post("/rpc", json={"jsonrpc": "2.0", "id": "same", "method": method, "params": params})


async def open_events(relay):
    """By hand, since httpx leaves its generators open when a stream is left early."""
    url = relay.base_url
    stream, password = await trio.open_tcp_stream(url.host, url.port), base64.b64encode(url.userinfo)
    await stream.send_all(
        b"GET /api/v1/events HTTP/1.0\r\nHost: localhost\r\nAuthorization: Basic %s\r\n\r\n" % password
    )
    assert b" 200 " in await stream.receive_some(16)
    return stream


async def next_message(stream):
    heard = b""
    async for chunk in stream:
        if found := re.search(rb"data:(.*)\n\n", heard := heard + chunk):
            return json.loads(found[1])
    return None


async def test_every_call_needs_that_agents_token_and_our_own_host(relay, tmp_path):
    other = relay.sandbox.as_role("assistant").token
    for method, path in (("GET", "/check"), ("GET", "/events"), ("POST", "/rpc")):
        for password, status in (("", 401), ("guess", 401), (other, 403)):
            assert (await relay.request(method, path, auth=("hermes", password))).status_code == status
        for headers in ({"Host": "example.org"}, {"Origin": "https://example.org"}):
            assert (await relay.request(method, path, headers=headers)).status_code == 403
    assert not (tmp_path / "requests").exists()


async def test_a_call_waits_for_signal_cli_to_start_but_not_for_ever(relay, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("signal_relay.signal_cli.START_SECONDS", 0.05)
        assert (await relay.get("/check")).status_code == 503

    async def send(number):
        answer = (await rpc(relay, "send", message=number)).json()
        assert (answer["id"], answer["result"]["params"]) == ("same", {"message": number})

    async with trio.open_nursery() as nursery:
        for number in range(3):
            nursery.start_soon(send, number)
        assert (await relay.post("/rpc", content=b"[")).status_code == 400
        relay.go()
    assert (await relay.get("/check")).status_code == 200


async def test_a_message_waits_for_the_next_stream_and_comes_once(relay):
    relay.go()
    async with await open_events(relay) as old:
        await rpc(relay, "hear", envelope="first")
        assert await next_message(old) == {"envelope": "first"}
    await relay.get("/check")
    await rpc(relay, "hear", envelope="second")
    async with await open_events(relay) as new:
        assert await next_message(new) == {"envelope": "second"}
        await relay.sandbox.call("agent_revoke", name="signal")
        token = (await relay.sandbox.call("agent_add", name="signal"))["token"]
        await relay.post("/rpc", json={"method": "hear", "params": {"envelope": "third"}}, auth=("", token))
        assert await next_message(new) is None


async def test_a_call_that_signal_cli_dies_on_is_not_sent_again(relay, tmp_path):
    relay.go()
    assert (await rpc(relay, "crash")).status_code == 504
    assert (await rpc(relay, "send")).status_code == 200
    assert (tmp_path / "requests").read_text().count("crash") == 1
