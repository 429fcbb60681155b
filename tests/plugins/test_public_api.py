"""Each public name is promised for good, so adding one is a decision."""

import ast
import importlib
from pathlib import Path

import pytest

NAMES = {
    "toolkit": """Assessment Batch Call Caller Client Config Effect EventStream Game Host HttpApi Image Key
        Outcome Param Plugin Scope SetupError Store SyncClient ToolkitError __version__ connect connect_sync
        on open_toolkit operation player_target resource_id selector text_component to_snbt Reading Claim
        Event every Blueprint Revisable""",
    "toolkit.formats": """ListedPlayer PlayerList ReplyError Truncated classify is_failure namespaced_command
        parse_data parse_list parse_tick_query snbt verdict_of""",
    "toolkit.gamedata": """AIR BlockState Box FACES Kind Position SIDES UNKNOWN block_types cells_along
        kind_of neighbours shape_of traits versions Item items_inside plain_text ray_enters""",
    "toolkit.helpers": """BoundedPattern Json LineFramer Signal Wire backoff open_background open_wire
        read_text""",
    "toolkit.links": "Link LinkError LinkHost LinkStatus Op Request may_be_echo",
    "toolkit.serving": """MAX_REQUEST_BYTES Outlet Peer Session SignIns bearer_token check_headers header
        listen refusal_status serve_http""",
    "toolkit.sim": "ControlServer Entity ModServer Player RconServer World run_command",
    "toolkit.testing": "Sandbox SyncSandbox World open_sandbox open_sandbox_sync",
    "toolkit.testing.links": "LinkContract LinkUnderTest",
    "toolkit.webhooks": "Destination Receiver body_of destination_of headers_for",
    "toolkit.worlds": """AIR Block Blocks Chunk Creature Difference Dimension Places SavedWorld Swap Use
        WorldError nbt Change History Passage Trails""",
}


@pytest.mark.parametrize("name", NAMES)
def test_the_public_names_are_these(name):
    module = importlib.import_module(name)
    assert set(module.__all__) == set(NAMES[name].split())
    assert all(getattr(module, member) for member in module.__all__)


def test_built_ins_import_those_names_alone():
    """import-linter holds the modules; this holds the names in them."""
    files = [
        file
        for package in ("operations", "transports")
        for file in (Path(__file__).parents[2] / package).rglob("*.py")
    ]
    imported = {
        (node.module, alias.name)
        for file in files
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("toolkit")
        if not node.module.startswith(("toolkit._base", "toolkit._minecraft"))
        for alias in node.names
    }
    assert ("toolkit", "operation") in imported
    assert [(module, name) for module, name in imported if name not in NAMES.get(module, "").split()] == []
