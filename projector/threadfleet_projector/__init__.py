"""Discord out: stored events become messages, each exactly once."""
