"""Who may do what: agents, asks, standing answers, sign-ins and the audit log."""
