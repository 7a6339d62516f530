"""Wake-ups over pub/sub. The store knows all that they tell, so a missed one costs only a look."""

import asyncio
from collections.abc import Callable
from typing import Any, NoReturn

from redis import exceptions
from redis.asyncio import ConnectionPool

from threadfleet_core.store.link import REPLY_TIMEOUT, UNREACHABLE
from threadfleet_core.tasks import backoff


async def listen(
    pool: ConnectionPool,
    channel: str,
    *,
    on_message: Callable[[str], object],
    on_subscribed: Callable[[], object],
) -> NoReturn:
    """`on_subscribed` runs after each subscription or refusal: what was published may be lost."""
    connection = pool.make_connection()  # type: ignore[no-untyped-call]
    failures = 0
    while True:
        try:
            await connection.send_command("SUBSCRIBE", channel)
            while True:
                match await _next_reply(connection):
                    case ["message", _, str(text)]:
                        on_message(text)
                    case ["subscribe", *_]:
                        failures = 0
                        on_subscribed()
        except exceptions.ResponseError:  # A full Redis takes no subscribers. Keep looking.
            failures += 1
            on_subscribed()
        except (*UNREACHABLE, exceptions.RedisError):
            failures += 1
        finally:
            await connection.disconnect(nowait=True)
        await asyncio.sleep(backoff(failures, first=0.02, longest=0.5))


async def _next_reply(connection: Any) -> object:
    if reply := await connection.read_response(timeout=REPLY_TIMEOUT):
        return reply
    # A dead connection is as quiet as an idle fleet.
    async with asyncio.timeout(REPLY_TIMEOUT):
        await connection.send_command("PING")
        return await connection.read_response()
