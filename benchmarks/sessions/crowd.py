"""The sessions that are merely open, and what they cost."""

import asyncio

from benchmarks.rig import add_session, cpu_seconds, in_batches
from tests.support.waiting import until

IDLE_SECONDS = 10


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


def stored_bytes(client):
    keys = [key for key in client.scan_iter(count=5000) if not key.startswith("tf:idem:")]
    with client.pipeline(transaction=False) as pipe:
        for key in keys:
            pipe.memory_usage(key, samples=0)
        return sum(filter(None, pipe.execute()))


async def idle_costs(fleet):
    def totals():
        return cpu_seconds(fleet), fleet.redis.client.info("stats")["total_commands_processed"]

    before = totals()
    await asyncio.sleep(IDLE_SECONDS)
    cpu, commands = (
        (now - then) / IDLE_SECONDS for now, then in zip(totals(), before, strict=True)
    )
    return {"Idle CPU": f"{cpu:.1%}", "Idle Redis commands a second": round(commands)}
