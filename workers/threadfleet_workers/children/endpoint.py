"""Where this worker's agents reach their tools: loopback, with a token for each session."""

import asyncio
import importlib
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import Store
from threadfleet_workers.children.spawning import spawn_child

LOOPBACK = "127.0.0.1"


class Endpoint:
    def __init__(self) -> None:
        self._listener = socket.create_server((LOOPBACK, 0))
        self._url = f"http://{LOOPBACK}:{self._listener.getsockname()[1]}/mcp"
        self._callers: dict[str, str] = {}

    @contextmanager
    def admitting(self, session: str) -> Iterator[dict[str, Any]]:
        """Yields ACP's description of the server, with a token that ends with the block."""
        credentials = f"Bearer {secrets.token_urlsafe()}"
        headers = [{"name": "Authorization", "value": credentials}]
        self._callers[credentials] = session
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
            tool = await asyncio.to_thread(importlib.import_module, f"{__package__}.tool")
            await tool.serve(self._listener, self._callers, partial(spawn_child, settings, store))
