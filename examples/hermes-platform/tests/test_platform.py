import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from toolkit import ToolkitError
from toolkit.testing import open_sandbox_sync

KEY = "hip_test_key"


class Echo(BaseHTTPRequestHandler):
    """Stands in for the platform, and answers with the request that it got."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        heard = {"request": f"{self.command} {self.path}", "body": json.loads(body or "null")}
        self.send_response(200 if self.headers["Authorization"] == f"Bearer {KEY}" else 401)
        self.end_headers()
        self.wfile.write(json.dumps(heard).encode())

    do_GET = do_POST = do_PATCH = answer  # noqa: N815


@pytest.fixture(autouse=True)
def _platform(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("HIP_BASE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HIP_API_KEY", KEY)
        monkeypatch.setenv("HIP_PLATFORM", "reddit")
        yield
        server.shutdown()


READS = [
    ("ping", {}, "/ping"),
    ("context_pack_get", {"format": "md"}, "/context-pack?platform=reddit&format=md"),
    ("feedback_get", {"platform": "x", "since": "2026-01-01"}, "/feedback?platform=x&since=2026-01-01"),
    ("examples_get", {"status": "approved"}, "/examples?platform=reddit&status=approved"),
    ("memory_search", {"q": "a&b=c", "limit": 5}, "/memory?platform=reddit&q=a%26b%3Dc&limit=5"),
    ("signals_get", {"query": {"status": "new"}}, "/signals?platform=reddit&status=new"),
    ("briefs_get", {}, "/briefs?platform=reddit"),
    ("analytics_get", {"query": {"days": 7}}, "/analytics?platform=reddit&days=7"),
]
WRITES = [
    ("memory_save", {"title": "T", "content_md": "C", "tags": ["a"]}, "/memory"),
    ("signal_submit", {"title": "T", "confidence": 0.5, "drafts": [{"any": "shape"}]}, "/signals"),
    ("brief_submit", {"brief_type": "daily", "raw_markdown": "# B"}, "/briefs"),
]


@pytest.mark.parametrize(("tool", "params", "path"), READS)
def test_a_read_is_one_get(mc_toolkit_sync, tool, params, path):
    heard = mc_toolkit_sync.as_role("observer").call(f"hip__{tool}", **params)
    assert heard == {"request": f"GET /api/v1/agent{path}", "body": None}


@pytest.mark.parametrize(("tool", "params", "path"), WRITES)
def test_a_write_is_one_post(mc_toolkit_sync, tool, params, path):
    heard = mc_toolkit_sync.call(f"hip__{tool}", **params)
    assert heard == {"request": f"POST /api/v1/agent{path}", "body": params | {"platform": "reddit"}}


def test_a_status_update_is_passed_through(mc_toolkit_sync):
    heard = mc_toolkit_sync.call("hip__signal_status_update", body={"id": 7, "status": "won"})
    assert heard == {"request": "PATCH /api/v1/agent/signals", "body": {"id": 7, "status": "won"}}


def test_a_wrong_key_names_its_variable(mc_toolkit_sync, monkeypatch):
    monkeypatch.setenv("HIP_API_KEY", "hip_other")
    with pytest.raises(ToolkitError, match=r"401.*Check HIP_API_KEY"):
        mc_toolkit_sync.call("hip__ping")


def test_with_no_key_the_plugin_is_skipped(monkeypatch):
    monkeypatch.delenv("HIP_API_KEY")
    with open_sandbox_sync() as sandbox:
        assert "Set HIP_API_KEY" in sandbox.call("status")["failedPlugins"]["hip"]
