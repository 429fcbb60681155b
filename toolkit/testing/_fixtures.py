"""The `mc_toolkit` fixtures. pytest loads this in every run, so it imports the Toolkit only on use."""

import inspect
from collections.abc import AsyncIterator, Iterator
from typing import Any

import pytest

pytest.register_assert_rewrite("toolkit.testing.links")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "mc_toolkit(settings=, plugins=): arguments for the sandbox behind the mc_toolkit fixtures"
    )


def pytest_itemcollected(item: pytest.Item) -> None:
    """An async test that takes `mc_toolkit` is a Trio test, with nothing to configure."""
    wants_trio = "mc_toolkit" in getattr(item, "fixturenames", ())
    is_async = wants_trio and inspect.iscoroutinefunction(getattr(item, "obj", None))
    if is_async and item.config.pluginmanager.hasplugin("trio") and not item.get_closest_marker("trio"):
        item.add_marker("trio")


@pytest.fixture
def mc_toolkit_options(request: pytest.FixtureRequest) -> dict[str, Any]:
    """Arguments for `open_sandbox`, from `mc_toolkit` marks. Override it for values made at run time."""
    marks = reversed(list(request.node.iter_markers("mc_toolkit")))
    return {name: value for mark in marks for name, value in mark.kwargs.items()}


@pytest.fixture
def mc_toolkit(request: pytest.FixtureRequest, mc_toolkit_options: dict[str, Any]) -> Any:
    """A `toolkit.testing.Sandbox`: a real core with the installed plugins, on the simulator."""
    if not request.node.get_closest_marker("trio"):
        advice = "mc_toolkit needs an `async def` test and pytest-trio. In a plain test, use mc_toolkit_sync."
        pytest.fail(advice, pytrace=False)
    return request.getfixturevalue("_mc_toolkit_in_trio")


@pytest.fixture
async def _mc_toolkit_in_trio(mc_toolkit_options: dict[str, Any]) -> AsyncIterator[Any]:
    from toolkit.testing import open_sandbox

    async with open_sandbox(**mc_toolkit_options) as sandbox:
        yield sandbox


@pytest.fixture
def mc_toolkit_sync(mc_toolkit_options: dict[str, Any]) -> Iterator[Any]:
    """A `toolkit.testing.SyncSandbox`: `mc_toolkit` for a test that is not async."""
    from toolkit.testing import open_sandbox_sync

    with open_sandbox_sync(**mc_toolkit_options) as sandbox:
        yield sandbox
