"""The gate that every request to the game passes, and the `Game` through which a call reaches it."""
