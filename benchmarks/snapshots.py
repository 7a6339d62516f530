"""What saving and moving a session cost. Usage: python -m benchmarks.snapshots [FILES...]

The agent is a stand-in that starts at once, and Redis and the repository are on this machine.
"""

import asyncio
import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import structlog

from tests.snapshots.rig import Rig, append
from tests.support.redis_server import RedisServer
from tests.support.repos import Repo
from threadfleet_core.events import Done
from threadfleet_workers.workspaces import spares


@asynccontextmanager
async def rig_with(size):
    files = {f"src/{n // 100}/{n}.txt": f"line of file {n}\n" * 50 for n in range(size)}
    with tempfile.TemporaryDirectory() as name, RedisServer(Path(name, "redis")) as redis:
        Path(name).chmod(0o755)  # Sessions may run as another user.
        async with Rig(Path(name), redis, Repo(Path(name, "host"), files)) as rig:
            yield rig
        await spares.restocking.finish()


async def conversation():
    """The snapshot alone, of a turn that adds 5 KB and runs no tool."""
    async with rig_with(1) as rig:
        await rig.move()
        session, words = await rig.begin(), random.Random(0)
        await rig.turn(session, "hello")
        snapshots, costs = rig.snapshots(session), []
        for _ in range(220):
            append(
                rig.work(session).with_name("home") / "talk/log.jsonl", words.randbytes(2500).hex()
            )
            stored, began, cpu = rig.stored(), time.perf_counter(), time.process_time()
            snapshots.run_ended("run", is_chore=False, is_cut=False)
            await snapshots.settled()
            waited = time.perf_counter() - began
            await snapshots.flush()
            costs.append((waited * 1000, (time.process_time() - cpu) * 1000, rig.stored() - stored))
        for first in (2, 200):
            wait, cpu, size = map(statistics.median, zip(*costs[first : first + 20], strict=True))
            print(
                f"turns from {first:3}: capture {wait:.2f} ms, CPU {cpu:.2f} ms, {size:.0f} bytes"
            )


async def timed_turn(rig, session):
    """By Redis's clock, from before the prompt is sent to the turn's ending."""
    began = time.time()
    assert (await rig.turn(session, "hello"))[1] == "end_turn"
    entries = rig.redis.client.xrevrange(f"tf:session:{session}:events")
    ended = next(name for name, it in entries if it["type"] == Done.type)
    return int(ended.partition("-")[0]) - began * 1000


async def workspace(size):
    async with rig_with(size) as rig:
        for disk in ("b", "a"):  # Each gets a warm mirror.
            await rig.move(disk)
            session = await rig.begin(project="shop")
            await rig.turn(session, "hello")
            await spares.restocking.finish(600)
        await rig.sh(session, "true")
        await rig.saved(session)
        before = rig.stored()
        await rig.sh(session, "echo one more >> src/0/0.txt")
        await rig.saved(session)
        print(f"{size:,} files: a one-line edit stores {rig.stored() - before} bytes")
        await rig.move("a")
        print(f"  resuming in place  {await timed_turn(rig, session):6.0f} ms")
        await rig.move("b")
        print(f"  a move             {await timed_turn(rig, session):6.0f} ms")
        await spares.restocking.finish(600)
        await rig.move("c", projects={"shop": {"setup": "sleep 1"}})
        await rig.turn(await rig.begin(project="shop"), "hello")
        await spares.restocking.finish(600)
        print(f"  with 1 s of set-up {await timed_turn(rig, session):6.0f} ms")


async def main(sizes):
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    await conversation()
    for size in sizes:
        await workspace(size)


if __name__ == "__main__":
    asyncio.run(main([int(size) for size in sys.argv[1:]] or [50, 50_000]))
