from types import SimpleNamespace

import pytest

from threadfleet.dev import sandbox_variables
from threadfleet_core.errors import AgentFailure, Refusal
from threadfleet_core.presets import PRESETS
from threadfleet_core.settings.fleet import Settings
from threadfleet_workers.cells import Cell
from threadfleet_workers.launch import prepare_launch
from threadfleet_workers.processes import Mark


def furnished(home, variables=(), **project):
    agent = PRESETS["opencode"] | {"command": ["true"], "login": []}
    settings = Settings(
        home=home, default_agent="a", agents={"a": agent}, projects={"p": {"repo": "r", **project}}
    )
    context = SimpleNamespace(settings=settings, environment=dict(variables))
    session = SimpleNamespace(id="s", agent="a", project="p", cwd="sub", mode="", progress="")
    cell = Cell(context, session, Mark("w", "s", 1))
    cell.prepare()
    return cell, lambda: prepare_launch(context, session, cell)


def test_an_agent_that_would_run_foreign_code_is_not_started(tmp_path):
    cell, launch = furnished(tmp_path)
    (cell.work / ".opencode").mkdir()
    assert launch().meta["claudeCode"]["options"]["settingSources"]
    cell.holds_foreign_code = True
    with pytest.raises(Refusal, match=r"\.opencode"):
        launch()
    (cell.work / ".opencode").rmdir()
    assert launch().meta["claudeCode"]["options"]["settingSources"] == []


def test_a_projects_servers(tmp_path):
    url = "http://127.0.0.1/mcp"
    servers = {"near": {"command": "/bin/cat -u"}, "far": {"url": url, "token_env": "T"}}
    headers = [{"name": "Authorization", "value": "Bearer dummy"}]
    assert furnished(tmp_path, {"T": "dummy"}, mcp_servers=servers)[1]().mcp_servers == (
        {"name": "near", "command": "/bin/cat", "args": ["-u"], "env": []},
        {"type": "http", "name": "far", "url": url, "headers": headers},
    )
    with pytest.raises(AgentFailure) as failure:
        furnished(tmp_path, mcp_servers=servers)[1]()
    assert "`T`" in failure.value.hint


def test_adopting_leaves_what_links_lead_to(tmp_path):
    cell, _ = furnished(tmp_path)
    (outside := tmp_path / "outside").touch()
    owner = outside.stat().st_uid
    (cell.work / "soft").symlink_to(outside)
    (cell.work / "hard").hardlink_to(outside)
    (cell.work / "own").touch()
    cell.adopt(cell.work)
    assert outside.stat().st_uid == owner
    assert (cell.work / "own").stat().st_uid == cell.home.stat().st_uid != 0


def test_dev_on_macos_says_that_it_is_unconfined(capsys):
    assert sandbox_variables(Settings(), "linux") == {}
    assert sandbox_variables(Settings(sandbox="on"), "darwin") == {}
    assert not capsys.readouterr().out
    assert sandbox_variables(Settings(), "darwin") == {"THREADFLEET_SANDBOX": "off"}
    assert "unconfined" in capsys.readouterr().out
