"""The one road for calls."""
