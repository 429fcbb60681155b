"""Asks inside the game: the approvers' buttons, and what the player who asked is told."""
