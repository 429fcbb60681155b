"""The record of a world's past. Like all of `toolkit.worlds`, it blocks and knows nothing of the daemon."""
