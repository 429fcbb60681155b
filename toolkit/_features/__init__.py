"""What the daemon does beyond its kernel. Each folder registers itself through an entry point."""
