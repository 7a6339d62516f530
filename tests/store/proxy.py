"""A loopback TCP proxy in front of Redis, that can be pointed elsewhere or lose replies."""

import asyncio
import socket
import struct
from contextlib import suppress

from tests.support.redis_server import PASSWORD


class RedisProxy:
    def __init__(self, port):
        self.port = port
        """Where new connections go."""
        self.loses_reply_to = lambda request, reply: False
        self._clients = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.reset_connections()

    def reset_connections(self):
        for client in self._clients:
            if not client.is_closing():
                no_linger = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
                client.get_extra_info("socket").setsockopt(*no_linger)
                client.transport.abort()

    async def _serve(self, from_client, to_client):
        request = b""

        async def pass_requests(to_redis):
            nonlocal request
            with suppress(OSError):
                while request := await from_client.read(1 << 20):
                    to_redis.write(request)
            to_redis.close()

        self._clients.add(to_client)
        try:
            with suppress(OSError):
                from_redis, to_redis = await asyncio.open_connection("127.0.0.1", self.port)
                requests = asyncio.create_task(pass_requests(to_redis))
                while reply := await from_redis.read(1 << 20):
                    if to_client.is_closing() or self.loses_reply_to(request, reply):
                        break
                    to_client.write(reply)
                to_client.close()
                await requests
        finally:
            to_client.close()
            self._clients.remove(to_client)
