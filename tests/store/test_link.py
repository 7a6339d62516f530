"""The shared connection, on the event loop that the processes use."""

import asyncio

import pytest
import uvloop
from redis.asyncio import Redis
from redis.exceptions import DataError, RedisError

from tests.store.bench import idem
from tests.store.proxy import RedisProxy
from tests.support.redis_server import RedisServer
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


async def test_a_pooled_connection_leaves_a_demoted_primary(redis_server, tmp_path):
    with RedisServer(tmp_path, "--replicaof", "127.0.0.1", str(redis_server.port)) as demoted:
        async with RedisProxy(demoted.port) as proxy:
            client = Redis.from_pool(connection_pool(proxy.url, max_connections=1))
            await client.ping()
            proxy.port = redis_server.port
            with pytest.raises(RedisError, match="read only"):
                await client.set(idem(), 1)
            assert await client.set(idem(), 1)
            await client.aclose()
