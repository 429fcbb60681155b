"""Finding and loading plugins, and checking their operations' parameters."""
