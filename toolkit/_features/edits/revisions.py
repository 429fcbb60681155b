"""What an edit and its revisions have left in the world, for the operation that revises it again."""

import trio

from toolkit import ToolkitError
from toolkit._core.calls.call import RunningCall
from toolkit._features.edits.editor import Editor
from toolkit._features.edits.saved_blocks import is_like
from toolkit._features.edits.undo import traces_of
from toolkit._interfaces.game import Revisable
from toolkit._interfaces.plugin import Role
from toolkit.gamedata import Position
from toolkit.worlds import Difference, Swap


async def revisable(editor: Editor, call: RunningCall, number: int) -> Revisable:
    records = editor.records
    await editor.recovery.catch_up()
    versions = records.versions(number)
    asked = records.get(number) if versions else None
    # One answer for both, or trying numbers would tell what was built for others.
    if not (asked and (call.caller.role == Role.OWNER or asked.is_of(call))):
        raise ToolkitError(
            "bad_request", f"Edit {number} is no build that you made for this player. `edits` lists those."
        )
    standing = [each for each in versions if not records.last(each).is_undo] or [asked]
    latest = standing[-1]
    traces = [await traces_of(records, each) for each in versions]

    def merged() -> Difference:
        swaps: dict[Position, Swap] = {}
        turns = (each for version in traces for each in version.items())
        for (dimension, at), (_, _, old, new) in sorted(turns, key=lambda each: each[1].turn):
            if dimension == latest.dimension:
                is_over_itself = at in swaps and is_like(old, swaps[at].new)
                swaps[at] = Swap(swaps[at].old if is_over_itself else old, new[-1])
        return Difference(latest.dimension, swaps)

    return Revisable(records.source(latest.id), await trio.to_thread.run_sync(merged))
