import socket
import subprocess
import sys

import pytest

from threadfleet.dev import DEMO_AGENT, STAGES, agent_variables, ready_agents
from threadfleet_core.presets import PRESETS
from threadfleet_core.settings.fleet import Settings

MINE = PRESETS | {"mine": {"command": "my-agent"}}


def test_dev_runs_what_the_procfile_runs(pytestconfig):
    lines = (pytestconfig.rootpath / "Procfile").read_text().splitlines()
    commands = {f"threadfleet {command}" for stage in STAGES for command in stage.values()}
    assert commands == {
        line.partition(": ")[2] for line in lines if not line.startswith("release:")
    }


@pytest.mark.parametrize(
    ("given", "keys", "ready", "default"),
    [
        ({}, {}, [], "demo"),
        ({}, {"ANTHROPIC_API_KEY": ""}, [], "demo"),
        ({}, {"ANTHROPIC_API_KEY": "key"}, ["claude", "opencode"], "claude"),
        ({}, {"GEMINI_API_KEY": "key"}, ["gemini"], "gemini"),
        ({"agents": MINE}, {}, ["mine"], "mine"),
        (
            {"agents": MINE, "default_agent": "mine"},
            {"CODEX_API_KEY": "k"},
            ["codex", "mine"],
            "mine",
        ),
        ({"allowed_agents": "opencode"}, {"OPENAI_API_KEY": "key"}, ["opencode"], "opencode"),
        ({"allowed_agents": "codex"}, {}, [], None),
    ],
)
def test_the_default_agent_is_one_that_can_work(given, keys, ready, default):
    settings = Settings(**{"agents": PRESETS} | given)
    assert ready_agents(settings, keys) == ready
    variables = agent_variables(settings, ready)
    assert variables.get("THREADFLEET_DEFAULT_AGENT") == default
    assert (variables == DEMO_AGENT) == (default == "demo")


def test_a_port_in_use_is_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        command = [sys.executable, "-m", "threadfleet", "dev"]
        result = subprocess.run(
            command, cwd=tmp_path, env={"PORT": port}, capture_output=True, text=True
        )
    [line] = result.stderr.splitlines()
    assert f"port {port}: Address already in use" in line
    assert result.returncode != 0
