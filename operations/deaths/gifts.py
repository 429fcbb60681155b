"""The commands that give a player one exact stack. Only the last of them gives anything."""

import contextlib
import uuid
from collections.abc import Iterator
from typing import Any

from toolkit import ToolkitError, resource_id, to_snbt
from toolkit._base.values import Json
from toolkit._minecraft.snbt import Byte, Short, uuid_to_ints
from toolkit._minecraft.text import quoted
from toolkit.gamedata import Item

from .records import Death
from .stacks import details_of
from .watch import alive

STORAGE = "storage toolkit:refund"
_NEVER = Short(32767)


def commands_for(stack: Json, to: Death, name: str, limit: int) -> list[str] | None:
    """None if a text in it is too long for any command."""
    with contextlib.suppress(ToolkitError):
        if (
            len((gift := f"give {alive(name)} {_as_argument(stack)} {Item.read(stack).count}").encode())
            <= limit
        ):
            return [gift]
        # It is put together in storage, and then takes the place of an item that nobody can pick up.
        entity, amount = uuid.uuid4(), {"Count": Byte(1)} if "Count" in stack else {"count": 1}
        placeholder = {"UUID": uuid_to_ints(entity), "Owner": uuid_to_ints(to.uuid), "Invulnerable": Byte(1)}
        data = placeholder | {"Item": {"id": "minecraft:paper", **amount}, "PickupDelay": _NEVER}
        commands = [
            *_storing("drop", "set", {"Item": stack, "PickupDelay": Short(0)}, limit),
            f"execute at {alive(name)} run summon item ~ ~ ~ {to_snbt(data)}",
            f"data modify entity {entity} {{}} merge from {STORAGE} drop",
        ]
        if all(len(command.encode()) <= limit for command in commands):
            return commands
    return None


def _as_argument(stack: Json) -> str:
    item, details = resource_id(stack["id"]), details_of(stack)
    if "components" not in stack:
        return item + (to_snbt(details) if details else "")
    parts = (key if key.startswith("!") else f"{key}={to_snbt(value)}" for key, value in details.items())
    return f"{item}[{','.join(parts)}]"


def _storing(path: str, verb: str, value: Any, limit: int) -> Iterator[str]:
    """What does not fit in one command is stored empty, and then filled."""
    head = f"data modify {STORAGE} {path} {verb} value "
    if len((whole := head + to_snbt(value)).encode()) <= limit or not isinstance(value, dict | list):
        yield whole
        return
    yield head + to_snbt(type(value)())
    path += "[-1]" if verb == "append" else ""
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _storing(f"{path}.{quoted(key)}", "set", part, limit)
    else:
        for part in value:
            yield from _storing(path, "append", part, limit)
