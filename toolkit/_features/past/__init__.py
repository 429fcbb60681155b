"""The record of the world's past: keeping it, and the owner's say over it."""
