"""The world's files, which are the game's own formats and are written as late as the game writes them."""
