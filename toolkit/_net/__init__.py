"""Sockets, framing and listener guards that several transports share."""
