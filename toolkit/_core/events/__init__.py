"""The event log, and what is kept with an event: its context and its deliveries."""
