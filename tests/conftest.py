import pytest

from tests.support.fleet import Fleet
from tests.support.openapi import assert_conforms


@pytest.fixture
async def fleet(tmp_path):
    """With nothing started yet. All that it sends to Discord must fit Discord's description."""
    async with Fleet(tmp_path) as fleet:
        yield fleet
        assert_conforms(fleet.discord.calls)
        assert not fleet.logged("task_failed") + fleet.logged("interaction_failed")
