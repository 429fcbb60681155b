"""What a player carried before they died, and giving it back."""

lifespan = None
