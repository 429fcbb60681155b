"""What a player is looking at. Every block is a full cube."""

from __future__ import annotations

import math

import attrs

from ._blocks import AIRS
from ._entities import Entity, Player, Vector
from ._world import World

_SEE_THROUGH = (*AIRS, "minecraft:water", "minecraft:lava")
_FACES = (("east", "west"), ("up", "down"), ("south", "north"))  # by axis, then by "moving forwards"


@attrs.frozen
class Hit:
    distance: float
    point: Vector
    entity: Entity | None = None
    cell: tuple[int, int, int] | None = None
    block: str = ""
    face: str = ""

    @property
    def kind(self) -> str:
        return "entity" if self.entity else "block" if self.cell else "miss"


def reach(player: Player) -> tuple[float, float]:
    """How far the player reaches for blocks, and for entities."""
    return (5.0, 5.0) if player.game_mode == "creative" else (4.5, 3.0)


def look(world: World, player: Player) -> Hit:
    block_reach, entity_reach = reach(player)
    nearest = _first_block(world, player, block_reach)
    for entity in world.entities:
        if entity is not player and entity.dimension == player.dimension:
            distance = _distance_to_box(player, *entity._box)
            if distance < nearest.distance and distance <= entity_reach:
                nearest = Hit(distance, _along(player, distance), entity)
    return nearest


def _along(player: Player, distance: float) -> Vector:
    x, y, z = (start + step * distance for start, step in zip(player._eye, player._direction, strict=True))
    return x, y, z


def _first_block(world: World, player: Player, limit: float) -> Hit:
    eye, direction = player._eye, player._direction
    cell = [math.floor(part) for part in eye]
    distance, axis = 0.0, max(range(3), key=lambda axis: abs(direction[axis]))
    while distance <= limit:
        x, y, z = cell
        block = world.block(x, y, z, player.dimension).partition("[")[0]
        if block not in _SEE_THROUGH:
            face = _FACES[axis][direction[axis] > 0]
            return Hit(distance, _along(player, distance), cell=(x, y, z), block=block, face=face)
        distance, axis = min(
            ((cell[axis] + (step > 0) - eye[axis]) / step, axis)
            for axis, step in enumerate(direction)
            if step
        )
        cell[axis] += 1 if direction[axis] > 0 else -1
    return Hit(limit, _along(player, limit))


def _distance_to_box(player: Player, low: Vector, high: Vector) -> float:
    enters, leaves = 0.0, math.inf
    for start, step, lower, upper in zip(player._eye, player._direction, low, high, strict=True):
        if step:
            near, far = sorted(((lower - start) / step, (upper - start) / step))
            enters, leaves = max(enters, near), min(leaves, far)
        elif not lower <= start <= upper:
            return math.inf
    return enters if enters <= leaves else math.inf
