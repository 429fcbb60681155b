import attrs
import pytest
import trio
from support.processes import free_port
from support.rig import open_rig, plugin, refused

from toolkit import Call, Effect, HttpApi, operation
from toolkit._interfaces import http_api as _http_api

KEY = "secret-key-123"
API = HttpApi(url_env="API_URL", key_env="API_KEY", prefix="/v1", default_env={"team": "API_TEAM"})


@attrs.define
class Service:
    reply: bytes | None = b""  # None never answers
    requests: list = attrs.Factory(list)

    def answer(self, status, body="", header="X: y"):
        self.reply = f"HTTP/1.1 {status} X\r\n{header}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()

    async def handle(self, stream):
        request = b""
        while not request.endswith(b"}" if request.startswith(b"POST") else b"\r\n\r\n"):
            request += await stream.receive_some()
        self.requests.append(request.decode())
        if self.reply is None:
            await trio.sleep_forever()
        await stream.send_all(self.reply)


@pytest.fixture
async def service(nursery, monkeypatch):
    made = Service()
    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    await nursery.start(trio.serve_listeners, made.handle, listeners)
    monkeypatch.setenv("API_URL", f"http://127.0.0.1:{listeners[0].socket.getsockname()[1]}/ ")
    monkeypatch.setenv("API_KEY", f"{KEY}\r\n")
    monkeypatch.setenv("API_TEAM", "red")
    return made


async def test_json_is_passed_through_and_defaults_fill_only_what_is_named(service):
    service.answer(200, '[{"a": null}]')
    assert await API.request("get", "/x", {"team": None, "q": "a&b", "unused": None}) == [{"a": None}]
    await API.request("POST", "/x", {"n": 1})
    assert service.requests[0].startswith("GET /v1/x?team=red&q=a%26b ")
    assert f"Authorization: Bearer {KEY}\r\n" in service.requests[0]
    assert service.requests[1].endswith('{"n":1}')


async def test_text_and_empty_answers(service):
    service.answer(200, "# Title", "Content-Type: text/markdown")
    assert await API.request("GET", "/x") == {"text": "# Title"}
    service.answer(204)
    assert await API.request("DELETE", "/x") == {}


@pytest.mark.parametrize(
    ("status", "read_code", "write_code"),
    [
        (200, "internal", "result_unknown"),  # and not JSON
        (307, "internal", "result_unknown"),
        (401, "forbidden", "forbidden"),
        (422, "bad_request", "bad_request"),
        (429, "busy", "busy"),
        (500, "busy", "result_unknown"),
    ],
)
async def test_a_failure_is_tried_once_and_never_shows_the_key(service, status, read_code, write_code):
    service.answer(status, "x" * 490 + KEY, "Location: /elsewhere")
    for method, code in (("GET", read_code), ("POST", write_code)):
        with refused(code, f"{method} /x at 127.0.0.1") as raised:
            await API.request(method, "/x")
        assert KEY[:6] not in str(raised.value)
    assert len(service.requests) == 2


@pytest.mark.parametrize(("reply", "read_code"), [(None, "timeout"), (b"", "not_connected")])
async def test_a_write_with_no_answer_is_unknown(service, reply, read_code):
    service.reply, api = reply, attrs.evolve(API, timeout=0.3 if reply is None else 15)
    with refused(read_code):
        await api.request("GET", "/x")
    with refused("result_unknown"):
        await api.request("POST", "/x")
    assert API.timeout == 15


async def test_a_write_that_never_left_is_safe_to_repeat(service, monkeypatch):
    monkeypatch.setenv("API_URL", f"http://127.0.0.1:{free_port()}")
    with refused("not_connected", "Check API_URL"):
        await API.request("POST", "/x")


async def test_an_answer_has_a_size_limit(service, monkeypatch):
    monkeypatch.setattr(_http_api, "MAX_RESPONSE_BYTES", 10)
    service.answer(200, "1" * 11)
    with refused("too_large"):
        await API.request("GET", "/x")


@pytest.mark.parametrize("path", ["/a/../b", "/a/%2E%2e", "/a?b=1", "/a#b", "/a\r\nB: c"])
async def test_a_value_cannot_leave_its_place_in_a_path(service, path):
    with refused("bad_request", "plain path"):
        await API.request("GET", path)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_KEY", ""),
        ("API_KEY", f"{KEY}\nX: y"),
        ("API_URL", "127.0.0.1"),
        ("API_URL", f"http://u:{KEY}@127.0.0.1"),
    ],
)
async def test_a_wrong_variable_is_named_and_not_quoted(service, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with refused("bad_request", f"Set {name}") as raised:
        await API.request("GET", "/x")
    assert KEY not in str(raised.value)


async def test_a_missing_key_is_entered_by_a_link_and_never_passes_the_agent(service, monkeypatch, tmp_path):
    @operation(effect=Effect.READ)
    async def search(call: Call) -> object:
        """Search."""
        return await API.request("GET", "/x")

    def opened(*transports):
        notes = plugin(search, lifespan=API.lifespan)
        return open_rig(tmp_path, transports=transports, plugins={"notes": notes})

    monkeypatch.delenv("API_KEY")
    key = "entered-key-0123456789"
    async with opened() as rig:  # with no console there is nowhere to enter it
        assert "Set API_KEY" in (await rig.call("status"))["failedPlugins"]["notes"]
    async with opened("console") as rig:
        bot = await rig.agent()
        with refused("bad_request", "can enter it at") as raised:
            await bot.call("notes__search")
        assert raised.value.details["url"] == f"http://127.0.0.1:{rig.port('console')}/#/keys"
        with refused("forbidden"):
            await bot.call("service_key_set", name="API_KEY", secret=key)
        for name, secret in (("OTHER", key), ("API_KEY", f"{key} {key}")):
            with refused("bad_request") as raised:
                await rig.call("service_key_set", name=name, secret=secret)
            assert key not in str(raised.value)
        await rig.call("service_key_set", name="API_KEY", secret=f" {key}\r\n")
        service.answer(200, f'{{"you": "{key}"}}')
        assert await bot.call("notes__search") == {"you": "[key]"}
        assert f"Bearer {key}\r\n" in service.requests[0]
        assert key not in str([await rig.call(name) for name in ("audit", "service_keys", "events")])
        service.answer(401)
        with refused("forbidden", "enter another at"):
            await bot.call("notes__search")
    async with opened() as rig:
        service.answer(200)
        await rig.call("notes__search")
        monkeypatch.setenv("API_URL", "http://127.0.0.1:9")  # it was not entered for this address
        with refused("bad_request", "Set API_KEY"):
            await rig.call("notes__search")
