"""Built-in transports. Private: the core loads them through entry points."""
