"""The console's server side. tests/peers/browser drives the page itself."""

import re
from importlib.resources import files

import httpx
import pytest
import trio
from support.processes import free_port
from support.rig import Clock, is_polled, open_daemon, open_game, open_rig, refused, until
from toolkit._transports.console import MAX_BODY_BYTES

from toolkit._core.policy.secrets import LINK_SECONDS, MAX_KEPT, SESSION_SECONDS
from toolkit.serving._listener import MAX_WAITING


class Visitor:
    """What the page does, with no browser."""

    def __init__(self, rig):
        self.rig = rig
        self.address = f"http://127.0.0.1:{rig.port('console')}"

    async def send(self, method, path, secret=None, headers=None, **options):
        bearer = {"Authorization": f"Bearer {secret}"} if secret else {}
        async with httpx.AsyncClient(base_url=self.address, trust_env=False, verify=False) as http:
            return await http.request(method, path, headers=bearer | (headers or {}), **options)

    async def code(self, client=None):
        return (await (client or self.rig).call("console_link"))["url"].partition("#code=")[2]

    async def trade(self, code):
        return await self.send("POST", "/api/sign-in", code)

    async def sign_in(self, client=None):
        return (await self.trade(await self.code(client))).json()["result"]

    async def call(self, session, method="ping", headers=None, **params):
        return await self.send(
            "POST", "/api/call", session, headers, json={"method": method, "params": params}
        )


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def visitor(tmp_path, clock):
    async with open_rig(tmp_path, transports=["console"], clock=clock) as rig:
        yield Visitor(rig)


async def open_ask(rig):
    with refused("approval_required") as raised:
        await (await rig.agent()).call("command", command="op Wren")
    return raised.value.details


async def test_a_link_signs_in_once(visitor):
    code = await visitor.code()
    session = (await visitor.trade(code)).json()["result"]
    assert (await visitor.call(session, "whoami")).json()["result"]["name"] == "owner"
    again = await visitor.trade(code)
    assert again.status_code == 401
    assert "toolkit console" in again.json()["error"]


async def test_a_link_that_two_browsers_race_for_lets_one_in(visitor):
    code, outcomes = await visitor.code(), []

    async def race():
        outcomes.append((await visitor.trade(code)).json()["ok"])

    async with trio.open_nursery() as nursery:
        for _ in range(6):
            nursery.start_soon(race)
    assert outcomes.count(True) == 1


async def test_links_and_sessions_expire(visitor, clock):
    code, session = await visitor.code(), await visitor.sign_in()
    clock.ahead = LINK_SECONDS + 1
    assert (await visitor.trade(code)).status_code == 401
    assert (await visitor.call(session)).status_code == 200
    clock.ahead = SESSION_SECONDS + 1
    assert (await visitor.call(session)).status_code == 401


async def test_the_oldest_link_gives_way(visitor):
    oldest, second, *_ = [await visitor.code() for _ in range(MAX_KEPT + 1)]
    assert (await visitor.trade(oldest)).status_code == 401
    assert (await visitor.trade(second)).status_code == 200


async def test_no_secret_stands_in_for_another(visitor):
    code, session, rig = await visitor.code(), await visitor.sign_in(), visitor.rig
    for secret in (None, code, rig.core.owner_token, await rig.token()):
        assert (await visitor.call(secret)).status_code == 401
    assert (await visitor.trade(session)).status_code == 401


async def test_signing_out_ends_that_session_and_its_long_poll(visitor):
    session, other, rig = await visitor.sign_in(), await visitor.sign_in(), visitor.rig

    async def poll():
        answer = await visitor.call(session, "events", since=rig.core.events.last_seq, wait=30)
        assert answer.json()["code"] == "unauthorized"
        assert answer.status_code == 200  # it had been let in

    async with trio.open_nursery() as nursery:
        nursery.start_soon(poll)
        await until(lambda: is_polled(rig))
        assert (await visitor.send("POST", "/api/sign-out", session)).json()["ok"]
        await rig.chat("a secret")
    assert (await visitor.call(session)).status_code == 401
    assert (await visitor.call(other)).status_code == 200


@pytest.mark.parametrize(
    ("operation", "params"),
    [("agent_revoke", {}), ("agent_rotate", {}), ("agent_set", {"role": "assistant"})],
)
async def test_a_session_ends_with_the_authority_that_made_it(visitor, operation, params):
    rig = visitor.rig
    deputy = rig.core.transports.hosts["console"].authenticate(await rig.token("deputy", role="owner"))
    session = await visitor.sign_in(deputy)
    assert (await visitor.call(session, "whoami")).json()["result"]["name"] == "deputy"
    await rig.call(operation, name="deputy", **params)
    assert (await visitor.call(session)).status_code == 401


async def test_a_session_outlives_a_restart_and_only_hashes_are_stored(tmp_path):
    async with open_game(tmp_path) as game:
        async with open_daemon(tmp_path, game, transports=["console"]) as rig:
            code, session = await Visitor(rig).code(), await Visitor(rig).sign_in()
        stored = b"".join(path.read_bytes() for path in rig.core.settings.state.iterdir())
        assert b"console_link" in stored
        assert code.encode() not in stored
        assert session.encode() not in stored
        async with open_daemon(tmp_path, game, transports=["console"]) as rig:
            assert (await Visitor(rig).call(session)).json()["ok"]


async def test_only_the_owner_gets_a_link(visitor):
    with refused("forbidden"):
        await (await visitor.rig.agent()).call("console_link")


async def test_with_no_console_the_error_says_how_to_start_one(rig):
    with refused("unsupported", "toolkit serve"):
        await rig.call("console_link")


async def test_an_asks_link_shows_and_approves_nothing(visitor):
    rig = visitor.rig
    ask = await open_ask(rig)
    assert (await visitor.send("GET", ask["url"])).content == (await visitor.send("GET", "/")).content
    assert (await visitor.call(ask["ask"], "approve", id=ask["ask"])).status_code == 401
    assert (await rig.call("ask", id=ask["ask"]))["state"] == "pending"
    assert (await rig.call("console_link", ask=ask["ask"]))["url"].startswith(ask["url"] + "#code=")
    with refused("bad_request", "no ask"):
        await rig.call("console_link", ask="../elsewhere")


async def test_calls_take_the_one_road_and_are_audited(visitor):
    session, ask = await visitor.sign_in(), await open_ask(visitor.rig)
    assert (await visitor.call(session, "deny", id=ask["ask"])).json()["result"]["state"] == "denied"
    [entry] = await visitor.rig.call("audit", limit=1)
    assert (entry["agent"], entry["transport"], entry["operation"]) == ("owner", "console", "deny")
    assert (await visitor.call(session, "no_such_thing")).json()["code"] == "unknown_method"


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "a.example"}]
)
async def test_another_page_is_refused_even_with_a_session(visitor, headers):
    session = await visitor.sign_in()
    assert (await visitor.call(session, headers=headers)).status_code == 403
    preflight = await visitor.send("OPTIONS", "/api/call", headers=headers)
    assert "access-control-allow-origin" not in preflight.headers
    assert (await visitor.call(session, headers={"Origin": visitor.address})).status_code == 200


async def test_bad_requests_are_named(visitor):
    session = await visitor.sign_in()
    bodies = [b"", b"[]", b"\xff", b'{"method": 1, "params": {}}', b'{"method": "ping"}', b"[" * 60_000]
    for body, code in [
        *((body, "bad_request") for body in bodies),
        (b" " * (MAX_BODY_BYTES + 1), "too_large"),
    ]:
        assert (await visitor.send("POST", "/api/call", session, content=body)).json()["code"] == code
    assert (await visitor.send("GET", "/api/sign-out", session)).status_code == 405
    assert (await visitor.send("POST", "/")).status_code == 405
    for path in ("/app.py", "/page/%2e%2e/app.py", "/page/", "/asks/"):
        assert (await visitor.send("GET", path)).status_code == 404


async def test_a_stranger_is_refused_before_any_body_is_read(visitor):
    async with await trio.open_tcp_stream("127.0.0.1", visitor.rig.port("console")) as stream:
        await stream.send_all(b"POST /api/call HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999\r\n\r\n")
        assert (await stream.receive_some()).startswith(b"HTTP/1.1 401")


async def test_idle_strangers_do_not_keep_the_owner_out(visitor):
    port = visitor.rig.port("console")
    strangers = [await trio.open_tcp_stream("127.0.0.1", port) for _ in range(2 * MAX_WAITING)]
    assert (await visitor.call(await visitor.sign_in())).json()["ok"]
    assert await strangers[0].receive_some() == b""
    for stranger in strangers:
        await stranger.aclose()


async def test_every_file_is_served_under_a_strict_policy_and_needs_only_its_neighbours(visitor):
    page = {file.name: file for file in files("toolkit._transports.console").joinpath("page").iterdir()}
    for name in page:
        response = await visitor.send("GET", f"/page/{name}")
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert response.headers["content-type"].startswith("text/javascript") == name.endswith(".js")
        assert set(re.findall(r'"(?:\./|/page/)([\w.]+)"', response.text)) <= set(page)
        assert set(re.findall(r"https?://[\w.]+", response.text)) <= {"http://www.w3.org"}


async def test_each_listed_switch_can_be_turned(rig):
    listed = [each["name"] for each in await rig.call("operation_switches")]
    assert "command" in listed
    assert "approve" not in listed
    for name in listed:
        await rig.call("operation_switch", name=name, on=False)
    assert not any(each["on"] for each in await rig.call("operation_switches"))


def test_the_command_prints_a_link_that_works(machine):
    port = free_port()
    machine.start("serve", "--transport", "sim,console", "--console-port", port).wait_for("Ready")
    address, _, code = machine.run("console", "--no-open").stdout.strip().partition("#code=")
    assert address == f"http://127.0.0.1:{port}/"
    headers = {"Authorization": f"Bearer {code}"}
    assert httpx.post(f"{address}api/sign-in", headers=headers, trust_env=False).json()["ok"]


async def test_an_ended_sign_in_says_why(visitor, clock):
    async def reason(session):
        return (await visitor.call(session)).json()["details"]["reason"]

    displaced, *_, old, signed_out = [await visitor.sign_in() for _ in range(MAX_KEPT + 1)]
    await visitor.send("POST", "/api/sign-out", signed_out)
    assert "newer ones took its place" in await reason(displaced)
    assert "signed out" in await reason(signed_out)
    clock.ahead = SESSION_SECONDS
    await visitor.sign_in()
    assert "over seven days old" in await reason(old)
    assert "does not know" in await reason("made up")
