"""How items are made on this server."""

lifespan = None
