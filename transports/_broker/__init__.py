"""What every end of a fleet shares: the broker, its seal, and calls through it."""
