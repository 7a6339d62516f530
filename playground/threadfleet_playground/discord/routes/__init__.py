"""The REST routes. A route goes by the name of its function in faults and in the call log."""

from . import applications, channels, guilds, messages, webhooks
from .table import Request, Route

ROUTES = [
    route
    for module in (applications, channels, guilds, messages, webhooks)
    for route in module.routes
]

__all__ = ["ROUTES", "Request", "Route"]
