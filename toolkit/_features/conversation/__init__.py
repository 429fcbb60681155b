"""Replies, what has been said, reminders and schedules."""
