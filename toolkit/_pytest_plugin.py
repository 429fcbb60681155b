"""The `mc_toolkit` fixtures."""
