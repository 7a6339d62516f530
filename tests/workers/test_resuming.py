"""What a thread is told when its agent cannot go on."""

from tests.support.mock_model import MockModel
from tests.support.real_agents import agent_config
from threadfleet_core.presets import PRESETS


async def test_a_failed_resume_keeps_the_conversation_until_someone_starts_fresh(fleet):
    await fleet.start()
    thread = await fleet.spawn(task="later go afterthought; say first")
    await fleet.sees(thread, "✓ Done")
    fleet.switch("go")
    await fleet.sees(thread, "afterthought")
    assert "afterthought" not in await fleet.turn(thread, "say second")
    assert fleet.discord.bot_texts(thread).count("afterthought") == 1

    async def fail_to_resume():
        await fleet.turn(thread, "crash", "stopped unexpectedly")
        fleet.switch("fail-load")
        await fleet.turn(thread, "say never", "could not resume")
        fleet.switch("fail-load", on=False)

    await fail_to_resume()
    assert "say first | say second | crash" in await fleet.turn(thread, "recall")
    await fail_to_resume()
    await fleet.press(thread, "Start fresh")
    await fleet.sees(thread, "Started a fresh conversation")
    await fleet.sees(thread, "heard: Your earlier conversation")
    assert fleet.journal("prompt")[-1]["remembers"] == []
    assert "say never" not in fleet.prompts()
    assert len({entry["session"] for entry in fleet.journal("prompt")}) == 2


async def test_claude_code_does_not_retry_a_wrong_key_for_minutes(bench):
    async with MockModel() as model:
        overrides, variables = agent_config("claude", model)
        env = overrides["set_env"] | variables | {"ANTHROPIC_API_KEY": "wrong"}
        await bench.start(backend="acpx", agents={"puppet": PRESETS["claude"] | {"set_env": env}})
        session = await bench.spawn("DO_SAY:x")
        assert await bench.ended(session, timeout=25) == [("", "login_missing")]
        assert model.outside == []
