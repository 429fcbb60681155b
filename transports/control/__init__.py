"""The interface mod's control protocol 1: TLS on the game port, so the Toolkit can run on another machine."""
