"""The arq worker. Each job is one activation of a session, and lasts as long as its actor.

The scripts enqueue the jobs, and take each out of the queue once a lease stands for it.
"""

import asyncio
from contextlib import suppress
from typing import Any, NoReturn

import orjson
from arq import ArqRedis, Retry, Worker, func
from redis.exceptions import RedisError

from threadfleet_core.keys import Key
from threadfleet_core.settings.fleet import Settings
from threadfleet_core.settings.values import DAY
from threadfleet_core.store.link import REPLY_TIMEOUT, UNREACHABLE, connection_pool
from threadfleet_core.tasks import wait_for
from threadfleet_workers.roster import Roster

# Polling is only the net under pub/sub, for a job whose chosen worker was full or gone.
POLL_INTERVAL, BACKLOG_INTERVAL = 1, 0.03


class Activations(Worker):
    def __init__(self, settings: Settings, roster: Roster) -> None:
        pool = connection_pool(
            settings.redis_url.get_secret_value(), max_connections=1, socket_timeout=REPLY_TIMEOUT
        )
        super().__init__(
            [func(self._activate, name="activate")],
            redis_pool=ArqRedis(pool),
            queue_name=Key.ACTIVATIONS.under(settings.store.prefix),
            job_serializer=orjson.dumps,
            job_deserializer=orjson.loads,
            job_timeout=3650 * DAY,
            max_tries=1 << 62,
            keep_result=0,
            handle_signals=False,
        )
        # arq would hide a dead worker's job for its whole timeout. Ours need covering only
        # until they have their lease.
        self.in_progress_timeout_s = 1
        self._roster = roster
        self._claiming = asyncio.Lock()
        self._may_have_backlog = False
        self._is_full = asyncio.Event()

    async def poll(self) -> NoReturn:
        while True:
            self.allow_pick_jobs, self.job_counter, self.max_jobs = self._roster.room > 0, 0, 1
            self._may_have_backlog = not self.allow_pick_jobs  # A full worker asks Redis nothing.
            with suppress(RedisError, *UNREACHABLE):  # The jobs stay queued.
                await self._poll_iteration()
            self._is_full.clear()
            if self._may_have_backlog or await wait_for(self._is_full, POLL_INTERVAL):
                await asyncio.sleep(BACKLOG_INTERVAL)

    async def start_jobs(self, job_ids: list[bytes]) -> None:
        self._may_have_backlog |= bool(job_ids)
        async with self._claiming:
            # The roster counts the slots. arq's own count leaks one whenever Redis fails a claim.
            self.job_counter, self.max_jobs = 0, self._roster.room
            if len(job_ids) > self.max_jobs:
                self._is_full.set()
            self.sem = asyncio.Semaphore(len(job_ids) + 1)  # type: ignore[assignment]
            # A job that waits for its slot outlasts its cover. If we started it again, arq would
            # lose track of the first and drop the job as failed.
            ours = {job.encode() for job, task in self.tasks.items() if not task.done()}
            with suppress(RedisError, *UNREACHABLE):
                await super().start_jobs([job for job in job_ids if job not in ours])

    async def heart_beat(self) -> None:
        """arq's health key is shared by all workers, and outlives them. Ours are in `workers`."""

    async def close(self) -> None:
        if self.tasks:
            await asyncio.wait(self.tasks.values(), timeout=0.5)
        await self.pool.connection_pool.disconnect()

    async def _activate(self, ctx: dict[Any, Any], *args: Any, **kwargs: Any) -> None:
        if not await self._roster.activate(session=args[0], job=ctx["job_id"]):
            raise Retry
