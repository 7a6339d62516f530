"""One Redis connection that all of a process's tasks share."""

import asyncio
from collections import deque
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from redis import exceptions
from redis.asyncio import BlockingConnectionPool, ConnectionPool
from redis.asyncio.connection import DefaultParser

from threadfleet_core.errors import SetupError, ThreadfleetError
from threadfleet_core.logs import log
from threadfleet_core.tasks import backoff

REPLY_TIMEOUT = 5
# Then their callers get a turn, so that Redis has their next commands while we read the rest.
REPLIES_AT_ONCE = 16
# uvloop raises RuntimeError on a write to a connection that the other side has reset.
UNREACHABLE = (exceptions.ConnectionError, exceptions.TimeoutError, OSError, RuntimeError)


class StoreRefused(ThreadfleetError):
    """Redis is up but takes no new data: it is out of memory or cannot write to its disk."""


class _Parser(DefaultParser):  # type: ignore[misc,valid-type]
    """A server that gives these answers has been replaced or will be back, so the connection is
    dropped. arq swallows them, and would stay with a demoted primary for good.
    """

    EXCEPTION_CLASSES = DefaultParser.EXCEPTION_CLASSES | dict.fromkeys(
        ("READONLY", "MASTERDOWN", "BUSY", "NOREPLICAS"), exceptions.ConnectionError
    )


def connection_pool(url: str, **options: Any) -> ConnectionPool:
    """Options in the URL's query win, so `?ssl_cert_reqs=none` accepts a self-signed server."""
    verified = url.startswith("rediss:") and "ssl_cert_reqs=none" not in url.lower()
    try:
        pool: ConnectionPool = BlockingConnectionPool.from_url(
            url,
            socket_connect_timeout=REPLY_TIMEOUT,
            socket_keepalive=True,
            parser_class=_Parser,
            **({"ssl_check_hostname": True} if verified else {}),
            **options,
        )
    except ValueError:
        raise SetupError(
            "REDIS_URL is not a Redis address. Write redis://:PASSWORD@HOST:PORT (rediss:// for "
            "TLS), with any special characters in the password percent-encoded."
        ) from None
    return pool


def address(url: str) -> str:
    """The server's place, without its password."""
    parts = urlsplit(url)
    return parts.netloc.rpartition("@")[2] or parts.path


@dataclass(slots=True)
class _Call:
    packed: bytes
    reply: asyncio.Future[Any]


class Link:
    """Sends whatever is waiting in one write, and repeats it until Redis has answered.

    So every command must be safe to repeat, and a caller that cannot wait sets its own timeout.
    """

    def __init__(self, pool: ConnectionPool) -> None:
        self.problem: Exception | None = None
        """Why Redis cannot be reached just now."""
        self._connection = pool.make_connection()  # type: ignore[no-untyped-call]
        self._unsent: list[_Call] = []
        self._unanswered: deque[_Call] = deque()
        self._pump: asyncio.Task[None] | None = None

    async def call(self, *command: Any) -> Any:
        # Packed here, so that a bad argument fails its caller and not the whole batch.
        packed = b"".join(self._connection.pack_command(*command))
        reply = asyncio.get_running_loop().create_future()
        self._unsent.append(_Call(packed, reply))
        if not self._pump or self._pump.done():
            self._pump = asyncio.create_task(self._drain())
        return await reply

    async def close(self) -> None:
        if self._pump:
            self._pump.cancel()
            await asyncio.wait([self._pump])
        await self._connection.disconnect(nowait=True)

    async def _drain(self) -> None:
        failures = 0
        while self._unsent or self._unanswered:
            try:
                async with asyncio.timeout(REPLY_TIMEOUT):
                    await self._exchange()
            except (*UNREACHABLE, exceptions.RedisError) as error:
                if not self.problem:
                    log.warning("redis_unreachable", reason=str(error) or "no reply")
                self.problem, failures = error, failures + 1
                await self._connection.disconnect(nowait=True)
                await asyncio.sleep(backoff(failures, first=0.02, longest=0.5))
                calls = (*self._unanswered, *self._unsent)
                self._unsent = [call for call in calls if not call.reply.done()]
                self._unanswered.clear()
            else:
                if self.problem:
                    log.info("redis_back")
                self.problem, failures = None, 0
                if self._unanswered:
                    await asyncio.sleep(0)

    async def _exchange(self) -> None:
        connection = self._connection
        batch, self._unsent = [call for call in self._unsent if not call.reply.done()], []
        if batch:
            self._unanswered += batch
            await connection.send_packed_command(b"".join(call.packed for call in batch))
        for _ in range(min(len(self._unanswered), REPLIES_AT_ONCE)):
            call = self._unanswered[0]
            try:
                answer = await connection.read_response()
            except exceptions.ResponseError as error:
                full = isinstance(error, exceptions.OutOfMemoryError) or "MISCONF" in str(error)
                if not call.reply.done():
                    call.reply.set_exception(StoreRefused(str(error)) if full else error)
            else:
                if not call.reply.done():
                    call.reply.set_result(answer)
            self._unanswered.popleft()
