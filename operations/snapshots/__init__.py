"""Snapshots of entities, forks of a world, and putting them back."""

from operations.snapshots.checking import order, verify, verify_tool
from operations.snapshots.hold import lifespan, settle_world
from operations.snapshots.restoring import restore, restore_tool
from operations.snapshots.taking import fork, snapshot, snapshots

__all__ = [
    "fork",
    "lifespan",
    "order",
    "restore",
    "restore_tool",
    "settle_world",
    "snapshot",
    "snapshots",
    "verify",
    "verify_tool",
]
