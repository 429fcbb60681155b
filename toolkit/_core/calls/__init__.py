"""A call, with its permit, its ledger and its key."""
