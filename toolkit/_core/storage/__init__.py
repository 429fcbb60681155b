"""The SQLite journal, its format, and the key-value store in it."""
