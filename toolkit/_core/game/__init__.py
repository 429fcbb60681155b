"""The connection to the game, its saves and its files."""
