"""Changes to blocks: where they may go, how many, how they are made, and how they are undone."""
