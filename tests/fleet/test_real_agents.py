"""The real adapters, under the real acpx, with a mock model on loopback."""

import pytest

from tests.support.mock_model import MockModel
from tests.support.real_agents import agent_config
from tests.support.waiting import until


@pytest.fixture
async def model():
    async with MockModel() as model:
        yield model


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
async def test_a_real_agent_from_spawn_to_close(fleet, model, agent):
    overrides, variables = agent_config(agent, model)
    fleet.env |= variables
    await fleet.start(agents={agent: overrides})
    thread = await fleet.spawn(agent=agent)
    work = fleet.home / "sessions" / fleet.session_of(thread) / "work"

    assert "Hello from the mock: one." in await fleet.turn(thread, "DO_SAY:one")
    assert "Recalled two: one" in await fleet.turn(thread, "DO_RECALL:two")

    fleet.discord.say(thread, "DO_EDIT:wanted")
    message, allow = await fleet.button(thread, "Allow")
    assert "+hello" in fleet.discord.messages[message]["content"]
    assert not (work / "wanted.txt").exists()
    fleet.discord.click(message, allow)
    await fleet.sees(thread, "✓ Done", 3)
    assert (work / "wanted.txt").read_text() == "hello\n"

    fleet.discord.say(thread, "DO_EDIT:unwanted")
    await fleet.press(thread, "Deny")
    await fleet.discord.until(lambda: sum(map(fleet.text(thread).count, ("✓ Done", "■"))) == 4)
    assert not (work / "unwanted.txt").exists()

    fleet.discord.say(thread, "DO_SLOW:x")
    await fleet.sees(thread, "w1 w2")
    await fleet.command(thread, "acp cancel")
    await fleet.sees(thread, "■ Cancelled")

    assert len(fleet.logged("agent_launched")) == 1
    await fleet.command(thread, "acp close")
    await fleet.sees(thread, "Session closed")
    await until(lambda: not fleet.agent_processes())
    assert "⚠" not in fleet.text(thread)
    assert model.outside == []


@pytest.mark.parametrize("agent", ["claude", "codex"])
async def test_a_model_error_does_not_look_like_success(fleet, model, agent):
    overrides, variables = agent_config(agent, model)
    fleet.env |= variables
    await fleet.start(agents={agent: overrides})
    thread = await fleet.spawn(agent=agent, task="DO_FAIL:x")
    await fleet.sees(thread, "ACP_TURN_FAILED")
    assert "✓" not in fleet.text(thread)
