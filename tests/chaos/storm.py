"""Two gateways, three workers and two projectors, and all that can go wrong with them."""

import asyncio
import random
import shutil
import signal
from collections import Counter
from contextlib import suppress

from tests.chaos.checker import Violation, check_conversations, check_leaks
from tests.chaos.crowd import Crowd
from tests.support.fleet import Fleet
from tests.support.waiting import until

PROCESSES = (
    *("gateway.1", "gateway.2", "projector.1", "projector.2"),
    *("worker.1", "worker.2", "worker.3"),
)
LEASE = 2
# Short times, so that faults outlast them: leases run out, and so does the nonce window.
SETTINGS = {
    "recovery": {"lease": f"{LEASE}s", "grace": "100ms"},
    "discord": {"request_timeout": "1s", "nonce_window": "1s"},
    "limits": {"sessions_per_worker": 6, "max_sessions": 5000, "sessions_per_user": 5000},
    "store": {"history_per_session": 50},
}
DISCORD_NONCE_WINDOW = 4
MOST_AT_ONCE = 3
WRITES = ("create_message", "update_message", "create_thread_from_message")
REST_FAULTS = ("drop_before", "drop_after", "error_before", "error_after")
REST_FAULTS += ("hang_before", "hang_after", "rate_limit", "global_rate_limit")


class Storm:
    def __init__(self, fleet, seed):
        self.faults = Counter()
        self._fleet, self._random = fleet, random.Random(seed)
        self._struck = set()

    async def rage(self, is_over, is_ahead, *, every):
        """While it is ahead of the crowd, it lets the fleet get some work done."""
        kinds = [self._kill, self._kill, self._terminate, self._freeze, self._freeze]
        kinds += [self._restart_redis, self._flush_scripts, self._cut_discord, self._cut_gateways]
        kinds += [self._spoil_requests] * 3
        deck = []
        async with asyncio.TaskGroup() as faults:
            while not is_over():
                await asyncio.sleep(self._random.uniform(0.2, 1.8) * every)
                await until(lambda: len(self._struck) < MOST_AT_ONCE, timeout=None)
                with suppress(TimeoutError):
                    await until(lambda: not is_ahead(), timeout=10)
                deck = deck or self._random.sample(kinds, len(kinds))
                faults.create_task(self._strike(deck.pop()))
        self._fleet.discord.faults.clear()

    async def _strike(self, fault):
        """A fault's victim is a process, or else the part that the fault is named for."""
        on_process = fault in (self._kill, self._terminate, self._freeze)
        free = [
            name
            for name in (PROCESSES if on_process else [fault.__name__])
            if name not in self._struck
        ]
        if free:
            self._struck.add(victim := self._random.choice(free))
            self.faults[fault.__name__.strip("_")] += 1
            await (fault(victim) if on_process else fault())
            self._struck.remove(victim)

    async def _pause(self, longest):
        await asyncio.sleep(self._random.uniform(0, longest))

    async def _kill(self, name, number=signal.SIGKILL):
        status = await self._fleet.stop(name, number)
        assert status in (0, -number), f"{name} exited with {status} on {number!r}"
        await asyncio.to_thread(shutil.rmtree, self._fleet.home_of(name), ignore_errors=True)
        await self._pause(0.5)
        while True:  # as a platform would, for a process that could not reach Redis
            with suppress(AssertionError):
                return await self._fleet.start(name)
            assert "Cannot use Redis" in self._fleet.output(name)[-300:], self._fleet.output(name)[
                -3000:
            ]

    async def _terminate(self, name):
        await self._kill(name, signal.SIGTERM)

    async def _freeze(self, name):
        self._fleet.send_signal(name, signal.SIGSTOP)
        await self._pause(DISCORD_NONCE_WINDOW + 1)
        self._fleet.send_signal(name, signal.SIGCONT)

    async def _restart_redis(self):
        self._fleet.redis.kill()
        await self._pause(LEASE * 1.25)
        await asyncio.to_thread(self._fleet.redis.start)

    async def _flush_scripts(self):
        if "_restart_redis" not in self._struck:
            self._fleet.redis.client.script_flush()

    async def _cut_discord(self):
        self._fleet.discord.begin_outage()
        await self._pause(DISCORD_NONCE_WINDOW + 1)
        self._fleet.discord.end_outage()

    async def _cut_gateways(self):
        discord = self._fleet.discord
        self._random.choice([discord.break_gateway, discord.invalidate_sessions])()
        discord.faults.inject("double_event", "MESSAGE_CREATE", "INTERACTION_CREATE", times=10)

    async def _spoil_requests(self):
        for kind in self._random.sample(REST_FAULTS, 3):
            seconds = self._random.uniform(0.1, 0.4 if "limit" in kind else 1.5)
            self._fleet.discord.faults.inject(
                kind, *WRITES, times=3, probability=0.3, seconds=seconds
            )


def chaos_fleet(folder, seed=0):
    fleet = Fleet(
        folder,
        redis_options=(
            "--appendonly",
            "yes",
            "--appendfsync",
            "always",
            "--auto-aof-rewrite-min-size",
            "8mb",
        ),
        seed=seed,
    )
    fleet.configure(**SETTINGS)
    fleet.shares_disk = False
    fleet.env["PYTHONFAULTHANDLER"] = "1"
    fleet.discord.rules.nonce_window_s = DISCORD_NONCE_WINDOW
    return fleet


async def weather(fleet, *, seed, turns, faults, threads=12, every=0.7):
    """Returns the violations, the crowd and the storm."""
    await fleet.start(*PROCESSES)
    crowd, storm = Crowd(fleet, seed), Storm(fleet, seed)

    def is_over():
        return crowd.turns >= turns and storm.faults.total() >= faults

    def is_ahead():
        return crowd.turns < min(1, (storm.faults.total() - 3) / faults) * turns

    await asyncio.gather(crowd.talk(threads, is_over), storm.rage(is_over, is_ahead, every=every))
    violations = [
        Violation("exited", f"{name}: {fleet.output(name)[-500:]}")
        for name in PROCESSES
        if fleet.processes[name].poll() is not None
    ]
    violations += await settled(lambda: list(check_conversations(fleet, crowd.posted)))
    return violations or await wind_down(fleet), crowd, storm


async def settled(check, patience=15):
    """A write that landed late is put right a moment afterwards."""
    with suppress(TimeoutError):
        await until(lambda: not check(), patience)
    return check()


async def wind_down(fleet):
    """Expire every session, stop every process, and report what is left."""
    await asyncio.gather(*map(fleet.stop, PROCESSES))
    await fleet.start("gateway.1", "projector.1", "worker.1", store={"retention": "1s"})
    for thread in fleet.discord.threads():
        fleet.discord.delete_thread(thread["id"])
    with suppress(TimeoutError):
        await until(lambda: not fleet.redis.client.exists("tf:sessions", "tf:sessions:closed"), 30)
    await asyncio.gather(*map(fleet.stop, ("gateway.1", "projector.1", "worker.1")))
    return list(check_leaks(fleet))
