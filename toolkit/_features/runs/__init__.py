"""Command receivers: a program is started for each event."""
