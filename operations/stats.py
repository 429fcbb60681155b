"""Players' records."""

lifespan = None
