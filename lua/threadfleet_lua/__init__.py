"""The store's transitions, one Lua script each."""
