import contextlib
import json

import httpx
import pytest
import trio
from mcp_front.clients import call, over_http, url_of
from support.rig import open_rig, until
from toolkit._transports.mcp import http as front

from toolkit._clients.requests import MAX_REQUEST_BYTES
from toolkit.serving._listener import MAX_WAITING

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    },
}
LIST = {"jsonrpc": "2.0", "id": 2, "method": "tools/list"}


@pytest.fixture
async def http():
    accept = {"Accept": "application/json, text/event-stream"}
    async with httpx.AsyncClient(headers=accept, trust_env=False, verify=False, timeout=20) as client:
        yield client


def bearer(token, **headers):
    return {"Authorization": f"Bearer {token}", **headers}


async def open_session(http, rig, token):
    response = await http.post(url_of(rig), json=INITIALIZE, headers=bearer(token))
    assert response.status_code == 200
    return {"Mcp-Session-Id": response.headers["mcp-session-id"]}


async def exchange(rig, request):
    """All that comes back before the daemon hangs up."""
    received = b""
    async with await trio.open_tcp_stream("127.0.0.1", rig.port("mcp")) as stream:
        with contextlib.suppress(trio.BrokenResourceError), trio.fail_after(5):
            await stream.send_all(request)
            async for data in stream:
                received += data
    return received


@pytest.mark.parametrize(
    "authorization", ["", "Authorization: Bearer wrong\r\n", "Authorization: Basic e30=\r\n"]
)
@pytest.mark.parametrize(("length", "body"), [(1_000_000, ""), (2, "{}")])
async def test_the_token_is_checked_before_the_body(served, authorization, length, body):
    request = (
        f"POST /mcp HTTP/1.1\r\nHost: localhost\r\n{authorization}Content-Length: {length}\r\n\r\n{body}"
    )
    head, _, text = (await exchange(served, request.encode())).partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 401")
    assert b"www-authenticate: bearer" in head.lower()
    assert json.loads(text)["code"] == "unauthorized"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1", "Origin": "http://[::1]:1"}, 200),
        ({"Host": "Proxy.example", "Origin": "https://proxy.example"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_host_and_origin_are_checked(tmp_path, http, headers, status):
    async with open_rig(
        tmp_path, {"network": {"allowed_hosts": ["proxy.example"]}}, transports=["mcp"]
    ) as rig:
        response = await http.post(url_of(rig), json=INITIALIZE, headers=bearer(await rig.token(), **headers))
    assert response.status_code == status


async def test_idle_strangers_keep_nobody_out_and_evict_nobody(served):
    async with (
        over_http(served, token := await served.token(), "2025") as early,
        contextlib.AsyncExitStack() as stack,
    ):
        strangers = [
            await stack.enter_async_context(await trio.open_tcp_stream("127.0.0.1", served.port("mcp")))
            for _ in range(3 * MAX_WAITING)
        ]
        with trio.fail_after(5):
            assert await strangers[0].receive_some() == b""
        async with over_http(served, token) as late:
            for client in (early, late):
                assert (await call(client, "mc_whoami"))["name"] == "bot"


async def test_a_closed_connection_frees_its_place(served):
    async with over_http(served, await served.token(), "2025") as client:
        await call(client, "mc_whoami")
    with trio.fail_after(5):
        await until(lambda: served.core.transports.status()["mcp"]["clients"] == 0)


async def test_an_overlong_head_and_a_websocket_are_refused(served):
    assert (await exchange(served, b"GET /mcp HTTP/1.1\r\nX: " + b"x" * 20_000)).startswith(b"HTTP/1.1 431")
    upgrade = (
        b"GET /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: upgrade\r\nUpgrade: websocket\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
    )
    assert (await exchange(served, upgrade)).startswith(b"HTTP/1.1 403")


async def test_probes_and_wrong_requests_get_plain_answers(served, http):
    headers, url = bearer(await served.token()), url_of(served)
    assert (await http.head(url, headers=headers)).status_code == 405
    assert (await http.get(url, headers=headers)).status_code == 405
    assert (await http.post(url + "x", json=INITIALIZE, headers=headers)).status_code == 404
    headers["Content-Type"] = "application/json"
    assert (await http.post(url, content=b"{", headers=headers)).status_code == 400
    too_large = await http.post(url, content=b" " * (MAX_REQUEST_BYTES + 1), headers=headers)
    assert (too_large.status_code, too_large.headers["Connection"]) == (413, "close")
    assert (await http.post(url, json=INITIALIZE, headers=headers)).status_code == 200


async def test_a_session_is_its_openers_alone(served, http):
    mine, theirs = await served.token(), await served.token("other")
    session = await open_session(http, served, mine)
    for method in ("POST", "GET", "DELETE"):
        response = await http.request(method, url_of(served), json=LIST, headers=bearer(theirs, **session))
        assert response.status_code == 404
    assert (await http.post(url_of(served), json=LIST, headers=session)).status_code == 401
    assert "mc_state" in (await http.post(url_of(served), json=LIST, headers=bearer(mine, **session))).text


async def test_one_agents_sessions_do_not_use_up_anothers(served, http, monkeypatch):
    monkeypatch.setattr(front, "MAX_SESSIONS", 1)
    token = await served.token()
    headers = bearer(token, **await open_session(http, served, token))
    async with http.stream("GET", url_of(served), headers=headers):  # so it is not idle
        assert (await http.post(url_of(served), json=INITIALIZE, headers=bearer(token))).status_code == 503
        await open_session(http, served, await served.token("other"))


async def test_the_oldest_idle_session_makes_way(served, http, monkeypatch):
    async def statuses(*sessions):
        answers = [
            await http.post(url_of(served), json=LIST, headers=bearer(token, **each)) for each in sessions
        ]
        return [answer.status_code for answer in answers]

    monkeypatch.setattr(front, "MAX_SESSIONS", 4)
    token = await served.token()
    listening, used, abandoned, closed = [await open_session(http, served, token) for _ in range(4)]
    async with http.stream("GET", url_of(served), headers=bearer(token, **listening)):
        await http.delete(url_of(served), headers=bearer(token, **closed))
        newer = await open_session(http, served, token)
        async with over_http(served, token, "2026") as sessionless:
            await call(sessionless, "mc_whoami")
        assert await statuses(abandoned, used, newer) == [200] * 3

        await open_session(http, served, token)
        assert await statuses(abandoned, used, newer) == [404, 200, 200]

        for _ in range(4):
            async with trio.open_nursery() as nursery:
                for _ in range(3):
                    nursery.start_soon(open_session, http, served, token)
        assert await statuses(listening, used, newer) == [200, 404, 404]


async def test_revoking_ends_open_streams_and_refuses_the_next_request(served, http):
    token = await served.token()
    headers = bearer(token, **await open_session(http, served, token))
    async with http.stream("GET", url_of(served), headers=headers) as stream:
        assert stream.status_code == 200
        await served.call("agent_revoke", name="bot")
        with trio.fail_after(5):
            await stream.aread()
    assert (await http.post(url_of(served), json=LIST, headers=headers)).status_code == 401
