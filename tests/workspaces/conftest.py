import pytest

from tests.support.mock_github import MockGitHub
from tests.support.repos import Repo
from tests.workspaces.site import Site
from threadfleet_workers.workspaces import spares


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "host")


@pytest.fixture
async def site(tmp_path, repo):
    yield Site(tmp_path / "home", {"repo": str(repo.path)})
    await spares.restocking.finish()


@pytest.fixture
async def github(repo, site):
    """The site's project moves to it."""
    async with MockGitHub(repo) as github:
        site.project, site.env = dict(github.project), dict(github.env)
        yield github
