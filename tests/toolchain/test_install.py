import json
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from threadfleet.install import install
from threadfleet_core import tools
from threadfleet_core.errors import SetupError
from threadfleet_core.presets import PRESETS


def pins(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return dict(line.partition(" ;")[0].split("==") for line in lines)


def test_requirements_pin_what_pyproject_asks_for(pytestconfig):
    root = pytestconfig.rootpath
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    extras = [line for extra in project["optional-dependencies"].values() for line in extra]
    production, development = pins(root / "requirements.txt"), pins(root / "requirements-dev.txt")

    assert production.items() <= development.items()
    for lines, pinned in ((project["dependencies"], production), (extras, development)):
        for wanted in map(Requirement, lines):
            if wanted.name != project["name"]:
                version = pinned.get(canonicalize_name(wanted.name))
                assert version, f"{wanted} is not pinned: run `make requirements`"
                assert version in wanted.specifier


def test_the_npm_lock_matches_the_pins_and_names_no_address():
    locked = json.loads((tools.NPM_FILES / "package-lock.json").read_text())["packages"]
    for package in (tools.ACPX, *tools.AGENT_PACKAGES.values()):
        assert locked[f"node_modules/{package.name}"]["version"] == package.version
    assert [name for name, entry in locked.items() if "resolved" in entry] == []


def test_every_preset_can_be_installed():
    assert tools.AGENT_PACKAGES.keys() == PRESETS.keys()


def test_an_unknown_agent_installs_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("THREADFLEET_TOOLS", str(tmp_path))
    with pytest.raises(SetupError, match=r"no agent 'claud'.*claude, codex"):
        install(["claud"])
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_cannot_be_made_is_one_line(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("THREADFLEET_TOOLS", str(tmp_path / "file" / "tools"))
    with pytest.raises(SetupError, match="Set THREADFLEET_TOOLS to a writable folder"):
        install([])
