"""A context's view, from the world's files."""

import trio

from toolkit import Call, ToolkitError
from toolkit.gamedata import BlockState
from toolkit.helpers import Json

from .block_lookup import MAX_RANGE, see_from
from .viewpoint import of_record

_VIEW_SECONDS = 2


async def with_view(call: Call, bundle: Json) -> Json:
    """A chat's context with a `view` in the mod's shape, where its link gave none and the files can."""
    if "view" in bundle or "world_files" not in call.game.capabilities:
        return bundle
    with trio.move_on_after(_VIEW_SECONDS):  # the rest of the context must not wait for a slow save
        try:
            seen = await see_from(call, viewpoint := of_record(bundle), MAX_RANGE, contents=False)
        except ToolkitError:
            return bundle
        if not seen.known or seen.confirmed is False:
            return bundle
        view: Json = {"type": "miss", "distance": 0.0}
        if (block := seen.block) and seen.distance is not None:
            ray = zip(viewpoint.eye, viewpoint.direction, strict=True)
            view = {"type": "block", "distance": seen.distance, "block": BlockState.parse(block.state).id}
            view |= {"pos": [block.x, block.y, block.z], "face": seen.face}
            view["hit"] = [round(start + part * seen.distance, 2) for start, part in ray]
        missing = [name for name in bundle.get("unavailable", ()) if name != "view"]
        return bundle | {"view": view | {"asOf": seen.as_of}, "unavailable": missing}
    return bundle
