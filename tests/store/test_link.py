"""The shared connection, on the event loop that the processes use."""

import asyncio

import pytest
import uvloop
from redis.exceptions import DataError

from tests.store.bench import idem
from tests.store.proxy import RedisProxy
from tests.support.waiting import until
from threadfleet_core.store.link import Link, connection_pool


def test_a_connection_that_was_reset_while_idle_is_replaced(redis_server):
    async def scenario():
        async with RedisProxy(redis_server.port) as proxy:
            link = Link(connection_pool(proxy.url, decode_responses=True))
            await link.call("PING")
            proxy.reset_connections()
            await until(link._connection._writer.is_closing)
            assert await asyncio.wait_for(link.call("ECHO", "back"), 3) == "back"
            await link.close()

    uvloop.run(scenario())


async def test_a_bad_argument_fails_only_its_own_call(redis_server):
    link = Link(connection_pool(redis_server.url, decode_responses=True))
    good = asyncio.create_task(link.call("ECHO", "fine"))
    with pytest.raises(DataError):
        await asyncio.wait_for(link.call("SET", idem(), None), 3)
    assert await good == "fine"
    await link.close()
