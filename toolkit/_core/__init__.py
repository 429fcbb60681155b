"""The daemon's state and the two roads through it: one for calls, one for events."""
