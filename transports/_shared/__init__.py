"""What several of the built-in game links need."""
