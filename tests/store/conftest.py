import fakeredis
import pytest

from tests.store.bench import Bench
from tests.support.redis_server import RedisServer
from threadfleet_core.store.link import connection_pool


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(params=["fake", "real", "real-twice"])
async def bench(request, redis_server):
    """In the third form every script's first reply is lost, and no test may notice."""
    if request.param == "fake":
        pool = fakeredis.FakeAsyncRedis(decode_responses=True, protocol=2).connection_pool
    else:
        pool = connection_pool(redis_server.url, decode_responses=True)
    bench = Bench(pool)
    bench.repeats = request.param == "real-twice"
    await bench.configure()
    yield bench
    await bench.close()
