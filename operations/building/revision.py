"""What a build is stored as, and how a revision changes that."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec
from attrs import asdict, evolve

from toolkit import ToolkitError
from toolkit._base.errors import clipped
from toolkit._base.values import Record, to_json
from toolkit.gamedata import Position
from toolkit.helpers import Json

from . import materials
from .steps import Step, StoredStep


class Source(Record, frozen=True):
    version: Literal[1]
    title: str | None
    dimension: str
    origin: Position
    turns: int
    steps: list[StoredStep]

    def to_json(self) -> Json:
        whole: Json = to_json(self)
        return whole | {"steps": list(map(as_json, self.steps))}

    @classmethod
    def of(cls, stored: Any) -> "Source":
        try:
            return msgspec.convert(stored, cls)
        except msgspec.ValidationError:
            raise ToolkitError("bad_request", "That edit was not made from steps.") from None


def stored(steps: Sequence[Step], origin: Position, turns: int) -> list[StoredStep]:
    """What a `copy` reads stays where it is when the build moves."""
    return [
        StoredStep(**asdict(step), source=(origin, turns) if step.shape == "copy" else None, is_new=True)
        for step in steps
    ]


def as_json(step: StoredStep, *, without: Sequence[str] = ()) -> Json:
    return asdict(step, filter=lambda field, value: bool(value) and field.name not in ("is_new", *without))


def merged(old: Sequence[StoredStep], new: Sequence[StoredStep]) -> list[StoredStep]:
    """New steps take the place of the old ones of that name or number. The others come last."""
    names = [step.name if step.shape != "again" else None for step in old]
    slots, added = [[step] for step in old], []
    emptied = set[int]()
    for step in new:
        is_label = step.name and step.shape not in ("again", "schematic")
        found = [at for at, name in enumerate(names) if is_label and step.name in (name, str(at + 1))]
        if not found:
            added.append(step)
            continue
        for at in set(found) - emptied:
            slots[at] = []
        emptied.update(found)
        if step.shape != "remove":
            slots[found[0]].append(evolve(step, name=names[found[0]]))
    steps = [step for slot in slots for step in slot]
    gone = {names[at] for at in emptied} - {step.name for step in steps if step.shape != "again"}
    return [step for step in steps if step.shape != "again" or step.name not in gone] + added


def with_swap(steps: Sequence[StoredStep], swap: Mapping[str, str], version: int) -> list[StoredStep]:
    swap = materials.checked_swap(swap, version)

    def changed(step: StoredStep) -> StoredStep:
        if step.shape in ("schematic", "copy"):
            return evolve(step, swaps=[*step.swaps, {**swap}])
        if step.palette:
            palette = {
                letter: materials.swapped_text(text, swap, version) for letter, text in step.palette.items()
            }
            return evolve(step, palette=palette)
        block = step.material and materials.swapped_text(step.material, swap, version)
        return step if block == step.material else evolve(step, block=block)

    if (swapped := list(map(changed, steps))) == steps:
        used = {text: 0 for step in steps for text in (step.material, *(step.palette or {}).values()) if text}
        raise ToolkitError(
            "bad_request", f"That swap changes nothing. The build is of {clipped(', '.join(used), 400)}."
        )
    return swapped
