"""The arq worker. Each job is one activation of a session, and lasts as long as its actor.

The scripts enqueue the jobs, and take each out of the queue once a lease stands for it.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any, NoReturn

import orjson
from arq import ArqRedis, Retry, Worker, func
from redis.exceptions import RedisError

from threadfleet_core.keys import Key
from threadfleet_core.settings.values import DAY
from threadfleet_core.store.link import REPLY_TIMEOUT, UNREACHABLE, StoreRefused, connection_pool
from threadfleet_core.tasks import Tasks, wait_for
from threadfleet_workers.context import Context
from threadfleet_workers.roster import Roster

# Polling is only the net under pub/sub, for a job that its chosen worker never took or put back.
POLL_INTERVAL, BACKLOG_INTERVAL = 3, 0.03
# arq would hide a dead worker's job for its whole timeout. Ours need covering only until they
# have their lease.
COVER = 1


class Activations(Worker):
    """It claims jobs with a script, since arq's own way takes five round trips for each."""

    def __init__(self, context: Context, roster: Roster) -> None:
        url = context.settings.redis_url.get_secret_value()
        pool = connection_pool(url, max_connections=1, socket_timeout=REPLY_TIMEOUT)
        super().__init__(
            [func(self._activate, name="activate")],
            redis_pool=ArqRedis(pool),
            queue_name=Key.ACTIVATIONS.under(context.store.prefix),
            job_serializer=orjson.dumps,
            job_deserializer=orjson.loads,
            job_timeout=3650 * DAY,
            max_tries=1 << 62,
            keep_result=0,
            handle_signals=False,
        )
        self._leases, self._roster = context.store.leases, roster
        self._jobs = Tasks()
        self._running: set[str] = set()
        self._arriving: set[str] = set()  # claimed, and not yet counted by the roster
        self._offered = 0
        self._is_offered = asyncio.Event()

    def offer(self) -> None:
        """One job is meant for this worker. It takes no more, so that the others get theirs."""
        self._offered += 1
        self._is_offered.set()

    async def poll(self) -> NoReturn:
        poll_at = 0.0
        while True:
            now, count = time.monotonic(), self._roster.room - len(self._arriving)
            if now < poll_at:
                count = min(count, self._offered)
            else:
                poll_at = now + POLL_INTERVAL
            self._offered = 0
            self._is_offered.clear()
            if count <= 0 or await self._claim(count):  # A full worker asks Redis nothing.
                poll_at = min(poll_at, now + BACKLOG_INTERVAL)
            if not await wait_for(self._is_offered, poll_at - time.monotonic()):
                poll_at = 0

    async def close(self) -> None:
        await self._jobs.finish(0.5)
        await self.pool.connection_pool.disconnect()

    async def _claim(self, count: int) -> bool:
        """Whether jobs were left."""
        try:
            jobs, has_more = await self._leases.claim_jobs(count, COVER, running=self._running)
        except (RedisError, StoreRefused):
            return False
        self._running.update(jobs)
        self._arriving.update(jobs)
        for job in jobs:
            self._jobs.start(self._run(job))
        return has_more

    async def _run(self, job: str) -> None:
        try:
            with suppress(RedisError, *UNREACHABLE):  # The job stays queued.
                await self.run_job(job, score=0)
        finally:
            self._running.discard(job)
            self._arriving.discard(job)

    async def _activate(self, ctx: dict[Any, Any], *args: Any, **kwargs: Any) -> None:
        self._arriving.discard(ctx["job_id"])
        if not await self._roster.activate(session=args[0], job=ctx["job_id"]):
            raise Retry
