"""Enqueue, run, append and deliver, with no agent and no Discord, beside one arq job a turn."""

import asyncio
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from functools import partial
from statistics import median

import psutil
from arq import create_pool
from arq.connections import RedisSettings
from arq.worker import Worker

from benchmarks.rig import (
    add_session,
    cpu_of,
    in_batches,
    milliseconds,
    processes,
    rig,
    run,
    submit,
    table,
)
from threadfleet_core.events import Done
from threadfleet_core.store.deliveries import Rest
from threadfleet_core.tasks import alongside, wait_for

SESSIONS, TURNS, ONE_BY_ONE, ROUNDS = 100, 5000, 30, 5


class Endings:
    def __init__(self):
        self._semaphore = asyncio.Semaphore(0)

    def add(self, *_):
        self._semaphore.release()

    async def take(self, count=1):
        for _ in range(count):
            await self._semaphore.acquire()


async def deliver(store, endings):
    """What a projector does, without the sending."""
    ready = asyncio.Event()

    async def drain(claim):
        while True:
            for event in claim.events:
                claim.folded = event.id
                if isinstance(event.payload, Done):
                    endings.add()
            if not await claim.settle("{}", shown=True, read=True, rest=Rest(None, 0)):
                return

    async with alongside(store.listen("tf:ready", lambda _: ready.set(), ready.set)):
        while True:
            ready.clear()
            claims, next_in = await store.deliveries.claim(20)
            await (asyncio.gather(*map(drain, claims)) if claims else wait_for(ready, next_in))


@asynccontextmanager
async def threadfleet():
    async with rig(backend="parrot") as fleet:
        await fleet.start("worker")
        channels, endings = [str(number) for number in range(SESSIONS)], Endings()
        await in_batches(add_session(fleet, channel) for channel in channels)
        async with alongside(deliver(fleet.store, endings)):
            yield lambda number: submit(fleet, channels[number % SESSIONS], "0"), endings, fleet


@asynccontextmanager
async def stock_arq(poll_delay):
    async with rig() as fleet:
        command = [sys.executable, "-m", __spec__.name, fleet.redis.url, str(poll_delay)]
        fleet.processes["arq"] = await asyncio.to_thread(subprocess.Popen, command)
        pool, endings = await create_pool(RedisSettings.from_dsn(fleet.redis.url)), Endings()
        subscribed = asyncio.Event()
        async with alongside(fleet.store.listen("ended", endings.add, subscribed.set)):
            await subscribed.wait()
            yield lambda number: pool.enqueue_job("turn", number), endings, fleet
        await pool.aclose()


async def turn(context, number):
    await context["redis"].publish("ended", number)


async def measure(system):
    async with system as (enqueue, endings, fleet):

        async def one():
            await enqueue(0)
            await endings.take()

        await in_batches(map(enqueue, range(SESSIONS)), 50)
        await endings.take(SESSIONS)
        latency = await milliseconds(one, ONE_BY_ONE)
        redis, worker = processes(fleet)[:2]
        parts = {"Redis": redis, "worker": worker, "load": psutil.Process()}
        before, began = {name: cpu_of(it) for name, it in parts.items()}, time.perf_counter()
        await asyncio.gather(in_batches(map(enqueue, range(TURNS)), 50), endings.take(TURNS))
        rate = TURNS / (time.perf_counter() - began)
        return {"Turns a second": round(rate), "One turn, ms": latency} | {
            f"CPU of {name}, µs": round((cpu_of(it) - before[name]) / TURNS * 1e6)
            for name, it in parts.items()
        }


async def main():
    """Medians of rounds in which they take turns, since a shared machine's speed drifts."""
    systems = {"Threadfleet": threadfleet}
    systems |= {f"arq, polling every {it} s": partial(stock_arq, it) for it in (0.5, 0.01, 0)}
    rounds = [{name: await measure(it()) for name, it in systems.items()} for _ in range(ROUNDS)]
    rows = [
        {"Queue": name} | {column: median(it[name][column] for it in rounds) for column in first}
        for name, first in rounds[0].items()
    ]
    table(__doc__, rows)


async def arq_worker(url, poll_delay):
    """With as many slots as we have sessions: its default of ten would not be fair to it."""
    settings = RedisSettings.from_dsn(url)
    await Worker(
        [turn], redis_settings=settings, poll_delay=float(poll_delay), max_jobs=SESSIONS
    ).main()


if __name__ == "__main__":
    run(partial(arq_worker, *sys.argv[1:]) if sys.argv[1:] else main)
