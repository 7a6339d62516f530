"""What each thing costs as open sessions pile up. Times are medians in milliseconds."""

import asyncio
from functools import partial

import aiohttp

from benchmarks.rig import (
    add_session,
    cpu_seconds,
    in_batches,
    milliseconds,
    rig,
    run,
    table,
    warm_turn,
)
from tests.support.waiting import until
from threadfleet.local_redis import free_port

IDLE_SECONDS = 10
PORT, TOKEN = free_port(), "a-token-for-this-benchmark-only"


async def add_idle_sessions(fleet, count):
    """Each has been started once and left, as after `runtime.ttl`."""
    leases, client, discord = fleet.store.leases, fleet.redis.client, fleet.discord
    info = {"slots": 1, "channel": "nobody"}

    async def add():
        session = await add_session(fleet, discord.add_thread(discord.channel_id, "idle")["id"])
        await leases.heartbeat("w_bench", info, joining=True, accepting=False)
        job = await fleet.store.link.call("HGET", f"tf:session:{session}", "job")
        lease = await leases.acquire(session, job=job, worker="w_bench")
        await lease.agent_ready(epoch=0, agent_session="0" * 36, backend_session=session, offers=())
        await leases.release(session, worker="w_bench")

    await in_batches(add() for _ in range(count))
    await leases.leave("w_bench")
    await until(lambda: not client.exists("tf:ready", "tf:delivering"), 300)


async def interactions(fleet, thread):
    discord = fleet.discord

    async def acknowledged(act, *arguments, **options):
        interaction = act(*arguments, **options)
        await discord.until(lambda: interaction.acked_at)

    command = partial(partial, acknowledged, discord.run_command, thread)
    complete = partial(partial, acknowledged, discord.autocomplete, thread)
    discord.say(thread, "ask make")
    allow = await fleet.button(thread, "Allow")
    timings = {"Allow button": await milliseconds(partial(acknowledged, discord.click, *allow), 1)}
    await until(lambda: fleet.record(fleet.session_of(thread))["state"] == "idle")
    actions = {
        "`/acp sessions`": command("acp sessions"),
        "`/acp sessions mine`": command("acp sessions", mine=True),
        "`/acp status`": command("acp status"),
        "`/acp queue`": command("acp queue"),
        "`/acp cancel`": command("acp cancel"),
        "`/acp model`": command("acp model", value="model-3"),
        "`/session idle`": command("session idle", duration="1d"),
        "`/acp doctor`": command("acp doctor"),
        "`/acp steer`": command("acp steer", instruction="say hi"),
        "`/focus`": command("focus", session=fleet.session_of(thread)),
        "`/reset`": command("reset"),
        "Autocomplete, empty": complete("focus", "session"),
        "Autocomplete, a prefix": complete("focus", "session", "label 1"),
        "`/acp spawn`": command("acp spawn", thread="off", mode="oneshot", task="say hi"),
    }
    for name, action in actions.items():
        timings[name] = await milliseconds(action, 5 if "spawn" in name or "doctor" in name else 21)
    return timings


async def operating(fleet, session):
    async def succeed(*arguments):
        result = await fleet.cli(*arguments)
        assert result.returncode == 0, result.stdout + result.stderr

    async def fetch(path):
        url, headers = f"http://127.0.0.1:{PORT}{path}", {"Authorization": f"Bearer {TOKEN}"}
        async with aiohttp.request("GET", url, headers=headers, raise_for_status=True) as response:
            await response.read()

    await fleet.start("web", port=PORT, web={"token": TOKEN})
    timings = {}
    for path in ("/readyz", "/metrics", "/api/fleet", "/api/sessions", "/api/sessions/ID"):
        timings[f"`{path}`"] = await milliseconds(partial(fetch, path.replace("ID", session)), 21)
    for line in (
        "sessions",
        "show ID",
        "workers",
        "stale",
        "stuck",
        "doctor --release",
        "backup FILE",
    ):
        arguments = line.replace("ID", session).split()
        timings[f"`threadfleet {line}`"] = round(
            await milliseconds(partial(succeed, *arguments), 1)
        )
    return timings


async def measure(count):
    async with rig(backend="direct", store={"history_bytes": 0}) as fleet:
        client = fleet.redis.client
        await fleet.start("projector")
        await add_idle_sessions(fleet, count)
        keys = [key for key in client.scan_iter(count=5000) if not key.startswith("tf:idem:")]
        with client.pipeline(transaction=False) as pipe:
            sizes = [pipe.memory_usage(key, samples=0) for key in keys] and pipe.execute()
        await fleet.start("gateway", "worker")
        await until(lambda: fleet.logged("caught_up"), 300)

        cpu, commands = cpu_seconds(fleet), client.info("stats")["total_commands_processed"]
        await asyncio.sleep(IDLE_SECONDS)
        commands = client.info("stats")["total_commands_processed"] - commands
        row = {
            "Redis bytes for each": sum(filter(None, sizes)) // count,
            "Idle CPU": f"{(cpu_seconds(fleet) - cpu) / IDLE_SECONDS:.1%}",
            "Idle Redis commands a second": round(commands / IDLE_SECONDS),
        }
        thread = fleet.discord.add_thread(fleet.discord.channel_id, "busy")["id"]
        await fleet.command(thread, "acp spawn")
        await warm_turn(fleet, thread)
        row["Warm turn"] = await milliseconds(partial(warm_turn, fleet, thread), 51)
        row |= await interactions(fleet, thread)
        return row | await operating(fleet, fleet.session_of(thread))


async def main():
    columns = {f"{count:,}": await measure(count) for count in (100, 1000, 10_000)}
    rows = [
        {"Open sessions": name} | {count: column[name] for count, column in columns.items()}
        for name in columns["100"]
    ]
    table(__doc__, rows)


if __name__ == "__main__":
    run(main)
