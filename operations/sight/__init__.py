"""Seeing the world through its saved files."""
