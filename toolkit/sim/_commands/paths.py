"""Paths into NBT, such as `Items[{Slot: 0b}].count`."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import attrs

from .._tags import Nbt, matches
from .reader import CommandError, Reader

Place = tuple[Any, Any]  # a compound and a key, or a list and an index
Make = Callable[[], Any] | None  # gives what to put where a step finds nothing

_INVALID = "Invalid NBT path element"


@attrs.frozen
class _Step:
    follow: Callable[[Any, Any, Make], list[Place]]
    parent: Callable[[], Any]  # what the step before has to make for this one


def _by_pattern(pattern: Nbt) -> _Step:
    return _Step(
        lambda within, at, make: [(within, at)] if matches(within[at], pattern) else [],
        lambda: copy.deepcopy(pattern),
    )


def _by_index(index: int) -> _Step:
    def follow(within: Any, at: Any, make: Make) -> list[Place]:
        items = within[at]
        is_there = isinstance(items, list) and -len(items) <= index < len(items)
        return [(items, index % len(items))] if is_there else []

    return _Step(follow, list)


def _each(pattern: Nbt | None) -> _Step:
    def follow(within: Any, at: Any, make: Make) -> list[Place]:
        if not isinstance(items := within[at], list):
            return []
        found = [(items, n) for n, item in enumerate(items) if pattern is None or matches(item, pattern)]
        if found or not make:
            return found
        items.append(make() if pattern is None else copy.deepcopy(pattern))
        return [(items, len(items) - 1)]

    return _Step(follow, list)


def _by_key(key: str) -> _Step:
    def follow(within: Any, at: Any, make: Make) -> list[Place]:
        if not isinstance(compound := within[at], dict):
            return []
        if make and key not in compound:
            compound[key] = make()
        return [(compound, key)] if key in compound else []

    return _Step(follow, dict)


def _step(reader: Reader) -> _Step:
    if reader.sees(r"\{"):
        return _by_pattern(reader.compound())
    if index := reader.take(r"\[-?[0-9]{1,9}]"):
        return _by_index(int(index[1:-1]))
    if reader.take(r"\["):
        pattern = reader.compound() if reader.sees(r"\{") else None
        reader.need("]", _INVALID)
        return _each(pattern)
    return _by_key(reader.string() if reader.sees("[\"']") else reader.need(r"""[^ "'\[\].{}]+""", _INVALID))


@attrs.frozen
class Path:
    steps: list[tuple[str, _Step]]  # each with the path's text up to it

    @classmethod
    def read(cls, reader: Reader, *, optional: bool = False) -> Path:
        start, steps = reader.at, list[tuple[str, _Step]]()
        while reader.sees("[^ ]") or not (steps or optional):
            step = _step(reader)
            steps.append((reader.text[start : reader.at], step))
            reader.take(r"\.")
        reader.gap()
        return cls(steps)

    @property
    def text(self) -> str:
        return self.steps[-1][0]

    def places(self, root: Nbt, make: Make = None) -> list[Place]:
        """Where the path leads. With `make`, what is missing on the way is added."""
        places: list[Place] = [([root], 0)]
        makers = [*(make and step.parent for _, step in self.steps[1:]), make]
        for (text, step), maker in zip(self.steps, makers, strict=False):
            if not (places := [found for place in places for found in step.follow(*place, maker)]):
                raise CommandError(f"Found no elements matching {text}")
        return places

    def values(self, root: Nbt, make: Make = None) -> list[Any]:
        return [within[at] for within, at in self.places(root, make)]

    def existing(self, root: Nbt) -> list[Place]:
        try:
            return self.places(root)
        except CommandError:
            return []
