"""The `threadfleet` command."""
