"""The owner's administration of agents, and the daemon about itself."""
