"""toolkit.toml, the environment and flags, and where state is kept."""
