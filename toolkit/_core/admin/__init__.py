"""The core's own operations: the owner's administration, and the daemon about itself."""
