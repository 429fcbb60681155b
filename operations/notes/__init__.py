"""A player's own notes and places, and travel to them."""

from .journey import travel
from .notebook import note, notes

__all__ = ["note", "notes", "travel"]
