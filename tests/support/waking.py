"""A daemon whose receiver `helper` is a command."""

import contextlib
import json

from support.rig import open_rig, until
from toolkit._features.runs.records import Runs
from toolkit._features.runs.waker import Wakers


@contextlib.asynccontextmanager
async def waking(folder, settings, agent=None, **options):
    async with open_rig(folder, settings, transports=["jsonl"], **options) as rig:
        await rig.agent(**agent or {})
        yield rig


async def ended(rig, count=1):
    """The runs, once so many have ended and their speakers have been told."""
    waker = rig.core.parts[Wakers].configured["helper"]
    await until(lambda: len(rig.core.parts[Runs].list({}, 100)) >= count and not waker.status()["running"])
    return await rig.call("runs")


async def noted(folder, name):
    await until((folder / name).exists)
    return json.loads((folder / name).read_text())


def heard(rig, player="Wren"):
    return [message.removeprefix("[Agent] ") for message in rig.world.player(player).messages]
