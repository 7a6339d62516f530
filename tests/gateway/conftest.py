import pytest

from tests.delivery.rig import open_rig


@pytest.fixture
async def rig(tmp_path, monkeypatch):
    monkeypatch.setattr("threadfleet_gateway.connection.IDENTIFY_SPACING", 0)
    async with open_rig(tmp_path) as rig:
        yield rig
