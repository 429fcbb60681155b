"""A player's own notes and places, and travel to them."""

lifespan = None
