"""Where this worker's agents reach their tools: loopback, with a token for each session."""

import asyncio
import importlib
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_workers.tools.callers import Caller

LOOPBACK = "127.0.0.1"


class Endpoint:
    def __init__(self) -> None:
        self._listener = socket.create_server((LOOPBACK, 0))
        self._url = f"http://{LOOPBACK}:{self._listener.getsockname()[1]}/mcp"
        self._callers: dict[str, Caller] = {}

    @contextmanager
    def admitting(self, caller: Caller) -> Iterator[dict[str, Any]]:
        """Yields ACP's description of the server, with a token that ends with the block."""
        credentials = f"Bearer {secrets.token_urlsafe()}"
        headers = [{"name": "Authorization", "value": credentials}]
        self._callers[credentials] = caller
        try:
            yield {"type": "http", "name": "threadfleet", "url": self._url, "headers": headers}
        finally:
            del self._callers[credentials]

    async def serve(self, settings: Settings, store: Store) -> None:
        """The MCP SDK is loaded when the first agent connects. Many never do."""
        loop, knocked = asyncio.get_running_loop(), asyncio.Event()
        with self._listener:
            loop.add_reader(self._listener, knocked.set)
            try:
                await knocked.wait()
            finally:
                loop.remove_reader(self._listener)
            server = await asyncio.to_thread(importlib.import_module, f"{__package__}.server")
            await server.serve(self._listener, self._callers, settings, store)
