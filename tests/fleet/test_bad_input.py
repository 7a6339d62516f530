"""Mistakes by operators and by people in a thread each get a clear message."""

import pytest

from threadfleet.local_redis import free_port


def only_line(result):
    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    return line


@pytest.mark.parametrize("process", ["gateway", "projector"])
async def test_a_missing_or_wrong_token(fleet, process):
    assert "DISCORD_TOKEN is not set" in only_line(await fleet.cli(process, DISCORD_TOKEN=""))
    assert "rejected DISCORD_TOKEN" in only_line(await fleet.cli(process, DISCORD_TOKEN="wrong"))


async def test_a_bot_without_the_content_intent(fleet):
    fleet.discord.bot.message_content = False
    assert "turn on Message Content Intent" in only_line(await fleet.cli("gateway"))


async def test_a_redis_that_cannot_be_used(fleet):
    nowhere = f"redis://:secret@127.0.0.1:{free_port()}"
    line = only_line(await fleet.cli("worker", REDIS_URL=nowhere))
    assert "correct REDIS_URL" in line
    assert "secret" not in line
    assert "not a Redis address" in only_line(await fleet.cli("worker", REDIS_URL="localhost"))
    fleet.redis.client.set("tf:format", 99)
    assert "format 99" in only_line(await fleet.cli("worker"))


async def test_a_worker_that_is_set_up_wrongly(fleet, tmp_path):
    assert "mean THREADFLEET_BACKEND" in only_line(
        await fleet.cli("worker", THREADFLEET_BAKEND="acpx")
    )
    assert "Choose from: acpx" in only_line(await fleet.cli("worker", THREADFLEET_BACKEND="acpy"))
    missing = await fleet.cli("worker", THREADFLEET_TOOLS=str(tmp_path / "none"))
    assert "threadfleet install" in only_line(missing)


async def test_failures_in_a_thread_never_look_like_success(fleet):
    await fleet.start(agents={"ghost": {"command": ["no-such-program"]}})
    channel = fleet.discord.channel_id
    assert "Did you mean `puppet`?" in await fleet.command(channel, "acp spawn", agent="pupet")
    assert fleet.discord.threads() == []

    ghost = await fleet.spawn(agent="ghost")
    await fleet.sees(ghost, "`no-such-program` was not found")
    keyless = await fleet.spawn(agent="claude", task="hello")
    await fleet.sees(keyless, "ANTHROPIC_API_KEY")
    assert "ACP_SESSION_INIT_FAILED" in fleet.text(keyless)

    thread = await fleet.spawn()
    assert "without saying or doing anything" in await fleet.turn(thread, "think hm", "ACP_")
    assert "not logged in" in await fleet.turn(thread, "logout", "ACP_")
    failed = await fleet.turn(thread, "fail internal detail", "ACP_TURN_FAILED")
    assert "internal detail" not in failed
    assert "internal detail" in fleet.output("worker")
    assert "✓" not in fleet.text(thread) + fleet.text(ghost) + fleet.text(keyless)
    assert "fine" in await fleet.turn(thread, "say fine")
