"""What we know about the game's own formats. Nothing here imports Trio."""
