"""Seeded faults against real daemon and forwarder processes: `nox -s chaos`."""
