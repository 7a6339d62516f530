import pytest

from tests.support.redis_server import RedisServer
from tests.web.site import open_site


@pytest.fixture
async def site(tmp_path):
    with RedisServer(tmp_path) as redis:
        async with open_site(redis) as site:
            yield site
