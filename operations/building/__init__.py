"""Building with a preview, and undoing it."""
