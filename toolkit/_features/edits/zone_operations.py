"""The owner's zones, and players' claims."""

from typing import Annotated

import trio
from attrs import asdict

from toolkit._base.effect import Effect
from toolkit._base.errors import ToolkitError
from toolkit._base.values import Json
from toolkit._core.calls.call import RunningCall
from toolkit._features.edits.feature import Edits
from toolkit._features.edits.zones import Zone, ZoneKind
from toolkit._interfaces.operation import Declaration, Param
from toolkit._minecraft.places import OVERWORLD
from toolkit.worlds import SavedWorld

Name = Annotated[str, Param(min_length=1, max_length=64)]
Coordinate = Annotated[int, Param(ge=-30_000_000, le=30_000_000)]


@Declaration(effect=Effect.READ, owner_only=True)
async def zones(call: RunningCall) -> list[Json]:
    """Every zone."""
    return Edits.of(call).editor.zones.describe()


@Declaration(effect=Effect.READ, owner_only=True)
async def claims(call: RunningCall) -> Json:
    """What players have claimed through other plugins, and under `faults` the systems that cannot be read."""
    reader = Edits.of(call).editor.zones.claims
    register = await reader.current()
    names = await trio.to_thread.run_sync(reader.names) if register else {}
    listed = [
        {"system": system, "name": each.name, "dimension": each.world, "box": list(each.box)}
        | {"members": sorted(names.get(who, who) for who in each.members)}
        for system, found in register.claims.items()
        for each in found
    ]
    return {"claims": listed, "faults": dict(register.faults)}


@Declaration(effect=Effect.WRITE, owner_only=True)
async def zone_add(
    call: RunningCall,
    name: Name,
    kind: ZoneKind,
    box: Annotated[list[Coordinate], Param(min_length=6, max_length=6, description="[x1,y1,z1,x2,y2,z2]")],
    dimension: Annotated[str, Param(max_length=200)] = OVERWORLD,
) -> Json:
    """No agent or plugin changes a block in a `protect` zone. In a `free` one, build and undo need no yes."""
    if not (name := _normal(name)) or not name.isprintable():
        raise ToolkitError("bad_request", "A zone needs a name of printable characters.")
    corners = [end(box[axis], box[axis + 3]) for end in (min, max) for axis in range(3)]
    zone = Zone(name, kind, _dimension(call, dimension), corners)
    Edits.of(call).editor.zones.add(zone)
    return asdict(zone)


@Declaration(effect=Effect.WRITE, owner_only=True)
async def zone_remove(call: RunningCall, name: Name) -> Json:
    """Remove a zone."""
    return asdict(Edits.of(call).editor.zones.remove(_normal(name)))


def _normal(name: str) -> str:
    return name.strip().lower()


def _dimension(call: RunningCall, name: str) -> str:
    """A misspelt one would protect nothing. With no files to look at, a mod's or a data pack's is trusted."""
    world, name = call.link.files.world, name.strip().lower()
    if not world and ":" in name and not name.startswith("minecraft:"):
        return name
    return (world or SavedWorld(call.link.config.state)).dimension(name).name
