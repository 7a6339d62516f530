import pytest

from tests.snapshots.rig import Rig
from tests.support.redis_server import RedisServer
from tests.support.repos import Repo
from threadfleet_workers.workspaces import spares


@pytest.fixture
def repo(tmp_path):
    files = {"README.md": "# Shop\n", "src/cart.py": "total = 0\n", ".gitignore": "*.log\n"}
    return Repo(tmp_path / "host", files)


@pytest.fixture
async def rig(tmp_path, repo):
    with RedisServer(tmp_path / "redis") as redis:
        async with Rig(tmp_path, redis, repo) as rig:
            yield rig
    await spares.restocking.finish()
