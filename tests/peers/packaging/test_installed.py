import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support.processes import Process

pytestmark = pytest.mark.timeout(300)

CHECKOUT = Path(__file__).parents[3]
EXAMPLES = [f"examples/{folder.name}" for folder in sorted((CHECKOUT / "examples").iterdir())]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", (CHECKOUT / page).read_text("utf-8"), re.S | re.M)


def mcp_client(environment, *arguments, **variables):
    program, env = environment.program("toolkit"), environment.env | variables
    return Client(
        StdioServerParameters(command=program, args=["mcp", *arguments], env=env, cwd=environment.folder)
    )


async def result_of(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    return json.loads(result.content[0].text)


@pytest.fixture(scope="module")
def platform():
    """Variables that point at a stand-in, which answers with the path and the key that it got."""

    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"path": self.path, "auth": self.headers["Authorization"]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        threading.Thread(target=server.serve_forever).start()
        yield {"HIP_BASE_URL": f"http://127.0.0.1:{server.server_port}", "HIP_API_KEY": "hip_one"}
        server.shutdown()


@pytest.fixture(scope="module")
def daemon(scaffold, platform):
    command = [scaffold.program("toolkit"), "serve", "--transport", "sim,ticker"]
    process = Process(command, scaffold.env | platform, scaffold.folder)
    try:
        process.wait_for("Ready")
        yield scaffold
    finally:
        process.kill()


@pytest.mark.parametrize("way", ["from_wheel", "from_git"])
def test_the_demo_runs_and_everything_loads(request, way):
    environment = request.getfixturevalue(way)
    assert "Wren" in environment.run("toolkit", "demo", "--once")
    assert json.loads(environment.run("toolkit", "plugins", "--json")) == []


@pytest.mark.parametrize("package", [*EXAMPLES, "fresh"])
def test_a_plugins_own_tests_pass(scaffold, package):
    assert " passed" in scaffold.run("pytest", "-q", "-W", "error", package)


def test_the_examples_pass_strict_mypy_on_public_names_alone(scaffold):
    folders = [f"{example}/src" for example in EXAMPLES]
    (scaffold.folder / "mypy.ini").write_text(
        "[mypy]\n[mypy-openai.*]\nfollow_imports = skip\n"
    )  # it is huge
    assert "Success" in scaffold.run("mypy", "--strict", *folders, "fresh/fresh_plugin.py")
    for file in (scaffold.folder / "examples").rglob("*.py"):
        assert not re.search(
            r"(from|import) (toolkit\.(_|cli)|operations|transports)", file.read_text("utf-8")
        )


async def test_an_mcp_client_calls_every_plugin_and_an_assistant_must_ask(daemon):
    async with mcp_client(daemon) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools["fresh__weather"].input_schema["required"] == ["kind"]
        for name in ("sky__weather", "fresh__weather"):
            asked = await result_of(client, name, kind="rain")
            assert asked["code"] == "approval_required"
            daemon.run("toolkit", "approve", asked["details"]["ask"])
            assert "rain" in (await result_of(client, name, kind="rain"))["output"][0]
        assert (await result_of(client, "sky__forecast"))["last_set"] == "rain"
        assert (await result_of(client, "hip__ping"))["path"] == "/api/v1/agent/ping"


async def test_an_mcp_client_sees_a_tool_that_the_owner_saves(daemon):
    tool = '[tools.hi]\ndescription = "Greets."\neffect = "speak"\ncommands = ["say hi"]\n'
    async with mcp_client(daemon) as client:
        await client.list_tools()
        (daemon.folder / "home" / "toolkit.toml").write_text(tool)
        daemon.run("toolkit", "call", "reload")
        assert "server__hi" in {tool.name for tool in (await client.list_tools()).tools}
        assert (await result_of(client, "server__hi"))["results"][0]["command"] == "say hi"


@pytest.mark.parametrize("key", ["hip_one", "hip_two"])
async def test_standalone_each_key_is_an_agent(scaffold, platform, key):
    variables = platform | {"HIP_API_KEY": key, "HIP_PLATFORM": "x"}
    async with mcp_client(scaffold, "--standalone", "hip", **variables) as client:
        assert len((await client.list_tools()).tools) == 12
        heard = await result_of(client, "examples_get")
    assert heard == {"path": "/api/v1/agent/examples?platform=x", "auth": f"Bearer {key}"}


def test_the_tutorial_works_as_written(from_git):
    from_git.run("toolkit", "plugin", "new", "sky")
    from_git.install("-e", "./sky[test]")
    assert "rain" in from_git.run("toolkit", "call", "--sim", "sky__weather", "kind=rain")
    for block in python_blocks("docs/programming/plugins.md"):
        if named := re.match(r"# (\w+\.py)\n", block):
            (from_git.folder / "sky" / named[1]).write_text(block, "utf-8")
    assert "4 passed" in from_git.run("python", "-m", "pytest", "sky")


RUN_BLOCK = """
import runpy, sys, types
from toolkit.testing import open_sandbox_sync

names = runpy.run_path(sys.argv[1], run_name="__main__")
marks = ("__toolkit_operation__", "__toolkit_listener__")
if any(hasattr(value, mark) for value in names.values() for mark in marks):
    module = types.ModuleType("block")
    vars(module).update(names)
    with open_sandbox_sync(plugins={"block": module}) as sandbox:
        (row,) = [row for row in sandbox.call("plugins") if row["name"] == "block"]
        assert row["state"] == "loaded", row
"""
BLOCKS = [
    pytest.param(block, id=f"{page}-{number}")
    for page in (
        "README.md",
        *(f"docs/programming/{name}.md" for name in ("plugins", "transports", "testing")),
    )
    for number, block in enumerate(python_blocks(page), start=1)
]


@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_of_the_docs_runs_and_its_operations_load(daemon, platform, monkeypatch, block):
    """Beside a daemon on the simulator, for the scripts that connect to one."""
    monkeypatch.setitem(daemon.env, "NOTES_URL", platform["HIP_BASE_URL"])
    monkeypatch.setitem(daemon.env, "NOTES_KEY", "key")
    (daemon.folder / "block.py").write_text(block, "utf-8")
    daemon.run("python", "-c", RUN_BLOCK, "block.py")
