"""Snapshots of entities, forks of a world, and putting them back."""

from .checking import order, verify, verify_tool
from .hold import lifespan, settle_world
from .restoring import restore, restore_tool
from .taking import fork, snapshot, snapshots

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
