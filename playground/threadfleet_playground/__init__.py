"""A loopback Discord with a chat page, and a demo agent."""
