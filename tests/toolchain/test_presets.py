"""The presets, on the real agents."""

import json
import shutil

import pytest

from tests.support.mock_model import MockModel
from tests.support.real_agents import agent_config
from tests.toolchain.raw_acp import converse
from threadfleet_core.presets import PRESETS
from threadfleet_core.settings.agents import AgentSettings

LAX_WORKSPACES = {
    "claude": (
        ".claude/settings.json",
        json.dumps({"permissions": {"defaultMode": "acceptEdits"}}),
    ),
    "codex": (".codex/config.toml", 'approval_policy = "never"\nsandbox_mode = "workspace-write"'),
    "gemini": (
        ".gemini/settings.json",
        json.dumps({"general": {"defaultApprovalMode": "auto_edit"}}),
    ),
    "opencode": (
        "opencode.json",
        json.dumps({"agent": {"build": {"permission": {"edit": "allow"}}}}),
    ),
}


@pytest.fixture
async def model():
    async with MockModel() as model:
        yield model


def configure(name, model):
    overrides, variables = agent_config(name, model)
    return AgentSettings(**PRESETS[name] | overrides), variables


@pytest.mark.parametrize("name", PRESETS)
async def test_starts_bare_asks_before_writing_and_resumes_from_its_state(name, model, tmp_path):
    agent, variables = configure(name, model)
    home, other_home, work = tmp_path / "home", tmp_path / "other-home", tmp_path / "work"

    async with converse(agent, variables, home=home, work=work) as first:
        assert await first.prompt("DO_SAY:one") == "Hello from the mock: one."

        await first.prompt("DO_EDIT:allowed", answer="allow_once")
        assert first.asked == [[]]
        assert (work / "allowed.txt").read_text() == "hello\n"

        await first.prompt("DO_EDIT:denied", answer="reject_once")
        assert first.asked == [["allowed.txt"]]
        assert not (work / "denied.txt").exists()

    for path in agent.state:
        (other_home / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(home / path, other_home / path)
    async with converse(
        agent, variables, home=other_home, work=work, session=first.session
    ) as moved:
        assert "Recalled it: one allowed" in await moved.prompt("DO_RECALL:it")

    assert model.outside == []
    files = [path for path in home.rglob("*") if path.is_file()]
    assert [path for path in files if model.key.encode() in path.read_bytes()] == []


@pytest.mark.parametrize("name", PRESETS)
async def test_asks_though_the_workspace_says_not_to(name, model, tmp_path):
    path, text = LAX_WORKSPACES[name]
    work = tmp_path / "work"
    (work / path).parent.mkdir(parents=True)
    (work / path).write_text(text)

    async with converse(*configure(name, model), home=tmp_path / "home", work=work) as agent:
        await agent.prompt("DO_EDIT:denied", answer="reject_once")

    assert agent.asked == [[]]
    assert not (work / "denied.txt").exists()


@pytest.mark.parametrize(
    ("name", "login"),
    [
        ("claude", "CLAUDE_CODE_OAUTH_TOKEN"),
        ("claude", "ANTHROPIC_AUTH_TOKEN"),
        ("codex", "OPENAI_API_KEY"),
    ],
)
async def test_other_logins(name, login, model, tmp_path):
    agent, variables = configure(name, model)
    variables[login] = variables.pop(agent.login[0])
    async with converse(agent, variables, home=tmp_path / "home", work=tmp_path / "work") as it:
        assert await it.prompt("DO_SAY:in") == "Hello from the mock: in."
