"""Control protocol 1: the mod's requests over TLS, with tokens, a write ledger and event replay."""
