"""Receivers: which events each wants, and those that wait for it."""
