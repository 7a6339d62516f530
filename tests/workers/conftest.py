import pytest

from tests.support.redis_server import RedisServer
from tests.workers.bench import Bench


@pytest.fixture
async def bench(tmp_path):
    with RedisServer(tmp_path / "redis", "--appendonly", "yes") as redis:
        async with Bench(tmp_path, redis) as bench:
            yield bench
