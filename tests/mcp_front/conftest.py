import types
from typing import Annotated

import pytest
import trio
from mcp_front.clients import GENERATIONS
from support.rig import open_rig

from toolkit import Call, Effect, Param, operation


@pytest.fixture(params=GENERATIONS)
def generation(request):
    return request.param


@pytest.fixture
def lab():
    """A plugin whose operations a test can watch."""
    module = types.ModuleType("lab")
    module.started, module.ended = trio.Event(), trio.Event()

    @operation(effect=Effect.READ)
    async def hang(call: Call) -> None:
        """Never finishes."""
        module.started.set()
        try:
            await trio.sleep_forever()
        finally:
            module.ended.set()

    @operation(effect=Effect.READ)
    async def crash(call: Call) -> None:
        """Raises."""
        raise BrokenPipeError("broken pipe")

    @operation(effect=Effect.READ)
    async def look(call: Call, at: str, folder: Annotated[str, Param(owner_only=True)] = "usual") -> str:
        """Has a parameter for the owner alone."""
        return f"{at} in {folder}"

    vars(module).update(hang=hang, crash=crash, look=look)
    return module


@pytest.fixture
async def served(tmp_path, lab):
    async with open_rig(tmp_path, transports=["mcp"], plugins={"lab": lab}) as running:
        yield running
