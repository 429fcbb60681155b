"""Tools with no Python: `[tools.NAME]` in toolkit.toml becomes the operation `server__NAME`."""
