"""A chat page on the loopback Discord. Its visitor acts as the application's owner."""

from .server import mount

__all__ = ["mount"]
