"""A broken plugin is named with its cause and skipped; the rest serve."""

import json
import subprocess
import sys

import pytest
import trio
from support.rig import refused

from toolkit._core.hosting import plugins
from toolkit.testing import open_sandbox

GOOD = "@read\nasync def hello(call): return 'hi'\n"
MARKED = "Annotated[str, Param(command=True)]"


async def listed(sandbox):
    return {row["name"]: row for row in await sandbox.call("plugins")}


BROKEN = [
    ("import not_there", "No module named 'not_there'"),
    ("def (:", "SyntaxError"),
    ("raise SystemExit(1)", "SystemExit"),
    ("x = 1", "no function marked with @operation"),
    ("@operation\nasync def f(call): ...", r"operation\(\) takes"),
    ("@read\ndef f(call): ...", "async def"),
    ("@read\nasync def f(x: int): ...", "first parameter"),
    ("@read\nasync def f(call, x): ...", "x has no type annotation"),
    ("@read\nasync def f(call, **x: int): ...", "ordinary named one"),
    ("@read\nasync def f(call, x: 'Gone'): ...", "Gone"),
    ("@read\nasync def f(call, x: trio.Event): ...", "bad signature"),
    ("@read\nasync def f(call, x: int = Param(ge=1)): ...", "goes in the annotation"),
    ("@read\nasync def f(call, x: Annotated[str, Param(pattern='(')]): ...", "unterminated"),
    ("@read\nasync def f(call, x: Annotated[int, Param(command=True)]): ...", "must be str"),
    (f"@attrs.frozen\nclass A:\n  c: {MARKED}\n@read\nasync def f(call, x: A): ...", "only a parameter"),
    (f"class A(TypedDict):\n  c: {MARKED}\n@read\nasync def f(call, x: A): ...", "attrs class"),
    ("@attrs.frozen\nclass A:\n  a: 'A | None'\n@read\nasync def f(call, x: A): ...", "contains itself"),
    ("@read\nasync def a__b(call): ...", "single underscores"),
    (GOOD + "@attrs.frozen\nclass Settings:\n  url: str", r"plugins\.bad\d+\.url is missing"),
    (GOOD + "class Settings:\n  url: str", "must be an attrs class"),
    (GOOD + "async def lifespan(plugin): ...", "must `yield`"),
    (GOOD + "async def lifespan(plugin):\n  raise OSError('no disk')\n  yield", "hook failed.*no disk"),
    (GOOD + "async def lifespan(plugin):\n  await trio.sleep_forever()\n  yield", "did not start within"),
]


async def test_each_broken_plugin_is_named_and_the_rest_serve(install, monkeypatch):
    monkeypatch.setattr(plugins, "START_SECONDS", 0.3)
    for number, (source, _) in enumerate(BROKEN):
        install(f"bad{number}", source)
    install("good", GOOD)
    async with open_sandbox() as sandbox:
        assert await sandbox.call("good__hello") == "hi"
        rows = await listed(sandbox)
        for number, (_, cause) in enumerate(BROKEN):
            with refused("unknown_method", f"failed to load.*{cause}"):
                await sandbox.call(f"bad{number}__hello")
            assert rows[f"bad{number}"]["state"] == "failed"


async def test_of_two_packages_with_one_name_the_first_keeps_it(install):
    install("twin", GOOD, package="first")
    install("twin", GOOD.replace("hi", "ho"), package="second")
    async with open_sandbox() as sandbox:
        assert await sandbox.call("twin__hello") == "hi"
        assert "the package first already" in (await sandbox.call("status"))["failedPlugins"]["twin"]


async def test_the_list_shows_what_is_disabled_missing_or_waits_for_a_restart(install):
    install("off", "raise SystemExit('must not be imported')")
    install("old", GOOD)
    install("same", GOOD)
    async with open_sandbox({"policy": {"disabled_plugins": ["Off"]}, "plugins": {"typo": {}}}) as sandbox:
        install("old", GOOD, version="2.0")
        install("new", GOOD)
        rows = await listed(sandbox)
        with refused("unknown_method", "disabled"):
            await sandbox.call("off__hello")
    assert {name: rows[name]["state"] for name in ("off", "old", "same", "new", "typo")} == {
        "off": "disabled",
        "old": "waits for a restart",
        "same": "loaded",
        "new": "waits for a restart",
        "typo": "not installed",
    }
    assert (rows["same"]["package"], rows["same"]["operations"]) == ("same", ["same__hello"])


async def test_a_hook_whose_task_crashes_withdraws_its_plugin_alone(module):
    plugin = module("""
        async def lifespan(plugin):
            async def listen(events):
                async for event in events:
                    raise ValueError(event["text"])
            async with trio.open_nursery() as nursery:
                nursery.start_soon(listen, plugin.events("chat"))
                yield

        @read
        async def hello(call): ...
    """)
    async with open_sandbox(plugins={"p": plugin, "q": module(GOOD)}) as sandbox:
        sandbox.world.chat("Wren", "boom")
        with refused("unknown_method", "ValueError: boom"):
            await sandbox.call("p__hello")
        assert await sandbox.call("q__hello") == "hi"


async def test_a_transport_that_crashes_is_restarted_and_shown(install):
    source = """
        hosts, crash, again = [], trio.Event(), trio.Event()
        async def serve(host, task_status):
            hosts.append(host)
            host.report(colour=host.settings["colour"])
            task_status.started()
            if len(hosts) == 1:
                await crash.wait()
                raise OSError("cable out")
            again.set()
            await trio.sleep_forever()
    """
    install("wire", source, group="toolkit.transports", target=":serve")
    async with open_sandbox({"transport": ["wire"], "transports": {"wire": {"colour": "red"}}}) as sandbox:
        wire = sys.modules["installed_wire"]
        wire.crash.set()
        with trio.fail_after(5):
            await wire.again.wait()
        status = (await sandbox.call("status"))["transports"]["wire"]
        assert status == {
            "state": "running",
            "restarts": 1,
            "lastError": "OSError: cable out",
            "colour": "red",
        }
        assert (await listed(sandbox))["wire"]["kind"] == "transport"
        with refused("unauthorized"):
            wire.hosts[-1].authenticate("guess")
        client = wire.hosts[-1].authenticate(sandbox.as_role("observer").token)
        assert (await client.call("whoami"))["role"] == "observer"


@pytest.mark.parametrize("name", ["operations", "transports"])
def test_a_local_module_with_a_common_name_hides_nothing_of_ours(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("mine = 1")
    command = [sys.executable, "-m", "toolkit", "call", "--sim", "status"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "hides" not in done.stderr
    assert json.loads(done.stdout)["failedPlugins"] == {}
