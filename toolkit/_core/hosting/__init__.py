"""What runs between calls: plugins' hooks and listeners, and transports."""
