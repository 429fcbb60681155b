"""How the owner and approvers answer asks, and how players hear of it."""
