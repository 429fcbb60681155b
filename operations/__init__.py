"""Built-in operations. Private: the core loads them through entry points."""
