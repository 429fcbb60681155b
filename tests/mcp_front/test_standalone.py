import pytest
from mcp_front.clients import body_of, call, over_stdio, tools_of
from support.rig import refused

from toolkit._core.embedding import open_standalone
from toolkit._settings.loading import settings_from

HEAD = "import contextlib, os, pathlib, attrs\nfrom toolkit import Call, Effect, operation\n"
PLUGINS = {
    "notes": """
print("loading", flush=True)

@attrs.frozen
class Settings:
    prefix: str

@contextlib.asynccontextmanager
async def lifespan(plugin):
    yield [plugin.settings.prefix]
    pathlib.Path("cleaned-up").touch()

@operation(effect=Effect.DESTRUCTIVE)
async def jot(call: Call, text: str) -> list[str]:
    os.write(1, b"half a line")
    call.state.append(text)
    return call.state
""",
    "gamey": """
@operation(effect=Effect.READ, requires=["state"])
async def peek(call: Call) -> None: ...
""",
    "broken": "import no_such_module",
    "stillborn": """
@contextlib.asynccontextmanager
async def lifespan(plugin):
    raise RuntimeError("no key")
    yield
""",
}


@pytest.fixture
def site(tmp_path):
    """A folder in which the plugins are installed, as pip would leave them."""
    info = tmp_path / "site" / "samples-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: samples\nVersion: 1\n")
    entries = "".join(f"{name} = sample_{name}\n" for name in PLUGINS)
    (info / "entry_points.txt").write_text(f"[toolkit.operations]\n{entries}")
    for name, source in PLUGINS.items():
        (info.parent / f"sample_{name}.py").write_text(HEAD + source)
    return info.parent


async def test_one_plugin_alone_under_bare_names_with_no_approvals_or_state(machine, site):
    config = machine.folder / "mine.toml"
    config.write_text('[plugins.notes]\nprefix = "first"\n')
    arguments = ("mcp", "--standalone", "notes", "--config", config)
    async with over_stdio(machine, *arguments, env={"PYTHONPATH": str(site)}) as client:
        assert list(await tools_of(client)) == ["jot"]
        assert await call(client, "jot", text="second") == ["first", "second"]
        assert "notes__" not in body_of(await client.call_tool("jot", {"text": [1]}))["error"]
        for name in ("mc_status", "notes__jot"):
            assert body_of(await client.call_tool(name, {}))["code"] == "unknown_method"
    assert (machine.folder / "cleaned-up").exists()
    assert not machine.home.exists()


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("gamey", "gamey__peek needs the game"),
        ("broken", "failed to load: ModuleNotFoundError: No module named 'no_such_module'"),
        ("stillborn", "lifespan hook failed: RuntimeError: no key"),
        ("notes", "failed to load: .*prefix"),
        ("note", "Did you mean 'notes'"),
        ("commands", "No third-party plugin 'commands'"),
    ],
)
async def test_a_plugin_that_cannot_stand_alone_is_explained(tmp_path, site, monkeypatch, name, words):
    monkeypatch.syspath_prepend(site)
    with refused("bad_request", words):
        async with open_standalone(settings_from({}, home=tmp_path), name):
            pass
