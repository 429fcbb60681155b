"""What plugins declare, and what operations, transports and game links are handed."""
