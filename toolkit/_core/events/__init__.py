"""The event log, and each chat's context."""
