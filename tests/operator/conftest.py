import pytest

from tests.store.bench import Bench
from tests.support.redis_server import RedisServer
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store.link import connection_pool


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
async def bench(redis_server):
    bench = Bench(connection_pool(redis_server.url, decode_responses=True))
    await bench.configure()
    bench.settings = Settings(redis_url=redis_server.url, store={"prefix": bench.prefix})
    yield bench
    await bench.close()
