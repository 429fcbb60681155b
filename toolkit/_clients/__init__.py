"""`Client`, and its forms that talk to a running daemon."""
