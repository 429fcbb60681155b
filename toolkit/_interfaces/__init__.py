"""What plugins declare, and what operations, transports and game links are handed.

These interfaces are public; the classes behind them are not. People subclass them for their tests, so
a member that came after the first release is not abstract.
"""
