"""Snapshots of entities, forks of a world, and putting them back."""

from .forks import fork, snapshot, snapshots
from .hold import lifespan, settle_world
from .restoration import restore, restore_tool
from .verification import order, verify, verify_tool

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
