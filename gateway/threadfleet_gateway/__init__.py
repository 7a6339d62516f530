"""Discord in: access, routing, commands, buttons and catch-up."""
