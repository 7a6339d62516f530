"""What the benchmarks share."""

import asyncio
import itertools
import os
import statistics
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from tests.support.fleet import Fleet
from threadfleet_core.conversations import DISCORD, Conversation
from threadfleet_core.records import NewSession, Prompt, new_id
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.store import open_store
from threadfleet_core.store.requests import Place, Request

ROOMY = {"max_sessions": 20_000, "sessions_per_user": 20_000, "sessions_per_worker": 250}
_numbers = itertools.count(1)


@asynccontextmanager
async def rig(**settings):
    """A fleet with nothing started, the backend `parrot` installed, and a store of our own."""
    with tempfile.TemporaryDirectory(prefix="bench-") as name:
        folder = Path(name)
        (package := folder / "site" / "parrot-1.dist-info").mkdir(parents=True)
        (package / "METADATA").write_text("Name: parrot\nVersion: 1\n")
        entry = "[threadfleet.backends]\nparrot = benchmarks.parrot:ParrotBackend\n"
        (package / "entry_points.txt").write_text(entry)
        async with Fleet(folder) as fleet:
            fleet.env["PYTHONPATH"] = f"{package.parent}{os.pathsep}{Path(__file__).parents[1]}"
            del fleet.settings["stream"]
            fleet.configure(limits=ROOMY | {"queued_prompts": 1000})
            fleet.configure(**settings)
            ours = Settings(redis_url=fleet.redis.url, limits=fleet.settings["limits"])
            async with open_store(ours) as fleet.store:
                yield fleet


async def add_session(fleet, channel, backend="parrot"):
    here = Conversation(DISCORD, "main", channel)
    record = NewSession(
        id=new_id("s"),
        agent="puppet",
        title="puppet",
        backend=backend,
        owner=fleet.discord.user_id,
        account="main",
        origin=str(here),
        label=f"label {channel}",
    )
    await fleet.store.sessions.spawn(record.id, record, where=Place(here, "0"))
    return record.id


async def submit(fleet, channel, text):
    here = Conversation(DISCORD, "main", channel)
    await fleet.store.runs.submit(Request(Prompt(text=text), "1", here, str(next(_numbers))))


async def milliseconds(action, times):
    """The median."""
    samples = []
    for _ in range(times):
        began = time.perf_counter()
        await action()
        samples.append((time.perf_counter() - began) * 1000)
    return round(statistics.median(samples), 2)


async def warm_turn(fleet, thread, prompt="say hi"):
    """Until the next ending shows, at a cost that does not grow with the thread."""
    discord = fleet.discord
    timeline, asked = discord.state.timelines[thread], discord.say(thread, prompt)
    await discord.until(
        lambda: timeline[-1] is not asked and "✓ Done" in timeline[-1]["content"], 300
    )


def processes(fleet):
    """Ours and Redis, with the acpx hosts and without the agents."""
    agents, found = fleet.agent_processes(), [psutil.Process(fleet.redis.process.pid)]
    for process in fleet.processes.values():
        with suppress(psutil.NoSuchProcess):
            found += [top := psutil.Process(process.pid), *top.children()]
    return [process for process in found if process not in agents]


def cpu_of(process):
    return sum(process.cpu_times()[:2])


def cpu_seconds(fleet):
    return sum(map(cpu_of, processes(fleet)))


def megabytes(fleet):
    return round(sum(process.memory_info().rss for process in processes(fleet)) / 1e6, 1)


def table(title, rows):
    """`rows` are dicts with the same keys."""
    print(f"\n{title} (load {os.getloadavg()[0]:.1f})\n")
    for line in [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]:
        print("| " + " | ".join(map(str, line)) + " |", flush=True)


def run(main):
    import uvloop

    from threadfleet_core.logs import configure_logs

    configure_logs("bench", "warning")
    uvloop.run(main())


async def in_batches(actions, size=200):
    results, actions = [], iter(actions)
    while batch := list(itertools.islice(actions, size)):
        results += await asyncio.gather(*batch)
    return results
