"""`init` and `doctor`, with no process running."""

import asyncio
import subprocess
import sys
import tomllib

from dotenv import dotenv_values

from tests.operator.terminal import run


async def test_a_release_needs_no_processes_and_doctor_writes_nothing(fleet):
    channel = fleet.discord.channel_id
    fleet.configure(backend="direct", channels={channel: {"agent": "puppet"}})
    fleet.discord.deny(channel, "create_public_threads")
    _, report = await asyncio.gather(
        run(fleet, "doctor", "--release"), run(fleet, "doctor", status=1)
    )
    for problem in ("No gateway", "No worker", "No projector"):
        assert f"✗ {problem}" in report
    assert f"✗ The bot main lacks Create Public Threads in {channel}" in report
    assert fleet.redis.client.keys() == []


async def test_a_release_is_stopped_with_every_cause(fleet):
    fleet.configure(backend="nonesuch", agents={"puppet": {"login": ["PUPPET_KEY"]}})
    fleet.discord.bot.message_content = False
    fleet.redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    fleet.redis.client.set("tf:format", 2)
    report = await run(fleet, "doctor", "--release", status=1)
    problems = "\n".join(line for line in report.splitlines() if line.startswith("✗"))
    for cause in ("noeviction", "format 2", "Content Intent", "nonesuch", "Set PUPPET_KEY"):
        assert cause in problems


async def init(fleet, folder, *answers):
    env = {"DISCORD_API_URL": fleet.discord.api_url}
    return await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-m", "threadfleet", "init"],
        input="\n".join([*answers, ""]),
        env=env,
        cwd=folder,
        capture_output=True,
        text=True,
        start_new_session=True,  # or secrets would be read from the developer's terminal
    )


async def test_init_checks_the_token_and_writes_the_config(fleet, tmp_path):
    (folder := tmp_path / "new").mkdir()
    discord, repo = fleet.discord, "https://example.com/shop.git"
    assert "rejected DISCORD_TOKEN" in (await init(fleet, folder, "wrong")).stderr
    assert not list(folder.iterdir())

    answers = "codex", "k#e y", "", "ann", "100000000000000002", repo, discord.channel_id
    done = await init(fleet, folder, discord.token, *answers)
    assert "&permissions=309237763136" in done.stdout, done.stderr
    assert discord.token not in done.stdout
    secrets = {"DISCORD_TOKEN": discord.token, "CODEX_API_KEY": "k#e y"}
    assert dotenv_values(folder / ".env") == secrets
    assert (folder / ".env").stat().st_mode & 0o077 == 0
    assert tomllib.loads((folder / "threadfleet.toml").read_text()) == {
        "default_agent": "codex",
        "access": {"users": ["100000000000000002"]},
        "projects": {"shop": {"repo": repo, "channels": [discord.channel_id]}},
    }
    assert "exists already" in (await init(fleet, folder)).stderr
